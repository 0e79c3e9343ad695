#include "analysis/parallel/mpi_trace.h"

#include <math.h>

#include "base/clock.h"
#include "base/units.h"
#include "comm/traced.h"

/* A phase that recurs fills only a part of the time from its first call to its last. */
static double span_seconds_of(const struct profile *profile)
{
    int64_t opened_ns, span_ns = traced_span(&profile->run->pivot, &opened_ns);
    if (!profile->region.selection.phase)
        return seconds_of(span_ns);
    double longest_ns = 0;
    array_each (rank, &profile->run->pivot.ranks)
        if (profile_has_rank(profile, rank->id))
            longest_ns = fmax(longest_ns, region_overlap_ns(&profile->region, rank->id, opened_ns,
                                                            opened_ns + span_ns));
    return longest_ns / NS_PER_S;
}

struct trace_report trace_report_of(const struct profile *profile, struct pool *strings)
{
    const struct run *run = profile->run;
    struct trace_report trace = {0};
    if (!run->pivot.traced_calls.count)
        return trace;
    trace.collectives = timings_of(&run->pivot);
    trace.transfers = timings_of_transfers(&run->pivot);
    timings_rank(&trace.collectives);
    timings_rank(&trace.transfers);
    trace.span_seconds = span_seconds_of(profile);
    array_each (call, &run->pivot.traced_calls)
        trace.calls += (double)call->count;
    double ahead_ns = 0, error_ns = 0;
    array_each (rank, &run->pivot.traced_ranks) {
        ahead_ns = fmax(ahead_ns, fabs((double)rank->clock_ahead_ns));
        error_ns = fmax(error_ns, (double)rank->clock_error_ns);
    }
    struct buffer text = {0};
    buffer_printf(&text, "Trace: %s call%s in %s%s.", show_count(trace.calls).text,
                  trace.calls == 1 ? "" : "s", show_seconds(trace.span_seconds).text,
                  profile->narrowed ? "" : ", for 'firn simulate' to replay");
    if (run->manifest.link.is_known && trace.calls > 0)
        buffer_printf(&text, " Ideal times are of a link of %s.",
                      link_describe(&run->manifest.link).text);
    if (ahead_ns > 0 || error_ns > 0)
        buffer_printf(&text, " The nodes' clocks were moved by up to %s, and agree within %s.",
                      show_seconds(ahead_ns / NS_PER_S).text,
                      show_seconds(error_ns / NS_PER_S).text);
    trace.text = pool_take(strings, &text);
    return trace;
}

void trace_report_free(struct trace_report *trace)
{
    array_free(&trace->transfers);
    array_free(&trace->collectives);
}
