/* Preloaded into a script's processes. It does nothing in any but a launcher, which it hands to
 * firn before main. */
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "inject/preload.h"
#include "wire/script.h"

enum {
    PYTHON_WORDS = 6 /* among which stands its script or module */
};

static const char *base_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool names_launcher(const char *word)
{
    static const char *const patterns[] = {LAUNCHER_NAMES};
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], base_of(word), 0) == 0)
            return true;
    return false;
}

static bool is_launcher(int argc, char **argv)
{
    if (strncmp(base_of(argv[0]), "python", strlen("python")) != 0)
        return names_launcher(argv[0]);
    for (int at = 1; at < argc && at < PYTHON_WORDS; at++)
        if (strstr(argv[at], "torch") && names_launcher(argv[at]))
            return true;
    return false;
}

/* Only glibc gives a constructor these. A program that was started through its loader has no
 * AT_BASE, and its executable is the loader. */
__attribute__((constructor)) static void hand_over(int argc, char **argv, char **environment)
{
    char *firn = getenv(SCRIPT_FIRN_VARIABLE);
    if (!firn || argc < 1 || argv + argc + 1 != environment || !is_launcher(argc, argv))
        return;
    int saved_errno = errno;
    char executable[PATH_MAX] = "", **words = calloc((size_t)argc + 4, sizeof *words);
    if (words && getauxval(AT_BASE) &&
        readlink("/proc/self/exe", executable, sizeof executable - 1) > 0) {
        words[0] = firn;
        words[1] = (char[]){STEP_COMMAND};
        words[2] = executable;
        memcpy(words + 3, argv, (size_t)argc * sizeof *words);
        execv(firn, words);
    }
    free(words);
    errno = saved_errno;
}
