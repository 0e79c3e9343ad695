#include <math.h>

#include "analysis/card/steps.h"
#include "base/memory.h"

struct plot_builder plot_begin(const struct card *card)
{
    struct plot_builder builder = {card};
    if (card->bins) {
        builder.plot = (struct gauge_plot){memory_new(card->bins, sizeof(double)),
                                           memory_new(card->bins, sizeof(double)),
                                           memory_new(card->bins, sizeof(double)),
                                           memory_new(card->bins, sizeof(struct keyed_value)),
                                           memory_new(card->bins, sizeof(struct keyed_value))};
        builder.counts = memory_new(card->bins, sizeof *builder.counts);
    }
    return builder;
}

void plot_add(struct plot_builder *builder, struct device device, const struct readings *readings)
{
    const struct card *card = builder->card;
    struct gauge_plot *plot = &builder->plot;
    struct keyed_value whose = {device.node->name, device.gpu ? device.gpu->name : NULL};
    double bins_per_second = (double)card->bins / fmax(card->axis.last - card->axis.first, 1e-9);
    for (size_t i = 0; builder->counts && i < readings->count; i++) {
        size_t bin =
            (size_t)fmin((double)card->bins - 1,
                         fmax(0, (readings->times[i] - card->axis.first) * bins_per_second));
        double value = readings->values[i];
        bool is_first = builder->counts[bin]++ == 0;
        if (is_first || value < plot->min[bin]) {
            plot->min[bin] = value;
            plot->lowest[bin] = whose;
        }
        if (is_first || value > plot->max[bin]) {
            plot->max[bin] = value;
            plot->highest[bin] = whose;
        }
        plot->mean[bin] += value;
    }
}

struct gauge_plot plot_finish(struct plot_builder *builder)
{
    struct gauge_plot plot = builder->plot;
    for (size_t bin = 0; builder->counts && bin < builder->card->bins; bin++) {
        plot.mean[bin] /= builder->counts[bin];
        if (builder->counts[bin] == 0)
            plot.min[bin] = plot.max[bin] = NAN;
    }
    free(builder->counts);
    return plot;
}

void plot_free(struct gauge_plot *plot)
{
    free(plot->min);
    free(plot->mean);
    free(plot->max);
    free(plot->lowest);
    free(plot->highest);
    *plot = (struct gauge_plot){0};
}
