/* Receives what the timer posts: firn, which stops threads, or else the preloaded library. */
#include "agent/mailbox.h"
#include "agent/samplers/sampler.h"
#include "agent/shared.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "base/memory.h"
#include "wire/pace.h"

#define DEFAULT_PERIOD_NS (4 * NS_PER_MS)
#define SLOWEST_DRAIN_NS (100 * NS_PER_MS)

struct timer_state {
    struct shared shared;
    struct mailbox *mailbox;
    uint32_t unloads_at_drain;
    int64_t launch_ns, thin_after_ns, drained_ns;
};

struct drain {
    struct sampler *sampler;
    struct event_queue *queue;
    int64_t samples;
};

static int timer_sampler_open(struct sampler *sampler, const struct agent_orders *orders,
                              struct error *err)
{
    struct timer_state *state = sampler->state = memory_new(1, sizeof *state);
    if (mailbox_create(&state->shared) < 0)
        return error_errno(err, "cannot create the timer's shared memory");

    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    struct mailbox *mailbox = state->mailbox = state->shared.memory;
    mailbox_set_window(mailbox, sampler->window);
    mailbox->tick_ns = timespec_ns(tick);
    mailbox->period_is_requested = orders->frequency_is_requested;
    mailbox->period_ns = NS_PER_S / orders->frequency_hz;
    if (!orders->frequency_is_requested && mailbox->period_ns < DEFAULT_PERIOD_NS)
        mailbox->period_ns = DEFAULT_PERIOD_NS;
    sampler->period_ns = orders->preloads_timer && mailbox->period_ns < mailbox->tick_ns
                             ? mailbox->tick_ns
                             : mailbox->period_ns;
    state->launch_ns = state->drained_ns = now_ns();
    state->thin_after_ns = orders->thin_after_ns;
    sampler->mailbox_fd = state->shared.fd;
    return 0;
}

static void read_sample(struct event_queue *queue, const struct note *note,
                        const struct payload *payload)
{
    struct sample sample = {
        .tid = note->tid, .is_late = note->is_late, .pc = note->pc, .weight = note->weight};
    queue->lost_stacks += !payload;
    sample.moves_data = note->state.object >= OBJECT_FILE && note->state.object <= OBJECT_SOCKET;
    sample.has_stack = payload;
    sample.snapshot = payload_snapshot(payload);
    event_add(queue, EVENT_SAMPLE, note->pid, note->time_ns)->sample = sample;
}

static void read_mappings(struct event_queue *queue, const struct note *note,
                          const struct payload *payload)
{
    struct buffer text = {0};
    buffer_add(&text, payload->bytes, payload_size(payload));
    event_add_mappings(queue, note->pid, note->time_ns, text.data, note->seen_ns);
    buffer_free(&text);
}

static void read_note(void *context, struct note note, const struct payload *payload)
{
    struct drain *drain = context;
    struct event_queue *queue = drain->queue;
    drain->samples += note.kind == NOTE_SAMPLE;
    if (note.kind == NOTE_SAMPLE)
        read_sample(queue, &note, payload);
    else if (note.kind == NOTE_MAPPINGS && payload)
        read_mappings(queue, &note, payload);
    else if (note.kind == NOTE_FORK)
        event_add(queue, EVENT_FORK, note.pid, note.time_ns)->parent_pid = note.parent_pid;
    else if (note.kind == NOTE_EXEC || note.kind == NOTE_UNLOAD)
        event_add(queue, EVENT_UNMAP_ALL, note.pid, note.time_ns);
    else if (note.kind == NOTE_OBSTACLE)
        drain->sampler->obstacle = obstacle_text(&note);
    else
        queue_python_note(queue, &note);
}

static void timer_sampler_drain(struct sampler *sampler, struct event_queue *queue)
{
    struct timer_state *state = sampler->state;
    struct mailbox *mailbox = state->mailbox;
    state->unloads_at_drain = mailbox->unloads;
    mailbox_set_window(mailbox, sampler->window);
    int64_t now = now_ns(), from_ns = sampler->window.from_ns;
    int64_t age_ns = now - (from_ns ? from_ns : state->launch_ns);
    mailbox->thinning = thinning(age_ns, state->thin_after_ns);
    struct drain drain = {sampler, queue};
    mailbox_drain(mailbox, read_note, &drain);
    bool has_just_opened = state->drained_ns < from_ns && from_ns <= now;
    int64_t last_pause_ns = now - (has_just_opened ? from_ns : state->drained_ns),
            most_ns = SLOWEST_DRAIN_NS * (mailbox->thinning > 1 ? 2 : 1);
    sampler->drain_at_ns = now + mailbox_pause_ns(last_pause_ns, drain.samples, most_ns);
    state->drained_ns = now;
    queue->lost_samples += atomic_exchange(&mailbox->lost_ns, 0) / sampler->period_ns;
}

static void timer_sampler_stop(struct sampler *sampler, struct event_queue *queue)
{
    struct timer_state *state = sampler->state;
    state->mailbox->closed = true;
    timer_sampler_drain(sampler, queue);
}

static void timer_sampler_close(struct sampler *sampler)
{
    struct timer_state *state = sampler->state;
    shared_close(&state->shared);
    free(state);
}

static bool timer_maps_moved(const struct sampler *sampler)
{
    const struct timer_state *state = sampler->state;
    return state->mailbox->unloads != state->unloads_at_drain;
}

const struct sampler_backend timer_sampler = {
    .name = "timer",
    .open = timer_sampler_open,
    .drain = timer_sampler_drain,
    .stop = timer_sampler_stop,
    .close = timer_sampler_close,
    .maps_moved = timer_maps_moved,
};
