/* One file of PyTorch's profiler, whose library is called Kineto. */
#ifndef FIRN_INGEST_KINETO_TRACE_H
#define FIRN_INGEST_KINETO_TRACE_H

#include "format/json_scan.h"
#include "ingest/activities.h"

#define MOST_KINETO_BYTES ((size_t)16 << 30)
#define MOST_KINETO_RANKS (1 << 20)

struct kineto_trace {
    const char *path, *host, *gpu;           /* the last two may be NULL */
    int64_t rank;                            /* NO_ROW until it is known */
    int64_t world_size, smallest_group, pid; /* 0 if they are not told */
    int64_t base_ns;
    int64_t first_ns, last_ns; /* of its activities */
    int64_t left_out_ns;       /* between the cycles before it */
    size_t dropped;            /* events with impossible times */
    struct loose_trace loose;
};

enum kineto_result {
    KINETO_FAILED = -1,
    KINETO_READ,
    KINETO_FOREIGN, /* `err` tells what the file is instead */
    KINETO_UNWANTED,
};

/* Reads the file at the trace's path, a piece at a time. It stops as soon as the file names a rank
 * that `wanted` leaves out; NULL takes all. At most `room` activities fit. */
enum kineto_result kineto_read(struct kineto_trace *trace, struct activity_tables *tables,
                               const bool *wanted, size_t room, struct error *err);

/* The members of an event that firn uses, as they stand in the text. */
struct kineto_event {
    struct json_slice phase, category, name, pid, tid, start, duration;
    struct json_slice correlation, device, stream, bytes, call_stack;
    struct json_slice input_shapes, input_types;
    struct json_slice collective, elements, element_type, group, members, group_size;
};

struct kineto_reader {
    struct kineto_trace *trace;
    struct activity_tables *tables;
    struct buffer text;
    uint32_t last_frame; /* 1 and up: the last activity that stands for a call stack */
};

/* Pooled; NULL if it is absent or empty. */
const char *kineto_text(struct kineto_reader *reader, struct json_slice value);
void kineto_scan_event(struct json_scan *scan, struct kineto_event *event);
/* Passes over an event that is no activity. */
int kineto_add_event(struct kineto_reader *reader, const struct kineto_event *event,
                     struct error *err);
/* The bytes that the rank puts into the event's collective, or UNKNOWN_BYTES. */
int64_t kineto_input_bytes(const struct kineto_event *event, bool sums_tensors);
/* For an operator whose first tensor is the whole and whose second a rank's part, or the other way
 * round: how many parts there are, or 0. `bytes` gets those of the second, which is the input. */
int64_t kineto_parts(const struct kineto_event *event, int64_t *bytes);

#endif
