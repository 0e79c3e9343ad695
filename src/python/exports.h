/* The symbols that a process's program and its libpython export, read from its memory. No file is
 * opened: firn must not hang in a file system, and a container's files may be out of its reach. */
#ifndef FIRN_PYTHON_EXPORTS_H
#define FIRN_PYTHON_EXPORTS_H

#include "python/remote.h"

enum {
    MOST_IMAGES = 4
};

struct exports {
    struct image {
        uint64_t bias, symbols, names, hash_table;
    } images[MOST_IMAGES]; /* in the order in which the dynamic loader searches them */
    size_t count;
    bool has_other_python; /* such as PyPy */
};

struct exported {
    uint64_t address, size;
};

struct exports exports_of(pid_t tid, struct remote *remote);
/* Zeroed if none of the images defines it. */
struct exported export_named(const struct exports *exports, struct remote *remote,
                             const char *name);

#endif
