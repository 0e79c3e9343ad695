/* Samples from outside the application with perf_event_open. Each CPU has inherited events: a clock
 * that tells where the time goes, a slow one that copies stacks, and either the PMU's work events
 * or a second clock for pairs of register samples. Each has its own ring, so that a flood in one
 * cannot cost a sample or a mapping. Once the run is no longer young, one slow clock takes the
 * place of the first two: the period of an inherited event cannot be changed. It also does so
 * while Python's interpreter has nearly all the time. */
#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "agent/samplers/perf_budget.h"
#include "agent/samplers/perf_events.h"
#include "agent/samplers/sampler.h"
#include "base/clock.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "machine/perf_access.h"

/* Samples in such a ring copy enough of the stack for most loops' spilled pointers. */
#define ROOMY_RING_BYTES (LARGEST_STACK_RING / 2)
#define BURST_BYTES (32 * KIB)
#define LEAST_STACK_COPY (4 * KIB)
/* Not a whole number, so that the two clocks drift through each other. */
#define SAMPLES_PER_STACK 9.87
#define SLOW_PERIODS 21

/* The second clock falls 4% of the first one's period behind with each sample. */
#define SECOND_CLOCK_RATIO 4.039
/* It runs without a pause for so long; later, for one burst in every age / SECOND_CLOCK_NS + 1. */
#define SECOND_CLOCK_NS (6 * NS_PER_S)
#define BURST_NS (125 * NS_PER_MS)
#define TOGGLE_REST 1000 /* a burst lasts at least so many times what its start has cost */
#define FOLLOW_NS NS_PER_S
#define DRAIN_NS (250 * NS_PER_MS)
/* Primes, for a few hundred samples a second from a core that is busy with that work. */
#define FLOP_INSTRUCTION_PERIOD 10000019
#define FLOP_PERIOD 50000017
#define DRAM_PERIOD 1000003

struct perf_state {
    struct perf_events events;
    int fast_clock, stack_clock, side_band, slow_clock, second_clock,
        first_work_event; /* numbers of kinds */
    enum {
        DELAYED,
        SAMPLING,
        STOPPED,
    } stage;
    bool wants_pairs, is_in_burst, is_thinned, is_old, is_resting;
    struct stream_reading young_stacks;       /* while the slow clock has their rings */
    int64_t delayed_task_ns, stopped_task_ns; /* the application's CPU time at the window's edges */
    int64_t launch_ns, begun_ns, thin_after_ns, second_clock_ns, toggle_at_ns, thin_at_ns,
        follow_at_ns, burst_ns, rest_at_ns;
};

/* One to two percent off the round figure, and different in each run: no loop can keep in step. */
static int64_t choose_period_ns(int64_t frequency_hz)
{
    int64_t limit_hz = INT64_MAX;
    sysroot_read_number("/proc/sys/kernel/perf_event_max_sample_rate", &limit_hz);
    int64_t period_ns =
        NS_PER_S / (limit_hz > 0 && limit_hz < frequency_hz ? limit_hz : frequency_hz);
    return period_ns + period_ns / 100 + now_ns() / 1000 % (period_ns / 100);
}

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

