/* The traced calls of a region. A message or a collective stays with all its calls or goes with
 * them, so that what is left can still be replayed. */
#include "analysis/profile/narrow/subjects.h"

#include "base/memory.h"

static bool is_inside(const struct narrowing *narrowing, int64_t call)
{
    const struct traced_call_row *row =
        call == NO_ROW ? NULL : &narrowing->whole->traced_calls.items[call];
    return row &&
           region_overlap_ns(narrowing->region, row->rank, row->start_ns, row->start_ns + 1) >= 0.5;
}

static void mark(bool *is_kept, const struct narrowing *narrowing, int64_t call)
{
    if (call != NO_ROW)
        is_kept[call] =
            narrowing->region->ranks[narrowing->whole->traced_calls.items[call].rank].is_selected;
}

/* Of each collective, whether a member began it in the region. */
static bool *choose_collectives(const struct narrowing *narrowing)
{
    const struct pivot *whole = narrowing->whole;
    bool *is_kept = memory_new(whole->collectives.count, sizeof *is_kept);
    array_each (part, &whole->collective_parts)
        is_kept[part->collective] |= is_inside(narrowing, part->call);
    return is_kept;
}

static bool *choose_calls(const struct narrowing *narrowing, const bool *has_collective)
{
    const struct pivot *whole = narrowing->whole;
    bool *is_kept = memory_new(whole->traced_calls.count, sizeof *is_kept);
    array_each (call, &whole->traced_calls)
        is_kept[call->id] = is_inside(narrowing, call->id);
    array_each (row, &whole->transfers) {
        const int64_t calls[] = {row->sent_call, row->receive_call, row->received_call};
        for (size_t i = 0; is_inside(narrowing, row->send_call) && i < COUNT_OF(calls); i++)
            mark(is_kept, narrowing, calls[i]);
    }
    array_each (part, &whole->collective_parts) {
        if (has_collective[part->collective]) {
            mark(is_kept, narrowing, part->call);
            mark(is_kept, narrowing, part->done_call);
        }
    }
    return is_kept;
}

/* A rank's trace begins with MPI_Init and ends with MPI_Finalize. Outside the region they stay as
 * calls of no length at its edges. Returns the new row of each call. */
static int64_t *keep_calls(struct pivot *into, const struct narrowing *narrowing,
                           const bool *is_kept)
{
    const struct pivot *whole = narrowing->whole;
    int64_t *rows = memory_new(whole->traced_calls.count, sizeof *rows);
    start_anew(&into->traced_calls);
    array_each (call, &whole->traced_calls) {
        bool is_first = !call->id || call[-1].rank != call->rank,
             is_last =
                 (size_t)call->id + 1 == whole->traced_calls.count || call[1].rank != call->rank;
        struct traced_call_row row = *call;
        rows[call->id] = NO_ROW;
        if (!narrowing->region->ranks[call->rank].is_selected ||
            !(is_kept[call->id] || is_first || is_last))
            continue;
        if (!is_kept[call->id]) {
            int64_t start_ns = is_first ? call->end_ns : 0,
                    end_ns = is_first ? INT64_MAX : call->start_ns;
            region_clip(narrowing->region, call->rank, &start_ns, &end_ns);
            row.start_ns = row.end_ns = is_first ? start_ns : end_ns;
            row.count = 0;
        }
        row.id = rows[call->id] = (int64_t)into->traced_calls.count;
        *array_push(&into->traced_calls) = row;
    }
    return rows;
}

static int64_t new_call(const int64_t *rows, int64_t call)
{
    return call == NO_ROW ? NO_ROW : rows[call];
}

void narrow_trace(struct pivot *into, const struct narrowing *narrowing)
{
    const struct pivot *whole = narrowing->whole;
    bool *has_collective = choose_collectives(narrowing),
         *has_call = choose_calls(narrowing, has_collective);
    int64_t *calls = keep_calls(into, narrowing, has_call),
            *collectives = memory_new(whole->collectives.count, sizeof *collectives);
    start_anew(&into->sample_times); /* only a whole run is replayed */
    start_anew(&into->transfers);
    array_each (transfer, &whole->transfers) {
        if (!is_inside(narrowing, transfer->send_call))
            continue;
        struct transfer_row *row = array_push(&into->transfers);
        *row = *transfer;
        row->send_call = new_call(calls, row->send_call);
        row->sent_call = new_call(calls, row->sent_call);
        row->receive_call = new_call(calls, row->receive_call);
        row->received_call = new_call(calls, row->received_call);
    }
    start_anew(&into->collectives);
    for (size_t i = 0; i < whole->collectives.count; i++) {
        collectives[i] = (int64_t)into->collectives.count;
        if (has_collective[i])
            *array_push(&into->collectives) = whole->collectives.items[i];
    }
    start_anew(&into->collective_parts);
    array_each (part, &whole->collective_parts)
        if (has_collective[part->collective] && calls[part->call] != NO_ROW)
            *array_push(&into->collective_parts) = (struct collective_part_row){
                collectives[part->collective], calls[part->call], new_call(calls, part->done_call)};
    free(has_collective);
    free(has_call);
    free(calls);
    free(collectives);
}
