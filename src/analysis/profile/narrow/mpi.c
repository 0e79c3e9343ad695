/* The MPI calls of a region. Those of a phase are exact, as the layer counts each phase apart. A
 * range of time takes its share of each interval between two readings. */
#include "analysis/profile/narrow/subjects.h"

#include "analysis/profile/runtimes.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "run/schema.h"

struct call_part {
    double count, bytes, time_ns;
    struct cut_calls cut;
    int64_t row; /* in the narrowed table, or NO_ROW */
};

static int64_t part_of(int64_t amount, double part, int64_t total)
{
    return total > 0 ? llround((double)amount * fmin(1, part / (double)total)) : 0;
}

/* Whether only the intervals can tell which of this rank's calls lie in the region. */
static bool needs_times(const struct region *region, int64_t rank)
{
    return region->limits_time && !(region->ranks[rank].carries_phase && region->from_ns == 0 &&
                                    region->to_ns == MAX_AMOUNT);
}

static double share_of_interval(const struct narrowing *narrowing,
                                const struct mpi_interval_row *interval)
{
    const struct mpi_call_row *call = &narrowing->whole->mpi_calls.items[interval->call];
    if (!region_admits(narrowing->region, call->rank, call->phase))
        return 0;
    return needs_times(narrowing->region, call->rank)
               ? region_share(narrowing->region, call->rank, interval->start_ns, interval->end_ns)
               : 1;
}

/* Returns the share of their time that lies in intervals which the region cuts. */
static double sum_parts(struct call_part *parts, const struct narrowing *narrowing)
{
    const struct pivot *whole = narrowing->whole;
    double prorated_ns = 0, all_ns = 0;
    array_each (interval, &whole->mpi_intervals) {
        double share = share_of_interval(narrowing, interval);
        struct call_part *part = &parts[interval->call];
        part->count += share * (double)interval->count;
        part->bytes += share * (double)interval->bytes;
        part->time_ns += share * (double)interval->time_ns;
        all_ns += share * (double)interval->time_ns;
        if (share > 0 && share < 1) {
            prorated_ns += share * (double)interval->time_ns;
            part->cut.count += (double)interval->count;
            part->cut.seconds += seconds_of(interval->time_ns);
        }
    }
    array_each (call, &whole->mpi_calls)
        if (region_admits(narrowing->region, call->rank, call->phase) &&
            !needs_times(narrowing->region, call->rank))
            parts[call->id] =
                (struct call_part){(double)call->count, (double)call->bytes, (double)call->time_ns};
    return prorated_ns / fmax(1, all_ns);
}

static void keep_details(struct pivot *into, const struct narrowing *narrowing,
                         const struct call_part *parts)
{
    const struct pivot *whole = narrowing->whole;
    start_anew(&into->mpi_intervals);
    array_each (interval, &whole->mpi_intervals) {
        double share = share_of_interval(narrowing, interval);
        if (share > 0 && parts[interval->call].row != NO_ROW)
            *array_push(&into->mpi_intervals) =
                (struct mpi_interval_row){parts[interval->call].row,
                                          interval->start_ns,
                                          interval->end_ns,
                                          part_of(interval->count, share, 1),
                                          part_of(interval->bytes, share, 1),
                                          part_of(interval->time_ns, share, 1)};
    }
    start_anew(&into->mpi_peers);
    array_each (peer, &whole->mpi_peers) {
        const struct mpi_call_row *call = &whole->mpi_calls.items[peer->call];
        const struct call_part *part = &parts[peer->call];
        if (part->row != NO_ROW)
            *array_push(&into->mpi_peers) = (struct mpi_peer_row){
                part->row, peer->peer, part_of(peer->messages, part->count, call->count),
                part_of(peer->bytes, part->bytes, call->bytes),
                part_of(peer->time_ns, part->time_ns, call->time_ns)};
    }
}

/* MPI_Init and MPI_Finalize are long calls at known times, which no share of an interval finds. */
static void place_start_and_end(struct call_part *parts, const struct narrowing *narrowing)
{
    const struct pivot *whole = narrowing->whole;
    const struct mpi_rank_row **ranks = memory_new(whole->ranks.count, sizeof(void *));
    int64_t *launches = memory_new(whole->ranks.count, sizeof *launches);
    array_each (mpi, &whole->mpi_ranks) {
        ranks[mpi->rank] = mpi;
        launches[mpi->rank]++;
    }
    array_each (call, &whole->mpi_calls) {
        const struct mpi_rank_row *mpi = ranks[call->rank];
        if (launches[call->rank] != 1 || !whole->mpi_intervals.count ||
            !is_mpi_start_or_end(call->function) || !needs_times(narrowing->region, call->rank) ||
            !region_admits(narrowing->region, call->rank, call->phase))
            continue;
        int64_t start_ns = text_matches_any(call->function, MPI_CLOSING)
                               ? mpi->until_ns
                               : mpi->opened_ns - call->time_ns;
        double inside_ns =
            region_overlap_ns(narrowing->region, call->rank, start_ns, start_ns + call->time_ns);
        parts[call->id] = (struct call_part){inside_ns > 0 ? (double)call->count : 0, 0, inside_ns};
    }
    free(ranks);
    free(launches);
}

struct kept_calls narrow_mpi_calls(struct pivot *into, const struct narrowing *narrowing)
{
    const struct pivot *whole = narrowing->whole;
    struct call_part *parts = memory_new(whole->mpi_calls.count, sizeof *parts);
    struct kept_calls kept = {
        .busy_seconds = memory_new(whole->ranks.count, sizeof(double)),
        .cut = memory_new(whole->mpi_calls.count, sizeof *kept.cut),
        .prorated_share = sum_parts(parts, narrowing),
        .lacks_times =
            narrowing->region->limits_time && whole->mpi_calls.count && !whole->mpi_intervals.count,
    };
    place_start_and_end(parts, narrowing);
    start_anew(&into->mpi_calls);
    array_each (call, &whole->mpi_calls) {
        struct call_part *part = &parts[call->id];
        struct mpi_call_row row = *call;
        row.count = llround(part->count);
        row.bytes = llround(part->bytes);
        row.time_ns = llround(part->time_ns);
        row.id = part->row = row.count || row.time_ns ? (int64_t)into->mpi_calls.count : NO_ROW;
        if (row.id == NO_ROW)
            continue;
        *array_push(&into->mpi_calls) = row;
        kept.cut[row.id] = part->cut;
        kept.busy_seconds[row.rank] +=
            is_mpi_start_or_end(row.function) ? 0 : seconds_of(row.time_ns);
    }
    keep_details(into, narrowing, parts);
    free(parts);
    return kept;
}
