#include "analysis/profile/timeline.h"

#include <math.h>
#include <strings.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

#define FINEST_BUCKET_SECONDS 0.25
enum {
    MOST_BINS = 600,
    CELLS_FOR_ANY_RUN = 1000000, /* of all tracks; a small run must not claim much memory */
    MOST_CELLS = 24000000,
};

static size_t count_events(const struct pivot *pivot)
{
    const char *names[MOST_TIMELINE_EVENTS];
    size_t count = 0;
    array_each (series, &pivot->series) {
        size_t at = 0;
        while (at < count && strcasecmp(names[at], series->name) != 0)
            at++;
        if (at == count && count < MOST_TIMELINE_EVENTS)
            names[count++] = series->name;
    }
    return count;
}

struct timeline timeline_choose(const struct profile *profile)
{
    const struct pivot *pivot = &profile->run->pivot;
    double span = profile->last_seconds - profile->first_seconds, most_points = 0;
    double *points = memory_new(pivot->series.count, sizeof *points);
    points_each (point, &pivot->points)
        if (++points[point->series] > most_points)
            most_points = points[point->series];
    free(points);
    double wanted = most_points > 1 ? most_points : fmax(most_points, span / FINEST_BUCKET_SECONDS),
           cells = fmin(MOST_CELLS, CELLS_FOR_ANY_RUN + 4 * (double)pivot->points.count),
           affordable = cells / fmax(1, (double)(pivot->ranks.count * count_events(pivot))),
           bins = fmax(1, floor(fmin(wanted, fmin(MOST_BINS, affordable))));
    return (struct timeline){(size_t)bins, fmax(span, 1e-6) / bins, profile->first_seconds};
}

void timeline_spread(struct timeline timeline, float *bins, double from, double to, double amount)
{
    double start = fmax(0, (from - timeline.start_seconds) / timeline.bin_seconds),
           end = (to - timeline.start_seconds) / timeline.bin_seconds;
    if (!(end > start) || start >= (double)timeline.bins)
        return;
    for (size_t bin = (size_t)start; bin < timeline.bins && (double)bin < end; bin++) {
        double left = (double)bin > start ? (double)bin : start,
               right = (double)bin + 1 < end ? (double)bin + 1 : end;
        bins[bin] += (float)(amount * (right - left) / (end - start));
    }
}

float *timeline_of_phase(struct timeline timeline, const struct pivot *pivot, const char *name)
{
    window_list windows = {0};
    int64_t first_rank = NO_ROW;
    array_each (span, &pivot->spans) {
        if (!text_equal(span->name, name))
            continue;
        int64_t rank = track_of(pivot, span->track)->rank;
        first_rank = first_rank == NO_ROW ? rank : first_rank;
        if (rank == first_rank)
            windows_add(&windows, span);
    }
    windows_finish(&windows);
    float *shares = memory_new(timeline.bins, sizeof *shares);
    double bin_ns = timeline.bin_seconds * NS_PER_S, start_ns = timeline.start_seconds * NS_PER_S;
    for (size_t bin = 0; bin < timeline.bins; bin++)
        shares[bin] = (float)(windows_overlap_ns(&windows, llround(start_ns + (double)bin * bin_ns),
                                                 llround(start_ns + (double)(bin + 1) * bin_ns)) /
                              bin_ns);
    array_free(&windows);
    return shares;
}
