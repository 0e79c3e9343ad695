#include "analysis/roofline/loop_rate.h"

#include <math.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/statistics.h"

/* The time between a pair's samples, less the interrupt. Longer spacings are more exact, shorter
 * ones fit into shorter sweeps. */
#define LEAST_SPACING_NS 15000
static const double most_spacings_ns[] = {400000, 200000};

#define LEAST_PAIRS 30
#define LEAST_ADVANCING 0.8
#define LEAST_TYPICAL 0.75     /* share of pairs within 0.4 to 2.5 times the median rate */
#define MOST_OUTLIER_BIAS 0.08 /* how far the pairs outside that band may move the mean rate */
#define MOST_DISAGREEMENT 0.2  /* between short and long spacings */
#define MOST_STANDARD_ERROR 0.05
#define BATCHES 6
#define BEYOND_CHANCE 0.004
#define UNEVEN_SWEEPS 1.3 /* room for long sweeps that are not all alike */
#define LEAST_ROW_COVER 0.9
#define MOST_ROW_SKEW 0.1 /* of the mean position in a row, from its middle */

static const char too_few[] =
    "it has too few pairs of register samples for a sure mean; a longer run gives more";
static const char too_short[] = "its sweeps are too short to follow between two samples";

bool refusal_is_for_short_sweeps(const char *refusal)
{
    return refusal == too_short;
}

struct step {
    const struct pair_row *pair;
    double weight, seconds;
    double iterations; /* 0: it did not advance within one sweep */
};

typedef ARRAY(struct step) step_list;

struct sums {
    double weight, iterations, seconds;
};

static void add_to(struct sums *sums, const struct step *step)
{
    sums->weight += step->weight;
    sums->iterations += step->weight * step->iterations;
    sums->seconds += step->weight * step->seconds;
}

static double rate_of(struct sums sums)
{
    return sums.iterations / sums.seconds;
}

static int by_rate(const void *a_pointer, const void *b_pointer)
{
    const struct step *a = a_pointer, *b = b_pointer;
    return COMPARE(a->iterations / a->seconds, b->iterations / b->seconds);
}

static double median_rate(const step_list *steps, double advancing_weight)
{
    step_list sorted = {0};
    array_each (step, steps)
        if (step->iterations > 0)
            *array_push(&sorted) = *step;
    array_sort(&sorted, by_rate);
    double seen = 0, median = NAN;
    array_each (step, &sorted) {
        if (seen < advancing_weight / 2)
            median = step->iterations / step->seconds;
        seen += step->weight;
    }
    array_free(&sorted);
    return median;
}

static double total_weight(const step_list *steps)
{
    double weight = 0;
    array_each (step, steps)
        weight += step->weight;
    return weight;
}

static bool in_bursts(const step_list *steps)
{
    return total_weight(steps) > 2 * (double)steps->count;
}

/* In a long run pairs come in bursts, so a pace that drifts makes their mean less sure than their
 * number suggests. The steps are in order of time. */
static double error_over_time(const step_list *steps)
{
    struct sums all = {0}, batches[BATCHES] = {0};
    for (size_t i = 0; i < steps->count; i++) {
        if (steps->items[i].iterations > 0) {
            add_to(&all, &steps->items[i]);
            add_to(&batches[i * BATCHES / steps->count], &steps->items[i]);
        }
    }
    double squares = 0;
    for (int i = 1; i < BATCHES; i++)
        squares += pow(rate_of(batches[i]) - rate_of(batches[i - 1]), 2);
    return sqrt(squares / (2 * (BATCHES - 1) * BATCHES)) / rate_of(all);
}

/* Wrapping and aliasing show as pairs that go nowhere, or as rates that scatter or depend on the
 * spacing. */
static struct loop_rate judge(const step_list *steps)
{
    struct sums all = {0}, typical = {0}, halves[2] = {0};
    size_t count = 0;
    array_each (step, steps) {
        if (step->iterations > 0) {
            add_to(&all, step);
            count++;
        }
    }
    if (steps->count < LEAST_PAIRS)
        return (struct loop_rate){too_few};
    if (!(all.weight >= LEAST_ADVANCING * total_weight(steps)))
        return (struct loop_rate){too_short};

