#include "analysis/waits/kinds.h"

#define GPU_DEVICES "/dev/nvidia* /dev/kfd /dev/dri/*"

const char *const wait_kind_names[WAIT_KIND_COUNT] = {
    [WAIT_LOCK] = "lock",     [WAIT_IO] = "io",           [WAIT_SLEEP] = "sleep",
    [WAIT_PIPE] = "pipe",     [WAIT_NETWORK] = "network", [WAIT_CHILD] = "child",
    [WAIT_OPENMP] = "openmp", [WAIT_GPU] = "gpu",         [WAIT_CPU] = "cpu",
    [WAIT_OTHER] = "other",
};

static bool is_blocked(const struct state_row *state)
{
    return text_equal(state->kind, state_kind_names[STATE_BLOCKED]);
}

/* TBB's idle threads sleep on a word that looks like a mutex's. */
static bool is_called_by_tbb(const struct pivot *pivot, const struct state_sample *sample)
{
    int64_t caller = sample->frame == NO_ROW ? NO_ROW : pivot->frames.items[sample->frame].parent;
    if (caller == NO_ROW)
        return false;
    int64_t function = function_at(pivot, pivot->frames.items[caller].location);
    return text_starts_with(module_label(module_of(pivot, function)), "libtbb") ||
           text_starts_with(pivot->functions.items[function].name, "tbb::");
}

static enum wait_kind kind_by_call(const struct state_row *state)
{
    if (state_is_on(state, OBJECT_DEVICE) && state->path &&
        text_matches_any(state->path, GPU_DEVICES))
        return WAIT_GPU;
    if (state_calls(state, FILE_LOCK_CALLS) && is_blocked(state))
        return WAIT_LOCK;
    if (state_calls(state, "io_uring_enter") && is_blocked(state)) /* it may be for sockets */
        return WAIT_OTHER;
    if (state_is_on(state, OBJECT_FILE) || state_is_on(state, OBJECT_DEVICE))
        return WAIT_IO;
    if (state_is_on(state, OBJECT_CLOCK))
        return WAIT_SLEEP;
    if (state_is_on(state, OBJECT_PIPE))
        return WAIT_PIPE;
    if (state_is_on(state, OBJECT_SOCKET) || state_calls(state, POLLING_CALLS))
        return WAIT_NETWORK;
    if (state_calls(state, "wait4 waitid vfork clone*"))
        return WAIT_CHILD;
    /* A thread that is blocked in a page fault waits for the page to be read. */
    if (state_calls(state, CALL_PAGE_FAULT) && is_blocked(state))
        return WAIT_IO;
    return WAIT_OTHER;
}

enum wait_kind wait_kind_of(const struct states *states, const struct state_sample *sample)
{
    struct context context = context_of(states, sample);
    enum wait_kind kind = kind_by_call(sample->state);
    if (state_is_on(sample->state, OBJECT_GIL))
        return WAIT_LOCK;
    if (is_collective(context.runtime) && kind != WAIT_IO)
        return WAIT_NETWORK;
    if (context.python.loading == LOADING_AWAITED && kind != WAIT_IO)
        return WAIT_PIPE;
    if (context.runtime == RUNTIME_MPI_IO)
        return WAIT_IO;
    if (context.runtime == RUNTIME_MPI)
        return WAIT_NETWORK;
    if (context.runtime == RUNTIME_OPENMP)
        return WAIT_OPENMP;
    if (context.runtime == RUNTIME_GPU && kind != WAIT_IO && context.site != NO_ROW)
        return WAIT_GPU;
    /* Python's subprocess polls for a child that has a timeout. */
    if (kind == WAIT_SLEEP && context.purpose == PURPOSE_JOIN)
        return WAIT_CHILD;
    if (kind != WAIT_OTHER || !state_calls(sample->state, "futex"))
        return kind;
    if (context.purpose == PURPOSE_JOIN)
        return WAIT_CHILD;
    /* Python's locks are semaphores. Its queues, events and conditions have frames of their own. */
    if (context.python.is_at_users_line)
        return WAIT_LOCK;
    if (context.purpose == PURPOSE_NONE)
        return state_is_on(sample->state, OBJECT_MUTEX) && !is_called_by_tbb(states->pivot, sample)
                   ? WAIT_LOCK
                   : WAIT_OTHER;
    return context.purpose == PURPOSE_SIGNAL || context.purpose == PURPOSE_BARRIER ? WAIT_OTHER
                                                                                   : WAIT_LOCK;
}

bool is_spinning(const struct states *states, const struct state_sample *sample)
{
    enum runtime runtime = runtime_of_sample(states, sample);
    return runtime == RUNTIME_MPI || runtime == RUNTIME_OPENMP || runtime == RUNTIME_NCCL ||
           context_of(states, sample).purpose == PURPOSE_SPIN_LOCK;
}