static struct perf_kind describe_clock(const struct sampler *sampler, enum sample_role role,
                                       double periods, size_t ring_bytes)
{
    const struct perf_state *state = sampler->state;
    struct stream_reading reading = {
        .role = role,
        .has_registers = role == SAMPLE_STACK || state->wants_pairs,
        .has_stack = role == SAMPLE_STACK,
        .period = (int64_t)((double)sampler->period_ns * periods),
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
static void keep_threads_apart(struct perf_state *state)
{
    struct perf_kind kind = describe_side_band(state->fast_clock);
    struct error ignored;
    kind.attr.mmap = kind.attr.mmap2 = kind.attr.comm = kind.attr.comm_exec = kind.attr.task = 0;
    kind.attr.sample_type |= PERF_SAMPLE_READ;
    kind.needs_one_cpu = true;
    if (perf_events_add(&state->events, kind, &ignored) >= 0)
        return;
    kind.attr.inherit = 0;
    perf_events_add(&state->events, kind, &ignored);
}

static int64_t sve_granules(void)
{
    int bytes = prctl(PR_SVE_GET_VL);
    return bytes > 0 ? (bytes & PR_SVE_VL_LEN_MASK) / 16 : 1;
}

static int open_work_event(struct sampler *sampler, const struct work_event *event,
                           struct error *err)
{
    struct perf_state *state = sampler->state;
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
    kind.is_enabled = state->stage == SAMPLING;
    if (perf_events_add(&state->events, kind, err) < 0)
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
static bool open_work_events(struct sampler *sampler, const struct microarchitecture *core,
                             bool for_dram)
{
    struct perf_state *state = sampler->state;
    size_t first_event = sampler->work_event_count;
    each_work_event (event, core) {
        struct error err;
        if (text_equal(event->work, WORK_DRAM) != for_dram ||
            open_work_event(sampler, event, &err) == 0)
            continue;
        error_set(&sampler->dropped_events, "the kernel rejected %s (%s), so no %s are counted",
                  event->name, err.text, for_dram ? "DRAM bytes" : "FLOPs");
        perf_events_remove_from(&state->events, (size_t)state->first_work_event + first_event);
        sampler->work_event_count = first_event;
        return false;
    }
    return true;
}

static bool add_kind(struct perf_state *state, int *number, struct perf_kind kind,
                     struct error *err)
{
    *number = perf_events_add(&state->events, kind, err);
    return *number >= 0;
}

/* The side band takes the larger ring if the fast one is too small for a burst of mappings. */
static int open_clocks(struct sampler *sampler, const struct perf_plan *plan, struct error *err)
{
    struct perf_state *state = sampler->state;
    state->wants_pairs = plan->extras.pairs;
    struct perf_kind fast = describe_clock(sampler, SAMPLE_TIME, 1, plan->fast_ring);
    struct perf_kind stacks =
        describe_clock(sampler, SAMPLE_STACK, SAMPLES_PER_STACK, plan->stack_ring);
    struct perf_kind slow = describe_clock(sampler, SAMPLE_STACK, SLOW_PERIODS, plan->stack_ring);
    struct perf_kind second =
        describe_clock(sampler, SAMPLE_SECOND_CLOCK, SECOND_CLOCK_RATIO, plan->second_ring);
    fast.is_enabled = stacks.is_enabled = second.is_enabled = state->stage == SAMPLING;
    slow.is_enabled = false;
    slow.ring_of = 1;
    if (add_kind(state, &state->fast_clock, fast, err) &&
        add_kind(state, &state->stack_clock, stacks, err) &&
        add_kind(state, &state->side_band,
                 describe_side_band(plan->fast_ring < BURST_BYTES ? state->stack_clock
                                                                  : state->fast_clock),
                 err) &&
        (!plan->extras.slow_clock || add_kind(state, &state->slow_clock, slow, err)) &&
        (!plan->extras.pairs || add_kind(state, &state->second_clock, second, err))) {
        sampler->sees_kernel = !state->events.kinds.items[state->fast_clock].attr.exclude_kernel;
        state->first_work_event = (int)state->events.kinds.count;
        return 0;
    }
    return -1;
}

/* The clocks come first. The plan shrinks if the user's other processes hold some of the memory. */
static int open_planned(struct sampler *sampler, const struct agent_orders *orders,
                        struct error *err)
{
    struct perf_state *state = sampler->state;
    const struct microarchitecture *core = microarchitecture_named(orders->microarchitecture);
    struct perf_extras wanted = {.pairs = orders->samples_registers &&
                                          REGISTER_COUNT == PAIR_REGISTERS + 1,
                                 .slow_clock = orders->thin_after_ns};
    if (core)
        count_work_events(&wanted, core);
    struct perf_room room = perf_room_find(
        state->events.cpus.count, (size_t)(orders->ranks_on_node ? orders->ranks_on_node : 1),
        (size_t)orders->most_events, perf_events_most());
    for (struct perf_plan plan; perf_plan_make(&plan, &room, wanted, &sampler->limit);
         perf_events_remove_from(&state->events, 0)) {
        if (open_clocks(sampler, &plan, err) < 0) {
            if (errno != ENOMEM) {
                sampler->limit.text[0] = '\0';
                return -1;
            }
            room.locked_bytes = room.cpus * perf_plan_bytes(&plan, room.page_bytes) - 1;
        } else if (plan.extras.flop_events && !open_work_events(sampler, core, false)) {
            wanted.flop_events = wanted.dram_events = 0;
        } else {
            if (plan.extras.dram_events)
                open_work_events(sampler, core, true);
            state->thin_after_ns = plan.extras.slow_clock ? orders->thin_after_ns : 0;
            return 0;
        }
    }
    *err = sampler->limit;
    return -1;
}

static void plan_from(struct perf_state *state, int64_t now)
{
    state->begun_ns = now;
    state->thin_at_ns = state->thin_after_ns ? now + state->thin_after_ns : INT64_MAX;
    state->toggle_at_ns = state->wants_pairs ? now + state->second_clock_ns : INT64_MAX;
    state->is_in_burst = true;
    state->burst_ns = BURST_NS;
}

static int perf_sampler_open(struct sampler *sampler, const struct agent_orders *orders,
                             struct error *err)
{
    struct perf_state *state = sampler->state = memory_new(1, sizeof *state);
    sampler->period_ns = choose_period_ns(orders->frequency_hz);
    if (perf_events_init(&state->events, orders, err) < 0)
        return -1;
    sampler->wake_fd = state->events.wake_fd;
    state->thin_at_ns = state->toggle_at_ns = INT64_MAX;
    /* No exec starts the clocks of a running process, so the first drain does. */
    state->stage = sampler->window.from_ns || orders->is_attached ? DELAYED : SAMPLING;

    if (open_planned(sampler, orders, err) < 0)
        return -1;
    keep_threads_apart(state);
    if (orders->is_attached && perf_events_attach(&state->events, &sampler->obstacle, err) < 0)
        return -1;
    state->launch_ns = now_ns();
    state->second_clock_ns = orders->thin_after_ns && orders->thin_after_ns / 10 < SECOND_CLOCK_NS
                                 ? orders->thin_after_ns / 10
                                 : SECOND_CLOCK_NS;
    if (state->stage == SAMPLING)
        plan_from(state, state->launch_ns);
    sampler->drain_at_ns = state->launch_ns;
    return 0;
}

/* A pair stands for the gaps around its burst, too. The gaps vary, so that the bursts do not keep
 * step with the application's phases. The kernel switches each thread's copy of the clock, idle or
 * not, so bursts and gaps are longer among many threads. */
static void toggle_second_clock(struct perf_state *state, int64_t now)
{
    state->is_in_burst = !state->is_in_burst;
    int64_t spacing = (now - state->begun_ns) / state->second_clock_ns + 1;
    if (state->is_in_burst)
        state->events.kinds.items[state->second_clock].reading.stands_for = spacing;
    int64_t spent_ns = -clock_ns(CLOCK_THREAD_CPUTIME_ID);
    perf_events_enable(&state->events, state->second_clock, state->is_in_burst);
    if (state->is_thinned)
        perf_events_enable(&state->events, state->fast_clock, state->is_in_burst);
    spent_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (state->is_in_burst)
        state->burst_ns = TOGGLE_REST * spent_ns > BURST_NS ? TOGGLE_REST * spent_ns : BURST_NS;
    int64_t gap_ns = (spacing - 1) * state->burst_ns;
    state->toggle_at_ns =
        now + (state->is_in_burst
                   ? state->burst_ns
                   : gap_ns / 2 + (int64_t)(hash_bytes(&now, sizeof now) % (uint64_t)gap_ns));
}

/* The ring tells of a loss only with the next record that fits, and there may be none. */
static void stop_clock(struct perf_state *state, int clock, struct event_queue *queue)
{
    struct perf_kind *kind = &state->events.kinds.items[clock];
    struct stream_reading *reading = kind->ring_of == OWN_RING
                                         ? &kind->reading
                                         : &state->events.kinds.items[kind->ring_of].reading;
    perf_events_enable(&state->events, clock, false);
    perf_events_drain(&state->events, queue);
    int64_t untold = perf_events_totals(&state->events, clock).lost_samples - reading->lost_samples;
    if (untold > 0)
        stream_note_loss(reading, untold, queue);
}

/* The slow clock tells both time and stacks, and the fast one runs only for pairs. */
static void thin_out(struct perf_state *state, struct event_queue *queue)
{
    struct perf_kind *kinds = state->events.kinds.items;
    stop_clock(state, state->stack_clock, queue);
    stop_clock(state, state->fast_clock, queue);
    kinds[state->fast_clock].reading.role = SAMPLE_FIRST_CLOCK;
    state->young_stacks = kinds[state->stack_clock].reading;
    kinds[state->stack_clock].reading = kinds[state->slow_clock].reading;
    kinds[state->stack_clock].reading.role = SAMPLE_TIME;
    kinds[state->stack_clock].reading.stands_for = SLOW_PERIODS;
    perf_events_enable(&state->events, state->slow_clock, true);
    state->is_thinned = true;
}

static void thicken(struct perf_state *state, struct event_queue *queue)
{
    struct perf_kind *kinds = state->events.kinds.items;
    stop_clock(state, state->slow_clock, queue);
    kinds[state->slow_clock].reading = kinds[state->stack_clock].reading;
    kinds[state->stack_clock].reading = state->young_stacks;
    kinds[state->fast_clock].reading.role = SAMPLE_TIME;
    perf_events_enable(&state->events, state->stack_clock, true);
    state->is_thinned = false;
}

/* Sets the clocks to the run's age, and to whether they rest. */
static void set_clocks(struct perf_state *state, struct event_queue *queue, int64_t now)
{
    int64_t spent_ns = -clock_ns(CLOCK_THREAD_CPUTIME_ID);
    bool is_thin = state->is_resting || state->is_old,
         has_pairs = state->wants_pairs && state->is_in_burst && !state->is_resting;
    if (is_thin && !state->is_thinned)
        thin_out(state, queue);
    else if (!is_thin && state->is_thinned)
        thicken(state, queue);
    perf_events_enable(&state->events, state->fast_clock, has_pairs || !is_thin);
    if (state->wants_pairs)
        perf_events_enable(&state->events, state->second_clock, has_pairs);
    state->rest_at_ns = now + TOGGLE_REST * (spent_ns + clock_ns(CLOCK_THREAD_CPUTIME_ID));
}

/* A wrapper binds a rank anew in its first moments, so look often then, and ever more rarely. */
static void follow_binding(struct perf_state *state, struct event_queue *queue, int64_t now)
{
    int64_t spent_ns = -clock_ns(CLOCK_THREAD_CPUTIME_ID);
    perf_events_follow(&state->events, queue);
    spent_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID);
    int64_t age_ns = now - state->launch_ns;
    state->follow_at_ns = state->events.cpus.count >= state->events.allowed_cpus
                              ? INT64_MAX
                              : now + (age_ns < FOLLOW_NS ? NS_PER_MS + age_ns / 4 + 10 * spent_ns
                                                          : DRAIN_NS + 1000 * spent_ns);
}

static int64_t task_ns(const struct perf_state *state)
{
    return perf_events_totals(&state->events, state->side_band).running_ns;
}

static void end_delay(const struct sampler *sampler, struct event_queue *queue, int64_t now)
{
    struct perf_state *state = sampler->state;
    if (state->events.is_attached)
        perf_events_tell_mappings(&state->events, queue);
    state->delayed_task_ns = task_ns(state);
    for (size_t event = 0; event < sampler->work_event_count; event++)
        perf_events_enable(&state->events, state->first_work_event + (int)event, true);
    perf_events_enable(&state->events, state->fast_clock, true);
    perf_events_enable(&state->events, state->stack_clock, true);
    if (state->wants_pairs)
        perf_events_enable(&state->events, state->second_clock, true);
    state->stage = SAMPLING;
    plan_from(state, now);
}

/* The side band goes on, so that the processes that outlive the command are known. */
static void stop_sampling(struct perf_state *state, struct event_queue *queue)
{
    for (int kind = 0; kind < (int)state->events.kinds.count; kind++)
        if (state->events.kinds.items[kind].attr.sample_period)
            perf_events_enable(&state->events, kind, false);
    stop_clock(state, state->is_thinned ? state->slow_clock : state->fast_clock, queue);
    state->stopped_task_ns = task_ns(state);
    state->thin_at_ns = state->toggle_at_ns = INT64_MAX;
    state->stage = STOPPED;
}

static void perf_sampler_drain(struct sampler *sampler, struct event_queue *queue)
{
    struct perf_state *state = sampler->state;
    int64_t now = now_ns();
    if (sampler->is_paused != state->events.is_paused) {
        perf_events_pause(&state->events, sampler->is_paused);
        if (!sampler->is_paused)
            perf_events_tell_mappings(&state->events, queue);
    }
    if (state->stage == DELAYED && window_holds(sampler->window, now))
        end_delay(sampler, queue, now);
    if (state->stage == SAMPLING && window_is_over(sampler->window, now))
        stop_sampling(state, queue);
    perf_events_drain(&state->events, queue);
    if (now >= state->follow_at_ns)
        follow_binding(state, queue, now);
    if (now >= state->toggle_at_ns && !state->is_resting)
        toggle_second_clock(state, now);
    bool rests = state->stage == SAMPLING && state->thin_after_ns && sampler->may_rest &&
                 (state->is_resting || now >= state->rest_at_ns);
    if (state->stage == SAMPLING && (now >= state->thin_at_ns || rests != state->is_resting)) {
        state->is_resting = rests;
        state->is_old |= now >= state->thin_at_ns;
        state->thin_at_ns = state->is_old ? INT64_MAX : state->thin_at_ns;
        set_clocks(state, queue, now);
    }
    const int64_t due_ns[] = {state->follow_at_ns,
                              state->is_resting ? INT64_MAX : state->toggle_at_ns,
                              state->thin_at_ns};
    sampler->drain_at_ns = now + DRAIN_NS;
    for (size_t i = 0; i < COUNT_OF(due_ns); i++)
        sampler->drain_at_ns = due_ns[i] < sampler->drain_at_ns ? due_ns[i] : sampler->drain_at_ns;
}

static void perf_sampler_stop(struct sampler *sampler, struct event_queue *queue)
{
    struct perf_state *state = sampler->state;
    perf_events_enable(&state->events, state->side_band, false);
    if (state->stage == SAMPLING)
        stop_sampling(state, queue);
    perf_events_drain(&state->events, queue);
}

static struct work_total_record perf_work_total(const struct sampler *sampler, int64_t event)
{
    const struct perf_state *state = sampler->state;
    struct stream_totals totals =
        perf_events_totals(&state->events, state->first_work_event + (int)event);
    int64_t until_ns = state->stage == STOPPED ? state->stopped_task_ns : task_ns(state);
    return (struct work_total_record){event, totals.count, totals.running_ns,
                                      state->stage == DELAYED ? 0
                                                              : until_ns - state->delayed_task_ns};
}

static void perf_sampler_close(struct sampler *sampler)
{
    struct perf_state *state = sampler->state;
    perf_events_free(&state->events);
    free(state);
}

const struct sampler_backend perf_sampler = {
    .name = "perf",
    .open = perf_sampler_open,
    .drain = perf_sampler_drain,
    .stop = perf_sampler_stop,
    .close = perf_sampler_close,
    .work_total = perf_work_total,
};
