/* The collector that stands in for a parent's wait, where firn has attached to a running process.
 * The accounts may go with the process at any moment, so it reads them often. */
#include "agent/collector.h"
#include "base/clock.h"
#include "base/memory.h"
#include "process/growth.h"

#define READING_NS (50 * NS_PER_MS)
enum {
    REST = 200 /* the least pause after a reading, as a multiple of its cost */
};

struct attached_accounts {
    struct growth *growth; /* NULL until the launch */
    struct accounts closing;
    int64_t due_ns;
};

static void *attached_open(struct recording *recording)
{
    return recording->orders->is_attached ? memory_new(1, sizeof(struct attached_accounts)) : NULL;
}

static void take_reading(struct attached_accounts *attached, struct recording *recording)
{
    if (attached->growth)
        attached->closing = growth_read(attached->growth);
    else
        recording->growth = attached->growth = growth_begin(recording->orders->pid);
}

static void attached_drain(void *state, struct recording *recording)
{
    struct attached_accounts *attached = state;
    if (now_ns() >= attached->due_ns) {
        int64_t spent_ns = -thread_cpu_ns();
        take_reading(attached, recording);
        spent_ns += thread_cpu_ns();
        attached->due_ns = now_ns() + (REST * spent_ns > READING_NS ? REST * spent_ns : READING_NS);
    }
    recording_wake_at(recording, attached->due_ns);
}

static void attached_finish(void *state, struct recording *recording)
{
    struct attached_accounts *attached = state;
    take_reading(attached, recording);
    recording->closing = &attached->closing;
}

static void attached_close(void *state)
{
    growth_free(((struct attached_accounts *)state)->growth);
    free(state);
}

const struct collector attached_accounts_collector = {
    .open = attached_open,
    .drain = attached_drain,
    .finish = attached_finish,
    .close = attached_close,
};
