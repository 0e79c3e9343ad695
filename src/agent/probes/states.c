/* The collector of what threads do: run, wait for a CPU, block, fault, read and write. firn looks
 * at them, as only an ancestor may under Yama, and posts what it sees. */
#include <math.h>

#include "agent/collector.h"
#include "agent/mailbox.h"
#include "base/memory.h"
#include "base/pool.h"
#include "process/rank.h"
#include "run/tables/samples.h"
#include "wire/pace.h"

#define PERIOD_NS (5 * NS_PER_MS) /* unless the timer sets the pace */
#define SHORTEST_PYTHON_PERIOD_NS NS_PER_MS
#define SLOWEST_DRAIN_NS (250 * NS_PER_MS)

struct known_state {
    struct state key;
};

struct states {
    struct shared shared;
    struct recording *recording;
    int32_t metrics[STATE_KIND_COUNT], calls_metric;
    struct map known; /* in the order of the journal's numbers */
    const char *paths[MOST_PATHS];
    struct pool strings;
    ARRAY(struct held_note {
        struct note note;
        struct snapshot *snapshot;
    }) notes; /* of the drain in hand, as a path may lie in a later slot than its first use */
    int64_t drained_ns, payloads;
};

/* Each rank's looks take up to a hundredth of a CPU, which adds up where many share one. */
static int64_t choose_period_ns(const struct agent_orders *orders)
{
    int64_t crowding = rank_crowding(orders->ranks_on_node);
    return PERIOD_NS * (crowding > orders->slowdown ? crowding : 1 + orders->slowdown);
}

static void *states_open(struct recording *recording)
{
    struct shared shared;
    if (!recording->sampler || !recording->orders->records_states || mailbox_create(&shared) < 0)
        return NULL;
    struct mailbox *mailbox = shared.memory;
    mailbox->period_ns = choose_period_ns(recording->orders);
    if (recording->orders->frequency_is_requested)
        mailbox->python_period_ns =
            (int64_t)fmax(SHORTEST_PYTHON_PERIOD_NS, (double)recording->sampler->period_ns);
    mailbox->wants_floats = recording->orders->samples_registers;
    mailbox_set_window(mailbox, recording->window);
    recording->needs.states_fd = shared.fd;

    struct states *states = memory_new(1, sizeof *states);
    *states = (struct states){shared, recording, .known = MAP_OF(struct known_state),
                              .drained_ns = now_ns()};
    int32_t *metrics = states->metrics;
    metrics[STATE_RUNNING] = metrics[STATE_RUNNABLE] = metrics[STATE_BLOCKED] =
        recording_add_metric(recording, METRIC_WALL_TIME, "ns");
    metrics[STATE_IN_KERNEL] = recording_add_metric(recording, METRIC_KERNEL_TIME, "ns");
    metrics[STATE_TRANSFERS] = recording_add_metric(recording, METRIC_IO_BYTES, "byte");
    states->calls_metric = recording_add_metric(recording, METRIC_IO_CALLS, "count");
    metrics[STATE_PAGE_FAULTS] = recording_add_metric(recording, METRIC_PAGE_FAULTS, "count");
    metrics[STATE_RESERVED] = recording_add_metric(recording, METRIC_RESERVED_BYTES, "byte");
    return states;
}

static int32_t number_of(struct states *states, const struct state *state)
{
    bool added;
    size_t index = map_index(&states->known, map_add(&states->known, state, &added));
    const char *path = states->paths[state->path % MOST_PATHS];
    if (added)
        journal_add(states->recording->journal,
                    &(struct record){.type = RECORD_STATE,
                                     .state = {state_kind_names[state->kind], state->call,
                                               state_object_names[state->object], path ? path : "",
                                               state->size_bytes, state->cpu, state->allowed_cpus,
                                               state->is_alone, state->holds_lock}});
    return (int32_t)index + 1;
}

