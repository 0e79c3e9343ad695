#include "analysis/roofline/levels.h"

#include <math.h>

#include "analysis/roofline/loop_rate.h"

#define LEAST_KNOWN_SHARE 0.7 /* of the hotspot's time */

void levels_of_counter(struct point *point)
{
    point->knows_levels = true;
    point->level_shares[CEILING_DRAM] = 1;
}

/* A run without walks knows the footprint only of a loop whose long sweeps registers followed. */
static void levels_of_sweeps(struct point *point, const struct work_subject *subject)
{
    const struct run *run = subject->profile->run;
    const struct loop_row *loop = subject->loop;
    const struct team *team = &subject->hotspot->team;
    if (run->pivot.walks.count || !loop || !loop->footprint_bytes ||
        rate_of_loop(&run->pivot, loop, subject->profile->agent.interrupt_ns).refusal)
        return;
    double bytes = (double)loop->footprint_bytes / team->cores / (double)team->hosts;
    point->knows_levels = true;
    for (enum ceiling_kind level = level_holding(&run->manifest, bytes, team->cores);
         level < CEILING_COUNT; level++)
        point->level_shares[level] = 1;
}

/* A loop whose pace is known gives its own bytes a second. The others share what is left of the
 * hotspot's by their time. */
void levels_of_loops(struct point *point, const struct work_subject *subject,
                     const loop_list *loops)
{
    const struct hotspot *hotspot = subject->hotspot;
    double paced[CEILING_COUNT] = {0}, unpaced[CEILING_COUNT] = {0}, paced_share = 0;
    array_each (loop, loops) {
        const struct traffic *traffic = &loop->traffic;
        double share = loop->seconds / hotspot->seconds.value;
        if (loop->hotspot != hotspot || !loop->knows_data)
            continue;
        paced_share += traffic->passes_per_second > 0 ? share : 0;
        for (enum ceiling_kind level = CEILING_DRAM; level < CEILING_COUNT; level++) {
            double part = traffic->bytes[level] / fmax(1, traffic->bytes[CEILING_L1]);
            paced[level] +=
                share * traffic->passes_per_second * traffic->bytes[level] * point->cores;
            unpaced[level] += traffic->passes_per_second > 0 ? 0
                              : level == CEILING_L1          ? share
                                                             : share * part;
        }
    }
    double unpaced_share = unpaced[CEILING_L1];
    if (paced_share + unpaced_share < LEAST_KNOWN_SHARE) {
        levels_of_sweeps(point, subject);
        return;
    }
    double whole = point->achieved.value / point->intensity.value;
    if (!(whole > 0))
        whole = paced_share > 0 ? paced[CEILING_L1] / paced_share : 1;
    double rest = fmax(0, whole - paced[CEILING_L1]) / (1 - fmin(paced_share, 0.999));
    /* Its FLOPs tell a single loop's pace better than its streams do. */
    double scale = paced_share > LEAST_KNOWN_SHARE ? whole * paced_share / paced[CEILING_L1] : 1;
    point->knows_levels = true;
    for (enum ceiling_kind level = CEILING_DRAM; level < CEILING_L1; level++) {
        point->level_shares[level] =
            (scale * paced[level] + (scale == 1 ? rest : whole) * unpaced[level]) / whole /
            (paced_share + unpaced_share);
        point->level_rates[level] =
            paced_share >= LEAST_KNOWN_SHARE ? paced[level] / paced_share : 0;
    }
    point->level_shares[CEILING_L1] = 1;
}
