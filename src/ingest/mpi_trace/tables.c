/* The tables of a traced run. */
#include "comm/collective.h"
#include "ingest/draft.h"
#include "ingest/mpi_trace/tracing.h"

static int64_t later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static void fill_in_times(struct run *run)
{
    struct pivot *pivot = &run->pivot;
    const struct traced_call_row *calls = pivot->traced_calls.items;
    const struct measured_link *link = &run->manifest.link;
    array_each (row, &pivot->transfers) {
        row->start_ns = calls[row->send_call].start_ns;
        row->ready_ns = later(row->start_ns,
                              row->receive_call == NO_ROW ? 0 : calls[row->receive_call].start_ns);
        row->end_ns = row->received_call == NO_ROW
                          ? 0
                          : later(row->ready_ns, calls[row->received_call].end_ns);
        row->ideal_ns = link->is_known && row->sender != row->receiver
                            ? 1e9 * link_seconds(link, ONE_WAY, (double)row->bytes)
                            : 0;
    }
    array_each (part, &pivot->collective_parts) {
        struct collective_row *row = &pivot->collectives.items[part->collective];
        row->start_ns = later(row->start_ns, calls[part->call].start_ns);
        row->end_ns = later(later(row->end_ns, row->start_ns),
                            part->done_call == NO_ROW ? 0 : calls[part->done_call].end_ns);
    }
    array_each (row, &pivot->collectives)
        if (link->is_known)
            row->ideal_ns = 1e9 * (double)row->bytes / link_bandwidth(link) *
                            algorithm_of((enum collective)collective_named(row->type), NULL)
                                ->ideal((double)row->members);
}

void draft_read_traces(struct draft *draft)
{
    struct run *run = draft->run;
    struct tracing tracing = {run, .groups = MAP_OF(struct traced_group)};
    if (!run->manifest.launch.is_traced || !run->pivot.ranks.count)
        return;
    run_forget_degradation(run, DEGRADED_TRACE_INCOMPLETE);
    tracing_read(&tracing);
    tracing_match_messages(&tracing);
    tracing_match_collectives(&tracing);
    tracing_align(run);
    fill_in_times(run);
    array_free(&tracing.sends);
    array_free(&tracing.receives);
    array_free(&tracing.parts);
    map_free(&tracing.groups);
}
