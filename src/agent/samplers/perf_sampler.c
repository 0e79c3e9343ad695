/* Samples from outside the application with perf_event_open, and switches the events of
 * perf_kinds.h on and off as the run goes on. Once it is no longer young, the slow clock takes the
 * place of the fast one and that of the stacks: the period of an inherited event cannot be changed.
 * It also does so while Python's interpreter has nearly all the time. */
#include "agent/samplers/perf_kinds.h"
#include "base/clock.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/sysroot.h"

/* The second clock runs without a pause for so long; later, for one burst in every
 * age / SECOND_CLOCK_NS + 1. */
#define SECOND_CLOCK_NS (6 * NS_PER_S)
#define BURST_NS (125 * NS_PER_MS)
#define TOGGLE_REST 1000 /* a burst lasts at least so many times what its start has cost */
#define FOLLOW_NS NS_PER_S
#define DRAIN_NS (250 * NS_PER_MS)

struct perf_state {
    struct perf_events events;
    struct perf_kinds kinds;
    enum {
        DELAYED,
        SAMPLING,
        STOPPED,
    } stage;
    bool is_in_burst;                         /* of the second clock */
    bool is_old, is_resting;                  /* the two reasons to thin out: its age, and Python */
    bool is_thinned;                          /* the slow clock runs */
    struct stream_reading young_stacks;       /* while the slow clock has their rings */
    int64_t delayed_task_ns, stopped_task_ns; /* the application's CPU time at the window's edges */
    int64_t launch_ns, begun_ns;              /* the second is when the window opened */
    int64_t thin_after_ns, second_clock_ns, burst_ns;
    int64_t toggle_at_ns, thin_at_ns, follow_at_ns; /* when each is next due */
    int64_t rest_at_ns;                             /* no rest begins sooner */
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

static struct stream_reading *reading_of(const struct perf_state *state, int kind)
{
    return &state->events.kinds.items[kind].reading;
}

static void plan_from(struct perf_state *state, int64_t now)
{
    state->begun_ns = now;
    state->thin_at_ns = state->thin_after_ns ? now + state->thin_after_ns : INT64_MAX;
    state->toggle_at_ns = state->kinds.has_pairs ? now + state->second_clock_ns : INT64_MAX;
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

    if (perf_kinds_open(&state->kinds, &state->events, sampler, orders, state->stage == SAMPLING,
                        err) < 0)
        return -1;
    state->thin_after_ns = state->kinds.has_slow_clock ? orders->thin_after_ns : 0;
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
        reading_of(state, state->kinds.second_clock)->stands_for = spacing;
    int64_t spent_ns = -thread_cpu_ns();
    perf_events_enable(&state->events, state->kinds.second_clock, state->is_in_burst);
    if (state->is_thinned)
        perf_events_enable(&state->events, state->kinds.fast_clock, state->is_in_burst);
    spent_ns += thread_cpu_ns();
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
    int ring_of = state->events.kinds.items[clock].ring_of;
    struct stream_reading *reading = reading_of(state, ring_of == OWN_RING ? clock : ring_of);
    perf_events_enable(&state->events, clock, false);
    perf_events_drain(&state->events, queue);
    int64_t untold = perf_events_totals(&state->events, clock).lost_samples - reading->lost_samples;
    if (untold > 0)
        stream_note_loss(reading, untold, queue);
}

/* The slow clock tells both time and stacks, and the fast one runs only for pairs. */
static void thin_out(struct perf_state *state, struct event_queue *queue)
{
    struct stream_reading *stacks = reading_of(state, state->kinds.stack_clock);
    stop_clock(state, state->kinds.stack_clock, queue);
    stop_clock(state, state->kinds.fast_clock, queue);
    reading_of(state, state->kinds.fast_clock)->role = SAMPLE_FIRST_CLOCK;
    state->young_stacks = *stacks;
    *stacks = *reading_of(state, state->kinds.slow_clock);
    stacks->role = SAMPLE_TIME;
    stacks->stands_for = SLOW_PERIODS;
    perf_events_enable(&state->events, state->kinds.slow_clock, true);
    state->is_thinned = true;
}

static void thicken(struct perf_state *state, struct event_queue *queue)
{
    struct stream_reading *stacks = reading_of(state, state->kinds.stack_clock);
    stop_clock(state, state->kinds.slow_clock, queue);
    *reading_of(state, state->kinds.slow_clock) = *stacks;
    *stacks = state->young_stacks;
    reading_of(state, state->kinds.fast_clock)->role = SAMPLE_TIME;
    perf_events_enable(&state->events, state->kinds.stack_clock, true);
    state->is_thinned = false;
}

/* Sets the clocks to the run's age, and to whether they rest. */
static void set_clocks(struct perf_state *state, struct event_queue *queue, int64_t now)
{
    int64_t spent_ns = -thread_cpu_ns();
    bool is_thin = state->is_resting || state->is_old,
         takes_pairs = state->kinds.has_pairs && state->is_in_burst && !state->is_resting;
    if (is_thin && !state->is_thinned)
        thin_out(state, queue);
    else if (!is_thin && state->is_thinned)
        thicken(state, queue);
    perf_events_enable(&state->events, state->kinds.fast_clock, takes_pairs || !is_thin);
    if (state->kinds.has_pairs)
        perf_events_enable(&state->events, state->kinds.second_clock, takes_pairs);
    state->rest_at_ns = now + TOGGLE_REST * (spent_ns + thread_cpu_ns());
}

/* A wrapper binds a rank anew in its first moments, so look often then, and ever more rarely. */
static void follow_binding(struct perf_state *state, struct event_queue *queue, int64_t now)
{
    int64_t spent_ns = -thread_cpu_ns();
    perf_events_follow(&state->events, queue);
    spent_ns += thread_cpu_ns();
    int64_t age_ns = now - state->launch_ns;
    state->follow_at_ns = state->events.cpus.count >= state->events.allowed_cpus
                              ? INT64_MAX
                              : now + (age_ns < FOLLOW_NS ? NS_PER_MS + age_ns / 4 + 10 * spent_ns
                                                          : DRAIN_NS + 1000 * spent_ns);
}

static int64_t task_ns(const struct perf_state *state)
{
    return perf_events_totals(&state->events, state->kinds.side_band).running_ns;
}

static void end_delay(const struct sampler *sampler, struct event_queue *queue, int64_t now)
{
    struct perf_state *state = sampler->state;
    if (state->events.is_attached)
        perf_events_tell_mappings(&state->events, queue);
    state->delayed_task_ns = task_ns(state);
    for (size_t event = 0; event < sampler->work_event_count; event++)
        perf_events_enable(&state->events, state->kinds.first_work_event + (int)event, true);
    perf_events_enable(&state->events, state->kinds.fast_clock, true);
    perf_events_enable(&state->events, state->kinds.stack_clock, true);
    if (state->kinds.has_pairs)
        perf_events_enable(&state->events, state->kinds.second_clock, true);
    state->stage = SAMPLING;
    plan_from(state, now);
}

/* The side band goes on, so that the processes that outlive the command are known. */
static void stop_sampling(struct perf_state *state, struct event_queue *queue)
{
    for (int kind = 0; kind < (int)state->events.kinds.count; kind++)
        if (state->events.kinds.items[kind].attr.sample_period)
            perf_events_enable(&state->events, kind, false);
    stop_clock(state, state->is_thinned ? state->kinds.slow_clock : state->kinds.fast_clock, queue);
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
    perf_events_enable(&state->events, state->kinds.side_band, false);
    if (state->stage == SAMPLING)
        stop_sampling(state, queue);
    perf_events_drain(&state->events, queue);
}

static struct work_total_record perf_work_total(const struct sampler *sampler, int64_t event)
{
    const struct perf_state *state = sampler->state;
    struct stream_totals totals =
        perf_events_totals(&state->events, state->kinds.first_work_event + (int)event);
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
