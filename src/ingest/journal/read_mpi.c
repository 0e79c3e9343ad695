/* The records of the MPI layer. They hold totals, so a later one overwrites its row. */
#include <inttypes.h>

#include "ingest/journal/reading.h"

enum {
    MOST_LOST_IDS = 1 << 18,
    MOST_FINELY_TIMED_RANKS = 512,
};

/* The row for an id that is known, or is the next; else NO_ROW. Damage may have cost some ids. */
static int64_t row_for(const struct reading *reading, row_list *rows, int64_t id, size_t next_row)
{
    if ((uint64_t)id > (reading->journal.skipped_bytes ? MOST_LOST_IDS : rows->count))
        return NO_ROW;
    while ((uint64_t)id >= rows->count)
        *array_push(rows) = NO_ROW;
    if (rows->items[id] == NO_ROW)
        rows->items[id] = (int64_t)next_row;
    return rows->items[id];
}

static void check_world(struct reading *reading, const struct mpi_state_record *state)
{
    struct stream *stream = reading->stream;
    struct run *run = reading->draft->run;
    if (!stream->size && state->world_rank == stream->key &&
        reading_add_ranks(reading, state->world_size))
        stream->size = state->world_size;
    stream->world_is_apart = state->world_size && (state->world_rank != stream->key ||
                                                   state->world_size != stream->size);
    if (stream->size > reading->draft->largest_world)
        reading->draft->largest_world = stream->size;
    if (stream->world_is_apart && !run_is_degraded(run, DEGRADED_MPI_WORLDS_APART))
        run_degrade(run, DEGRADED_MPI_WORLDS_APART,
                    "the launcher's rank %" PRId64 " of %" PRId64 " is MPI's rank %" PRId64
                    " of %" PRId64
                    ", so the ranks may have run apart, and their peers are left out",
                    stream->key, stream->size ? stream->size : (int64_t)run->pivot.ranks.count,
                    state->world_rank, state->world_size);
    if (*state->problem && !state->world_size && run->manifest.launch.adapter_failure)
        run_degrade(run, DEGRADED_MPI_PARTIAL, "%s", run->manifest.launch.adapter_failure);
    if (*state->problem)
        run_degrade(run, DEGRADED_MPI_PARTIAL, "%s", state->problem);
    if (*state->library && !run->manifest.provenance.mpi)
        run->manifest.provenance.mpi = pool_add(reading->strings, state->library);
}

static bool add_state(struct reading *reading, const struct mpi_state_record *state)
{
    struct stream *stream = reading->stream;
    if (!is_amount(state->threads) || !is_amount(state->opened_ns) || !is_amount(state->until_ns) ||
        !is_amount(state->busy_ns) || !is_amount(state->since_ns) || !is_amount(state->read_ns))
        return false;
    check_world(reading, state);
    stream->sites_since_ns = stream->start_ns + state->since_ns;
    stream->sites_read_ns = state->read_ns ? stream->start_ns + state->read_ns : 0;
    if (stream->mpi_rank == NO_ROW) {
        stream->mpi_rank = (int64_t)reading->pivot->mpi_ranks.count;
        array_push(&reading->pivot->mpi_ranks);
    }
    reading->pivot->mpi_ranks.items[stream->mpi_rank] = (struct mpi_rank_row){
        .rank = stream->key,
        .library = keep_text(reading, state->library),
        .inside = keep_text(reading, state->inside),
        .knows_bytes = state->world_size > 0,
        .threads = state->threads,
        .opened_ns = stream->start_ns + (state->opened_ns ? state->opened_ns : state->until_ns),
        .until_ns = reading_time(reading, state->until_ns),
        .busy_ns = state->busy_ns,
    };
    return true;
}

static int64_t growth(int64_t now, int64_t before)
{
    return now > before ? now - before : 0;
}

