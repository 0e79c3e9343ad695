#include "analysis/parallel/communication.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "analysis/profile/places.h"
#include "base/clock.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/ranges.h"
#include "base/units.h"

enum {
    MOST_MATRIX_GROUPS = 128,
    NAMED_FUNCTIONS = 3,
};

struct call_sum {
    struct call_key {
        const char *function; /* pooled */
        int64_t location;
    } key;
    struct mpi_total total;
    struct cut_calls cut;
    double seconds, rank_seconds;
    int64_t rank;
};

/* A rank's rows lie together, but for those of ranks that share a journal. */
static int by_rank(const void *a_pointer, const void *b_pointer)
{
    const struct mpi_call_row *a = *(void *const *)a_pointer, *b = *(void *const *)b_pointer;
    return a->rank != b->rank ? COMPARE(a->rank, b->rank) : COMPARE(a->id, b->id);
}

static void add_call(struct map *sums, struct call_key key, const struct mpi_call_row *call,
                     bool knows_bytes, struct cut_calls cut)
{
    struct call_sum *sum = map_add(sums, &key, NULL);
    sum->total.count += (double)call->count;
    sum->total.bytes += knows_bytes ? (double)call->bytes : NAN;
    sum->seconds += seconds_of(call->time_ns);
    sum->cut.count += cut.count;
    sum->cut.seconds += cut.seconds;
    sum->rank_seconds =
        (sum->rank == call->rank ? sum->rank_seconds : 0) + seconds_of(call->time_ns);
    sum->rank = call->rank;
    if (sum->rank_seconds >= sum->total.slowest_seconds) {
        sum->total.slowest_seconds = sum->rank_seconds;
        sum->total.slowest_rank = call->rank;
    }
}

static void name_site(struct mpi_total *site, const struct pivot *pivot, struct pool *strings)
{
    const struct location_row *location = &pivot->locations.items[site->location];
    struct source_place place = place_of_location(pivot, site->location);
    site->caller = place.function;
    site->place = place.file
                      ? pool_printf(strings, "%s:%" PRId64, path_base(place.file), place.line)
                      : pool_printf(strings, "%s+0x%" PRIx64,
                                    module_label(module_of(pivot, location->function)),
                                    (uint64_t)location->address);
}

static int by_falling_time(const void *a_pointer, const void *b_pointer)
{
    const struct mpi_total *a = a_pointer, *b = b_pointer;
    int order = COMPARE(b->seconds.value, a->seconds.value);
    order = order ? order : strcmp(a->function, b->function);
    return order ? order : COMPARE(a->location, b->location);
}

static void sum_calls(struct communication *mpi, const struct profile *profile,
                      const rank_list *ranks, struct pool *strings)
{
    const struct pivot *pivot = &profile->run->pivot;
    ARRAY(const struct mpi_call_row *) calls = {0};
    array_each (call, &pivot->mpi_calls)
        *array_push(&calls) = call;
    array_sort(&calls, by_rank);
    struct map sums = MAP_OF(struct call_sum);
    array_each (call, &calls) {
        const char *function = pool_add(strings, (*call)->function);
        bool knows_bytes = quantity_known(ranks->items[(*call)->rank].sent_bytes);
        struct cut_calls cut =
            profile->narrowed ? profile->narrowed->cut_calls[(*call)->id] : (struct cut_calls){0};
        add_call(&sums, (struct call_key){function, NO_ROW}, *call, knows_bytes, cut);
        add_call(&sums, (struct call_key){function, (*call)->location}, *call, knows_bytes, cut);
    }
    double wall = 0;
    array_each (rank, ranks)
        wall += quantity_known(rank->mpi_seconds) ? rank->wall_seconds.value + rank->overlap_seconds
                                                  : 0;
    map_each (struct call_sum, sum, &sums) {
        struct mpi_total *total =
            sum->key.location == NO_ROW ? array_push(&mpi->functions) : array_push(&mpi->sites);
        *total = sum->total;
        total->function = sum->key.function;
        total->location = sum->key.location;
        bool is_estimate = sum->cut.count > TOLERATED_CUT_SHARE * total->count ||
                           sum->cut.seconds > TOLERATED_CUT_SHARE * sum->seconds;
        total->seconds = quantity_doubt(
            quantity_measured("seconds", sum->seconds, UNIT_SECONDS),
            is_estimate ? PRORATED_REASON : manifest_doubt(&profile->run->manifest, FIGURES_MPI));
        total->share =
            quantity_ratio("share", UNIT_RATIO, total->seconds,
                           quantity_measured("wall_seconds_of_all_ranks", wall, UNIT_SECONDS));
        if (total->location != NO_ROW)
            name_site(total, pivot, strings);
    }
    array_sort(&mpi->functions, by_falling_time);
    array_sort(&mpi->sites, by_falling_time);
    map_free(&sums);
    array_free(&calls);
}

