#include "sim/bins.h"

#include "comm/picoseconds.h"

static int64_t bin_of(const struct bins *bins, int64_t time_ps)
{
    return time_ps / PS_PER_NS >> bins->doublings;
}

void bins_reach(struct bins *bins, int64_t time_ps)
{
    unsigned more = 0;
    while (bin_of(bins, time_ps) >> more >= BIN_COUNT)
        more++;
    bins->doublings += more;
    for (uint64_t bin = 1; more && bin < BIN_COUNT; bin++) {
        double amount = bins->amounts[bin];
        bins->amounts[bin] = 0;
        bins->amounts[bin >> more] += amount;
    }
}

void bins_add(struct bins *bins, int64_t time_ps, double amount)
{
    bins_reach(bins, time_ps);
    bins->amounts[bin_of(bins, time_ps)] += amount;
}

void bins_spread(struct bins *bins, int64_t from_ps, int64_t until_ps, double rate)
{
    bins_reach(bins, until_ps);
    for (int64_t bin = bin_of(bins, from_ps); from_ps < until_ps; bin++) {
        int64_t edge_ps = (bin + 1) * PS_PER_NS << bins->doublings,
                end_ps = edge_ps < until_ps ? edge_ps : until_ps;
        bins->amounts[bin] += (double)(end_ps - from_ps) * rate;
        from_ps = end_ps;
    }
}
