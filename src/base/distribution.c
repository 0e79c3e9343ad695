#include "base/distribution.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/statistics.h"

#define DROPPED_BITS ((UINT64_C(1) << 38) - 1) /* 14 of the mantissa's stay */
enum {
    SAMPLED_VALUES = 128,
    FEWEST_TO_SAMPLE = 8192,
};

struct bin {
    double key; /* its value nearest to zero, so that whole numbers up to 32,768 stay exact */
    size_t count;
};

static void count_in_bins(struct map *bins, const double *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t bits;
        memcpy(&bits, &values[i], sizeof bits);
        bits &= ~DROPPED_BITS;
        ((struct bin *)map_add(bins, &bits, NULL))->count++;
    }
}

void distribution_add(struct distribution *distribution, const double *values, size_t count)
{
    distribution->count += count;
    distribution->placed = 0;
    if (!distribution->is_sketch && distribution->count > EXACT_VALUES) {
        distribution->is_sketch = true;
        distribution->bins = MAP_OF(struct bin);
        count_in_bins(&distribution->bins, distribution->values.items, distribution->values.count);
        array_free(&distribution->values);
    }
    if (distribution->is_sketch)
        count_in_bins(&distribution->bins, values, count);
    for (size_t i = 0; !distribution->is_sketch && i < count; i++) {
        if (distribution->values.count == distribution->values.capacity)
            *array_push(&distribution->values) = values[i];
        else
            distribution->values.items[distribution->values.count++] = values[i];
    }
}

/* Moves the values under the limit to the front, and returns where they end. It has no branch on a
 * value: those are mispredicted half the time. */
static size_t partition(double *values, size_t first, size_t end, double limit)
{
    for (size_t i = first; i < end; i++) {
        double value = values[i];
        values[i] = values[first];
        values[first] = value;
        first += value < limit;
    }
    return first;
}

/* A value that is likely just beyond the rank, towards the middle, so that one partition leaves the
 * rank at the edge of the smaller part and the next leaves few values at all. */
static double choose_pivot(const double *values, size_t count, size_t rank, uint64_t round)
{
    double sample[SAMPLED_VALUES];
    size_t size = count < FEWEST_TO_SAMPLE ? 1 : SAMPLED_VALUES;
    for (uint64_t i = 0; i < size; i++)
        sample[i] = values[hash_bytes(&(uint64_t[]){round, i}, 2 * sizeof i) % count];
    sort_values(sample, size);
    size_t at = rank * size / count, margin = size / 16;
    return sample[2 * rank < count ? at + margin : at - margin];
}

/* Moves the value of that rank into its place, with none larger before it. The next larger one then
 * lies before `*bound`. */
static double select_rank(struct distribution *distribution, size_t rank, size_t *bound)
{
    double *values = distribution->values.items;
    size_t first = rank >= distribution->placed ? distribution->placed : 0,
           end = distribution->count;
    for (uint64_t round = 0; first <= rank && first < end; round++) {
        *bound = end > rank + 1 ? end : *bound;
        double pivot = choose_pivot(values + first, end - first, rank - first, round);
        size_t smaller = partition(values, first, end, pivot);
        if (rank < smaller)
            end = smaller;
        else if (smaller > first)
            first = smaller;
        else /* past those equal to the pivot; a sum that has overflowed has none above it */
            first =
                pivot < INFINITY ? partition(values, first, end, nextafter(pivot, INFINITY)) : end;
    }
    distribution->placed = rank;
    return values[rank];
}

static int by_value(const void *a, const void *b)
{
    return COMPARE(((const struct bin *)a)->key, ((const struct bin *)b)->key);
}

static double rank_in_bins(const struct map *bins, size_t rank)
{
    struct bin *sorted = memory_new(bins->count, sizeof *sorted), *bin = sorted;
    memcpy(sorted, bins->entries, bins->count * sizeof *sorted);
    qsort(sorted, bins->count, sizeof *sorted, by_value);
    for (; rank >= bin->count; bin++)
        rank -= bin->count;
    double value = bin->key;
    free(sorted);
    return value;
}

/* The least of the values after that rank and before `bound`. */
static double next_larger(const double *values, size_t rank, size_t bound)
{
    double least = INFINITY;
    for (size_t i = rank + 1; i < bound; i++)
        least = values[i] < least ? values[i] : least;
    return least;
}

double distribution_percentile(struct distribution *distribution, double percent)
{
    double position = (double)(distribution->count - 1) * percent / 100;
    size_t rank = (size_t)position, bound = distribution->count;
    double below = distribution->is_sketch ? rank_in_bins(&distribution->bins, rank)
                                           : select_rank(distribution, rank, &bound);
    if (position == (double)rank)
        return below;
    double above = distribution->is_sketch ? rank_in_bins(&distribution->bins, rank + 1)
                                           : next_larger(distribution->values.items, rank, bound);
    return below + (position - (double)rank) * (above - below);
}

void distribution_free(struct distribution *distribution)
{
    array_free(&distribution->values);
    map_free(&distribution->bins);
    *distribution = (struct distribution){0};
}
