/* A GPU that waits in a collective for a rank that never comes spins, and its utilization reads
 * 100%. What gives it away is that its memory and its tensor cores do nothing. */
#include "analysis/card/steps.h"
#include "base/memory.h"
#include "base/text.h"

#define LEAST_HANG_SECONDS 300
#define SPINNING_PERCENT 95
#define IDLE_PERCENT 1
#define BUSY_MEMORY_PERCENT 5
/* Without profiling metrics only the power tells: it falls, and stays flat until the job ends. */
#define LEAST_POWER_HANG_SECONDS 600
#define LOW_POWER_SHARE 0.6
#define FLAT_POWER_SHARE 0.07
#define POWER_WEIGHT 0.1 /* of a sample in the running mean, so that a spike sets no standard */

/* The long stretches in which a condition held. */
struct lull {
    span_list spans;
    struct span current; /* zeroed while it does not hold */
    bool has_data, was_broken;
};

struct gpu_lulls {
    const struct gpu *key;
    struct lull spinning, no_tensor, no_dram, low_power;
    double mean_watts, busy_watts, lull_watts;
};

static void end_lull(struct lull *lull)
{
    if (span_seconds(lull->current) >= LEAST_HANG_SECONDS)
        *array_push(&lull->spans) = lull->current;
    lull->current = (struct span){0};
}

/* What a GPU did while it was not heard, or not the job's, is no part of a lull. */
static void step_lull(struct lull *lull, const struct channel *channel, double time, bool holds)
{
    struct span step = {lull->current.last, time};
    if (step.first != 0 && (step.last - step.first > channel->gap ||
                            (channel->node->held.count > 1 && channel_was_away(channel, step))))
        end_lull(lull);
    if (holds)
        lull->current = (struct span){lull->current.last != 0 ? lull->current.first : time, time};
    else if (lull->current.last != 0)
        end_lull(lull);
    lull->was_broken |= !holds;
}

static void watch_range(struct lull *lull, const struct channel *channel,
                        const struct readings *readings, double least, double below)
{
    lull->has_data = true;
    for (size_t i = 0; i < readings->count; i++)
        step_lull(lull, channel, readings->times[i],
                  readings->values[i] >= least && readings->values[i] < below);
}

static void watch_power(struct gpu_lulls *gpu, const struct channel *channel,
                        const struct readings *readings)
{
    for (size_t i = 0; i < readings->count; i++) {
        double watts = readings->values[i];
        gpu->mean_watts += POWER_WEIGHT * (watts - gpu->mean_watts);
        gpu->busy_watts = gpu->mean_watts > gpu->busy_watts ? gpu->mean_watts : gpu->busy_watts;
        bool is_flat = fabs(watts - gpu->lull_watts) <= FLAT_POWER_SHARE * gpu->lull_watts;
        gpu->lull_watts =
            is_flat ? gpu->lull_watts + POWER_WEIGHT * (watts - gpu->lull_watts) : watts;
        step_lull(&gpu->low_power, channel, readings->times[i],
                  is_flat && watts < LOW_POWER_SHARE * gpu->busy_watts);
    }
}

struct map hangs_begin(void)
{
    return MAP_OF(struct gpu_lulls);
}

void hangs_watch(struct map *lulls, enum role role, const struct channel *channel,
                 const struct readings *readings)
{
    if (!channel->gpu || role == ROLE_NONE || role == ROLE_TEMPERATURE ||
        role == ROLE_MEMORY_TEMPERATURE)
        return;
    struct gpu_lulls *gpu = map_add(lulls, &channel->gpu, NULL);
    if (role == ROLE_UTILIZATION)
        watch_range(&gpu->spinning, channel, readings, SPINNING_PERCENT, INFINITY);
    else if (role == ROLE_POWER)
        watch_power(gpu, channel, readings);
    else
        watch_range(role == ROLE_DRAM_ACTIVITY ? &gpu->no_dram : &gpu->no_tensor, channel, readings,
                    0, IDLE_PERCENT);
}

void hangs_free(struct map *lulls)
{
    map_each (struct gpu_lulls, gpu, lulls) {
        array_free(&gpu->spinning.spans);
        array_free(&gpu->no_tensor.spans);
        array_free(&gpu->no_dram.spans);
        array_free(&gpu->low_power.spans);
    }
    map_free(lulls);
}

/* Narrows the GPU's spinning to when it did nothing else, and returns the name of the evidence.
 * Many codes never use the tensor cores and some hardly use memory, so either alone is evidence
 * only if it was active at some time. */
