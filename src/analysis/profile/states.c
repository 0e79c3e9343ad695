#include "analysis/profile/states.h"

#include "analysis/profile/kernel_time.h"
#include "base/clock.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"

struct builder {
    struct states states;
    const struct pivot *pivot;
    int64_t cpu_metric;
    int *kinds; /* of each state, or -1 for one that this firn does not know */
};

/* One thread's CPU time in one function, and the weight of the stacks that were drawn for it. */
struct own_time {
    int64_t key[2];
    double seconds, drawn;
};

static int kind_of(const struct builder *builder, int64_t metric, int64_t state)
{
    return metric == builder->cpu_metric || state == NO_ROW ? -1 : builder->kinds[state];
}

static double amount_of(int kind, int64_t weight)
{
    return kind == STATE_TRANSFERS || kind == STATE_PAGE_FAULTS || kind == STATE_RESERVED
               ? (double)weight
               : seconds_of(weight);
}

static bool is_nowhere(const struct pivot *pivot, int64_t location)
{
    return text_equal(module_of(pivot, function_at(pivot, location))->kind, KIND_UNKNOWN);
}

static const struct state_row *state_at(const struct pivot *pivot, int64_t state)
{
    return state == NO_ROW ? NULL : &pivot->states.items[state];
}

static struct state_sample from_sample(const struct pivot *pivot, const struct sample_row *row,
                                       double amount)
{
    return (struct state_sample){(int32_t)row->track,
                                 (int32_t)row->bucket,
                                 NO_ROW,
                                 (int32_t)row->location,
                                 true,
                                 state_at(pivot, row->state),
                                 amount};
}

static struct state_sample from_stack(const struct pivot *pivot, const struct stack_row *row,
                                      double amount)
{
    return (struct state_sample){(int32_t)row->track,
                                 (int32_t)row->bucket,
                                 (int32_t)row->frame,
                                 (int32_t)pivot->frames.items[row->frame].location,
                                 row->cut,
                                 state_at(pivot, row->state),
                                 amount};
}

/* A sample of a state that has a place also has a stack, which then stands for it. */
static void list_states(struct builder *builder)
{
    const struct pivot *pivot = builder->pivot;
    array_each (row, &pivot->samples) {
        int kind = kind_of(builder, row->metric, row->state);
        if (kind == STATE_TRANSFERS &&
            text_equal(pivot->metrics.items[row->metric].name, METRIC_IO_CALLS))
            *array_push(&builder->states.io_calls) = from_sample(pivot, row, (double)row->weight);
        else if (kind >= 0 && is_nowhere(pivot, row->location))
            *array_push(&builder->states.of_kind[kind]) =
                from_sample(pivot, row, amount_of(kind, row->weight));
        else if (row->metric == builder->cpu_metric && row->state != NO_ROW)
            *array_push(&builder->states.holding) =
                from_sample(pivot, row, seconds_of(row->weight));
    }
    array_each (row, &pivot->stacks) {
        int kind = kind_of(builder, row->metric, row->state);
        if (kind >= 0 && !is_nowhere(pivot, pivot->frames.items[row->frame].location))
            *array_push(&builder->states.of_kind[kind]) =
                from_stack(pivot, row, amount_of(kind, row->weight));
    }
}

static struct own_time *own_time(struct map *times, const struct pivot *pivot, int64_t track,
                                 int64_t location)
{
    return map_add(times, (int64_t[]){track, function_at(pivot, location)}, NULL);
}

/* Few samples have a stack, so those of a thread and a function share the time of all. */
static void list_cpu_time(struct builder *builder)
{
    const struct pivot *pivot = builder->pivot;
    struct chosen_metric cpu = {builder->cpu_metric};
    struct map times = MAP_OF(struct own_time);
    each_sample (row, &pivot->samples, cpu)
        own_time(&times, pivot, row->track, row->location)->seconds += seconds_of(row->weight);
    each_sample (row, &pivot->stacks, cpu)
        own_time(&times, pivot, row->track, pivot->frames.items[row->frame].location)->drawn +=
            stack_weight(row);
    each_sample (row, &pivot->stacks, cpu) {
        const struct own_time *own =
            own_time(&times, pivot, row->track, pivot->frames.items[row->frame].location);
        if (own->seconds > 0 && own->drawn > 0)
            *array_push(&builder->states.on_cpu) =
                from_stack(pivot, row, own->seconds * stack_weight(row) / own->drawn);
    }
    each_sample (row, &pivot->samples, cpu)
        if (own_time(&times, pivot, row->track, row->location)->drawn <= 0)
            *array_push(&builder->states.on_cpu) = from_sample(pivot, row, seconds_of(row->weight));
    map_free(&times);
}

struct states states_of(const struct profile *profile)
{
    const struct pivot *pivot = &profile->run->pivot;
    struct builder builder = {
        {pivot}, pivot, find_metric(pivot, NULL).row, memory_new(pivot->states.count, sizeof(int))};
    array_each (state, &pivot->states)
        builder.kinds[state->id] = text_find(state->kind, state_kind_names, STATE_KIND_COUNT);
    if (pivot->states.count)
        list_states(&builder);
    builder.states.are_known =
        builder.states.of_kind[STATE_RUNNING].count + builder.states.of_kind[STATE_BLOCKED].count >
        0;
    if (builder.states.are_known) {
        builder.states.contexts = contexts_of(pivot);
        list_cpu_time(&builder);
        weigh_kernel_time(&builder.states, profile);
    } else {
        states_free(&builder.states);
    }
    free(builder.kinds);
    return builder.states;
}

struct states states_on_cpu_of(const struct profile *profile)
{
    const struct pivot *pivot = &profile->run->pivot;
    struct builder builder = {
        {pivot, .contexts = contexts_of(pivot)}, pivot, find_metric(pivot, NULL).row};
    list_cpu_time(&builder);
    return builder.states;
}

void states_free(struct states *states)
{
    for (int kind = 0; kind < STATE_KIND_COUNT; kind++)
        array_free(&states->of_kind[kind]);
    array_free(&states->on_cpu);
    array_free(&states->holding);
    array_free(&states->io_calls);
    free(states->contexts);
    states->contexts = NULL;
}
