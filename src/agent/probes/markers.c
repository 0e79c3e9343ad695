/* The collector of phases: it turns the changes in the memory of wire/markers.h into events. */
#include "agent/collector.h"
#include "agent/probes/marked_paths.h"
#include "agent/shared.h"
#include "base/clock.h"
#include "base/memory.h"
#include "process/procfs.h"

#define DRAIN_NS (100 * NS_PER_MS)
/* The agent may share the application's core, so beyond a full ring it takes one change in so many
 * nanoseconds. */
#define NS_PER_CHANGE 2000

static const char *const loss_texts[LOSS_COUNT] = {
    [LOSS_CHANGES] = "phases began and ended more than 250,000 times a second, so some are missing "
                     "and their samples count for the phases around them",
    [LOSS_NAMES] = "a rank has more than about 4,000 different phases or nestings of them, and the "
                   "rest count for the phases around them",
    [LOSS_DEPTH] = "more than 64 phases were open at once, and the later ones are missing",
    [LOSS_LANES] =
        "more than about 2,000 threads marked phases at once, and those of the rest are missing",
    [LOSS_DOMAINS] =
        "a process has more than 63 NVTX domains, and the pushed ranges of the rest are missing",
    [LOSS_NAMESPACE] = "a process has a PID namespace of its own, so its phases are missing",
    [LOSS_STATIC] = "a program that calls NVTX is linked statically, so its ranges are missing",
    [LOSS_MPI_SITES] =
        "a rank has too many pairs of phase and MPI call site or peer, so some calls "
        "count for no phase",
};

/* Of the losses that fewer phases would not cure. */
static const char *const loss_remedies[LOSS_COUNT] = {
    [LOSS_LANES] = "mark phases in fewer threads",
    [LOSS_DOMAINS] = "use fewer NVTX domains",
    [LOSS_NAMESPACE] = "start firn inside the container, or share the host's PID namespace",
    [LOSS_STATIC] = "link that program dynamically",
};

/* What the agent has read of a lane. */
struct lane_reading {
    int32_t node;
    int64_t time_ns;
    bool has_ended; /* it is freed once its changes are read */
};

struct markers_state {
    struct shared shared;
    struct markers *markers;
    struct marked_paths paths;
    struct lane_reading lanes[MOST_LANES];
    uint64_t tail, limit;
    ARRAY(uint64_t) unfinished; /* positions that were claimed, and not yet written */
    struct moment before, now;  /* of the last drain and this one */
    int64_t checked_ns;         /* when the lanes' processes were last looked at */
    uint32_t losses_told;
};

static void *markers_open(struct recording *recording)
{
    struct shared shared;
    if (shared_create(&shared, MARKERS_NAME, sizeof(struct markers)) < 0)
        return NULL;
    struct markers_state *state = memory_new(1, sizeof *state);
    state->shared = shared;
    state->paths.markers = state->markers = shared.memory;
    state->paths.tree = recording->phase_tree;
    state->markers->limit = state->limit = MARKER_RING_SIZE;
    state->now = moment_now();
    lane_claim(state->markers, (struct lane_owner){SCOPE_ANNOTATION});
    recording->marked_paths = &state->paths;
    recording_share(recording, MARKERS_VARIABLE, shared.fd);
    if (recording_setting(recording, "phases.nvtx") != 0)
        recording_offer(recording, "NVTX_INJECTION64_PATH", "libfirn-nvtx.so");
    return state;
}

/* By interpolation between two drains, which follows any drift of the clocks. */
static int64_t time_of(const struct markers_state *state, int64_t ticks)
{
    struct moment before = state->before, now = state->now;
    if (ticks <= before.ticks || ticks >= now.ticks)
        return ticks <= before.ticks ? before.ns : now.ns;
    double share = (double)(ticks - before.ticks) / (double)(now.ticks - before.ticks);
    return before.ns + (int64_t)(share * (double)(now.ns - before.ns));
}

static void add_event(struct markers_state *state, struct event_queue *queue, size_t lane,
                      int32_t node, int64_t time_ns)
{
    struct lane_owner owner = state->markers->lanes[lane].owner;
    struct lane_reading *reading = &state->lanes[lane];
    if (owner.scope >= SCOPE_COUNT || node == reading->node)
        return;
    /* A thread may have moved to a core whose clock lags. */
    reading->time_ns = time_ns > reading->time_ns ? time_ns : reading->time_ns;
    reading->node = node;
    event_add(queue, EVENT_PHASE, owner.pid, reading->time_ns)->phase =
        (struct phase_change){(enum marker_scope)owner.scope, owner.tid, node};
}

/* False if its writer has not finished it. */
static bool read_change(struct markers_state *state, struct event_queue *queue, uint64_t position)
{
    const struct marker_change *change = &state->markers->ring[position % MARKER_RING_SIZE];
    if (change->sequence != (uint32_t)position + 1)
        return false;
    add_event(state, queue, change->lane % MOST_LANES,
              marked_paths_node(&state->paths, change->path), time_of(state, change->ticks));
    return true;
}

static void read_ring(struct markers_state *state, struct event_queue *queue, uint64_t head)
{
    size_t kept = 0;
    array_each (position, &state->unfinished) {
        if (read_change(state, queue, *position))
            continue;
        if (state->tail - *position < MARKER_RING_SIZE && kept < MOST_LANES)
            state->unfinished.items[kept++] = *position;
    }
    state->unfinished.count = kept;
    for (; state->tail < head && state->tail < state->limit; state->tail++)
        if (!read_change(state, queue, state->tail))
            *array_push(&state->unfinished) = state->tail;
}

