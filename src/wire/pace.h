/* How finely time is recorded: finely enough to show the phases of a short run, and ever more
 * coarsely after ten minutes, so that the size of a run grows with the logarithm of its length. */
#ifndef FIRN_WIRE_PACE_H
#define FIRN_WIRE_PACE_H

#include "base/clock.h"

static inline int64_t pace_ns(int64_t age_ns)
{
    if (age_ns < 30 * NS_PER_S)
        return NS_PER_S / 4;
    int64_t width_ns = NS_PER_S;
    while (age_ns > 600 * width_ns)
        width_ns *= 2;
    return width_ns;
}

/* Once in how many of its first periods the timer samples. */
static inline int64_t thinning(int64_t age_ns, int64_t thin_after_ns)
{
    if (!thin_after_ns || age_ns < thin_after_ns)
        return 1;
    return age_ns < 2 * thin_after_ns ? 2 : 4;
}

#endif
