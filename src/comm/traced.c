#include "comm/traced.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "comm/traced_costs.h"

#define UNSEEN_SHARE 0.01
#define LEAST_UNSEEN_NS 1e7 /* a rank may be preempted for this long */

/* With MPI_PROC_NULL, or with no request, these have nothing to replay. */
#define IDLE_CALLS                                                                       \
    "MPI_Test* MPI_Wait* MPI_Improbe MPI_Request_* MPI_Cancel MPI_Comm_free MPI_Start* " \
    "MPI_*[Ss]end* MPI_*[Rr]ecv* MPI_*_init"

const char *const unfaithful_texts[] = {
    ("keep their measured time, as they are not modelled (one-sided, I/O, neighbours, making "
     "communicators), or their partner or end is not in the trace"),
    "poll, and are replayed as one wait",
    "receive from any source, and are given the message that was sent first",
    "are scans or uneven collectives, and are replayed as even ones of the mean size",
    "overlap those of another thread, and are replayed one after another",
};

static int by_call(const void *a_pointer, const void *b_pointer)
{
    const struct traced_step *a = a_pointer, *b = b_pointer;
    return a->call != b->call   ? COMPARE(a->call, b->call)
           : a->kind != b->kind ? COMPARE(a->kind, b->kind)
                                : COMPARE(a->row, b->row);
}

int64_t traced_span(const struct pivot *pivot, int64_t *opened_ns)
{
    int64_t closed_ns = 0;
    *opened_ns = INT64_MAX;
    array_each (call, &pivot->traced_calls) {
        if (call == pivot->traced_calls.items || call[-1].rank != call->rank)
            *opened_ns = call->end_ns < *opened_ns ? call->end_ns : *opened_ns;
        else if (call->start_ns > closed_ns)
            closed_ns = call->start_ns;
    }
    return closed_ns > *opened_ns ? closed_ns - *opened_ns : 0;
}

static void count_unfaithful(struct traced *traced, enum unfaithful kind, int64_t index)
{
    const struct traced_call_row *call = &traced->run->pivot.traced_calls.items[index];
    traced->unfaithful[kind].count += (double)call->count;
    traced->unfaithful[kind].ns += (double)(call->end_ns - call->start_ns);
}

struct known_role {
    const char *key; /* the function's name, pooled */
    enum role role;
};

static enum role role_by_name(struct map *known, const char *function)
{
    bool added;
    struct known_role *entry = map_add(known, &function, &added);
    if (added)
        entry->role = text_matches_any(function, MPI_OPENING " " MPI_CLOSING) ? ROLE_OUTSIDE
                      : text_matches_any(function, "MPI_Probe MPI_Iprobe")    ? ROLE_PROBES
                      : text_matches_any(function, IDLE_CALLS)                ? ROLE_IDLE
                                                                              : ROLE_KEPT;
    return entry->role;
}

/* The rank's first call that returned after `call` began. Calls are listed as they return, but what
 * one posts must come before whatever other threads waited for meanwhile. */
static int64_t first_in_progress(const struct traced *traced, int64_t call)
{
    const struct traced_call_row *calls = traced->run->pivot.traced_calls.items;
    int64_t low = (int64_t)traced->first_calls[calls[call].rank], high = call;
    for (int64_t probe = high - 1; low < high; probe = (low + high) / 2) {
        if (calls[probe].end_ns - 1 > calls[call].start_ns)
            high = probe;
        else
            low = probe + 1;
    }
    return high;
}

static void add_step(struct traced *traced, int64_t call, enum step_kind kind, size_t row)
{
    if (call == NO_ROW)
        return;
    *array_push(&traced->steps) = (struct traced_step){
        kind <= STEP_ASK ? first_in_progress(traced, call) : call, kind, (uint32_t)row};
    if (kind >= STEP_ASK || traced->roles[call] != ROLE_WAITS)
        traced->roles[call] = kind >= STEP_ASK ? ROLE_WAITS : ROLE_POSTS;
}

static bool is_own(const struct pivot *pivot, int64_t call, int64_t rank, int64_t first)
{
    return call == NO_ROW || (pivot->traced_calls.items[call].rank == rank && call >= first);
}

