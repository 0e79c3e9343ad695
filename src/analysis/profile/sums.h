/* Maps of sums by up to three numbers, such as a track and a bucket. */
#ifndef FIRN_ANALYSIS_PROFILE_SUMS_H
#define FIRN_ANALYSIS_PROFILE_SUMS_H

#include "base/map.h"

struct keyed_sum {
    int64_t key[3];
    double sum;
};

/* Adds it, as 0, if it is new. */
static inline double *sum_for(struct map *sums, int64_t a, int64_t b, int64_t c)
{
    return &((struct keyed_sum *)map_add(sums, (int64_t[]){a, b, c}, NULL))->sum;
}

static inline double sum_at(const struct map *sums, int64_t a, int64_t b, int64_t c)
{
    const struct keyed_sum *found = map_find(sums, (int64_t[]){a, b, c});
    return found ? found->sum : 0;
}

#endif
