/* The size of a GPU's memory, which DCGM gives only as three parts that add up to it. */
#include "analysis/card/steps.h"

enum {
    KEPT_SAMPLES = 8
};

struct other_parts {
    struct device key;
    struct sample free[KEPT_SAMPLES]; /* the first few, as FB_USED may lack some of their times */
    size_t count;
    double reserved;
};

static void take_free(const struct channel *channel, const struct readings *readings, void *sizes)
{
    struct other_parts *parts = map_add(sizes, &(struct device){channel->node, channel->gpu}, NULL);
    for (size_t i = 0; i < readings->count && parts->count < KEPT_SAMPLES; i++)
        parts->free[parts->count++] = (struct sample){readings->times[i], readings->values[i]};
}

static void take_reserved(const struct channel *channel, const struct readings *readings,
                          void *sizes)
{
    struct other_parts *parts = map_find(sizes, &(struct device){channel->node, channel->gpu});
    if (parts)
        parts->reserved = readings->values[0];
}

struct map memory_sizes_read(struct scope *scope)
{
    struct map sizes = MAP_OF(struct other_parts);
    readings_fetch(scope, "DCGM_FI_DEV_FB_FREE",
                   (struct reading_sink){take_free, .context = &sizes});
    readings_fetch(scope, "DCGM_FI_DEV_FB_RESERVED",
                   (struct reading_sink){take_reserved, .context = &sizes});
    return sizes;
}

double memory_size_of(const struct map *sizes, const struct channel *channel,
                      const struct readings *used)
{
    const struct other_parts *parts =
        map_find(sizes, &(struct device){channel->node, channel->gpu});
    double size = NAN, nearest = INFINITY;
    for (size_t i = 0; parts && i < used->count && nearest > 0; i++) {
        for (const struct sample *free = parts->free; free < parts->free + parts->count; free++) {
            if (fabs(free->time - used->times[i]) < nearest) {
                nearest = fabs(free->time - used->times[i]);
                size = used->values[i] + free->value + parts->reserved;
            }
        }
    }
    return size;
}