static void add_probe(struct traced *traced, const struct transfer_row *row, size_t index)
{
    const struct traced_call_row *calls = traced->run->pivot.traced_calls.items;
    int64_t probe = row->receive_call - 1;
    if (probe < 0 || traced->roles[probe] != ROLE_PROBES || calls[probe].rank != row->receiver ||
        calls[probe].end_ns <= calls[row->send_call].start_ns)
        return;
    add_step(traced, row->send_call, STEP_ANNOUNCE, index);
    add_step(traced, probe, STEP_PROBE, index);
}

static void add_transfers(struct traced *traced)
{
    const struct pivot *pivot = &traced->run->pivot;
    array_each (row, &pivot->transfers) {
        size_t index = (size_t)(row - pivot->transfers.items);
        if (row->send_call != NO_ROW && row->received_call == NO_ROW)
            count_unfaithful(traced, UNFAITHFUL_KEPT, row->send_call);
        if (row->send_call == NO_ROW || row->receive_call == NO_ROW ||
            !is_own(pivot, row->send_call, row->sender, 0) ||
            !is_own(pivot, row->sent_call, row->sender, row->send_call) ||
            !is_own(pivot, row->receive_call, row->receiver, 0) ||
            !is_own(pivot, row->received_call, row->receiver, row->receive_call))
            continue;
        add_step(traced, row->send_call, STEP_SEND, index);
        add_step(traced, row->receive_call, STEP_RECEIVE, index);
        add_step(traced, row->sent_call, STEP_AWAIT_SEND, index);
        add_step(traced, row->received_call, STEP_AWAIT_RECEIVE, index);
        add_probe(traced, row, index);
        if (row->is_guessed)
            count_unfaithful(traced, UNFAITHFUL_GUESSED,
                             row->received_call == NO_ROW ? row->receive_call : row->received_call);
    }
}

static void add_collectives(struct traced *traced)
{
    const struct pivot *pivot = &traced->run->pivot;
    array_each (part, &pivot->collective_parts) {
        const struct collective_row *row = &pivot->collectives.items[part->collective];
        if (row->finished != row->members ||
            !is_own(pivot, part->done_call, pivot->traced_calls.items[part->call].rank, part->call))
            continue;
        add_step(traced, part->call, STEP_COLLECTIVE,
                 (size_t)(part - pivot->collective_parts.items));
        add_step(traced, part->done_call, STEP_AWAIT_COLLECTIVE,
                 (size_t)(part - pivot->collective_parts.items));
        if (row->is_approximate)
            count_unfaithful(traced, UNFAITHFUL_UNEVEN,
                             part->done_call == NO_ROW ? part->call : part->done_call);
    }
}

static bool needs_go_ahead(const struct traced *traced, const struct transfer_row *row)
{
    const char *function = traced->run->pivot.traced_calls.items[row->send_call].function;
    return row->sender != row->receiver && row->received_call != NO_ROW &&
           row->sent_call != NO_ROW &&
           (row->bytes > traced->eager_bytes || text_equal(function, "MPI_Ssend") ||
            text_equal(function, "MPI_Issend"));
}

/* Adds the go-ahead of the rendezvous protocol to large messages. A send that ended before its
 * receiver began to wait cannot have needed one. */
static void add_go_aheads(struct traced *traced)
{
    const struct pivot *pivot = &traced->run->pivot;
    const struct traced_call_row *calls = pivot->traced_calls.items;
    traced->asking_calls = memory_new(pivot->transfers.count + 1, sizeof *traced->asking_calls);
    for (size_t i = 0; i < pivot->transfers.count; i++)
        traced->asking_calls[i] = NO_ROW;
    for (size_t i = 0, count = traced->steps.count; i < count; i++) {
        struct traced_step *step = &traced->steps.items[i];
        const struct transfer_row *row =
            step->kind == STEP_SEND ? &pivot->transfers.items[step->row] : NULL;
        if (!row || !needs_go_ahead(traced, row))
            continue;
        int64_t call = row->receive_call;
        while (traced->roles[call] != ROLE_WAITS)
            call++;
        if (calls[call].start_ns >= calls[row->sent_call].end_ns)
            continue;
        step->kind = STEP_SEND_WHEN_ASKED;
        traced->asking_calls[step->row] = call;
        add_step(traced, call, STEP_ASK, step->row);
    }
}