/* A large job gets a new interval only when its age has doubled, which bounds the table. */
static void add_interval(struct reading *reading, const struct mpi_site_record *site,
                         const struct mpi_call_row *before, int64_t call)
{
    struct pivot *pivot = reading->pivot;
    struct stream *stream = reading->stream;
    while ((size_t)site->id >= stream->intervals.count)
        *array_push(&stream->intervals) = NO_ROW;
    int64_t *latest = &stream->intervals.items[site->id];
    const struct mpi_interval_row *last =
        *latest == NO_ROW ? NULL : &pivot->mpi_intervals.items[*latest];
    if (!last || pivot->ranks.count <= MOST_FINELY_TIMED_RANKS ||
        last->end_ns >= 2 * last->start_ns) {
        int64_t start_ns =
            last && last->end_ns > stream->sites_since_ns ? last->end_ns : stream->sites_since_ns;
        *latest = (int64_t)pivot->mpi_intervals.count;
        *array_push(&pivot->mpi_intervals) = (struct mpi_interval_row){call, start_ns};
    }
    struct mpi_interval_row *row = &pivot->mpi_intervals.items[*latest];
    row->end_ns = stream->sites_read_ns;
    row->count = (row->count + growth(site->count, before->count)) % MAX_AMOUNT;
    row->bytes = (row->bytes + growth(site->bytes, before->bytes)) % MAX_AMOUNT;
    row->time_ns = (row->time_ns + growth(site->time_ns, before->time_ns)) % MAX_AMOUNT;
}

static bool add_site(struct reading *reading, const struct mpi_site_record *site)
{
    struct pivot *pivot = reading->pivot;
    int64_t location = reading_location(reading, site->module, site->offset);
    if (location == NO_ROW || !is_amount(site->count) || !is_amount(site->bytes) ||
        !is_amount(site->time_ns))
        return false;
    int64_t row = row_for(reading, &reading->stream->sites, site->id, pivot->mpi_calls.count);
    if (row == NO_ROW)
        return false;
    if ((size_t)row == pivot->mpi_calls.count)
        array_push(&pivot->mpi_calls);
    if (reading->stream->sites_read_ns) /* the journals of format 1 do not tell */
        add_interval(reading, site, &pivot->mpi_calls.items[row], row);
    pivot->mpi_calls.items[row] = (struct mpi_call_row){
        .id = row,
        .rank = reading->stream->key,
        .function = pool_add(reading->strings, site->function),
        .location = location,
        .count = site->count,
        .bytes = site->bytes,
        .time_ns = site->time_ns,
        .phase = reading_phase(reading, site->phase),
    };
    return true;
}

static bool add_link(struct reading *reading, const struct mpi_link_record *link)
{
    struct pivot *pivot = reading->pivot;
    struct stream *stream = reading->stream;
    if (stream->world_is_apart)
        return true;
    if ((uint64_t)link->site >= stream->sites.count || stream->sites.items[link->site] == NO_ROW ||
        (uint64_t)link->peer >= pivot->ranks.count || !is_amount(link->messages) ||
        !is_amount(link->bytes) || !is_amount(link->time_ns))
        return false;
    int64_t row = row_for(reading, &stream->links, link->id, pivot->mpi_peers.count);
    if (row == NO_ROW)
        return false;
    if ((size_t)row == pivot->mpi_peers.count)
        array_push(&pivot->mpi_peers);
    pivot->mpi_peers.items[row] = (struct mpi_peer_row){stream->sites.items[link->site], link->peer,
                                                        link->messages, link->bytes, link->time_ns};
    return true;
}

bool read_mpi_record(struct reading *reading, const struct record *record)
{
    switch (record->type) {
    case RECORD_MPI_STATE:
        return add_state(reading, &record->mpi_state);
    case RECORD_MPI_SITE:
        return add_site(reading, &record->mpi_site);
    case RECORD_MPI_LINK:
        return add_link(reading, &record->mpi_link);
    default:
        return true;
    }
}
