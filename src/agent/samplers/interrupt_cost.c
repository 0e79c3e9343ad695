#include "agent/samplers/interrupt_cost.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/statistics.h"
#include "machine/perf_access.h"

#define PERIOD_NS 150000
#define SPIN_NS (3 * NS_PER_MS)
/* Far above one reading of the clock, and below any interrupt. */
#define GAP_NS 500
enum {
    MAX_GAPS = 64
};

int64_t interrupt_cost_ns(void)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = PERIOD_NS,
    };
    struct error ignored;
    int fd = perf_open(&attr, 0, -1, &ignored);
    if (fd < 0)
        return 0;
    double gaps[MAX_GAPS];
    size_t count = 0;
    for (int64_t start = now_ns(), last = start, now; last - start < SPIN_NS && count < MAX_GAPS;
         last = now) {
        now = now_ns();
        if (now - last > GAP_NS)
            gaps[count++] = (double)(now - last);
    }
    close(fd);
    sort_values(gaps, count);
    /* The upper quartile: other, shorter interruptions are among them. */
    return count ? (int64_t)gaps[count * 3 / 4] : 0;
}
