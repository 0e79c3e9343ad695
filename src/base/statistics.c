#include "base/statistics.h"

#include <math.h>

#include "base/array.h"

struct interval share_interval(double share, double trials)
{
    if (trials <= 0)
        return (struct interval){0, 1};
    const double z = 1.959964;
    double pull = z * z / trials;
    double centre = (share + pull / 2) / (1 + pull);
    double radius = z * sqrt((share * (1 - share) + pull / 4) / trials) / (1 + pull);
    return (struct interval){fmax(0, centre - radius), fmin(1, centre + radius)};
}

double poisson_tail(size_t count, double expected)
{
    double below = 0;
    for (size_t k = 0; k < count; k++)
        below += exp((double)k * log(expected) - expected - lgamma((double)k + 1));
    return fmax(0, 1 - below);
}

static int by_size(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

void sort_values(double *values, size_t count)
{
    if (count)
        qsort(values, count, sizeof *values, by_size);
}

double lower_median(double *values, size_t count)
{
    sort_values(values, count);
    return count ? values[(count - 1) / 2] : 0;
}
