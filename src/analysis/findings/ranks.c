/* The diagnoses of a parallel job: which rank is late, when, why, and who waits for it; and what
 * MPI would still cost if none were. */
#include <inttypes.h>
#include <math.h>

#include "analysis/findings/diagnoses.h"
#include "analysis/parallel/heat_map.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

#define LEAST_SHARE 0.05
#define SMALL_MESSAGE_BYTES 4096
#define LEAST_SECONDS 0.05
#define LEAST_PRORATED_SECONDS 0.25 /* less may have leaked in at the edge of a selection */
#define MOST_OF 0.8
#define ONE_PHASE 0.6 /* a span longer than this share of the run is no phase */

/* For each bin, the seconds by which a rank works more than the mean; with NO_ROW, the busiest of
 * that bin. NULL without MPI data. */
static double *lateness(const struct results *results, int64_t rank)
{
    struct timeline timeline = results->timeline;
    const struct counter_summary *in_mpi = counter_named(results->counters, SERIES_MPI_TIME);
    if (!in_mpi)
        return NULL;
    struct heat_map map = heat_map_of(in_mpi, timeline, results->ranks->count, NULL, 1);
    double *late = memory_new(timeline.bins, sizeof *late);
    for (size_t bin = 0; bin < timeline.bins; bin++) {
        float own =
            rank == NO_ROW ? map.least[bin] : in_mpi->track[(size_t)rank * timeline.bins + bin];
        late[bin] = fmax(0, map.mean[bin] - own) * timeline.bin_seconds;
    }
    heat_map_free(&map);
    return late;
}

static double sum_of(const double *values, size_t count)
{
    double sum = 0;
    for (size_t i = 0; values && i < count; i++)
        sum += values[i];
    return sum;
}

/* The shortest span that holds most of the lateness, if that is a phase and not the whole run. */
static void add_when(struct buffer *text, const struct results *results)
{
    struct timeline timeline = results->timeline;
    double *late = lateness(results, results->balance->busiest_rank);
    double wanted = MOST_OF * sum_of(late, timeline.bins), held = 0;
    size_t best_first = 0, best_length = timeline.bins;
    for (size_t first = 0, end = 0; wanted > 0 && first < timeline.bins; first++) {
        while (end < timeline.bins && held < wanted)
            held += late[end++];
        if (held >= wanted && end - first < best_length) {
            best_first = first;
            best_length = end - first;
        }
        held -= late[first];
    }
    free(late);
    if ((double)best_length <= ONE_PHASE * (double)timeline.bins && timeline.bins >= 8)
        buffer_printf(
            text, ", mostly from %s to %s",
            show_seconds(timeline.start_seconds + (double)best_first * timeline.bin_seconds).text,
            show_seconds(timeline.start_seconds +
                         (double)(best_first + best_length) * timeline.bin_seconds)
                .text);
}

static const struct cost *largest_excess(const struct results *results, int64_t rank)
{
    const struct cost *largest = NULL;
    double most = LEAST_SHARE * results->balance->gain_seconds.value;
    array_each (cost, results->costs) {
        if (!cost->by_rank || is_communication(cost->part))
            continue;
        double excess =
            cost->by_rank[rank] - cost->seconds.value / results->accounting->sampled.ranks;
        if (excess > most && cost->is_above_floor) {
            most = excess;
            largest = cost;
        }
    }
    return largest;
}

/* The MPI function in which a rank spends most, but for start-up. */
static const char *longest_function(const struct results *results, int64_t rank, double *seconds)
{
    const struct mpi_total *functions = results->mpi->functions.items;
    double *own = memory_new(results->mpi->functions.count, sizeof *own);
    const char *longest = NULL;
    *seconds = 0;
    array_each (call, &results->profile->run->pivot.mpi_calls) {
        if (call->rank != rank || text_matches_any(call->function, MPI_OPENING) ||
            is_mpi_io(call->function))
            continue;
        size_t i = 0;
        while (!text_equal(functions[i].function, call->function))
            i++;
        if ((own[i] += seconds_of(call->time_ns)) > *seconds) {
            *seconds = own[i];
            longest = call->function;
        }
    }
    free(own);
    return longest;
}

