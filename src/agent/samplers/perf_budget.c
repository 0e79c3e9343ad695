#include "agent/samplers/perf_budget.h"

#include <stdint.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/sysroot.h"

#define ALL_STACK_RINGS_BYTES (4 * MIB)
#define DECENT_STACK_RING (64 * KIB) /* below this, the extras give way */
#define SMALLEST_STACK_RING (16 * KIB)
#define USUAL_ALLOWANCE_KIB 516
enum {
    CLOCK_KINDS = 3
};

/* The kernel charges the user's allowance first, and then the process's own limit. Ranks start
 * together, so each can count on the larger of its share and that limit, but not on both. */
static size_t locked_bytes_for(size_t ranks, size_t page_bytes)
{
    int64_t allowance_kib = USUAL_ALLOWANCE_KIB, paranoid = 2;
    struct rlimit own = {0};
    sysroot_read_number("/proc/sys/kernel/perf_event_mlock_kb", &allowance_kib);
    sysroot_read_number("/proc/sys/kernel/perf_event_paranoid", &paranoid);
    getrlimit(RLIMIT_MEMLOCK, &own);
    if (paranoid < 0 || geteuid() == 0 || own.rlim_cur == RLIM_INFINITY)
        return SIZE_MAX;
    size_t share = (size_t)allowance_kib * KIB / page_bytes * page_bytes *
                   (size_t)sysconf(_SC_NPROCESSORS_ONLN) / ranks;
    return ranks == 1 ? share + own.rlim_cur : share > own.rlim_cur ? share : own.rlim_cur;
}

struct perf_room perf_room_find(size_t cpus, size_t ranks, size_t most_events, size_t descriptors)
{
    size_t page_bytes = (size_t)getpagesize();
    return (struct perf_room){cpus,
                              ranks,
                              page_bytes,
                              locked_bytes_for(ranks, page_bytes),
                              descriptors < most_events ? descriptors : most_events,
                              descriptors < most_events};
}

/* A ring has whole pages, and one more for its head. */
static size_t mapped_bytes(size_t ring_bytes, size_t page_bytes)
{
    return page_bytes + (ring_bytes > page_bytes ? ring_bytes : page_bytes);
}

size_t perf_plan_bytes(const struct perf_plan *plan, size_t page_bytes)
{
    return mapped_bytes(plan->stack_ring, page_bytes) + mapped_bytes(plan->fast_ring, page_bytes) +
           (plan->extras.pairs ? mapped_bytes(plan->second_ring, page_bytes) : 0) +
           (plan->extras.flop_events + plan->extras.dram_events) *
               mapped_bytes(WORK_RING_BYTES, page_bytes);
}

static size_t count_kinds(struct perf_extras extras)
{
    return CLOCK_KINDS + extras.flop_events + extras.pairs + extras.slow_clock + extras.dram_events;
}

/* Takes the largest rings that fit, down to `least`. Samples without registers need little room. */
static bool fit_rings(struct perf_plan *plan, const struct perf_room *room, size_t least)
{
    size_t size = LARGEST_STACK_RING;
    while (size * room->cpus * room->ranks > ALL_STACK_RINGS_BYTES && size > LARGEST_STACK_RING / 8)
        size /= 2;
    for (; size >= least; size /= 2) {
        *plan = (struct perf_plan){size,
                                   size / (plan->extras.pairs || size > DECENT_STACK_RING ? 2 : 4),
                                   size / 8, plan->extras};
        if (perf_plan_bytes(plan, room->page_bytes) <= room->locked_bytes / room->cpus)
            return true;
    }
    return false;
}

/* Gives up the extra that is worth least. False if there is none. */
static bool give_up(struct perf_extras *extras, bool needs_events, bool may_pair)
{
    if (extras->dram_events)
        extras->dram_events = 0;
    else if (extras->flop_events > (size_t)may_pair)
        *extras = (struct perf_extras){.pairs = may_pair, .slow_clock = extras->slow_clock};
    else if (extras->slow_clock && needs_events)
        extras->slow_clock = false;
    else if (extras->pairs || extras->flop_events)
        *extras = (struct perf_extras){.slow_clock = extras->slow_clock};
    else
        return false;
    return true;
}

static const char *loss_between(struct perf_extras wanted, const struct perf_plan *plan)
{
    struct perf_extras got = plan->extras;
    if (plan->stack_ring < DECENT_STACK_RING)
        return "whole call stacks and FLOP/s";
    if (wanted.flop_events > got.flop_events && got.pairs)
        return "the hardware's counts of FLOPs";
    if ((wanted.flop_events || wanted.pairs) && !got.flop_events && !got.pairs)
        return "FLOP/s";
    if (wanted.dram_events > got.dram_events)
        return "the counts of DRAM traffic";
    return wanted.slow_clock > got.slow_clock ? "thinning out in a long run" : NULL;
}

bool perf_plan_make(struct perf_plan *plan, const struct perf_room *room, struct perf_extras wanted,
                    struct error *limit)
{
    const char *memory = "the limit on locked memory (ulimit -l)", *cause = memory;
    const char *events =
        room->lacks_descriptors ? "the limit on open files (ulimit -n)" : "sampling.most_events";
    *plan = (struct perf_plan){.extras = wanted};
    plan->extras.pairs &= !wanted.flop_events;
    bool fits = false;
    for (bool has_more = true; has_more;) {
        bool needs_events = count_kinds(plan->extras) * room->cpus > room->most_events;
        fits = fit_rings(plan, room, DECENT_STACK_RING);
        if (fits && !needs_events)
            break;
        cause = fits ? events : memory;
        has_more = give_up(&plan->extras, needs_events, wanted.pairs);
    }
    fits = fits || fit_rings(plan, room, SMALLEST_STACK_RING);
    if (fits && room->lacks_descriptors && CLOCK_KINDS * room->cpus > room->most_events) {
        fits = false;
        cause = events;
    }
    const char *loss = fits ? loss_between(wanted, plan) : "perf's events";
    struct path who = room->ranks > 1
                          ? path_of("%zu ranks of a node that may each run", room->ranks)
                          : path_of("a program that may run");
    limit->text[0] = '\0';
    if (loss)
        error_set(limit, "with %s on %zu CPU%s, %s leaves no room for %s", who.text, room->cpus,
                  room->cpus == 1 ? "" : "s", cause, loss);
    return fits;
}
