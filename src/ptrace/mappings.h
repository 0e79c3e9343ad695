/* Keeps the agent told of a process's executable mappings. The agent may come too late to ask
 * /proc itself, and nothing else tells it of an exec or of an unloaded library. */
#ifndef FIRN_PTRACE_MAPPINGS_H
#define FIRN_PTRACE_MAPPINGS_H

#include <sys/types.h>

#include "base/array.h"
#include "wire/mailbox.h"

struct code_range {
    uint64_t start, end;
    uint64_t path_hash; /* 0 if no file is mapped */
};

/* The mappings as last posted to the agent. A zeroed one is empty. */
struct mappings {
    ARRAY(struct code_range) ranges;
    uint64_t text_hash;
    int64_t stale_at_ns;
    uint64_t checked_address; /* a crowd of threads blocks at one address */
    int64_t checked_ns;
};

/* Posts the mappings anew if they no longer hold for a sample at this address and time. */
void mappings_update(struct mappings *mappings, pid_t pid, pid_t tid, uint64_t address,
                     int64_t time_ns, struct mailbox *mailbox);
void mappings_free(struct mappings *mappings);

#endif
