#include "process/child.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/secrets.h"
#include "process/signals.h"

/* 0, or why exec would fail. */
static int why_not_executable(const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return errno;
    if (S_ISDIR(status.st_mode))
        return EISDIR;
    return faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) < 0 ? errno : 0;
}

static int search_path(const char *name, struct path *found)
{
    const char *rest = getenv("PATH");
    if (!rest)
        rest = "/bin:/usr/bin";
    for (int worst = ENOENT;; rest++) {
        int length = (int)strcspn(rest, ":");
        *found = path_of("%.*s/%s", length ? length : 1, length ? rest : ".", name);
        int code = why_not_executable(found->text);
        if (code == EACCES && path_exists(found->text))
            worst = code;
        rest += length;
        if (code == 0 || !*rest)
            return code ? worst : 0;
    }
}

int command_find(const char *name, struct path *found, struct error *err)
{
    *found = path_of("%s", name);
    int code = strchr(name, '/') ? why_not_executable(name) : search_path(name, found);
    bool is_here = code == ENOENT && !strchr(name, '/') && why_not_executable(name) == 0;
    struct pool strings = {0};
    secrets_redact(&name, 1, &strings); /* the name may be a KEY=VALUE meant for a shell */
    if (is_here)
        error_set(err, "cannot run '%s': not found in PATH; did you mean './%s'?", name, name);
    else if (code == ENOENT && strpbrk(name, " |="))
        error_set(err,
                  "cannot run '%s': not found; no shell is involved, so use sh -c or env for one",
                  name);
    else if (code)
        error_set(err, "cannot run '%s': %s", name, code == ENOENT ? "not found" : strerror(code));
    pool_free(&strings);
    if (code == 0)
        return 0;
    return code == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE;
}

/* firn sends through the gate the environment's additions, a NUL, and any new arguments. If nothing
 * comes, firn is gone. */
static _Noreturn void wait_then_exec(int gate, const char *path, char *const *argv)
{
    struct buffer orders = {0};
    if (file_read_all(gate, SIZE_MAX, &orders) < 0 || orders.size == 0)
        _exit(EXIT_BEFORE_LAUNCH);
    char *at = orders.data;
    for (; *at; at += strlen(at) + 1)
        putenv(at);
    ARRAY(char *) words = {0};
    for (at++; at < orders.data + orders.size; at += strlen(at) + 1)
        *array_push(&words) = at;
    array_push(&words);
    signals_restore();
    /* Not execv: this also runs a script that has no #! line. */
    execvp(path, *words.items ? words.items : argv);
    int code = errno;
    send(gate, &code, sizeof code, MSG_NOSIGNAL);
    _exit(EXIT_NOT_EXECUTABLE);
}

int child_hold(struct child *child, const char *path, char *const *argv, struct error *err)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return error_errno(err, "cannot create a socket");
    *child = (struct child){.pid = fork(), .gate = pair[0], .name = argv[0]};
    if (child->pid == 0) {
        close(pair[0]);
        wait_then_exec(pair[1], path, argv);
    }
    close(pair[1]);
    return child->pid < 0 ? error_errno(err, "cannot start a process for '%s'", argv[0]) : 0;
}

int child_release(struct child *child, const struct buffer *environment, const char *const *argv,
                  struct error *err)
{
    int code = 0;
    send(child->gate, buffer_text(environment), environment->size + 1, MSG_NOSIGNAL);
    for (; argv && *argv; argv++)
        send(child->gate, *argv, strlen(*argv) + 1, MSG_NOSIGNAL);
    shutdown(child->gate, SHUT_WR);
    if (recv(child->gate, &code, sizeof code, MSG_WAITALL) != sizeof code) {
        close(child->gate);
        return 0;
    }
    child_abandon(child);
    error_set(err, "cannot run '%s': %s", child->name,
              code == ENOENT ? "its interpreter or loader was not found; check its first line, "
                               "and its line endings"
                             : strerror(code));
    return code == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE;
}

void child_abandon(struct child *child)
{
    close(child->gate);
    waitpid(child->pid, NULL, 0);
}
