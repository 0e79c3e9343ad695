#include "inject/preload.h"

#include <fcntl.h>
#include <gnu/libc-version.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

void *map_raw(void *address, size_t size, int protection, int flags, int fd)
{
    long result = raw_syscall(SYS_mmap, address, size, protection, flags, fd);
    return result < 0 ? MAP_FAILED : (void *)result;
}

void *map_table(size_t size)
{
    void *table = map_raw(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    return table == MAP_FAILED ? NULL : table;
}

void unmap_raw(void *address, size_t size)
{
    raw_syscall(SYS_munmap, address, size);
}

void read_raw(const char *path, char *text, size_t size)
{
    long fd = raw_syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    long got = fd < 0 ? 0 : raw_syscall(SYS_read, fd, text, size - 1);
    if (fd >= 0)
        raw_syscall(SYS_close, fd);
    text[got > 0 ? got : 0] = '\0';
}

#pragma weak gnu_get_libc_version

/* Under another C library, such as musl, we measure nothing and only pass calls on. */
static bool runs_on_glibc(void)
{
    return gnu_get_libc_version != NULL;
}

void *shared_attach(const char *variable, size_t size)
{
    const char *path = runs_on_glibc() ? getenv(variable) : NULL;
    struct stat file = {0};
    /* Once the agent is gone, its process ID may name someone else's file. */
    if (!path || raw_syscall(SYS_newfstatat, AT_FDCWD, path, &file) < 0 || !S_ISREG(file.st_mode) ||
        file.st_nlink != 0 || (size_t)file.st_size != size)
        return NULL;
    int fd = (int)raw_syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    void *shared = map_raw(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd);
    raw_syscall(SYS_close, fd);
    return shared == MAP_FAILED ? NULL : shared;
}

/* AddressSanitizer would end the application because its library is no longer loaded first. */
EXPORTED const char *__asan_default_options(void); // NOLINT(bugprone-reserved-identifier)
EXPORTED const char *__asan_default_options(void)  // NOLINT(bugprone-reserved-identifier)
{
    return "verify_asan_link_order=0";
}
