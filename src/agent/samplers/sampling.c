/* The collector of CPU samples: it runs the chosen sampler, and writes the buckets. */
#include "agent/collector.h"
#include "agent/samplers/interrupt_cost.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "wire/mailbox.h"

/* An interrupt is timed once the application has ended, unless it runs so long that it may be
 * killed. */
#define LONG_RUN_NS (10 * NS_PER_S)

static const struct sampler_backend *const backends[] = {&perf_sampler, &timer_sampler};

struct sampling {
    struct sampler sampler;
    bool has_pairs, knows_interrupt_cost;
};

static void write_start(const struct sampler *sampler, struct recording *recording)
{
    struct start_record start = {
        .sampler = recording->orders->sampler,
        .period_ns = sampler->period_ns,
        .sees_kernel = sampler->sees_kernel,
        .from_ns = recording->delay_ns,
        .until_ns = recording->duration_ns ? recording->delay_ns + recording->duration_ns : 0,
    };
    journal_add(recording->journal, &(struct record){.type = RECORD_START, .start = start});
    for (size_t i = 0; i < sampler->work_event_count; i++)
        journal_add(recording->journal, &(struct record){.type = RECORD_WORK_EVENT,
                                                         .work_event = sampler->work_events[i]});
}

static void *sampling_open(struct recording *recording)
{
    const struct agent_orders *orders = recording->orders;
    struct sampler sampler = {.wake_fd = -1, .window = recording->window};
    for (size_t i = 0; i < COUNT_OF(backends); i++)
        if (text_equal(orders->sampler, backends[i]->name))
            sampler.backend = backends[i];
    if (!sampler.backend) { /* the rank is only counted */
        write_start(&sampler, recording);
        return NULL;
    }
    struct sampling *sampling = memory_new(1, sizeof *sampling);
    sampling->sampler = sampler;
    struct error err;
    int result = sampler.backend->open(&sampling->sampler, orders, &err);
    recording->limit = sampling->sampler.limit;
    if (result < 0) {
        recording->failure = err;
        return sampling;
    }
    recording->sampler = &sampling->sampler;
    write_start(recording->sampler, recording);
    buffer_add_text(&recording->dropped, recording->sampler->dropped_events.text);
    recording_wake_on(recording, recording->sampler->wake_fd);
    if (recording->sampler->mailbox_fd)
        recording_share(recording, MAILBOX_VARIABLE, recording->sampler->mailbox_fd);
    if (orders->preloads_timer)
        recording_preload(recording, TIMER_LIBRARY);
    return sampling;
}

static void sampling_drain(void *state, struct recording *recording)
{
    struct sampler *sampler = &((struct sampling *)state)->sampler;
    int64_t edge_ns = window_next_edge_ns(recording->window, now_ns());
    sampler->window = recording_live_window(recording);
    sampler->is_paused = recording->is_paused;
    sampler->may_rest = attribution_only_interprets(recording->attribution);
    sampler->backend->drain(sampler, &recording->queue);
    recording_wake_at(recording, sampler->drain_at_ns);
    recording_wake_at(recording, edge_ns);
}

static void sampling_finish(void *state, struct recording *recording)
{
    struct sampler *sampler = &((struct sampling *)state)->sampler;
    sampler->backend->stop(sampler, &recording->queue);
}

static void write_bucket(struct sampling *sampling, struct recording *recording,
                         const struct round *round)
{
    const struct sampler *sampler = &sampling->sampler;
    struct event_queue *queue = &recording->queue;
    struct bucket_record bucket = {
        .start_ns = round->bucket_start_ns - recording->launch_ns,
        .end_ns = round->end_ns - recording->launch_ns,
        .lost_samples = queue->lost_samples,
        .throttled_ns = queue->throttled_ns,
        .lost_stacks = queue->lost_stacks,
    };
    queue->lost_samples = queue->lost_stacks = queue->throttled_ns = 0;
    sampling->has_pairs |= attribution_write(recording->attribution, bucket) > 0;
    for (size_t i = 0; i < sampler->work_event_count; i++)
        journal_add(recording->journal, &(struct record){.type = RECORD_WORK_TOTAL,
                                                         .work_total = sampler->backend->work_total(
                                                             sampler, (int64_t)i)});
}

static void sampling_write(void *state, struct recording *recording, const struct round *round)
{
    struct sampling *sampling = state;
    if (round->closes_bucket && round->is_sampled)
        write_bucket(sampling, recording, round);
    if (sampling->has_pairs && !sampling->knows_interrupt_cost &&
        (round->is_last || round->end_ns - recording->launch_ns > LONG_RUN_NS)) {
        journal_add(recording->journal, &(struct record){.type = RECORD_INTERRUPT,
                                                         .interrupt.cost_ns = interrupt_cost_ns()});
        sampling->knows_interrupt_cost = true;
    }
    if (round->is_last && sampling->sampler.obstacle)
        recording_degrade(recording, DEGRADED_SAMPLING_INCOMPLETE, sampling->sampler.obstacle);
}

static void sampling_close(void *state)
{
    struct sampler *sampler = &((struct sampling *)state)->sampler;
    sampler->backend->close(sampler);
    free(state);
}

const struct collector sampling_collector = {
    .open = sampling_open,
    .drain = sampling_drain,
    .finish = sampling_finish,
    .write = sampling_write,
    .close = sampling_close,
};
