#ifndef FIRN_BASE_STATISTICS_H
#define FIRN_BASE_STATISTICS_H

#include <stddef.h>

struct interval {
    double low, high;
};

/* Wilson's 95% interval for a share that was observed in `trials` independent samples. */
struct interval share_interval(double share, double trials);

/* The chance of `count` or more events, where `expected` are. */
double poisson_tail(size_t count, double expected);

void sort_values(double *values, size_t count);
/* Sorts the values. Of an even number, the lower of the middle two; 0 of none. */
double lower_median(double *values, size_t count);

#endif