static int by_position(const void *a_pointer, const void *b_pointer)
{
    const struct matrix_cell *a = a_pointer, *b = b_pointer;
    return a->key.from != b->key.from ? COMPARE(a->key.from, b->key.from)
                                      : COMPARE(a->key.to, b->key.to);
}

static void fill_matrix(struct communication *mpi, const struct pivot *pivot)
{
    int64_t group = mpi->ranks_per_group =
        ((int64_t)pivot->ranks.count - 1) / MOST_MATRIX_GROUPS + 1;
    struct map cells = MAP_OF(struct matrix_cell);
    array_each (peer, &pivot->mpi_peers) {
        int64_t key[] = {pivot->mpi_calls.items[peer->call].rank / group * group,
                         peer->peer / group * group};
        struct matrix_cell *cell = map_add(&cells, key, NULL);
        cell->messages += (double)peer->messages;
        cell->bytes += (double)peer->bytes;
        cell->seconds += seconds_of(peer->time_ns);
    }
    map_each (struct matrix_cell, cell, &cells)
        *array_push(&mpi->matrix) = *cell;
    array_sort(&mpi->matrix, by_position);
    map_free(&cells);
}

static const char *describe_calls(const struct communication *mpi, const struct region *region,
                                  struct pool *strings)
{
    struct buffer text = {0};
    buffer_printf(&text, "MPI, as shares of %s wall time:",
                  region->rank_count < region->all_ranks ? "the selected ranks'" : "all ranks'");
    array_each (total, &mpi->functions) {
        if (total - mpi->functions.items == NAMED_FUNCTIONS)
            break;
        const char *mark = total->seconds.reason ? "~" : "";
        buffer_printf(&text, " `%s` %s%s", total->function, mark,
                      show_share(quantity_or_zero(total->share)).text);
        if (total->count > (double)region->rank_count)
            buffer_printf(&text, " (%s%s calls)", mark, show_count(total->count).text);
        buffer_add_byte(&text, ',');
    }
    text.data[text.size - 1] = '.';
    return pool_take(strings, &text);
}

/* In a job that hangs, the ranks that are not where the others are hold it up. */
static const char *describe_last_seen(const struct pivot *pivot, struct pool *strings)
{
    const char **inside = memory_new(pivot->ranks.count, sizeof *inside);
    bool any = false;
    array_each (mpi, &pivot->mpi_ranks) {
        inside[mpi->rank] = pool_add(strings, mpi->inside ? mpi->inside : "");
        any |= mpi->inside != NULL;
    }
    struct buffer text = {0};
    for (size_t first = 0, places = 0; any && first < pivot->ranks.count && places < 6; first++) {
        const char *function = inside[first];
        struct ranges ranks = {0};
        for (size_t rank = first; function && rank < pivot->ranks.count; rank++) {
            if (inside[rank] == function) {
                ranges_add(&ranks, (int64_t)rank);
                inside[rank] = NULL;
            }
        }
        if (function)
            buffer_printf(&text, *function ? "%s %s in `%s`" : "%s %s outside MPI%s",
                          places++ ? ";" : "Last seen:", ranges_phrase(&ranks, "rank"), function);
        ranges_free(&ranks);
    }
    free(inside);
    if (any)
        buffer_add_byte(&text, '.');
    return any ? pool_take(strings, &text) : NULL;
}

struct communication communication_of(const struct profile *profile, const rank_list *ranks,
                                      struct pool *strings)
{
    const struct pivot *pivot = &profile->run->pivot;
    struct communication mpi = {0};
    if (!pivot->mpi_calls.count)
        return mpi;
    sum_calls(&mpi, profile, ranks, strings);
    fill_matrix(&mpi, pivot);
    mpi.library = pivot->mpi_ranks.count ? pivot->mpi_ranks.items->library : NULL;
    mpi.text = describe_calls(&mpi, &profile->region, strings);
    mpi.last_seen_text = describe_last_seen(pivot, strings);
    return mpi;
}

void communication_free(struct communication *mpi)
{
    array_free(&mpi->functions);
    array_free(&mpi->sites);
    array_free(&mpi->matrix);
}
