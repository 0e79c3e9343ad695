#include "agent/mailbox.h"

#include <unistd.h>

#include "base/clock.h"
#include "process/procfs.h"

#define FASTEST_DRAIN_NS (2 * NS_PER_MS)
enum {
    PAYLOADS_PER_DRAIN = MAILBOX_PAYLOADS / 24 /* the pace that leaves room for a burst */
};

int mailbox_create(struct shared *shared)
{
    if (shared_create(shared, MAILBOX_NAME, sizeof(struct mailbox)) < 0)
        return -1;
    struct mailbox *mailbox = shared->memory;
    mailbox->seccomp_level = (uint32_t)proc_seccomp_level(getpid());
    mailbox->thinning = 1;
    return 0;
}

void mailbox_set_window(struct mailbox *mailbox, struct window window)
{
    mailbox->until_ns = window.until_ns;
    mailbox->from_ns = window.from_ns;
}

const char *obstacle_text(const struct note *note)
{
    static const char *const texts[OBSTACLE_COUNT] = {
        [OBSTACLE_SHADOW_STACK] =
            "the program runs with a shadow stack, which the counted copy would break",
        [OBSTACLE_NO_DECODER] = "the program cannot load libZydis, which decodes its instructions",
        [OBSTACLE_NO_MEMORY] = "the program may not map executable memory for the counted copy",
        [OBSTACLE_FOREIGN_HANDLER] =
            "the program has a signal handler for SIGURG, or one installed past the C library",
        [OBSTACLE_REPLACED_LIBC] = "a sanitizer or the like replaces functions of the C library, "
                                   "so firn's library stayed out of the program",
        [OBSTACLE_SECCOMP] =
            "the program has a seccomp filter of its own, so firn's library stayed out of it",
        [OBSTACLE_MEMORY_LIMIT] = "the program locks its memory or has little address space, so "
                                  "firn's library stayed out of it",
        [OBSTACLE_ALTERNATE_STACK] = "a thread handles signals on an alternate stack of its own, "
                                     "so firn's library stayed out of it",
        [OBSTACLE_SIGNAL_LIMIT] =
            "the limit on pending signals (ulimit -i) leaves no room for a timer in each thread",
    };
    return texts[note->obstacle % OBSTACLE_COUNT];
}

size_t payload_size(const struct payload *payload)
{
    uint64_t size = payload->size;
    return size < sizeof payload->bytes ? size : sizeof payload->bytes;
}

struct snapshot *payload_snapshot(const struct payload *payload)
{
    if (!payload)
        return NULL;
    size_t size = payload_size(payload), python_size = payload->python_size;
    python_size = python_size <= sizeof payload->bytes - size ? python_size : 0;
    struct snapshot *snapshot = snapshot_new(payload->bytes, size + python_size);
    snapshot->size = size;
    snapshot->python_size = python_size;
    memcpy(snapshot->registers, payload->registers, sizeof payload->registers);
    snapshot->floats = payload->floats;
    return snapshot;
}

bool queue_python_note(struct event_queue *queue, const struct note *note)
{
    if (note->kind == NOTE_PYTHON_LEFT)
        event_add(queue, EVENT_PYTHON_LEFT, note->pid, note->time_ns)->tid = note->tid;
    else if (note->kind == NOTE_PYTHON_UNKNOWN)
        event_add(queue, EVENT_PYTHON_UNKNOWN, note->pid, note->time_ns)->python =
            (struct unknown_python){(enum python_obstacle)note->obstacle,
                                    (uint32_t)note->python_version};
    return note->kind == NOTE_PYTHON_LEFT || note->kind == NOTE_PYTHON_UNKNOWN;
}

/* Threads often start all at once, so the pause at most doubles. */
int64_t mailbox_pause_ns(int64_t last_pause_ns, int64_t payloads, int64_t most_ns)
{
    int64_t pause_ns = 2 * last_pause_ns < most_ns ? 2 * last_pause_ns : most_ns;
    if (payloads * pause_ns > PAYLOADS_PER_DRAIN * last_pause_ns)
        pause_ns = PAYLOADS_PER_DRAIN * last_pause_ns / payloads;
    return pause_ns > FASTEST_DRAIN_NS ? pause_ns : FASTEST_DRAIN_NS;
}

void mailbox_drain(struct mailbox *mailbox,
                   void (*visit)(void *context, struct note note, const struct payload *payload),
                   void *context)
{
    for (size_t slot = 0; slot < MAILBOX_NOTES; slot++) {
        if (atomic_load_explicit(&mailbox->note_states[slot], memory_order_acquire) != SLOT_READY)
            continue;
        struct note note = mailbox->notes[slot];
        bool has_payload = note.payload < MAILBOX_PAYLOADS;
        visit(context, note, has_payload ? &mailbox->payloads[note.payload] : NULL);
        if (has_payload)
            mailbox->payload_states[note.payload] = SLOT_FREE;
        mailbox->note_states[slot] = SLOT_FREE;
    }
    /* Reusing the first slots leaves the pages of the rest untouched. */
    mailbox->next_note = 0;
    mailbox->next_payload = 0;
}
