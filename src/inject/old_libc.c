/* In place of functions that glibc links into their caller, and that would need more than musl has. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>

#include "inject/raw_syscall.h"

/* NOLINTBEGIN(bugprone-reserved-identifier) */
extern void *__dso_handle __attribute__((visibility("hidden")));
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                      void *library) __attribute__((weak));
/* NOLINTEND(bugprone-reserved-identifier) */

int pthread_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void))
{
    return __register_atfork ? __register_atfork(prepare, parent, child, __dso_handle) : ENOSYS;
}

/* It has been a symbol of glibc only since 2.33. */
int stat(const char *restrict path, struct stat *restrict status)
{
    long result = raw_syscall(SYS_newfstatat, AT_FDCWD, path, status);
    if (result < 0)
        errno = (int)-result;
    return result < 0 ? -1 : 0;
}
