#include "agent/waiters.h"

#include <errno.h>
#include <signal.h>

#include "base/clock.h"

/* So long after a thread was seen to hold a lock, a sample still shows what it does there. */
#define HOLDING_NS (2 * NS_PER_MS)
enum {
    SPARE_WAITERS = 64
};

void waiters_init(struct waiters *waiters)
{
    *waiters = (struct waiters){MAP_OF(struct waiter)};
}

void waiters_free(struct waiters *waiters)
{
    map_each (struct waiter, waiter, &waiters->by_tid)
        array_free(&waiter->stack);
    map_free(&waiters->by_tid);
}

/* A thread stays for one more pruning, as its last events may still be on their way. */
void waiters_prune(struct waiters *waiters)
{
    struct map *all = &waiters->by_tid;
    if (all->count < 2 * waiters->kept + SPARE_WAITERS)
        return;
    waiters->kept = 0;
    for (size_t i = all->count; i-- > 0;) {
        struct waiter *waiter = (struct waiter *)all->entries + i;
        if (waiter->is_gone) {
            array_free(&waiter->stack);
            map_remove(all, waiter);
        } else {
            waiter->is_gone = kill(waiter->key, 0) < 0 && errno == ESRCH;
            waiters->kept += !waiter->is_gone;
        }
    }
}

void waiters_note_stack(struct waiters *waiters, int32_t tid, const struct code_point *points,
                        size_t depth, bool is_cut)
{
    struct waiter *waiter = map_add(&waiters->by_tid, &tid, NULL);
    waiter->stack.count = 0;
    for (size_t i = 0; i < depth; i++)
        *array_push(&waiter->stack) = points[i];
    waiter->is_cut = is_cut;
    waiter->is_gone = false;
}

const struct waiter *waiters_find(const struct waiters *waiters, int32_t tid)
{
    return map_find(&waiters->by_tid, &tid);
}

void waiters_note_holder(struct waiters *waiters, struct lock_holder holder, int64_t time_ns)
{
    struct waiter *waiter = map_add(&waiters->by_tid, &holder.tid, NULL);
    waiter->holding_state = holder.state;
    waiter->holds_until_ns = time_ns + HOLDING_NS;
}

int32_t waiters_take_holding(struct waiters *waiters, int32_t tid, int64_t time_ns)
{
    struct waiter *waiter = map_find(&waiters->by_tid, &tid);
    if (!waiter || time_ns > waiter->holds_until_ns)
        return 0;
    waiter->holds_until_ns = 0;
    return waiter->holding_state;
}
