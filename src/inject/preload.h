/* What the preloaded libraries have in common. */
#ifndef FIRN_INJECT_PRELOAD_H
#define FIRN_INJECT_PRELOAD_H

#include <stdbool.h>
#include <stddef.h>

#include "inject/raw_syscall.h"

#define EXPORTED __attribute__((visibility("default")))
#define PER_THREAD __thread __attribute__((tls_model("initial-exec")))

/* mmap and munmap for a signal handler: MPI libraries hook the usual ones, and take locks there. */
void *map_raw(void *address, size_t size, int protection, int flags, int fd);
/* Zeroed and writable, or NULL. Large tables are no variables, so that they can be given back. */
void *map_table(size_t size);
void unmap_raw(void *address, size_t size);

/* Under another C library, such as musl, we measure nothing and only pass calls on. */
bool runs_on_glibc(void);

/* Maps the agent's memory file, whose path the variable holds. NULL if the agent is gone, or the C
 * library is not glibc. It keeps no descriptor open, and makes only calls that the loader has made
 * too, which no filter can forbid. */
void *shared_attach(const char *variable, size_t size);

#endif
