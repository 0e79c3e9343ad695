#include "inject/count/copy_lock.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "inject/count/copy.h"
#include "inject/count/handlers.h"
#include "inject/count/regions.h"
#include "inject/host/host.h"

/* Longer than any episode. A thread that is stopped in one must not hold up the others. */
#define PATIENCE_NS INT64_C(300000000)
#define NOTABLE_REFUSALS 20 /* more than an idle helper gets, such as Open MPI's */

static _Atomic bool is_taken, is_stale;
static _Atomic int suspensions;
static PER_THREAD bool is_mine;
static void *next_mprotect;

static struct note note_of(enum note_kind kind)
{
    return (struct note){.kind = kind,
                         .payload = NO_PAYLOAD,
                         .pid = reported_pid,
                         .time_ns = time_on(CLOCK_MONOTONIC)};
}

static size_t post_pieces(const struct piece *pieces, size_t count)
{
    struct note note = note_of(NOTE_PIECES);
    struct payload *payload = payload_claim(mailbox, &note);
    if (!payload)
        return 0;
    size_t room = sizeof payload->bytes / sizeof *pieces;
    count = count < room ? count : room;
    payload->size = count * sizeof *pieces;
    memcpy(payload->bytes, pieces, count * sizeof *pieces);
    return note_post(mailbox, &note) ? count : 0;
}

void report_pieces(void)
{
    copy_offer_pieces(post_pieces);
}

bool copy_lock_try(void)
{
    if (atomic_exchange(&is_taken, true))
        return false;
    bool is_guarded = !signal_handled_by_application() && handlers_are_guarded();
    static int refusals;
    if (!is_guarded && ++refusals == NOTABLE_REFUSALS)
        report_obstacle(OBSTACLE_FOREIGN_HANDLER);
    if (suspensions || !is_guarded) {
        is_taken = false;
        return false;
    }
    if (atomic_exchange(&is_stale, false) || copy_is_full() || !regions_hold()) {
        copy_clear();
        struct note note = note_of(NOTE_CLEARED);
        note_post(mailbox, &note);
    }
    return is_mine = true;
}

void copy_lock_release(void)
{
    is_mine = false;
    is_taken = false;
}

bool copy_lock_is_free(void)
{
    return !is_taken;
}

bool copy_lock_is_mine(void)
{
    return is_mine;
}

void copy_lock_suspend(void)
{
    /* A handler that jumps out may have left the lock held for good: wait for that only once. */
    static _Atomic bool is_abandoned;
    suspensions++;
    is_stale = true;
    int64_t deadline_ns = time_on(CLOCK_MONOTONIC) + PATIENCE_NS;
    while (is_taken && !is_mine && !is_abandoned && time_on(CLOCK_MONOTONIC) < deadline_ns)
        raw_syscall(SYS_sched_yield);
    is_abandoned = is_taken && (is_abandoned || time_on(CLOCK_MONOTONIC) >= deadline_ns);
}

void copy_lock_resume(void)
{
    is_stale = true;
    suspensions--;
}

void copy_lock_reset(void)
{
    suspensions = 0;
    is_stale = true;
    copy_lock_release();
}

static void stop_copying(void *start, size_t size, int protection)
{
    if (protection == (PROT_READ | PROT_EXEC) || !host_is_present() ||
        !regions_overlap((uint64_t)start, size))
        return;
    int saved_errno = errno;
    regions_ban((uint64_t)start, size);
    copy_lock_suspend();
    copy_lock_resume();
    errno = saved_errno;
}

/* Code that becomes writable may be patched at any time from then on. */
EXPORTED int mprotect(void *start, size_t size, int protection)
{
    stop_copying(start, size, protection);
    /* An allocator may call this before dlsym can work. */
    int result = next_mprotect ? NEXT(mprotect)(start, size, protection)
                               : (int)syscall(SYS_mprotect, start, size, protection);
    if ((protection & PROT_WRITE) && (protection & PROT_EXEC))
        regions_note_opening();
    stop_copying(start, size, protection); /* another thread may have found it meanwhile */
    return result;
}
