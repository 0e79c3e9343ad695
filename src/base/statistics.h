#ifndef FIRN_BASE_STATISTICS_H
#define FIRN_BASE_STATISTICS_H

#include <stddef.h>

struct interval {
    double low, high;
};

/* Wilson's 95% interval for a share that was observed in `trials` independent samples. */
struct interval share_interval(double share, double trials);

/* The chance of `count` or more events, if their mean number is `expected`. */
double poisson_tail(size_t count, double expected);

void sort_values(double *values, size_t count);
/* Sorts the values. Returns the lower of the middle two for an even count, and 0 for no values. */
double lower_median(double *values, size_t count);

#endif
