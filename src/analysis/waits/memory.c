#include "analysis/waits/memory.h"

#include <math.h>

#include "analysis/profile/sums.h"
#include "base/memory.h"

#define RELEASES "munmap brk madvise mremap"
#define USUAL_FAULT_SECONDS 1e-6 /* where no stop has timed any */
#define LEAST_GROWTH_BYTES (64.0 * MIB)
#define LEAST_GROWTH_SHARE 0.3    /* of the peak */
#define LEAST_RESERVED_SHARE 0.25 /* of the growth */
enum {
    QUARTERS = 4,
    LEAST_RELEASING_BUCKETS = 3,
};

static struct quantity peak_of(const struct profile *profile,
                               const struct counter_summary *resident, struct timeline timeline)
{
    const struct pivot *pivot = &profile->run->pivot;
    double largest = (double)profile->run->manifest.ending.peak_rss_bytes, together = 0;
    for (size_t bin = 0; resident && bin < timeline.bins; bin++) {
        double sum = 0;
        for (size_t rank = 0; rank < pivot->ranks.count; rank++)
            sum += fmax(0, resident->track[rank * timeline.bins + bin]);
        together = fmax(together, sum);
    }
    if (!(fmax(largest, together) > 0))
        return quantity_unavailable("peak_bytes", UNIT_BYTES, "no reading of it was taken");
    struct quantity peak = quantity_measured("peak_bytes", fmax(largest, together), UNIT_BYTES);
    bool is_of_several = pivot->ranks.count > 1 || together > 1.02 * largest;
    return quantity_doubt(
        peak,
        is_of_several
            ? "it adds up processes at intervals, and counts the pages that they share for each"
            : NULL);
}

static bool is_fault(const struct state_sample *sample)
{
    return state_calls(sample->state, CALL_PAGE_FAULT);
}

/* Loading Python's modules takes fresh memory, and no change to the program's allocations helps. */
static bool is_importing(const struct states *states, const struct state_sample *sample)
{
    return context_of(states, sample).python.part == PYTHON_IMPORTS;
}

/* A thread's faults are counted exactly, and go to its functions as their time in faults does. */
static void list_functions(struct memory_use *memory, const struct states *states,
                           const double *faults)
{
    double *seconds = memory_new(states->pivot->tracks.count, sizeof *seconds);
    struct place_tally times = place_tally_new();
    struct map counts = MAP_OF(struct keyed_sum);
    array_each (sample, &states->of_kind[STATE_IN_KERNEL])
        seconds[sample->track] += is_fault(sample) ? sample->amount : 0;
    array_each (sample, &states->of_kind[STATE_IN_KERNEL]) {
        if (!is_fault(sample) || sample->amount <= 0)
            continue;
        struct source_place place = is_importing(states, sample)
                                        ? (struct source_place){PYTHON_IMPORT}
                                        : place_of_sample(states, sample);
        place_tally_add(&times, place, sample->amount);
        *sum_for(&counts, (intptr_t)place.function, 0, 0) +=
            faults[sample->track] * sample->amount / seconds[sample->track];
    }
    placed_list list = place_tally_by_function(&times);
    array_each (function, &list)
        *array_push(&memory->functions) = (struct faulting_function){
            function->place, sum_at(&counts, (intptr_t)function->place.function, 0, 0),
            function->amount};
    array_free(&list);
    map_free(&counts);
    place_tally_free(&times);
    free(seconds);
}

/* Returns in how many buckets memory was given back. */
static size_t time_faults(struct memory_use *memory, const struct states *states)
{
    const struct pivot *pivot = states->pivot;
    struct map of_thread = MAP_OF(struct keyed_sum), releasing = of_thread;
    struct place_tally releasers = place_tally_new();
    double seconds = 0;
    array_each (sample, &states->of_kind[STATE_IN_KERNEL]) {
        bool releases = state_calls(sample->state, RELEASES);
        if (!releases && !is_fault(sample))
            continue;
        *(releases ? &memory->release_seconds : &seconds) += sample->amount;
        if (is_importing(states, sample))
            continue;
        *sum_for(&of_thread, track_of(pivot, sample->track)->rank, sample->track, 0) +=
            sample->amount;
        if (releases) {
            *sum_for(&releasing, sample->bucket, 0, 0) += 1;
            place_tally_add(&releasers, place_of_sample(states, sample), sample->amount);
        }
    }
    map_each (struct keyed_sum, thread, &of_thread)
        memory->held_seconds = fmax(memory->held_seconds, thread->sum);
    memory->fault_seconds = quantity_measured("fault_seconds", seconds, UNIT_SECONDS);
    memory->releaser = place_tally_top(&releasers).place;
    size_t buckets = releasing.count;
    place_tally_free(&releasers);
    map_free(&of_thread);
    map_free(&releasing);
    return buckets;
}

/* The faults of the process that has most. */
static double most_faults(const struct pivot *pivot, const double *faults)
{
    struct map of_process = MAP_OF(struct keyed_sum);
    double most = 0;
    array_each (track, &pivot->tracks)
        most = fmax(most, *sum_for(&of_process, track->rank, track->pid, 0) += faults[track->id]);
    map_free(&of_process);
    return most;
}

