/* What the application's descriptors lead to. The agent is told each path once, by number. */
#ifndef FIRN_PTRACE_PATHS_H
#define FIRN_PTRACE_PATHS_H

#include <sys/types.h>

#include "base/map.h"
#include "wire/mailbox.h"

struct referent {
    uint8_t object; /* an enum state_object */
    uint16_t path;  /* 0 if it has none, or there are too many */
};

struct paths {
    struct mailbox *mailbox;
    struct map known, mounts;
    bool has_python; /* one of the processes runs it */
};

struct paths paths_new(struct mailbox *mailbox);
void paths_free(struct paths *paths);
/* OBJECT_NONE if the descriptor is closed, or of no kind that we know. It asks no file server. */
struct referent paths_of_descriptor(struct paths *paths, pid_t tid, int fd);

static inline bool referent_equal(struct referent a, struct referent b)
{
    return a.object == b.object && a.path == b.path;
}

#endif
