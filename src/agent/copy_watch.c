#include "agent/copy_watch.h"

#include <math.h>

#include "agent/mailbox.h"
#include "agent/shared.h"
#include "base/clock.h"
#include "base/memory.h"
#include "run/degradation.h"
#include "wire/agent_link.h"

#define SURELY_COUNTED_NS (NS_PER_S / 2)
#define MOST_DOUBTFUL_SHARE 0.1

struct copy_watch {
    struct shared shared;
    struct event_queue *queue; /* of the drain in hand */
    const char *obstacle;
    int64_t windows;
    double flops, doubtful; /* the second are masked, or instructions outside the rules */
};

struct copy_watch *copy_watch_open(bool allows_perf, bool has_peers)
{
    struct shared shared;
    if (mailbox_create(&shared) < 0)
        return NULL;
    struct mailbox *mailbox = shared.memory;
    mailbox->allows_perf = allows_perf;
    mailbox->has_peers = has_peers;
    struct copy_watch *watch = memory_new(1, sizeof *watch);
    watch->shared = shared;
    return watch;
}

void copy_watch_close(struct copy_watch *watch)
{
    if (watch)
        shared_close(&watch->shared);
    free(watch);
}

int copy_watch_fd(const struct copy_watch *watch)
{
    return watch->shared.fd;
}

int64_t copy_watch_flops(const struct copy_watch *watch)
{
    bool is_known =
        watch->windows && !watch->obstacle && watch->doubtful <= MOST_DOUBTFUL_SHARE * watch->flops;
    return is_known ? (int64_t)fmin(fmax(watch->flops, 0), 0x1p62) : UNKNOWN_COUNT;
}

static void read_episode(struct copy_watch *watch, struct note note, struct buffer posted)
{
    const struct episode *episode = (const void *)posted.data;
    size_t head = offsetof(struct episode, functions);
    if (posted.size < head || episode->count > (posted.size - head) / sizeof *episode->functions) {
        buffer_free(&posted);
        return;
    }
    event_add(watch->queue, EVENT_EPISODE, note.pid, note.time_ns)->posted = posted;
    if (episode->anchor || episode->facts.duration_ns <= 0)
        return;
    watch->windows++;
    for (size_t i = 0; i < episode->count; i++) {
        const struct counts *counts = &episode->functions[i].counts;
        double scale = (double)episode->facts.stands_for / (double)episode->facts.duration_ns;
        watch->flops += scale * ((double)counts->flops_double + (double)counts->flops_single);
        watch->doubtful += scale * ((double)counts->masked_flops + (double)counts->uncounted);
    }
}

static void read_note(void *context, struct note note, const struct payload *payload)
{
    struct copy_watch *watch = context;
    struct buffer posted = {0};
    if (note.kind == NOTE_OBSTACLE) {
        watch->obstacle = obstacle_text(&note);
        return;
    }
    if (payload)
        buffer_add(&posted, payload->bytes, payload_size(payload));
    if (note.kind == NOTE_EPISODE)
        read_episode(watch, note, posted);
    else /* pieces; an exec, a fork and an unload all end the copy */
        event_add(watch->queue, EVENT_PIECES, note.pid, note.time_ns)->posted = posted;
}

void copy_watch_drain(struct copy_watch *watch, struct event_queue *queue)
{
    if (!watch)
        return;
    watch->queue = queue;
    mailbox_drain(watch->shared.memory, read_note, watch);
}

void copy_watch_stop(struct copy_watch *watch, struct event_queue *queue)
{
    if (watch)
        ((struct mailbox *)watch->shared.memory)->closed = true;
    copy_watch_drain(watch, queue);
}

void copy_watch_explain(const struct copy_watch *watch, int64_t cpu_ns,
                        struct journal_writer *journal)
{
    if (!watch || !(watch->obstacle || (!watch->windows && cpu_ns > SURELY_COUNTED_NS)))
        return;
    struct degradation degradation =
        degradation_of(DEGRADED_FLOPS_UNCOUNTED,
                       watch->obstacle ? watch->obstacle
                                       : "no code ran in the counted copy: it does not reach a "
                                         "program that is static, set-user-ID, "
                                         "in a user namespace, deaf to SIGURG or started without "
                                         "firn's variables, nor generated code or the kernel");
    journal_add(journal, &(struct record){.type = RECORD_DEGRADATION,
                                          .degradation = {degradation.name, degradation.reason}});
}
