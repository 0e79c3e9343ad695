/* From the activities of one trace, in any order, to rows that lead to their causes. The import and
 * the journals of `firn run --gpu` both end here. */
#ifndef FIRN_INGEST_ACTIVITIES_H
#define FIRN_INGEST_ACTIVITIES_H

#include "base/map.h"
#include "run/run.h"

enum {
    MOST_ACTIVITIES = 1 << 25 /* of a run */
};

struct loose_activity {
    int64_t start_ns, end_ns, bytes;
    int64_t correlation; /* joins a call and the work that it launches; 0 for none */
    uint32_t name;       /* its row */
    uint32_t place;      /* among those of its trace */
    uint32_t collective; /* 1 and up among those of its trace, or 0 */
    enum activity_kind kind;
};

/* A thread, or a stream. */
struct place_key {
    int64_t is_stream, pid, tid, device, stream;
};

struct loose_trace {
    ARRAY(struct loose_activity) activities;
    struct map places; /* struct place_key */
    ARRAY(struct activity_collective_row) collectives;
};

/* The rows of names and tracks that a run has so far. */
struct activity_tables {
    struct run *run;
    struct map names, tracks;
};

struct activity_tables activity_tables_of(struct run *run);
void activity_tables_free(struct activity_tables *tables);
uint32_t activity_name(struct activity_tables *tables, enum activity_kind kind, const char *name);

struct loose_trace loose_trace_new(void);
void loose_trace_free(struct loose_trace *trace);
uint32_t loose_trace_place(struct loose_trace *trace, struct place_key place);
/* Returns what an activity's `collective` is to hold. */
uint32_t loose_trace_collective(struct loose_trace *trace, struct activity_collective_row row);

/* Appends the trace to the tables, with `shift_ns` added to its times, and frees it. */
void activities_append(struct activity_tables *tables, struct loose_trace *trace, int64_t rank,
                       int64_t shift_ns);

#endif
