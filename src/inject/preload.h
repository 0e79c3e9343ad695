/* What the preloaded libraries have in common. */
#ifndef FIRN_INJECT_PRELOAD_H
#define FIRN_INJECT_PRELOAD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#include "inject/raw_syscall.h"

#define EXPORTED __attribute__((visibility("default")))
#define PER_THREAD __thread __attribute__((tls_model("initial-exec")))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define NS_PER_S INT64_C(1000000000)

/* mmap and munmap for a signal handler: MPI libraries hook the usual ones, and take locks there. */
void *map_raw(void *address, size_t size, int protection, int flags, int fd);
/* Zeroed and writable, or NULL. Large tables are no variables, so that they can be given back. */
void *map_table(size_t size);
void unmap_raw(void *address, size_t size);

/* Reads the start of a file of /proc. The text is "" if that fails. */
void read_raw(const char *path, char *text, size_t size);

/* Through the C library, and so not for a signal handler. */
static inline int64_t monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

/* FNV-1a */
static inline uint64_t hash_name(const char *name)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (; *name; name++)
        hash = (hash ^ (uint8_t)*name) * UINT64_C(0x100000001b3);
    return hash;
}

/* Maps the agent's memory file, whose path the variable holds. NULL if the agent is gone, or the C
 * library is not glibc. It keeps no descriptor open, and makes only calls that the loader has made
 * too, which no filter can forbid. */
void *shared_attach(const char *variable, size_t size);

#endif
