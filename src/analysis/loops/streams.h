/* A loop's streams: what its walks tell, taken together, of each access that moves. */
#ifndef FIRN_ANALYSIS_LOOPS_STREAMS_H
#define FIRN_ANALYSIS_LOOPS_STREAMS_H

#include "analysis/loops/walks.h"
#include "analysis/profile/profile.h"

struct data_stream {
    enum access_pattern pattern;      /* regular or irregular */
    double step_bytes;                /* 0 if unknown */
    double used_bytes, fetched_bytes; /* in a pass of the loop */
    bool is_written;
    double position;         /* its address, at a moment at which the others have theirs */
    double range_bytes;      /* that one thread's addresses cover over the run */
    double reach_bytes;      /* and between two of its samples; at most the range */
    double sweep_rate;       /* bytes a second by which it advances; 0 unless that is steady */
    double awaited_samples;  /* that fell right behind it */
    enum ceiling_kind level; /* that serves it; see traffic.h */
};

typedef ARRAY(struct data_stream) stream_list;

/* The walks are those of one loop in one process. `is_indirect` tells that the loop's code has
 * accesses that a walk may be unable to follow. Returns the share of its bytes that the streams
 * account for; 0 if the walks are too few to tell. */
double streams_find(stream_list *streams, const walk_list *walks, const struct profile *profile,
                    bool is_indirect);

#endif
