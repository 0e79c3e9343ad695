#include "ptrace/schedule.h"

#include <math.h>

#include "base/map.h"
#include "base/memory.h"

#define MOST_JITTER_NS 1000000

/* Each step resonates with a few odd loop lengths, so it is drawn anew after so many samples. */
enum {
    SAMPLES_PER_STEP = 256
};

/* Their continued fractions have small terms only: no simple fraction is close. */
static const double steps[] = {0.6180339887498949, 0.4142135623730951, 0.7236067977499790,
                               0.3660254037844386};

int64_t schedule_next(struct schedule *schedule, int64_t period_ns, int64_t now_ns, bool jitters)
{
    uint64_t chance = hash_bytes(&now_ns, sizeof now_ns);
    if (schedule->count++ % SAMPLES_PER_STEP == 0) {
        schedule->step = steps[chance % COUNT_OF(steps)];
        schedule->place = ldexp((double)chance, -64);
    }
    int64_t missed =
        now_ns > schedule->period_start_ns ? (now_ns - schedule->period_start_ns) / period_ns : 0;
    int64_t start_ns = schedule->period_start_ns + missed * period_ns;
    schedule->period_start_ns = start_ns + period_ns;
    schedule->place = fmod(schedule->place + schedule->step, 1);
    int64_t jitter_ns = jitters ? (int64_t)(chance % MOST_JITTER_NS) : 0;
    return start_ns + ((int64_t)(schedule->place * (double)period_ns) + jitter_ns) % period_ns;
}