/* The bytes by which a rank grows, if it does so in each quarter of its readings; else 0. A program
 * that sets its data up grows only at first. */
static double steady_growth(const float *levels, size_t bins, size_t *length)
{
    size_t first = 0, last = bins - 1;
    while (first < last && !(levels[first] > 0))
        first++;
    while (last > first && !(levels[last] > 0))
        last--;
    /* The last reading may be of a process that is giving all back. */
    last -= last > first && levels[last] <= levels[last - 1];
    double growth = levels[last] - levels[first];
    *length = last - first;
    if (*length < QUARTERS - 1 ||
        !(growth >= fmax(LEAST_GROWTH_BYTES, LEAST_GROWTH_SHARE * levels[last])))
        return 0;
    size_t parts = *length < QUARTERS ? *length : QUARTERS;
    for (size_t part = 0; part < parts; part++)
        if (!(levels[first + *length * (part + 1) / parts] -
                  levels[first + *length * part / parts] >=
              growth / (double)(4 * parts)))
            return 0;
    return growth;
}

static void find_growth(struct memory_use *memory, const struct pivot *pivot,
                        const struct counter_summary *resident, struct timeline timeline)
{
    double all = 0;
    for (size_t rank = 0, length; resident && rank < pivot->ranks.count; rank++) {
        double growth =
            steady_growth(resident->track + rank * timeline.bins, timeline.bins, &length);
        all += growth;
        if (growth > memory->growth_bytes) {
            memory->growth_bytes = growth;
            memory->growth_seconds = (double)length * timeline.bin_seconds;
            memory->growing_rank = (int64_t)rank;
        }
    }
    /* The grower's faults are nearest to the growth. One that frees again faults in far more. */
    double nearest = INFINITY;
    array_each (function, &memory->functions) {
        double distance = fabs(log(fmax(1, function->faults) * PAGE_BYTES / all));
        if (all > 0 && function->place.function && distance < nearest) {
            nearest = distance;
            memory->grower = function;
        }
    }
}

/* Whether the rank keeps asking for memory. One that fills an array has asked for all at once. */
static bool keeps_reserving(const struct memory_use *memory, const struct states *states)
{
    struct map by_bucket = MAP_OF(struct keyed_sum);
    double all = 0, most = 0;
    array_each (sample, &states->of_kind[STATE_RESERVED]) {
        if (track_of(states->pivot, sample->track)->rank != memory->growing_rank)
            continue;
        all += sample->amount;
        most = fmax(most, *sum_for(&by_bucket, sample->bucket, 0, 0) += sample->amount);
    }
    map_free(&by_bucket);
    return all - most >= LEAST_RESERVED_SHARE * memory->growth_bytes;
}

struct memory_use memory_use_of(const struct profile *profile, const struct accounting *accounting,
                                const struct states *states, const counter_list *counters,
                                struct timeline timeline)
{
    const struct pivot *pivot = states->pivot;
    const struct counter_summary *resident = counter_named(counters, SERIES_RESIDENT_MEMORY);
    resident = resident && resident->points ? resident : NULL;
    struct memory_use memory = {peak_of(profile, resident, timeline)};
    double *faults = memory_new(pivot->tracks.count, sizeof *faults), all = 0;
    array_each (sample, &states->of_kind[STATE_PAGE_FAULTS]) {
        faults[sample->track] += sample->amount;
        all += sample->amount;
    }
    list_functions(&memory, states, faults);
    size_t releasing_buckets = time_faults(&memory, states);
    find_growth(&memory, pivot, resident, timeline);
    memory.only_fills = states->are_known && !keeps_reserving(&memory, states);

    double most = most_faults(pivot, faults),
           peak = (double)profile->run->manifest.ending.peak_rss_bytes;
    memory.is_touched_again =
        most * PAGE_BYTES > 2 * fmax(peak, resident ? resident->most : 0) ||
        (releasing_buckets >= LEAST_RELEASING_BUCKETS && memory.growth_bytes == 0);
    memory.faults = quantity_measured("page_faults", all, UNIT_COUNT);
    if (!states->are_known) {
        memory.faults = quantity_unavailable("page_faults", UNIT_COUNT, NO_STATES_REASON);
        memory.fault_seconds =
            quantity_unavailable("fault_seconds", UNIT_SECONDS, NO_STATES_REASON);
    } else if (!memory.functions.count) {
        double seconds = fmin(all * USUAL_FAULT_SECONDS, accounting->sampled.system_seconds);
        memory.fault_seconds =
            quantity_doubt(quantity_measured("fault_seconds", seconds, UNIT_SECONDS),
                           "no sample met a fault, so each is taken to last a microsecond");
        memory.held_seconds = seconds * most / fmax(1, all);
    }
    free(faults);
    return memory;
}

void memory_use_free(struct memory_use *memory)
{
    array_free(&memory->functions);
}