static enum sample_role role_of(const struct note *note)
{
    if (note->kind == NOTE_STILL)
        return SAMPLE_STILL;
    if (note->state.kind == STATE_BLOCKED)
        return SAMPLE_WAIT;
    return note->state.kind == STATE_IN_KERNEL ? SAMPLE_TIME : SAMPLE_AMOUNT;
}

static void queue_note(struct states *states, const struct note *note, struct snapshot *snapshot)
{
    struct event_queue *queue = &states->recording->queue;
    int32_t state = number_of(states, &note->state);
    if (note->kind == NOTE_HOLDER) {
        event_add(queue, EVENT_HOLDER, note->pid, note->time_ns)->holder =
            (struct lock_holder){note->tid, state};
        return;
    }
    event_add(queue, EVENT_SAMPLE, note->pid, note->time_ns)->sample = (struct sample){
        .role = role_of(note),
        .tid = note->tid,
        .metric = states->metrics[note->state.kind],
        .state = state,
        .has_stack = snapshot,
        .pc = note->pc,
        .weight = note->weight,
        .snapshot = snapshot,
    };
    if (note->calls)
        event_add(queue, EVENT_SAMPLE, note->pid, note->time_ns)->sample = (struct sample){
            SAMPLE_AMOUNT, note->tid, states->calls_metric, state, .weight = note->calls};
}

/* Of a running thread, beside perf events. */
static void queue_stop(struct event_queue *queue, const struct note *note,
                       struct snapshot *snapshot)
{
    event_add(queue, EVENT_SAMPLE, note->pid, note->time_ns)->sample = (struct sample){
        .role = snapshot->python_size ? SAMPLE_PYTHON : SAMPLE_FLOATS,
        .tid = note->tid,
        .in_kernel = snapshot->python_size && note->state.kind == STATE_IN_KERNEL,
        .pc = note->pc,
        .weight = note->weight,
        .snapshot = snapshot,
    };
}

static void read_note(void *context, struct note note, const struct payload *payload)
{
    struct states *states = context;
    states->payloads += payload != NULL;
    note.state.call[sizeof note.state.call - 1] = '\0';
    if (note.kind == NOTE_PATH && payload)
        states->paths[note.state.path % MOST_PATHS] =
            pool_add_bytes(&states->strings, payload->bytes, payload_size(payload));
    else if (note.kind == NOTE_SAMPLE && payload)
        queue_stop(&states->recording->queue, &note, payload_snapshot(payload));
    else if (!queue_python_note(&states->recording->queue, &note) &&
             note.state.kind < STATE_KIND_COUNT && note.state.object < OBJECT_COUNT)
        *array_push(&states->notes) = (struct held_note){note, payload_snapshot(payload)};
}

static void states_drain(void *state, struct recording *recording)
{
    struct states *states = state;
    struct mailbox *mailbox = states->shared.memory;
    int64_t now = now_ns(), from_ns = recording->launch_ns + recording->delay_ns;
    mailbox_set_window(mailbox, recording_live_window(recording));
    mailbox->thinning = thinning(now - from_ns, recording->orders->thin_after_ns);

    states->payloads = 0;
    mailbox_drain(mailbox, read_note, states);
    array_each (held, &states->notes)
        queue_note(states, &held->note, held->snapshot);
    int64_t load =
        states->payloads + (int64_t)states->notes.count * MAILBOX_PAYLOADS / (4 * MAILBOX_NOTES);
    states->notes.count = 0;
    recording_wake_at(recording,
                      now + mailbox_pause_ns(now - states->drained_ns, load, SLOWEST_DRAIN_NS));
    states->drained_ns = now;
}

static void states_close(void *state)
{
    struct states *states = state;
    shared_close(&states->shared);
    map_free(&states->known);
    pool_free(&states->strings);
    array_free(&states->notes);
    free(states);
}

const struct collector states_collector = {
    .open = states_open,
    .drain = states_drain,
    .close = states_close,
};
