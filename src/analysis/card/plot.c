#include <math.h>

#include "analysis/card/steps.h"
#include "base/memory.h"

struct plot_builder plot_begin(const struct card *card)
{
    struct plot_builder builder = {card};
    if (card->bins) {
        builder.course = (struct course){memory_new(card->bins, sizeof(double)),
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
    struct course *course = &builder->course;
    struct keyed_value whose = {device.node->name, device.gpu ? device.gpu->name : NULL};
    double bins_per_second = (double)card->bins / fmax(card->axis.last - card->axis.first, 1e-9);
    for (size_t i = 0; builder->counts && i < readings->count; i++) {
        size_t bin =
            (size_t)fmin((double)card->bins - 1,
                         fmax(0, (readings->times[i] - card->axis.first) * bins_per_second));
        double value = readings->values[i];
        bool is_first = builder->counts[bin]++ == 0;
        if (is_first || value < course->min[bin]) {
            course->min[bin] = value;
            course->lowest[bin] = whose;
        }
        if (is_first || value > course->max[bin]) {
            course->max[bin] = value;
            course->highest[bin] = whose;
        }
        course->mean[bin] += value;
    }
}

struct course plot_finish(struct plot_builder *builder)
{
    struct course course = builder->course;
    for (size_t bin = 0; builder->counts && bin < builder->card->bins; bin++) {
        course.mean[bin] /= builder->counts[bin];
        if (builder->counts[bin] == 0)
            course.min[bin] = course.max[bin] = NAN;
    }
    free(builder->counts);
    return course;
}

void plot_free(struct course *course)
{
    free(course->min);
    free(course->mean);
    free(course->max);
    free(course->lowest);
    free(course->highest);
    *course = (struct course){0};
}
