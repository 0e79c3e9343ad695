/* Amounts over time, in bins that double in width as the time grows. A zeroed one is empty. */
#ifndef FIRN_SIM_BINS_H
#define FIRN_SIM_BINS_H

#include <stdint.h>

enum {
    BIN_COUNT = 128
};

struct bins {
    unsigned doublings; /* a bin is 2^doublings nanoseconds wide */
    double amounts[BIN_COUNT];
};

/* Widens the bins until they hold this time. */
void bins_reach(struct bins *bins, int64_t time_ps);
void bins_add(struct bins *bins, int64_t time_ps, double amount);
/* `rate` is the amount in each picosecond. */
void bins_spread(struct bins *bins, int64_t from_ps, int64_t until_ps, double rate);

#endif
