/* The clocks of different nodes, aligned by cause and effect: nothing is received before it is
 * sent, and nobody leaves a barrier before all have come. */
#include <math.h>

#include "base/memory.h"
#include "base/text.h"
#include "ingest/mpi_trace/tracing.h"
#include "run/schema.h"

/* The least time that anything took from one host to another, by their own clocks. */
struct bound {
    struct bound_key {
        const char *from, *to; /* pooled */
    } key;
    int64_t ns;
};

struct host {
    const char *key;
    int64_t ahead_ns, error_ns;
};

static const char *host_of(const struct pivot *pivot, int64_t call)
{
    return pivot->ranks.items[pivot->traced_calls.items[call].rank].host;
}

static void note_order(struct map *bounds, const struct pivot *pivot, int64_t cause, int64_t effect)
{
    if (effect == NO_ROW || host_of(pivot, cause) == host_of(pivot, effect))
        return;
    bool added;
    struct bound *bound =
        map_add(bounds, &(struct bound_key){host_of(pivot, cause), host_of(pivot, effect)}, &added);
    int64_t ns =
        pivot->traced_calls.items[effect].end_ns - pivot->traced_calls.items[cause].start_ns;
    bound->ns = added || ns < bound->ns ? ns : bound->ns;
}

static void collect_bounds(struct map *bounds, const struct pivot *pivot)
{
    const struct collective_part_row **firsts =
        memory_new(pivot->collectives.count + 1, sizeof *firsts);
    array_each (transfer, &pivot->transfers)
        if (!transfer->is_guessed)
            note_order(bounds, pivot, transfer->send_call, transfer->received_call);
    array_each (part, &pivot->collective_parts) {
        const struct collective_row *row = &pivot->collectives.items[part->collective];
        if (!firsts[part->collective])
            firsts[part->collective] = part;
        const struct collective_part_row *first = firsts[part->collective];
        bool joins_all = text_equal(row->type, "Barrier") ||
                         (text_starts_with(row->type, "All") && row->bytes && !row->is_approximate);
        if (joins_all && row->finished == row->members) {
            note_order(bounds, pivot, first->call, part->done_call);
            note_order(bounds, pivot, part->call, first->done_call);
        }
    }
    free(firsts);
}

/* Sets a host's clock from that of one that is known. One that contradicts nothing stays as it is;
 * else it goes to the middle of what the messages allow. */
static void place(struct map *hosts, const struct map *bounds, struct host known, const char *name)
{
    const struct bound *there = map_find(bounds, &(struct bound_key){known.key, name}),
                       *back = map_find(bounds, &(struct bound_key){name, known.key});
    /* How far its clock can be ahead of the known host's. */
    int64_t most = there ? there->ns : INT64_MAX, least = back ? -back->ns : INT64_MIN;
    struct host *host = map_add(hosts, &name, NULL);
    if (-known.ahead_ns < least || -known.ahead_ns > most)
        host->ahead_ns = known.ahead_ns + (!there ? least : !back ? most : least / 2 + most / 2);
    host->error_ns = known.error_ns + (there && back ? llabs(most / 2 - least / 2) * 2 : 0);
}

/* Outwards from the host of rank 0, by the shortest chains. */
static void place_hosts(struct map *hosts, const struct map *bounds, const char *first)
{
    map_add(hosts, &first, NULL);
    for (size_t settled = 0; settled < hosts->count;) {
        settled = hosts->count;
        map_each (struct bound, bound, bounds) {
            const struct host *from = map_find(hosts, &bound->key.from),
                              *to = map_find(hosts, &bound->key.to), *known = from ? from : to;
            if (!from != !to && map_index(hosts, known) < settled)
                place(hosts, bounds, *known, from ? bound->key.to : bound->key.from);
        }
    }
}

void tracing_align(struct run *run)
{
    struct pivot *pivot = &run->pivot;
    struct map bounds = MAP_OF(struct bound), hosts = MAP_OF(struct host);
    collect_bounds(&bounds, pivot);
    place_hosts(&hosts, &bounds, pivot->ranks.items->host);
    int64_t origin_ns = INT64_MAX;
    array_each (rank, &pivot->ranks) {
        const struct host *host = map_add(&hosts, &rank->host, NULL);
        *array_push(&pivot->traced_ranks) =
            (struct traced_rank_row){rank->id, host->ahead_ns, host->error_ns};
        if (rank->unix_ns > 0 && rank->unix_ns - host->ahead_ns < origin_ns)
            origin_ns = rank->unix_ns - host->ahead_ns;
    }
    array_each (call, &pivot->traced_calls) {
        uint64_t shift_ns = (uint64_t)origin_ns +
                            (uint64_t)pivot->traced_ranks.items[call->rank].clock_ahead_ns,
                 start_ns = (uint64_t)call->start_ns - shift_ns;
        call->end_ns -= call->start_ns;
        call->start_ns = start_ns < MAX_AMOUNT / 2 ? (int64_t)start_ns : 0;
        call->end_ns += call->start_ns;
    }
    array_each (sample, &pivot->sample_times) {
        const struct rank_row *rank = &pivot->ranks.items[sample->rank];
        uint64_t time_ns = (uint64_t)sample->time_ns - (uint64_t)rank->start_ns +
                           (uint64_t)rank->unix_ns - (uint64_t)origin_ns -
                           (uint64_t)pivot->traced_ranks.items[sample->rank].clock_ahead_ns;
        sample->time_ns = time_ns < MAX_AMOUNT ? (int64_t)time_ns : 0;
    }
    map_free(&bounds);
    map_free(&hosts);
}