/* While changes were lost, only the phases that stayed open throughout are known. */
static void bridge_gap(struct markers_state *state, struct event_queue *queue, size_t index)
{
    struct lane *lane = &state->markers->lanes[index];
    const struct lane_reading *reading = &state->lanes[index];
    size_t depth = lane->lost_depth ? atomic_exchange(&lane->lost_depth, 0) : 0;
    if (!depth)
        return;
    add_event(state, queue, index, phase_ancestor(state->paths.tree, reading->node, depth - 1),
              reading->time_ns > state->before.ns ? reading->time_ns + 1 : state->before.ns);
    add_event(state, queue, index, marked_paths_node(&state->paths, lane->path), state->now.ns);
}

/* Whether the lane's process has ended, or runs a new program. */
static bool owner_is_gone(struct lane_owner owner)
{
    struct proc_stat stat;
    if (!proc_stat_read(owner.pid, &stat) || proc_stat_is_zombie(&stat))
        return true;
    uint64_t stack_start = (uint64_t)stat.field[STAT_STACK_START]; /* 0 if we may not know */
    return stack_start && owner.stack_start && stack_start != owner.stack_start;
}

static size_t lane_count(const struct markers_state *state)
{
    uint32_t count = state->markers->lane_count;
    return count < MOST_LANES ? count : MOST_LANES;
}

/* Before the ring is read, so that no change of such a lane can follow. */
static void find_ended_lanes(struct markers_state *state, size_t count)
{
    bool checks = state->now.ns - state->checked_ns >= DRAIN_NS / 2;
    struct lane_owner last = {0};
    bool last_is_gone = false;
    for (size_t i = ANNOTATION_LANE + 1; i < count; i++) {
        const struct lane *lane = &state->markers->lanes[i];
        uint32_t status = lane->status;
        state->lanes[i].has_ended = status == LANE_ENDED;
        if (status != LANE_OPEN || !checks)
            continue;
        if (lane->owner.pid != last.pid || lane->owner.stack_start != last.stack_start) {
            last = lane->owner;
            last_is_gone = owner_is_gone(last);
        }
        state->lanes[i].has_ended = last_is_gone;
    }
    state->checked_ns = checks ? state->now.ns : state->checked_ns;
}

/* After an exec, the new program may have opened phases in the old one's place. */
static bool has_successor(const struct markers_state *state, size_t lane)
{
    struct lane_owner old = state->markers->lanes[lane].owner;
    for (size_t i = 0; i < lane_count(state); i++) {
        struct lane_owner owner = state->markers->lanes[i].owner;
        if (state->lanes[i].node != NO_PHASE && !state->lanes[i].has_ended &&
            owner.scope == old.scope && owner.tid == old.tid &&
            (owner.pid == old.pid || owner.scope == SCOPE_PCONTROL))
            return true;
    }
    return false;
}

static void free_lane(struct markers_state *state, struct event_queue *queue, size_t lane)
{
    if (state->lanes[lane].node != NO_PHASE && !has_successor(state, lane))
        add_event(state, queue, lane, NO_PHASE, state->now.ns);
    state->lanes[lane] = (struct lane_reading){0};
    state->markers->lanes[lane].path = EMPTY_PATH;
    state->markers->lanes[lane].status = LANE_FREE;
    state->markers->lane_claims++;
}

static void markers_drain(void *pointer, struct recording *recording)
{
    struct markers_state *state = pointer;
    struct event_queue *queue = &recording->queue;
    struct moment last = state->now;
    state->now = moment_now();
    if (!state->markers->is_used)
        return;
    state->before = last;
    size_t count = lane_count(state);
    find_ended_lanes(state, count);
    uint64_t head = state->markers->head;
    state->now = moment_now();
    read_ring(state, queue, head);
    for (size_t lane = 0; lane < count; lane++) {
        bridge_gap(state, queue, lane);
        if (state->lanes[lane].has_ended)
            free_lane(state, queue, lane);
    }
    uint64_t earned = state->limit + (uint64_t)(state->now.ns - last.ns) / NS_PER_CHANGE,
             room = state->tail + MARKER_RING_SIZE;
    state->markers->limit = state->limit = earned < room ? earned : room;
    /* Annotations alone come seldom, and no process has to be watched for them. */
    if (count > ANNOTATION_LANE + 1)
        recording_wake_at(recording, state->now.ns + DRAIN_NS);
}

static void markers_write(void *pointer, struct recording *recording, const struct round *round)
{
    struct markers_state *state = pointer;
    if (!round->flushes)
        return;
    uint32_t losses = state->markers->losses |
                      (phase_tree_has_overflowed(recording->phase_tree) ? 1U << LOSS_NAMES : 0);
    for (int loss = 0; loss < LOSS_COUNT; loss++)
        if ((losses & ~state->losses_told) >> loss & 1)
            recording_degrade_with_remedy(recording, DEGRADED_PHASES_INCOMPLETE, loss_texts[loss],
                                          loss_remedies[loss]);
    state->losses_told |= losses;
}

static void markers_close(void *pointer)
{
    struct markers_state *state = pointer;
    shared_close(&state->shared);
    array_free(&state->unfinished);
    free(state);
}

const struct collector markers_collector = {
    .open = markers_open,
    .drain = markers_drain,
    .write = markers_write,
    .close = markers_close,
};
