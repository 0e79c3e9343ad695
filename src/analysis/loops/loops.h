/* All that is known of each hot loop: its code, its data and its pace. */
#ifndef FIRN_ANALYSIS_LOOPS_LOOPS_H
#define FIRN_ANALYSIS_LOOPS_LOOPS_H

#include "analysis/loops/sharing.h"
#include "analysis/loops/traffic.h"
#include "analysis/profile/hotspots.h"
#include "analysis/profile/places.h"

struct hot_loop {
    const struct hotspot *hotspot;
    const struct loop_row *row;  /* NULL for what lies outside the function's own loops */
    const struct bounds *bounds; /* may be NULL */
    struct source_place place;
    double samples, seconds;
    double hottest_samples; /* of one instruction */
    double gather_samples;  /* right behind gathers and scatters */

    size_t walks;
    double instructions; /* in a pass, with those of short calls */
    double trips;        /* the passes in a row that take one path; INFINITY if all do */
    size_t checked_walks, denormal_walks;
    struct sharing sharing;
    double followed_share; /* of its bytes, whose addresses are known */
    bool knows_data;       /* else the next two are empty */
    stream_list streams;
    struct traffic traffic;
};

/* In the order of the hotspots, and by falling time within each. */
typedef ARRAY(struct hot_loop) loop_list;

/* Borrows the hotspots. */
loop_list hot_loops_of(const struct profile *profile, const struct hotspots *hotspots);
void hot_loops_free(loop_list *loops);

static inline bool loop_holds(const struct hot_loop *loop, const struct location_row *location)
{
    return location->function == loop->hotspot->function->id &&
           location->loop == (loop->row ? loop->row->id : NO_ROW);
}

#endif