static const char *narrow_to_hangs(struct gpu_lulls *gpu)
{
    span_list *spans = &gpu->spinning.spans;
    double end = gpu->spinning.current.last;
    struct span last_power = gpu->low_power.current;
    end_lull(&gpu->spinning);
    end_lull(&gpu->no_tensor);
    end_lull(&gpu->no_dram);
    if (gpu->no_tensor.has_data)
        spans_intersect(spans, &gpu->no_tensor.spans);
    if (gpu->no_dram.has_data)
        spans_intersect(spans, &gpu->no_dram.spans);
    const char *sign = gpu->no_dram.has_data && gpu->no_tensor.has_data ? "activity"
                       : gpu->no_dram.was_broken                        ? "memory"
                       : gpu->no_tensor.was_broken                      ? "tensor"
                                                                        : "power";
    bool by_power = text_equal(sign, "power");
    if (by_power)
        spans_intersect(spans, &(span_list){&last_power, end != 0});
    spans_subtract(spans, &(span_list){0},
                   nextafter(by_power ? LEAST_POWER_HANG_SECONDS : LEAST_HANG_SECONDS, 0));
    return sign;
}

/* A kernel that computes in registers needs no memory either; and profiling metrics may stick at 0
 * while the driver's own show work. */
static void take_other_work(const struct channel *channel, const struct readings *readings,
                            void *lulls)
{
    struct gpu_lulls *gpu = map_find(lulls, &channel->gpu);
    span_list work = {0};
    double least = text_ends_with(channel->series->metric, "_UTIL") ? BUSY_MEMORY_PERCENT
                                                                    : IDLE_PERCENT / 100.0;
    for (size_t i = 0; gpu && gpu->spinning.spans.count && i < readings->count; i++)
        if (readings->values[i] >= least)
            spans_extend(&work, (struct span){readings->times[i], readings->times[i]},
                         channel->gap);
    if (work.count)
        spans_subtract(&gpu->spinning.spans, &work, LEAST_HANG_SECONDS);
    array_free(&work);
}

struct hang {
    struct span span;
    const struct gpu *gpu;
    const char *sign;
};

static int by_start(const void *a_pointer, const void *b_pointer)
{
    const struct hang *a = a_pointer, *b = b_pointer;
    int order = COMPARE(a->span.first, b->span.first);
    order = order ? order : strcmp(a->gpu->node->name, b->gpu->node->name);
    return order ? order : strcmp(a->gpu->name, b->gpu->name);
}

/* One alarm for all the GPUs that hang at the same time, under the name of the first. */
static void raise_alarms(struct card *card, const struct hang *hangs, size_t count)
{
    for (size_t first = 0, end; first < count; first = end) {
        struct span span = hangs[first].span, common = span;
        for (end = first + 1; end < count && hangs[end].span.first < common.last; end++) {
            span = span_join(span, hangs[end].span);
            common = span_overlap(common, hangs[end].span);
        }
        card_indicate(card, (struct indicator){CHECK_HANG, SEVERITY_WARNING, hangs[first].sign,
                                               hangs[first].gpu->node->name, hangs[first].gpu->name,
                                               (double)(end - first), .span = span});
    }
}

void check_hangs(struct worksheet *sheet)
{
    static const char *const pipes[] = {
        "DCGM_FI_PROF_PIPE_FP64_ACTIVE", "DCGM_FI_PROF_PIPE_FP32_ACTIVE",
        "DCGM_FI_PROF_PIPE_FP16_ACTIVE", "DCGM_FI_DEV_MEM_COPY_UTIL"};
    struct card *card = sheet->card;
    const char **signs = memory_new(sheet->lulls.count + 1, sizeof *signs);
    bool has_suspects = false;
    map_each (struct gpu_lulls, gpu, &sheet->lulls) {
        signs[map_index(&sheet->lulls, gpu)] = narrow_to_hangs(gpu);
        has_suspects |= gpu->spinning.spans.count > 0;
    }
    for (size_t i = 0; has_suspects && i < COUNT_OF(pipes); i++)
        readings_fetch(card->scope, pipes[i],
                       (struct reading_sink){take_other_work, .context = &sheet->lulls});
    ARRAY(struct hang) hangs = {0};
    map_each (struct gpu_lulls, gpu, &sheet->lulls)
        array_each (span, &gpu->spinning.spans)
            *array_push(&hangs) =
                (struct hang){*span, gpu->key, signs[map_index(&sheet->lulls, gpu)]};
    array_sort(&hangs, by_start);
    raise_alarms(card, hangs.items, hangs.count);
    array_free(&hangs);
    free(signs);
}
