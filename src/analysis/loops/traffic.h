/* Which level of memory serves each stream of a loop, and so the bytes that come from each. A level
 * serves a stream if it holds all that the loop touches before the stream comes to the same line
 * again. A line counts once, whether it is read, written or both, as in the roofs' triad. */
#ifndef FIRN_ANALYSIS_LOOPS_TRAFFIC_H
#define FIRN_ANALYSIS_LOOPS_TRAFFIC_H

#include "analysis/loops/streams.h"

struct traffic {
    /* In a pass, from each level or from further away. L1's are all that the core loads and stores.
     */
    double bytes[CEILING_COUNT];
    double passes_per_second; /* of one thread; 0 unless the streams' advance tells */
    double footprint_bytes;   /* of one thread */
};

struct traffic_subject {
    const struct manifest *manifest;
    double cores;
    double core_bytes, instructions; /* in a pass */
    double trips;                    /* the passes after which the loop ends */
};

/* Sets each stream's level, and lowers the bytes that it fetches where it reuses lines. */
struct traffic traffic_of(stream_list *streams, const struct traffic_subject *subject);
/* The nearest that holds so many bytes for each of the cores. */
enum ceiling_kind level_holding(const struct manifest *manifest, double bytes, double cores);

#endif