static bool has_lingered(const struct traced *traced, const struct traced_call_row *call)
{
    enum role role = traced->roles[call->id];
    return (role == ROLE_IDLE || role == ROLE_PROBES) && call->count == 1 &&
           call->end_ns - call->start_ns > BRIEF_CALL_NS;
}

/* Calls with nothing to replay return at once. If they take time, they wait for something that the
 * trace does not show. */
static bool has_unseen_waits(const struct traced *traced)
{
    const struct pivot *pivot = &traced->run->pivot;
    double ns = 0;
    array_each (call, &pivot->traced_calls)
        ns += has_lingered(traced, call) ? (double)(call->end_ns - call->start_ns) : 0;
    return ns > LEAST_UNSEEN_NS + UNSEEN_SHARE * (double)(traced->closed_ns - traced->opened_ns) *
                                      (double)pivot->ranks.count;
}

static void count_calls(struct traced *traced)
{
    bool waits_unseen = has_unseen_waits(traced);
    array_each (call, &traced->run->pivot.traced_calls) {
        enum role role = traced->roles[call->id];
        traced->calls += (double)call->count;
        if (role == ROLE_KEPT || (waits_unseen && has_lingered(traced, call)))
            count_unfaithful(traced, UNFAITHFUL_KEPT, call->id);
        else if (call->count > 1)
            count_unfaithful(traced, UNFAITHFUL_POLLING, call->id);
        else if (call->id && call[-1].rank == call->rank && call->start_ns < call[-1].end_ns - 1)
            count_unfaithful(traced, UNFAITHFUL_THREADS, call->id);
    }
}

int traced_need_calls(const struct run *run, struct error *err)
{
    return run->pivot.traced_calls.count ? 0
                                         : error_set(err,
                                                     "'%s' has no trace of MPI calls; record one "
                                                     "with 'firn run --trace -- mpirun ...'",
                                                     run->directory.text);
}

int traced_open(struct traced *traced, const struct run *run, int64_t eager_bytes,
                struct error *err)
{
    const struct pivot *pivot = &run->pivot;
    *traced = (struct traced){run, eager_bytes};
    if (traced_need_calls(run, err) < 0)
        return -1;
    array_each (degradation, &run->manifest.degradations)
        if (degradation_named(degradation->name) == DEGRADED_TRACE_INCOMPLETE)
            return error_set(err, "the trace in '%s' is not whole: %s; %s", run->directory.text,
                             degradation->reason, degradation->remedy);
    traced->closed_ns = traced_span(pivot, &traced->opened_ns) + traced->opened_ns;
    traced->first_calls = memory_new(pivot->ranks.count + 1, sizeof *traced->first_calls);
    traced->roles = memory_new(pivot->traced_calls.count, sizeof *traced->roles);
    struct map known = MAP_OF(struct known_role);
    bool is_ordered = true;
    array_each (call, &pivot->traced_calls) {
        traced->first_calls[call->rank + 1]++;
        traced->roles[call->id] = (uint8_t)role_by_name(&known, call->function);
        is_ordered &= !call->id || call[-1].rank <= call->rank;
    }
    map_free(&known);
    if (!is_ordered)
        return error_set(err, "the calls in '%s' are not in the order of their ranks",
                         run->directory.text);
    for (size_t rank = 0; rank < pivot->ranks.count; rank++)
        traced->first_calls[rank + 1] += traced->first_calls[rank];
    add_transfers(traced);
    add_collectives(traced);
    add_go_aheads(traced);
    array_sort(&traced->steps, by_call);
    traced_prepare_costs(traced);
    count_calls(traced);
    return 0;
}

void traced_close(struct traced *traced)
{
    array_free(&traced->steps);
    free(traced->first_calls);
    free(traced->roles);
    free(traced->saved_ns);
    free(traced->asking_calls);
    array_free(&traced->arrivals);
    *traced = (struct traced){0};
}