    double median = median_rate(steps, all.weight), rate = rate_of(all), squares = 0;
    array_each (step, steps) {
        if (step->iterations <= 0)
            continue;
        double ratio = step->iterations / step->seconds / median;
        if (ratio >= 0.4 && ratio <= 2.5)
            add_to(&typical, step);
        add_to(&halves[step->seconds > all.seconds / all.weight], step);
        squares += pow(step->weight * (step->iterations - rate * step->seconds), 2);
    }
    if (!(typical.weight >= LEAST_TYPICAL * all.weight &&
          fabs(rate_of(typical) / rate - 1) <= MOST_OUTLIER_BIAS))
        return (struct loop_rate){"its pace varies too much for one rate to stand for it"};
    if (!(fabs(rate_of(halves[0]) / rate_of(halves[1]) - 1) <= MOST_DISAGREEMENT))
        return (struct loop_rate){"close and distant samples disagree about its pace"};
    if (count < LEAST_PAIRS ||
        !(fmax(sqrt(squares) / all.iterations, in_bursts(steps) ? error_over_time(steps) : 0) <=
          MOST_STANDARD_ERROR))
        return (struct loop_rate){too_few};
    return (struct loop_rate){.iterations_per_second = rate, .pairs = count};
}

/* Short calls of the same loop may run from a cache at many times the pace, and no pair can follow
 * them. They show as samples close to the end of a sweep: at some scale, more than chance allows.
 */
static bool has_short_sweeps_too(const step_list *steps, double rate)
{
    double count = (double)steps->count, trips = 0;
    array_each (step, steps)
        trips += 2 * (double)step->pair->first_remaining / count;
    for (int scale = 0; scale < 5; scale++) {
        double close = rate * most_spacings_ns[0] * 1e-9 / pow(6, scale);
        size_t seen = 0;
        array_each (step, steps)
            seen += (double)step->pair->first_remaining < close;
        if (poisson_tail(seen, UNEVEN_SWEEPS * count * (close + 1) / trips) < BEYOND_CHANCE)
            return true;
    }
    return false;
}

static struct loop_rate rate_within_sweeps(step_list *steps)
{
    array_each (step, steps) {
        const struct pair_row *pair = step->pair;
        bool same = pair->same_sweep && pair->first_row_end == pair->second_row_end;
        step->iterations =
            same ? fmax(0, (double)(pair->first_remaining - pair->second_remaining)) : 0;
    }
    struct loop_rate rate = judge(steps);
    if (!rate.refusal && has_short_sweeps_too(steps, rate.iterations_per_second))
        rate.refusal = "some of its sweeps are too short to follow, and may run at another pace";
    return rate;
}

static uint64_t greatest_common_divisor(uint64_t a, uint64_t b)
{
    return b ? greatest_common_divisor(b, a % b) : a;
}

/* Bytes from one row's end to another's, in the direction in which most pairs go. */
static int64_t advance_of(const struct pair_row *pair, int direction)
{
    uint64_t forwards = (uint64_t)pair->second_row_end - (uint64_t)pair->first_row_end;
    return pair->same_nest ? (int64_t)(direction > 0 ? forwards : 0 - forwards) : -1;
}

struct grid {
    int direction;
    uint64_t pitch_bytes;
    double trips; /* of the inner loop, in each row */
};

static const char *find_grid(const struct loop_row *loop, const step_list *steps, struct grid *grid)
{
    double forwards = 0, mean_remaining = 0, count = (double)steps->count;
    array_each (step, steps)
        forwards += step->pair->same_nest ? COMPARE(advance_of(step->pair, 1), 0) : 0;
    *grid = (struct grid){.direction = forwards >= 0 ? 1 : -1};
    array_each (step, steps) {
        int64_t advance = advance_of(step->pair, grid->direction);
        if (advance > 0)
            grid->pitch_bytes = greatest_common_divisor(grid->pitch_bytes, (uint64_t)advance);
        grid->trips = fmax(grid->trips, (double)step->pair->first_remaining + 1);
        grid->trips = fmax(grid->trips, (double)step->pair->second_remaining + 1);
        mean_remaining += ((double)step->pair->first_remaining + 0.5) / count;
    }
    if (!grid->pitch_bytes)
        return too_short;
    double cover = grid->trips * fabs((double)loop->stride_bytes) / (double)grid->pitch_bytes;
    if (cover > 1.001)
        return "its rows differ in length or overlap";
    if (cover < LEAST_ROW_COVER)
        return "it covers only a part of each row";
    /* In rows of one length, samples fall evenly from start to end. */
    if (fabs(mean_remaining / grid->trips - 0.5) > fmax(MOST_ROW_SKEW, 0.75 / sqrt(count)))
        return "its rows differ in length or in pace";
    return NULL;
}

/* Pairs that went nowhere must come from the end of a sweep over the measured grids, not from
 * others; and between the closest samples of all, no row may be swept again. */
