/* The collector behind --count-flops: it receives what the counting library posts. */
#include <math.h>

#include "agent/collector.h"
#include "agent/mailbox.h"
#include "base/clock.h"
#include "base/memory.h"

#define DRAIN_NS (50 * NS_PER_MS)
#define SURELY_COUNTED_NS (NS_PER_S / 2)
#define MOST_DOUBTFUL_SHARE 0.1

struct counted_copy {
    struct shared shared;
    struct recording *recording;
    const char *obstacle;
    int64_t windows;
    double flops;
    double doubtful; /* masked FLOPs, and instructions outside the counting rules */
};

/* Scaled from the windows so far; UNKNOWN_COUNT if there is none, or too much is doubtful. */
static int64_t flops_so_far(const void *state)
{
    const struct counted_copy *copy = state;
    bool is_known =
        copy->windows && !copy->obstacle && copy->doubtful <= MOST_DOUBTFUL_SHARE * copy->flops;
    return is_known ? (int64_t)fmin(fmax(copy->flops, 0), 0x1p62) : UNKNOWN_COUNT;
}

static void *copy_open(struct recording *recording)
{
    struct shared shared;
    if (!recording->orders->counts_flops || !recording->sampler || mailbox_create(&shared) < 0)
        return NULL;
    struct mailbox *mailbox = shared.memory;
    mailbox->allows_perf = recording->sampler->backend == &perf_sampler;
    mailbox->has_peers = recording->orders->ranks_on_node > 0;
    mailbox_set_window(mailbox, recording->window);
    struct counted_copy *copy = memory_new(1, sizeof *copy);
    *copy = (struct counted_copy){shared, recording};
    recording->counted_flops = (struct running_total){flops_so_far, copy};
    recording_share(recording, COUNTS_VARIABLE, shared.fd);
    /* It comes before the timer's library, which then keeps its own signals from it. */
    recording_preload(recording, COUNTING_LIBRARY);
    return copy;
}

static void read_episode(struct counted_copy *copy, struct note note, struct buffer posted)
{
    const struct episode *episode = (const void *)posted.data;
    size_t head = offsetof(struct episode, functions);
    if (posted.size < head || episode->count > (posted.size - head) / sizeof *episode->functions ||
        !window_holds(copy->recording->window, note.time_ns)) {
        buffer_free(&posted);
        return;
    }
    event_add(&copy->recording->queue, EVENT_EPISODE, note.pid, note.time_ns)->posted =
        (struct posting){note.tid, posted};
    if (episode->anchor || episode->facts.duration_ns <= 0)
        return;
    copy->windows++;
    for (size_t i = 0; i < episode->count; i++) {
        const struct counts *counts = &episode->functions[i].counts;
        double scale = (double)episode->facts.stands_for / (double)episode->facts.duration_ns;
        copy->flops += scale * (double)counts_flops(counts);
        copy->doubtful += scale * ((double)counts->masked_flops + (double)counts->uncounted);
    }
}

static void read_note(void *context, struct note note, const struct payload *payload)
{
    struct counted_copy *copy = context;
    struct buffer posted = {0};
    if (note.kind == NOTE_OBSTACLE) {
        copy->obstacle = obstacle_text(&note);
        return;
    }
    if (payload)
        buffer_add(&posted, payload->bytes, payload_size(payload));
    if (note.kind == NOTE_EPISODE)
        read_episode(copy, note, posted);
    else /* pieces; an exec, a fork and an unload all end the copy */
        event_add(&copy->recording->queue, EVENT_PIECES, note.pid, note.time_ns)->posted.bytes =
            posted;
}

static void copy_drain(void *state, struct recording *recording)
{
    struct counted_copy *copy = state;
    mailbox_set_window(copy->shared.memory, recording_live_window(recording));
    mailbox_drain(copy->shared.memory, read_note, copy);
    recording_wake_at(recording, now_ns() + DRAIN_NS);
}

static void copy_finish(void *state, struct recording *recording)
{
    struct counted_copy *copy = state;
    ((struct mailbox *)copy->shared.memory)->closed = true;
    copy_drain(copy, recording);
    /* Nothing tells how much of the CPU time lay inside a narrower window. */
    bool should_have_counted = recording->closing && window_is_whole_run(recording->window) &&
                               recording->closing->totals[SOURCE_CPU_NS] > SURELY_COUNTED_NS;
    if (copy->obstacle)
        recording_degrade(recording, DEGRADED_FLOPS_UNCOUNTED, copy->obstacle);
    else if (!copy->windows && should_have_counted)
        recording_degrade(recording, DEGRADED_FLOPS_UNCOUNTED,
                          "no code ran in the counted copy: it does not reach a program that is "
                          "static, set-user-ID, in a user namespace, deaf to SIGURG or started "
                          "without firn's variables, nor generated code or the kernel");
}

static void copy_close(void *state)
{
    struct counted_copy *copy = state;
    shared_close(&copy->shared);
    free(copy);
}

const struct collector counted_copy_collector = {
    .open = copy_open,
    .drain = copy_drain,
    .finish = copy_finish,
    .close = copy_close,
};
