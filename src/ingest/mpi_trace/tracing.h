/* What the steps from the ranks' trace files to the tables hand to each other. */
#ifndef FIRN_INGEST_MPI_TRACE_TRACING_H
#define FIRN_INGEST_MPI_TRACE_TRACING_H

#include "base/map.h"
#include "run/run.h"

#define ANY (-1)

/* A send, a receive, or a part in a collective. */
struct posting {
    const char *group; /* pooled; NULL for an intercommunicator */
    int32_t rank, peer, tag;
    bool is_cancelled;
    int64_t bytes, call, done_call;
    int64_t same_request; /* the next that waits under its request's number; see read.c */
    const char *function; /* of a collective, which MPI_Start may begin; NULL in older traces */
};

typedef ARRAY(struct posting) posting_list;

struct traced_group {
    const char *key;     /* pooled */
    int64_t first, size; /* of its rows in group_members */
};

struct tracing {
    struct run *run;
    posting_list sends, receives, parts; /* each in order of rank, and then of time */
    struct map groups;
    int64_t step; /* of a script, or 0 */
};

/* Leaves the calls on each node's own clock, since 1970. */
void tracing_read(struct tracing *tracing);
void tracing_match_messages(struct tracing *tracing);
void tracing_match_collectives(struct tracing *tracing);
/* Puts all calls on one clock, which counts from the run's start. */
void tracing_align(struct run *run);

#endif