static const char *check_strays(const step_list *steps, const struct grid *grid,
                                const struct pair_row *pairs, size_t count)
{
    struct phase {
        uint64_t key;
    };
    struct map phases = MAP_OF(struct phase);
    array_each (step, steps)
        if (step->iterations > 0)
            map_add(&phases, &(uint64_t){(uint64_t)step->pair->first_row_end % grid->pitch_bytes},
                    NULL);
    double foreign = 0, repeats = 0;
    array_each (step, steps)
        if (!map_find(&phases,
                      &(uint64_t){(uint64_t)step->pair->first_row_end % grid->pitch_bytes}))
            foreign++;
    map_free(&phases);
    for (const struct pair_row *pair = pairs; pair < pairs + count; pair++) {
        int64_t advance = advance_of(pair, grid->direction);
        bool same_row_again = advance == 0 && pair->second_remaining > pair->first_remaining;
        bool just_back = advance < 0 && (double)advance > -16.0 * (double)grid->pitch_bytes;
        repeats += pair->same_nest && (same_row_again || just_back);
    }
    if (repeats > 0)
        return "it sweeps some rows more than once";
    return foreign > (double)steps->count / 1000
               ? "it also sweeps grids that are too small to follow"
               : NULL;
}

static struct loop_rate rate_across_rows(const struct loop_row *loop, step_list *steps,
                                         const struct pair_row *pairs, size_t count)
{
    /* A second sample between two rows tells nothing either way. */
    size_t kept = 0;
    array_each (step, steps)
        if (step->pair->in_loop || !step->pair->in_function)
            steps->items[kept++] = *step;
    steps->count = kept;
    if (steps->count < LEAST_PAIRS)
        return (struct loop_rate){too_few};

    struct grid grid;
    const char *refusal = find_grid(loop, steps, &grid);
    if (!grid.pitch_bytes)
        return (struct loop_rate){refusal};
    array_each (step, steps) {
        const struct pair_row *pair = step->pair;
        double rows = (double)advance_of(pair, grid.direction) / (double)grid.pitch_bytes;
        step->iterations = rows < 0 ? 0
                                    : fmax(0, rows * grid.trips + (double)(pair->first_remaining -
                                                                           pair->second_remaining));
    }
    struct loop_rate rate = judge(steps);
    if (refusal && rate.refusal != too_short)
        rate.refusal = refusal;
    if (!rate.refusal)
        rate.refusal = check_strays(steps, &grid, pairs, count);
    rate.across_rows = true;
    return rate;
}

static step_list steps_within(const struct pair_row *pairs, size_t count, double interrupt_ns,
                              double most_ns)
{
    step_list steps = {0};
    for (const struct pair_row *pair = pairs; pair < pairs + count; pair++) {
        double spacing_ns = (double)pair->spacing_ns - interrupt_ns;
        if (spacing_ns >= LEAST_SPACING_NS && (double)pair->spacing_ns <= most_ns &&
            pair->weight > 0)
            *array_push(&steps) = (struct step){pair, pair->weight, spacing_ns * 1e-9};
    }
    return steps;
}

struct loop_rate rate_from_registers(const struct loop_row *loop, const struct pair_row *pairs,
                                     size_t count, int64_t interrupt_ns)
{
    if (loop->obstacle)
        return (struct loop_rate){loop->obstacle};
    if (loop->work.uncounted)
        return (struct loop_rate){"it uses instructions whose work is not counted: x87, "
                                  "AMX or string operations"};
    if (loop->work.masked)
        return (struct loop_rate){
            "it works under a condition, and registers do not tell how many lanes count"};
    struct loop_rate rate = {too_few};
    for (size_t i = 0; i < COUNT_OF(most_spacings_ns) && interrupt_ns > 0 && count; i++) {
        step_list steps = steps_within(pairs, count, (double)interrupt_ns, most_spacings_ns[i]);
        struct loop_rate tried = rate_within_sweeps(&steps);
        if (tried.refusal == too_short && !loop->nest_obstacle)
            tried = rate_across_rows(loop, &steps, pairs, count);
        array_free(&steps);
        /* Only sweeps that are too short get a second try: any other refusal stands. */
        if (i == 0 || tried.refusal != too_few)
            rate = tried;
        if (rate.refusal != too_short)
            break;
    }
    return rate;
}

struct loop_rate rate_of_loop(const struct pivot *pivot, const struct loop_row *loop,
                              int64_t interrupt_ns)
{
    const struct pair_row *pairs = pivot->pairs.items;
    size_t first = array_count_below(pairs, pivot->pairs.count, sizeof *pairs, (uint64_t)loop->id);
    size_t end =
        array_count_below(pairs, pivot->pairs.count, sizeof *pairs, (uint64_t)loop->id + 1);
    return rate_from_registers(loop, end > first ? pairs + first : NULL,
                               end > first ? end - first : 0, interrupt_ns);
}
