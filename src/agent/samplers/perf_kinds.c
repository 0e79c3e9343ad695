#include "agent/samplers/perf_kinds.h"

#include <errno.h>
#include <math.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "agent/samplers/perf_budget.h"
#include "base/text.h"
#include "machine/perf_access.h"

/* Samples in such a ring copy enough of the stack for most loops' spilled pointers. */
#define ROOMY_RING_BYTES (LARGEST_STACK_RING / 2)
#define BURST_BYTES (32 * KIB)
#define LEAST_STACK_COPY (4 * KIB)
/* Not a whole number, so that the two clocks drift through each other. */
#define SAMPLES_PER_STACK 9.87
/* The second clock falls 4% of the first one's period behind with each sample. */
#define SECOND_CLOCK_RATIO 4.039
/* Primes, for a few hundred samples a second from a core that is busy with that work. */
#define FLOP_INSTRUCTION_PERIOD 10000019
#define FLOP_PERIOD 50000017
#define DRAM_PERIOD 1000003

struct opening {
    struct perf_kinds *kinds;
    struct perf_events *events;
    struct sampler *sampler;
    bool is_enabled;
};

static struct perf_kind describe_kind(struct stream_reading reading, size_t ring_bytes)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = (uint64_t)reading.period,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
        .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING | READ_FORMAT_LOST,
        .inherit = 1,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        .watermark = 1,
        .wakeup_watermark = (uint32_t)ring_bytes / 2,
        .context_switch = reading.role == SAMPLE_SECOND_CLOCK,
        .exclude_kernel = reading.role == SAMPLE_WORK,
    };
    if (reading.has_registers) {
        attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attr.sample_stack_user =
            PAIR_STACK_WORDS * sizeof(uint64_t) * (ring_bytes >= ROOMY_RING_BYTES ? 2 : 1);
        attr.sample_regs_user = PERF_REGISTERS;
    }
    if (reading.has_stack)
        attr.sample_stack_user =
            (uint32_t)fmin(STACK_COPY_BYTES, fmax((double)ring_bytes / 8, LEAST_STACK_COPY));
    return (struct perf_kind){attr, reading, OWN_RING, .is_enabled = true};
}

static struct perf_kind describe_clock(const struct opening *opening, enum sample_role role,
                                       double periods, size_t ring_bytes)
{
    struct stream_reading reading = {
        .role = role,
        .has_registers = role == SAMPLE_STACK || opening->kinds->has_pairs,
        .has_stack = role == SAMPLE_STACK,
        .period = (int64_t)((double)opening->sampler->period_ns * periods),
        .stands_for = 1,
    };
    return describe_kind(reading, ring_bytes);
}

/* It tells of mappings, forks and execs, and runs when the clocks pause. */
static struct perf_kind describe_side_band(int ring_of)
{
    struct perf_kind kind = describe_kind((struct stream_reading){0}, 0);
    kind.attr.config = PERF_COUNT_SW_DUMMY;
    kind.attr.mmap = kind.attr.mmap2 = kind.attr.comm = kind.attr.comm_exec = kind.attr.task = 1;
    kind.ring_of = ring_of;
    return kind;
}

/* Between two threads with the same events, the kernel swaps the events instead of switching them.
 * A thread that ends then takes with it the time towards another's next sample. From Linux 6.12 an
 * event that reads its count into samples prevents that. Before, an event that is not inherited
 * does, but only for the application's first thread. */
static void keep_threads_apart(const struct opening *opening)
{
    struct perf_kind kind = describe_side_band(opening->kinds->fast_clock);
    struct error ignored;
    kind.attr.mmap = kind.attr.mmap2 = kind.attr.comm = kind.attr.comm_exec = kind.attr.task = 0;
    kind.attr.sample_type |= PERF_SAMPLE_READ;
    kind.needs_one_cpu = true;
    if (perf_events_add(opening->events, kind, &ignored) >= 0)
        return;
    kind.attr.inherit = 0;
    perf_events_add(opening->events, kind, &ignored);
}

static int64_t sve_granules(void)
{
    int bytes = prctl(PR_SVE_GET_VL);
    return bytes > 0 ? (bytes & PR_SVE_VL_LEN_MASK) / 16 : 1;
}

static int open_work_event(const struct opening *opening, const struct work_event *event,
                           struct error *err)
{
    struct sampler *sampler = opening->sampler;
    bool counts_instructions = text_starts_with(event->name, "FP_ARITH");
    int64_t flop_period = counts_instructions ? FLOP_INSTRUCTION_PERIOD : FLOP_PERIOD;
    struct stream_reading reading = {
        .role = SAMPLE_WORK,
        .period = text_equal(event->work, WORK_DRAM) ? DRAM_PERIOD : flop_period,
        .stands_for = (int64_t)sampler->work_event_count,
    };
    struct perf_kind kind = describe_kind(reading, WORK_RING_BYTES);
    kind.attr.type = PERF_TYPE_RAW;
    kind.attr.config = event->config;
    kind.is_enabled = opening->is_enabled;
    if (perf_events_add(opening->events, kind, err) < 0)
        return -1;
    sampler->work_events[sampler->work_event_count++] = (struct work_event_record){
        .name = event->name,
        .work = event->work,
        .caveat = event->caveat ? event->caveat : "",
        .weight = event->weight * (event->scales_with_sve ? sve_granules() : 1),
        .period = reading.period,
    };
    return 0;
}

#define each_work_event(event, core)                                        \
    for (const struct work_event *const *list = (core)->events;             \
         list < (core)->events + COUNT_OF((core)->events) && *list; list++) \
        for (const struct work_event *event = *list; (event)->name; (event)++)

