#include "analysis/gains/call_graph.h"

#include "base/memory.h"
#include "base/text.h"
#include "comm/traced.h"

#define NEVER INT64_MIN

/* At one time, a call begins before its partner can have waited for it. */
enum moment_kind {
    MOMENT_BEGINS,
    MOMENT_JOINS, /* a collective */
    MOMENT_AWAITS_CALL,
    MOMENT_AWAITS_COLLECTIVE,
    MOMENT_ENDS,
};

struct moment {
    int64_t time_ns;
    int32_t call, other; /* the awaited call, or the collective */
    enum moment_kind kind;
};

struct call_graph {
    const struct pivot *pivot;
    ARRAY(struct moment) moments; /* in order of time */
    int64_t unchanged_ns;
};

/* The latest of some arrivals, as it was and as it will be. */
struct arrival {
    int64_t was_ns, will_ns;
};

static void add_moment(struct call_graph *graph, enum moment_kind kind, int64_t call, int64_t other)
{
    if (call == NO_ROW || other == NO_ROW)
        return;
    const struct traced_call_row *row = &graph->pivot->traced_calls.items[call];
    *array_push(&graph->moments) = (struct moment){
        kind <= MOMENT_JOINS ? row->start_ns : row->end_ns, (int32_t)call, (int32_t)other, kind};
}

static int by_time(const void *a_pointer, const void *b_pointer)
{
    const struct moment *a = a_pointer, *b = b_pointer;
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
           : a->call != b->call     ? COMPARE(a->call, b->call)
                                    : COMPARE(a->kind, b->kind);
}

static void arrive(struct arrival *latest, struct arrival arrival)
{
    latest->was_ns = arrival.was_ns > latest->was_ns ? arrival.was_ns : latest->was_ns;
    latest->will_ns = arrival.will_ns > latest->will_ns ? arrival.will_ns : latest->will_ns;
}

static struct arrival *arrivals_new(size_t count)
{
    struct arrival *arrivals = memory_new(count, sizeof *arrivals);
    for (size_t i = 0; i < count; i++)
        arrivals[i] = (struct arrival){NEVER, NEVER};
    return arrivals;
}

/* Polls and probes only pass the time until the call that takes what they waited for. */
static bool only_waits(const struct traced_call_row *call)
{
    return call->count > 1 || text_equal(call->function, "MPI_Probe");
}

/* Returns when the last call begins. */
static int64_t replay_all(const struct call_graph *graph, const int64_t *saved_ns)
{
    const struct pivot *pivot = graph->pivot;
    struct arrival *starts = arrivals_new(pivot->traced_calls.count),
                   *collectives = arrivals_new(pivot->collectives.count), ready = {NEVER, NEVER};
    int64_t *ahead_ns = memory_new(pivot->ranks.count, sizeof *ahead_ns), last_ns = 0;
    array_each (moment, &graph->moments) {
        const struct traced_call_row *call = &pivot->traced_calls.items[moment->call];
        int64_t *ahead = &ahead_ns[call->rank];
        if (moment->kind == MOMENT_BEGINS) {
            *ahead += saved_ns ? saved_ns[moment->call] : 0;
            starts[moment->call] = (struct arrival){call->start_ns, call->start_ns - *ahead};
            last_ns = call->start_ns - *ahead > last_ns ? call->start_ns - *ahead : last_ns;
        } else if (moment->kind == MOMENT_JOINS) {
            arrive(&collectives[moment->other], starts[moment->call]);
        } else if (moment->kind == MOMENT_AWAITS_CALL) {
            arrive(&ready, starts[moment->other]);
        } else if (moment->kind == MOMENT_AWAITS_COLLECTIVE) {
            arrive(&ready, collectives[moment->other]);
        } else if (starts[moment->call].was_ns != NEVER) {
            arrive(&ready, starts[moment->call]);
            *ahead = (only_waits(call) ? call->end_ns : ready.was_ns) - ready.will_ns;
            ready = (struct arrival){NEVER, NEVER};
        }
    }
    free(ahead_ns);
    free(collectives);
    free(starts);
    return last_ns;
}

struct call_graph *call_graph_new(const struct pivot *pivot)
{
    struct call_graph *graph = memory_new(1, sizeof *graph);
    graph->pivot = pivot;
    array_each (call, &pivot->traced_calls) {
        add_moment(graph, MOMENT_BEGINS, call->id, 0);
        add_moment(graph, MOMENT_ENDS, call->id, 0);
    }
    array_each (transfer, &pivot->transfers) {
        add_moment(graph, MOMENT_AWAITS_CALL, transfer->received_call, transfer->send_call);
        if (transfer->bytes > DEFAULT_EAGER_BYTES)
            add_moment(graph, MOMENT_AWAITS_CALL, transfer->sent_call, transfer->receive_call);
    }
    array_each (part, &pivot->collective_parts) {
        add_moment(graph, MOMENT_JOINS, part->call, part->collective);
        add_moment(graph, MOMENT_AWAITS_COLLECTIVE, part->done_call, part->collective);
    }
    array_sort(&graph->moments, by_time);
    graph->unchanged_ns = replay_all(graph, NULL);
    return graph;
}

void call_graph_free(struct call_graph *graph)
{
    if (graph)
        array_free(&graph->moments);
    free(graph);
}

int64_t call_graph_gain_ns(const struct call_graph *graph, const int64_t *saved_ns)
{
    int64_t gain_ns = graph->unchanged_ns - replay_all(graph, saved_ns);
    return gain_ns > 0 ? gain_ns : 0;
}
