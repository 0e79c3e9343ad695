#include "analysis/card/steps.h"
#include "base/memory.h"

#define MOST_BINS 2048

struct baseline baseline_begin(const struct scope *scope)
{
    double seconds = scope->end - scope->start,
           width = fmax(fmax(scope->interval, 1e-3), seconds / MOST_BINS);
    struct baseline baseline = {scope->start - width / 2, 1 / width, (size_t)(seconds / width) + 3};
    baseline.bins = memory_new(baseline.count, sizeof *baseline.bins);
    return baseline;
}

/* The first bin stays empty, so that the running sums begin with 0. */
static struct baseline_bin *bin_at(const struct baseline *baseline, double time)
{
    return &baseline->bins[1 + (ptrdiff_t)((time - baseline->start) * baseline->bins_per_second)];
}

void baseline_add(struct baseline *baseline, const struct readings *readings)
{
    for (size_t i = 0; i < readings->count; i++) {
        struct baseline_bin *bin = bin_at(baseline, readings->times[i]);
        bin->sum += readings->values[i];
        bin->count++;
    }
}

/* Turns the bins into running totals: the sum and the count of the bins' means up to each. */
void baseline_finish(struct baseline *baseline)
{
    for (struct baseline_bin *bin = baseline->bins + 1; bin < baseline->bins + baseline->count;
         bin++)
        *bin = (struct baseline_bin){bin[-1].sum + (bin->count > 0 ? bin->sum / bin->count : 0),
                                     bin[-1].count + (bin->count > 0)};
}

double baseline_correction(const struct baseline *baseline, const span_list *covered)
{
    struct baseline_bin own = {0}, all = baseline->bins[baseline->count - 1];
    const struct baseline_bin *done = baseline->bins;
    array_each (span, covered) {
        const struct baseline_bin *before = bin_at(baseline, span->first) - 1,
                                  *last = bin_at(baseline, span->last);
        before = before > done ? before : done;
        own.sum += last->sum - before->sum;
        own.count += last->count - before->count;
        done = last;
    }
    /* Devices are sampled at different moments, so one may lack a bin at an end. */
    return own.count > 0 && own.count + 1 < all.count ? all.sum / all.count - own.sum / own.count
                                                      : 0;
}
