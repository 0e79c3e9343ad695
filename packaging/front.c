/* The tarball's bin/firn. Some launchers copy their executable to another directory, where the real
 * firn would miss the libraries that it carries. This needs none, and starts the real one. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Returns if `front` is no bin/firn of an unpacked tarball. */
static void start_behind(const char *front, char **argv)
{
    char directory[PATH_MAX], real[PATH_MAX + 32];
    if (!realpath(front, directory))
        return;
    for (int level = 0; level < 2 && strrchr(directory, '/'); level++)
        *strrchr(directory, '/') = '\0';
    snprintf(real, sizeof real, "%s/lib/firn/firn", directory);
    execv(real, argv);
}

static void start_from_path(char **argv)
{
    for (const char *rest = getenv("PATH"); rest && *rest;) {
        char front[PATH_MAX];
        int length = (int)strcspn(rest, ":");
        snprintf(front, sizeof front, "%.*s/firn", length, rest);
        start_behind(front, argv);
        rest += length + (rest[length] == ':');
    }
}

/* The application's command in `firn run OPTION... -- COMMAND`. */
static char **command_in(int argc, char **argv)
{
    for (int i = 2; i + 1 < argc && strcmp(argv[1], "run") == 0; i++)
        if (strcmp(argv[i], "--") == 0)
            return argv + i + 1;
    return NULL;
}

int main(int argc, char **argv)
{
    start_behind("/proc/self/exe", argv);
    start_from_path(argv);
    char **command = command_in(argc, argv);
    fprintf(stderr, "firn: this copy cannot start lib/firn/firn%s; put firn's own bin in PATH\n",
            command ? ", so the command runs unmeasured" : "");
    if (!command)
        return 125;
    execvp(command[0], command);
    int status = errno == ENOENT ? 127 : 126;
    fprintf(stderr, "firn: cannot run '%s': %s\n", command[0], strerror(errno));
    return status;
}