/* The peer that accounts for over half of a rank's seconds in a function, or NO_ROW. */
static int64_t awaited_peer(const struct pivot *pivot, int64_t rank, const char *function,
                            double seconds)
{
    double *by_peer = memory_new(pivot->ranks.count, sizeof *by_peer);
    int64_t found = NO_ROW;
    array_each (peer, &pivot->mpi_peers) {
        const struct mpi_call_row *call = &pivot->mpi_calls.items[peer->call];
        if (call->rank == rank && text_equal(call->function, function) &&
            (by_peer[peer->peer] += seconds_of(peer->time_ns)) > seconds / 2)
            found = peer->peer;
    }
    free(by_peer);
    return found;
}

void add_who_waits(struct buffer *text, const struct results *results)
{
    const struct balance *balance = results->balance;
    double seconds, useful = results->ranks->items[balance->idlest_rank].useful_seconds.value;
    const char *function = longest_function(results, balance->idlest_rank, &seconds);
    struct quantity collectives = results->ranks->items[balance->idlest_rank].collective_seconds;
    if (!function && collectives.value > 0) {
        buffer_printf(text, "; rank %" PRId64 " waits %s in collectives", balance->idlest_rank,
                      show_seconds(collectives.value).text);
        return;
    }
    if (!function && !(results->profile->narrowed && results->profile->narrowed->lacks_mpi_calls)) {
        buffer_printf(text, "; rank %" PRId64 " is done after %s", balance->idlest_rank,
                      show_seconds(useful).text);
        return;
    }
    buffer_printf(text, "; rank %" PRId64 " waits %.0f%% of the time", balance->idlest_rank,
                  100 * (1 - useful / balance->span_seconds.value));
    if (!function)
        return;
    buffer_printf(text, ", most of all in `%s`", function);
    int64_t peer =
        awaited_peer(&results->profile->run->pivot, balance->idlest_rank, function, seconds);
    if (peer != NO_ROW)
        buffer_printf(text, " for rank %" PRId64, peer);
}

void diagnose_late_rank(const struct results *results, struct diagnosis_output *out)
{
    const struct balance *balance = results->balance;
    double gain = balance->gain_seconds.value;
    if (!has_late_rank(balance) || out->late_rank == balance->busiest_rank ||
        balance->is_of_timeline)
        return;
    const struct rank_summary *late = &results->ranks->items[balance->busiest_rank];
    struct buffer text = {0};
    buffer_printf(&text, "Load imbalance: rank %" PRId64, balance->busiest_rank);
    if (results->accounting->hosts > 1)
        buffer_printf(&text, " on `%s`", late->row->host);
    buffer_printf(&text, " is late, with %.2f times the mean work (%s against %s)",
                  balance->imbalance.value, show_seconds(late->useful_seconds.value).text,
                  show_seconds(balance->mean_seconds.value).text);
    add_when(&text, results);
    const struct cost *cost = largest_excess(results, balance->busiest_rank);
    if (cost) {
        buffer_add_text(&text, ", and its largest excess is ");
        cost_add_text(&text, cost);
    }
    add_who_waits(&text, results);
    buffer_add_text(&text, "; share the work evenly");
    struct finding finding = {REGIME_IMBALANCE, .hotspot = cost ? cost->hotspot : NULL,
                              .gain_seconds = balance->gain_seconds, .cause = "rank-imbalance"};
    if (cost)
        finding.place.function = cost_function_name(cost, &results->profile->run->pivot);
    add_evidence(out, &finding, "rank %" PRId64 " works %.2f times the mean", balance->busiest_rank,
                 balance->imbalance.value);
    add_promise(out, finding, &text, (struct interval){0.65 * gain, 1.2 * gain});
    out->late_rank = balance->busiest_rank;
}

/* Ranks enter a phase at different times. If one of them needs little time in MPI there, the others
 * wait for it, and the cause lies before the phase. Returns whether that is so. */
static bool find_early_entry(const struct results *results, struct diagnosis_output *out,
                             double seconds)
{
    const struct rank_summary *least = NULL, *most = NULL;
    array_each (rank, results->ranks) {
        if (!quantity_known(rank->mpi_seconds))
            continue;
        least = !least || rank->mpi_seconds.value < least->mpi_seconds.value ? rank : least;
        most = !most || rank->mpi_seconds.value > most->mpi_seconds.value ? rank : most;
    }
    if (!results->profile->region.selection.phase || least == most ||
        least->mpi_seconds.value >= seconds / 2)
        return false;
    struct buffer text = {0};
    buffer_printf(&text,
                  "Rank %" PRId64 " spends %s of this phase in MPI and rank %" PRId64
                  " only %s, so the first most likely waits for ranks that enter the phase later; "
                  "balance the work before it",
                  most->row->id, show_seconds(most->mpi_seconds.value).text, least->row->id,
                  show_seconds(least->mpi_seconds.value).text);
    add_advice(out, (struct finding){REGIME_IMBALANCE, .cost_seconds = seconds}, &text,
               most->mpi_seconds);
    return true;
}

