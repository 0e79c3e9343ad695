/* A trace for each rank. */
#ifndef FIRN_COMM_TRACE_SET_H
#define FIRN_COMM_TRACE_SET_H

#include "base/file.h"

enum {
    MOST_RANKS = 1 << 20
};

struct trace_set {
    struct path prefix; /* the files are PREFIX.RANK.SUFFIX, or without a suffix the one PREFIX */
    const char *suffix;
    int32_t ranks;
    /* If one of these is set, the traces are made from it, and the prefix only names them. */
    const struct traced *traced;
    const struct gpu_replay *timeline;
};

static inline bool trace_set_is_run(const struct trace_set *set)
{
    return set->traced || set->timeline;
}

/* `given` is a prefix, one of the files, or a directory with one set. */
int trace_set_find(struct trace_set *set, const char *given, struct error *err);
struct path trace_set_path(const struct trace_set *set, int32_t rank);
/* Replaces `trace` with that of a rank, in the binary form. */
int trace_set_load(const struct trace_set *set, int32_t rank, struct buffer *trace,
                   struct error *err);

#endif
