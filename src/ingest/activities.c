#include "ingest/activities.h"

#include "base/memory.h"
#include "base/text.h"
#include "run/schema.h"

struct name_key {
    const char *name; /* pooled */
    int64_t kind;
};

struct known_track {
    struct track_key {
        int64_t rank;
        struct place_key place;
    } key;
    int64_t row;
};

struct launch_call {
    struct launch_key {
        int64_t pid, correlation;
    } key;
    int64_t row;
};

struct linker {
    struct pivot *pivot;
    int64_t *tracks;    /* the row of each place */
    int64_t *innermost; /* of each place: the last activity that may lie around the next */
    struct map launches;
    ARRAY(int64_t) issues; /* c10d's operators that have launched no kernel */
    size_t next_issue;
};

struct activity_tables activity_tables_of(struct run *run)
{
    struct activity_tables tables = {run, SET_OF(struct name_key), MAP_OF(struct known_track)};
    array_each (track, &run->pivot.tracks) {
        struct track_key key = {track->rank, {.pid = track->pid, .tid = track->tid}};
        ((struct known_track *)map_add(&tables.tracks, &key, NULL))->row = track->id;
    }
    return tables;
}

void activity_tables_free(struct activity_tables *tables)
{
    map_free(&tables->names);
    map_free(&tables->tracks);
}

uint32_t activity_name(struct activity_tables *tables, enum activity_kind kind, const char *name)
{
    bool added;
    struct name_key key = {pool_add(&tables->run->strings, name), kind};
    int64_t id = map_intern(&tables->names, &key, &added);
    if (added)
        *array_push(&tables->run->pivot.activity_names) =
            (struct activity_name_row){id, activity_kind_names[kind], key.name};
    return (uint32_t)id;
}

struct loose_trace loose_trace_new(void)
{
    return (struct loose_trace){.places = SET_OF(struct place_key)};
}

void loose_trace_free(struct loose_trace *trace)
{
    array_free(&trace->activities);
    array_free(&trace->collectives);
    map_free(&trace->places);
}

uint32_t loose_trace_place(struct loose_trace *trace, struct place_key place)
{
    return (uint32_t)map_intern(&trace->places, &place, NULL);
}

uint32_t loose_trace_collective(struct loose_trace *trace, struct activity_collective_row row)
{
    *array_push(&trace->collectives) = row;
    return (uint32_t)trace->collectives.count;
}

static int64_t track_at(struct activity_tables *tables, int64_t rank, struct place_key place)
{
    struct pivot *pivot = &tables->run->pivot;
    bool added;
    struct known_track *known = map_add(&tables->tracks, &(struct track_key){rank, place}, &added);
    if (added) {
        known->row = (int64_t)pivot->tracks.count;
        *array_push(&pivot->tracks) = (struct track_row){
            .id = known->row,
            .rank = rank,
            .kind = place.is_stream ? TRACK_STREAM : TRACK_THREAD,
            .pid = place.pid,
            .tid = place.tid,
            .device = place.device,
            .stream = place.stream,
        };
    }
    return known->row;
}

/* What lies outside comes before what lies within. */
static int by_time(const void *a_pointer, const void *b_pointer)
{
    const struct loose_activity *a = a_pointer, *b = b_pointer;
    int order = COMPARE(a->start_ns, b->start_ns);
    order = order ? order : COMPARE(b->end_ns, a->end_ns);
    return order ? order : COMPARE(a->kind, b->kind);
}

/* The profiler takes the times of Python, of operators and of calls from different clocks, so an
 * activity may stick out of the one around it a little. */
static int64_t find_outer(const struct linker *linker, int64_t outer,
                          const struct activity_row *row)
{
    const struct activity_row *rows = linker->pivot->activities.items;
    while (outer != NO_ROW && 2 * rows[outer].end_ns < row->start_ns + row->end_ns)
        outer = rows[outer].cause;
    return outer;
}

/* gloo's workers take the collectives in the order in which c10d's operators have queued them. */
static void follow_issues(struct linker *linker, int64_t id, const char *name)
{
    if (text_starts_with(name, "c10d::"))
        *array_push(&linker->issues) = id;
    else if (text_starts_with(name, "nccl:") && linker->issues.count > linker->next_issue)
        linker->issues.count--;
}

static int64_t find_cause(struct linker *linker, const struct loose_activity *loose,
                          const struct activity_row *row)
{
    const struct pivot *pivot = linker->pivot;
    int64_t id = (int64_t)pivot->activities.count;
    struct launch_key key = {track_of(pivot, row->track)->pid, loose->correlation};
    if (is_on_device(loose->kind)) {
        const struct launch_call *launch = map_find(&linker->launches, &key);
        return launch ? launch->row : NO_ROW;
    }
    if (loose->kind == ACTIVITY_COLLECTIVE)
        return linker->next_issue < linker->issues.count
                   ? linker->issues.items[linker->next_issue++]
                   : NO_ROW;
    if (loose->kind == ACTIVITY_CALL && loose->correlation)
        ((struct launch_call *)map_add(&linker->launches, &key, NULL))->row = id;
    follow_issues(linker, id, pivot->activity_names.items[row->name].name);
    int64_t outer = find_outer(linker, linker->innermost[loose->place], row);
    linker->innermost[loose->place] = id;
    return outer;
}

static void append_row(struct linker *linker, const struct loose_trace *trace,
                       const struct loose_activity *loose, int64_t shift_ns)
{
    struct pivot *pivot = linker->pivot;
    struct activity_row row = {
        .track = linker->tracks[loose->place],
        .name = loose->name,
        .start_ns = (loose->start_ns + shift_ns) % MAX_AMOUNT,
        .end_ns = (loose->end_ns + shift_ns) % MAX_AMOUNT,
        .bytes = loose->bytes,
    };
    row.cause = find_cause(linker, loose, &row);
    if (loose->collective) {
        struct activity_collective_row told = trace->collectives.items[loose->collective - 1];
        told.activity = (int64_t)pivot->activities.count;
        *array_push(&pivot->activity_collectives) = told;
    }
    *array_push(&pivot->activities) = row;
}

void activities_append(struct activity_tables *tables, struct loose_trace *trace, int64_t rank,
                       int64_t shift_ns)
{
    struct pivot *pivot = &tables->run->pivot;
    struct linker linker = {pivot, memory_new(trace->places.count, sizeof(int64_t)),
                            memory_new(trace->places.count, sizeof(int64_t)),
                            MAP_OF(struct launch_call)};
    map_each (struct place_key, place, &trace->places) {
        size_t index = map_index(&trace->places, place);
        linker.tracks[index] = track_at(tables, rank, *place);
        linker.innermost[index] = NO_ROW;
    }
    array_sort_by_key(&trace->activities, by_time);
    for (int on_device = 0; on_device < 2; on_device++) /* causes come first */
        array_each (loose, &trace->activities)
            if (is_on_device(loose->kind) == on_device)
                append_row(&linker, trace, loose, shift_ns);
    free(linker.tracks);
    free(linker.innermost);
    map_free(&linker.launches);
    array_free(&linker.issues);
    loose_trace_free(trace);
}