void diagnose_communication(const struct results *results, struct diagnosis_output *out)
{
    const struct balance *balance = results->balance;
    double share = 1 - balance->communication_efficiency.value,
           seconds = share * balance->span_seconds.value, longest;
    double least_seconds = text_equal(balance->communication_efficiency.reason, PRORATED_REASON)
                               ? LEAST_PRORATED_SECONDS
                               : LEAST_SECONDS;
    if (results->ranks->count < 2 || balance->is_of_timeline ||
        !(share >= LEAST_SHARE && seconds >= least_seconds) ||
        find_early_entry(results, out, seconds))
        return;
    /* While one rank is without a CPU the others wait in MPI, and so does it. */
    if (out->has_explained[PART_CPU_WAIT] && preempted_thread_seconds(results) > seconds / 2)
        return;
    const char *function = longest_function(results, balance->busiest_rank, &longest);
    struct buffer text = {0};
    buffer_printf(&text, "Even the busiest rank spends %s of the time in %s",
                  show_share(share).text,
                  results->profile->run->pivot.mpi_ranks.count ? "MPI" : "collectives");
    if (function)
        buffer_printf(&text, ", most of all in `%s`", function);
    double *late = lateness(results, NO_ROW);
    double in_turns = sum_of(late, results->timeline.bins) - balance->gain_seconds.value;
    free(late);
    struct finding finding = {"communication", .cause = "communication",
                              .gain_seconds = quantity_measured("gain", seconds, UNIT_SECONDS)};
    double calls = 0, bytes = 0;
    array_each (total, &results->mpi->functions) {
        calls += total->bytes > 0 ? total->count : 0;
        bytes += total->bytes > 0 ? total->bytes : 0;
    }
    if (calls > 0)
        add_evidence(out, &finding, "%s calls move %s each, on average", show_count(calls).text,
                     show_bytes(bytes / calls).text);
    if (in_turns > seconds / 2) {
        buffer_add_text(
            &text, "; ranks take turns to be late, so balance each phase, or synchronise less");
        add_promise(out, finding, &text, (struct interval){0.6 * in_turns, seconds});
        return;
    }
    buffer_add_text(&text, "; send fewer and larger messages, overlap them with work, or look for "
                           "ranks that are late by turns within each step");
    /* Merging small messages saves their latencies; large ones must still be moved. */
    bool are_small = bytes < SMALL_MESSAGE_BYTES * calls;
    add_promise(
        out, finding, &text,
        (struct interval){(are_small ? 0.45 : 0.1) * seconds, (are_small ? 1 : 0.7) * seconds});
}

/* The script's own exit code need not show it. A rank without an end was killed with its firn. */
void diagnose_failed_launches(const struct results *results, struct diagnosis_output *out)
{
    const struct run *run = results->profile->run;
    const struct launch_row *first = NULL;
    int64_t count = 0, last_phase = NO_ROW;
    bool is_over = run->manifest.ending.seen && !run_is_degraded(run, DEGRADED_CHILDREN_OUTLIVED);
    array_each (launch, &run->pivot.launches) {
        if (launch->ended ? !launch->exit_code : !is_over)
            continue;
        if (!first || (launch->phase == first->phase && launch->ended &&
                       (!first->ended || launch->end_ns < first->end_ns)))
            first = launch;
        count += launch->phase != last_phase;
        last_phase = launch->phase;
    }
    if (!first)
        return;
    struct buffer text = {0};
    buffer_printf(&text, "The launch `%s` failed: rank %" PRId64,
                  run->pivot.phases.items[first->phase].name, first->rank);
    if (!first->ended)
        buffer_add_text(&text, " was killed.");
    else
        buffer_printf(&text, first->signal ? " ended by signal %d." : " had the exit code %d.",
                      (int)(first->signal ? first->signal : first->exit_code));
    if (count > 1)
        buffer_printf(&text, " In all, %" PRId64 " launches failed.", count);
    add_fact(out, "failed-launch", &text);
}
