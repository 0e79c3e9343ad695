/* What a thread waits for, from its system call and its stack. */
#ifndef FIRN_ANALYSIS_WAITS_KINDS_H
#define FIRN_ANALYSIS_WAITS_KINDS_H

#include "analysis/profile/states.h"

#define POLLING_CALLS "epoll_* *poll *select*"
#define FILE_LOCK_CALLS "flock fcntl"

enum wait_kind {
    WAIT_LOCK,
    WAIT_IO,
    WAIT_SLEEP,
    WAIT_PIPE,
    WAIT_NETWORK,
    WAIT_CHILD,
    WAIT_OPENMP,
    WAIT_GPU,
    WAIT_CPU,
    WAIT_OTHER,
    WAIT_KIND_COUNT,
};

extern const char *const wait_kind_names[WAIT_KIND_COUNT];

/* Of a sample that is blocked or in the kernel. */
enum wait_kind wait_kind_of(const struct states *states, const struct state_sample *sample);
/* Whether a sample of CPU time is of a thread that spins until another is done. */
bool is_spinning(const struct states *states, const struct state_sample *sample);

#endif
