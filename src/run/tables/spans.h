/* Tracks, and the named stretches of time on them. */
#ifndef FIRN_RUN_TABLES_SPANS_H
#define FIRN_RUN_TABLES_SPANS_H

#include <stdint.h>

#define TRACK_THREAD "thread"
#define TRACK_RANK "rank"
#define TRACK_STREAM "stream"

#define SPAN_PHASE "phase"
#define SPAN_ANNOTATION "annotation"

#define PHASE_IMPORTS "imports"

struct track_row {
    int64_t id, rank;
    const char *kind;
    int64_t pid, tid, device, stream;
};

struct phase_row {
    int64_t id, parent;
    const char *name;
};

struct launch_row {
    int64_t rank, phase, start_ns, end_ns, ended, exit_code, signal;
};

struct span_row {
    int64_t track;
    const char *kind, *name;
    int64_t phase;
    int64_t start_ns, end_ns, count, inside_ns;
};

#endif
