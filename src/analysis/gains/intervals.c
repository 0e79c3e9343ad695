/* Most intervals hold a few samples or none. So those that are alike form a class, and each is
 * judged by its own samples only as far as the intervals of its class are seen to differ. */
#include "analysis/gains/intervals.h"

#include <math.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/memory.h"

struct placed_sample {
    int64_t call; /* that ends its interval; NO_ROW before the rank's first and after its last */
    int64_t rank, location;
};

struct intervals {
    const struct pivot *pivot;
    uint32_t *class_of_call;
    size_t classes;
    ARRAY(struct placed_sample) samples; /* by call */
};

struct class_key {
    const char *after, *before; /* pooled */
    int64_t rank;
    int32_t octave, previous_octave;
};

static int64_t length_ns(const struct pivot *pivot, int64_t index)
{
    const struct traced_call_row *call = &pivot->traced_calls.items[index];
    return index && call[-1].rank == call->rank && call->start_ns > call[-1].end_ns
               ? call->start_ns - call[-1].end_ns
               : 0;
}

static int32_t octave_of(int64_t ns)
{
    const int64_t shortest_ns = 4096; /* shorter ones are all one */
    return 64 - __builtin_clzll((uint64_t)(ns | shortest_ns));
}

/* The rank's first call that ends after the time. */
static size_t call_after(const struct pivot *pivot, int64_t rank, int64_t time_ns)
{
    const struct traced_call_row *calls = pivot->traced_calls.items;
    size_t low = 0;
    for (size_t high = pivot->traced_calls.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (calls[middle].rank != rank ? calls[middle].rank < rank
                                       : calls[middle].end_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int by_call(const void *a, const void *b)
{
    return COMPARE(((const struct placed_sample *)a)->call,
                   ((const struct placed_sample *)b)->call);
}

struct intervals *intervals_new(const struct pivot *pivot)
{
    struct intervals *intervals = memory_new(1, sizeof *intervals);
    struct map classes = SET_OF(struct class_key);
    *intervals = (struct intervals){pivot, memory_new(pivot->traced_calls.count, sizeof(uint32_t))};
    array_each (call, &pivot->traced_calls) {
        struct class_key key = {call->id ? call[-1].function : NULL, call->function, call->rank,
                                octave_of(length_ns(pivot, call->id)),
                                call->id ? octave_of(length_ns(pivot, call->id - 1)) : 0};
        intervals->class_of_call[call->id] = (uint32_t)map_intern(&classes, &key, NULL);
    }
    intervals->classes = classes.count;
    map_free(&classes);
    array_each (sample, &pivot->sample_times) {
        size_t index = call_after(pivot, sample->rank, sample->time_ns);
        const struct traced_call_row *call = &pivot->traced_calls.items[index];
        bool is_traced = index && index < pivot->traced_calls.count && call->rank == sample->rank &&
                         call[-1].rank == sample->rank;
        if (!is_traced || sample->time_ns < call->start_ns)
            *array_push(&intervals->samples) = (struct placed_sample){
                is_traced ? call->id : NO_ROW, sample->rank, sample->location};
    }
    array_sort(&intervals->samples, by_call);
    return intervals;
}

void intervals_free(struct intervals *intervals)
{
    if (!intervals)
        return;
    free(intervals->class_of_call);
    array_free(&intervals->samples);
    free(intervals);
}

/* Of the saved shares of some samples. The products are those of pairs within one interval. */
struct moments {
    double count, sum, squares;
    double pairs, products;
};

static struct moments moments_of_call(const struct intervals *intervals, const double *saved,
                                      int64_t call, size_t *next)
{
    struct moments own = {0};
    for (; *next < intervals->samples.count && intervals->samples.items[*next].call <= call;
         ++*next) {
        double share = saved[intervals->samples.items[*next].location];
        if (intervals->samples.items[*next].call < call)
            continue;
        own = (struct moments){own.count + 1, own.sum + share, own.squares + share * share,
                               own.pairs + own.count, own.products + own.sum * share};
    }
    return own;
}

static void add_moments(struct moments *sum, struct moments more)
{
    *sum =
        (struct moments){sum->count + more.count, sum->sum + more.sum, sum->squares + more.squares,
                         sum->pairs + more.pairs, sum->products + more.products};
}

/* The class's mean counts for as many samples as the agreement within its intervals allows. */
static double share_of(struct moments own, struct moments class, struct moments rank)
{
    if (class.count <= 0)
        return rank.count > 0 ? rank.sum / rank.count : 1;
    double mean = class.sum / class.count, variance = class.squares / class.count - mean * mean,
           agreement = (class.products / class.pairs - mean * mean) / variance;
    if (own.count <= 0 || !(agreement > 0) || variance < 1e-9)
        return mean;
    double weight = fmax(0, 1 / agreement - 1);
    return (own.sum + weight * mean) / (own.count + weight);
}

struct rank_sums {
    struct moments inside;
    double outside, saved_ns;
};

int64_t *intervals_share_out(const struct intervals *intervals, const double *saved,
                             const double *gain_of_rank)
{
    const struct pivot *pivot = intervals->pivot;
    struct moments *classes = memory_new(intervals->classes, sizeof *classes);
    struct rank_sums *ranks = memory_new(pivot->ranks.count, sizeof *ranks);
    int64_t *saved_ns = memory_new(pivot->traced_calls.count, sizeof *saved_ns);
    array_each (sample, &intervals->samples)
        ranks[sample->rank].outside += sample->call == NO_ROW ? saved[sample->location] : 0;
    size_t next = 0;
    array_each (call, &pivot->traced_calls) {
        struct moments own = moments_of_call(intervals, saved, call->id, &next);
        add_moments(&classes[intervals->class_of_call[call->id]], own);
        add_moments(&ranks[call->rank].inside, own);
    }
    next = 0;
    array_each (call, &pivot->traced_calls) {
        double share =
            share_of(moments_of_call(intervals, saved, call->id, &next),
                     classes[intervals->class_of_call[call->id]], ranks[call->rank].inside);
        saved_ns[call->id] = llround(share * (double)length_ns(pivot, call->id));
        ranks[call->rank].saved_ns += (double)saved_ns[call->id];
    }
    array_each (call, &pivot->traced_calls) {
        const struct rank_sums *rank = &ranks[call->rank];
        double traced_share =
                   rank->outside > 0 ? rank->inside.sum / (rank->inside.sum + rank->outside) : 1,
               gain_ns = gain_of_rank[call->rank] * NS_PER_S;
        saved_ns[call->id] = llround(
            fmin((double)length_ns(pivot, call->id),
                 (double)saved_ns[call->id] * gain_ns * traced_share / fmax(1, rank->saved_ns)));
        if (!call->id || call[-1].rank != call->rank) /* start-up and ending count as one */
            saved_ns[call->id] = llround(gain_ns * (1 - traced_share));
    }
    free(ranks);
    free(classes);
    return saved_ns;
}