/* Asks for the first event only to learn whether there is a PMU. */
static void count_work_events(struct perf_extras *wanted, const struct microarchitecture *core)
{
    struct error ignored;
    each_work_event (event, core) {
        if (!wanted->flop_events && !wanted->dram_events) {
            struct perf_event_attr attr = {
                .type = PERF_TYPE_RAW, .config = event->config, .disabled = 1, .exclude_kernel = 1};
            int fd = perf_open(&attr, 0, -1, &ignored);
            if (fd < 0 && errno == ENOENT)
                return;
            close(fd);
        }
        ++*(text_equal(event->work, WORK_DRAM) ? &wanted->dram_events : &wanted->flop_events);
    }
}

/* All the events for FLOPs, or all those for DRAM, or none: a part of a sum is a wrong sum. */
static bool open_work_events(const struct opening *opening, const struct microarchitecture *core,
                             bool for_dram)
{
    struct sampler *sampler = opening->sampler;
    size_t first_event = sampler->work_event_count;
    each_work_event (event, core) {
        struct error err;
        if (text_equal(event->work, WORK_DRAM) != for_dram ||
            open_work_event(opening, event, &err) == 0)
            continue;
        error_set(&sampler->dropped_events, "the kernel rejected %s (%s), so no %s are counted",
                  event->name, err.text, for_dram ? "DRAM bytes" : "FLOPs");
        perf_events_remove_from(opening->events,
                                (size_t)opening->kinds->first_work_event + first_event);
        sampler->work_event_count = first_event;
        return false;
    }
    return true;
}

static bool add_kind(const struct opening *opening, int *number, struct perf_kind kind,
                     struct error *err)
{
    *number = perf_events_add(opening->events, kind, err);
    return *number >= 0;
}

/* The side band takes the larger ring if the fast one is too small for a burst of mappings. */
static int open_clocks(const struct opening *opening, const struct perf_plan *plan,
                       struct error *err)
{
    struct perf_kinds *kinds = opening->kinds;
    kinds->has_pairs = plan->extras.pairs;
    kinds->has_slow_clock = plan->extras.slow_clock;
    struct perf_kind fast = describe_clock(opening, SAMPLE_TIME, 1, plan->fast_ring);
    struct perf_kind stacks =
        describe_clock(opening, SAMPLE_STACK, SAMPLES_PER_STACK, plan->stack_ring);
    struct perf_kind slow = describe_clock(opening, SAMPLE_STACK, SLOW_PERIODS, plan->stack_ring);
    struct perf_kind second =
        describe_clock(opening, SAMPLE_SECOND_CLOCK, SECOND_CLOCK_RATIO, plan->second_ring);
    fast.is_enabled = stacks.is_enabled = second.is_enabled = opening->is_enabled;
    slow.is_enabled = false;
    if (!add_kind(opening, &kinds->fast_clock, fast, err) ||
        !add_kind(opening, &kinds->stack_clock, stacks, err))
        return -1;
    slow.ring_of = kinds->stack_clock;
    struct perf_kind side_band =
        describe_side_band(plan->fast_ring < BURST_BYTES ? kinds->stack_clock : kinds->fast_clock);
    if (!add_kind(opening, &kinds->side_band, side_band, err) ||
        (kinds->has_slow_clock && !add_kind(opening, &kinds->slow_clock, slow, err)) ||
        (kinds->has_pairs && !add_kind(opening, &kinds->second_clock, second, err)))
        return -1;
    opening->sampler->sees_kernel =
        !opening->events->kinds.items[kinds->fast_clock].attr.exclude_kernel;
    kinds->first_work_event = (int)opening->events->kinds.count;
    return 0;
}

/* The clocks come first. The plan shrinks if the user's other processes hold some of the memory. */
static int open_planned(const struct opening *opening, const struct agent_orders *orders,
                        struct error *err)
{
    struct sampler *sampler = opening->sampler;
    const struct microarchitecture *core = microarchitecture_named(orders->microarchitecture);
    struct perf_extras wanted = {.pairs = orders->samples_registers &&
                                          REGISTER_COUNT == PAIR_REGISTERS + 1,
                                 .slow_clock = orders->thin_after_ns};
    if (core)
        count_work_events(&wanted, core);
    struct perf_room room = perf_room_find(
        opening->events->cpus.count, (size_t)(orders->ranks_on_node ? orders->ranks_on_node : 1),
        (size_t)orders->most_events, perf_events_most());
    for (struct perf_plan plan; perf_plan_make(&plan, &room, wanted, &sampler->limit);
         perf_events_remove_from(opening->events, 0)) {
        if (open_clocks(opening, &plan, err) < 0) {
            if (errno != ENOMEM) {
                sampler->limit.text[0] = '\0';
                return -1;
            }
            room.locked_bytes = room.cpus * perf_plan_bytes(&plan, room.page_bytes) - 1;
        } else if (plan.extras.flop_events && !open_work_events(opening, core, false)) {
            wanted.flop_events = wanted.dram_events = 0;
        } else {
            if (plan.extras.dram_events)
                open_work_events(opening, core, true);
            return 0;
        }
    }
    *err = sampler->limit;
    return -1;
}

int perf_kinds_open(struct perf_kinds *kinds, struct perf_events *events, struct sampler *sampler,
                    const struct agent_orders *orders, bool is_enabled, struct error *err)
{
    const struct opening opening = {kinds, events, sampler, is_enabled};
    if (open_planned(&opening, orders, err) < 0)
        return -1;
    keep_threads_apart(&opening);
    return 0;
}
