/* Reads every journal of a run, and hands each record to its reader. Those of a rank's launch
 * and end are read here. */
#include "base/units.h"
#include "ingest/journal/reading.h"

enum {
    MAX_RANKS = 1 << 20
};

static void free_stream(struct stream *stream)
{
    array_free(&stream->modules);
    array_free(&stream->work_events);
    array_free(&stream->work_totals);
    array_free(&stream->series);
    array_free(&stream->scales);
    array_free(&stream->sites);
    array_free(&stream->links);
    array_free(&stream->metrics);
    array_free(&stream->phases);
    array_free(&stream->states);
    array_free(&stream->open_episodes);
    array_free(&stream->intervals);
}

static struct rank_row *rank_row(const struct reading *reading)
{
    return &reading->pivot->ranks.items[reading->stream->key];
}

static struct draft_rank *draft_rank(const struct reading *reading)
{
    return &reading->draft->ranks.items[reading->stream->key];
}

int64_t reading_time(struct reading *reading, int64_t time_ns)
{
    struct rank_row *rank = rank_row(reading);
    time_ns += reading->stream->start_ns;
    if (!rank->ended && time_ns > rank->wall_ns)
        rank->wall_ns = time_ns;
    if (time_ns > reading->stream->last_ns)
        reading->stream->last_ns = time_ns;
    return time_ns;
}

bool reading_add_ranks(struct reading *reading, int64_t count)
{
    if (count < 1 || count > MAX_RANKS)
        return false;
    for (int64_t id = (int64_t)reading->pivot->ranks.count; id < count; id++) {
        array_push(&reading->pivot->ranks)->id = id;
        array_push(&reading->draft->ranks);
    }
    return true;
}

static bool add_launch(struct reading *reading, const struct launch_record *launch)
{
    struct stream *stream = reading->stream;
    if (stream->key < 0 || stream->key >= (launch->ranks ? launch->ranks : MAX_RANKS) ||
        launch->wall_ns < 0 ||
        !reading_add_ranks(reading, launch->ranks ? launch->ranks : stream->key + 1))
        return false;
    if (stream->is_launched && stream->launch_wall_ns == launch->wall_ns)
        return true; /* it is written twice */
    struct draft_rank *facts = draft_rank(reading);
    if (!rank_row(reading)->host)
        facts->launch_wall_ns = launch->wall_ns;
    facts->ranks_on_node = launch->ranks_on_node;
    facts->has_end = false;
    rank_row(reading)->host = pool_add(reading->strings, launch->host);
    rank_row(reading)->ended = false;
    step_close_stream(reading, stream);
    free_stream(stream);
    int64_t start_ns = launch->wall_ns - facts->launch_wall_ns;
    if (*launch->step && start_ns < 0) /* launches side by side */
        start_ns = 0;
    *stream = (struct stream){
        .key = stream->key,
        .start_ns = start_ns,
        .collector = NO_ROW,
        .bucket = NO_ROW,
        .mpi_rank = NO_ROW,
        .size = launch->ranks,
        .root_phase = NO_ROW,
        .last_ns = start_ns,
        .launch_wall_ns = launch->wall_ns,
        .cpu_series = NO_ROW,
        .is_launched = true,
        .is_script = reading->draft->run->manifest.launch.steps && !*launch->step,
    };
    if (*launch->step)
        step_add_rank(reading, launch);
    return is_amount(stream->start_ns);
}

/* Makes up a launch for a rank whose launch record was lost. Its time of 0 stands for that of the
 * first rank. */
static bool assume_launch(struct reading *reading)
{
    const char *host = reading->draft->run->manifest.machine.host;
    return add_launch(reading, &(struct launch_record){host ? host : "", .step = ""});
}

static void add_cpu_time(struct reading *reading, int64_t user_ns, int64_t system_ns)
{
    struct rank_row *rank = rank_row(reading);
    rank->user_ns = draft_rank(reading)->ended_user_ns =
        (draft_rank(reading)->ended_user_ns + user_ns) % MAX_AMOUNT;
    rank->system_ns = (rank->system_ns + system_ns) % MAX_AMOUNT;
}

static bool add_ending(struct reading *reading, const struct ending_record *ending)
{
    if (!is_amount(ending->wall_ns) || !is_amount(ending->user_ns) ||
        !is_amount(ending->system_ns) || !is_amount(ending->peak_rss_bytes))
        return false;
    struct stream *stream = reading->stream;
    struct rank_row *rank = rank_row(reading);
    struct draft_rank *facts = draft_rank(reading);
    int64_t end_ns = reading_time(reading, ending->wall_ns);
    facts->ended_ns = end_ns > facts->ended_ns ? end_ns : facts->ended_ns;
    rank->wall_ns = facts->ended_ns;
    rank->ended = true;
    if (stream->is_script) { /* its accounts hold those of the ranks that it has waited for */
        stream->system_share =
            (double)ending->system_ns / (double)(ending->user_ns + ending->system_ns + 1);
        return true;
    }
    stream->launch = (struct launch_row){
        .ended = true, .exit_code = ending->exit_code, .signal = ending->signal};
    if (stream->root_phase == NO_ROW || !rank->exit_code) {
        rank->exit_code = ending->exit_code;
        rank->signal = ending->signal;
    }
    add_cpu_time(reading, ending->user_ns, ending->system_ns);
    if (ending->peak_rss_bytes > rank->peak_rss_bytes)
        rank->peak_rss_bytes = ending->peak_rss_bytes;
    return true;
}

static int64_t window_edge(const struct reading *reading, int64_t time_ns)
{
    return time_ns && is_amount(time_ns) ? (reading->stream->start_ns + time_ns) % MAX_AMOUNT : 0;
}

static bool add_collector(struct reading *reading, const struct start_record *start)
{
    reading->stream->collector = (int64_t)reading->pivot->collectors.count;
    draft_rank(reading)->has_agent = true;
    *array_push(&reading->pivot->collectors) = (struct collector_row){
        .rank = reading->stream->key,
        .sampler = pool_add(reading->strings, start->sampler),
        .period_ns = is_amount(start->period_ns) ? start->period_ns : 0,
        .sees_kernel = start->sees_kernel != 0,
        .from_ns = window_edge(reading, start->from_ns),
        .until_ns = window_edge(reading, start->until_ns),
    };
    return true;
}

static bool add_end(struct reading *reading, const struct end_record *end)
{
    if (reading->stream->collector == NO_ROW || !is_amount(end->cpu_ns) ||
        !is_amount(end->peak_rss_bytes))
        return false;
    struct collector_row *collector = &reading->pivot->collectors.items[reading->stream->collector];
    collector->cpu_ns = end->cpu_ns;
    collector->peak_rss_bytes = end->peak_rss_bytes;
    struct draft *draft = reading->draft;
    draft_rank(reading)->has_end = true;
    draft->saw_processes |= end->processes > 0;
    if (end->outlived > 0 && end->outlived < INT32_MAX) {
        draft->outlived += end->outlived;
        draft->outlived_names = pool_add(reading->strings, end->outlived_names);
    }
    return true;
}

static bool add_degradation(struct reading *reading, const struct degradation_record *record)
{
    enum degradation_kind kind = degradation_named(record->name);
    if (kind == DEGRADED_COUNTING_UNAVAILABLE)
        reading->draft->why_uncounted = pool_add(reading->strings, record->reason);
    else if (kind != DEGRADATION_KIND_COUNT)
        run_degrade_with_remedy(reading->draft->run, kind, record->remedy, "%s", record->reason);
    return true;
}

static bool add_record(struct reading *reading, const struct record *record)
{
    if (record->type == RECORD_AUTHOR) {
        reading->stream = map_add(&reading->streams, &record->author.rank, NULL);
        reading->stream->bucket = NO_ROW; /* none spans two blocks */
        return true;
    }
    if (!reading->stream)
        return false;
    if (record->type == RECORD_LAUNCH)
        return add_launch(reading, &record->launch);
    if (!reading->stream->is_launched &&
        !(reading->journal.skipped_bytes && assume_launch(reading)))
        return false;
    switch (record->type) {
    case RECORD_START:
        return add_collector(reading, &record->start);
    case RECORD_END:
        return add_end(reading, &record->end);
    case RECORD_ENDING:
        return add_ending(reading, &record->ending);
    case RECORD_DEGRADATION:
        return add_degradation(reading, &record->degradation);
    case RECORD_GPU_NAME:
    case RECORD_GPU_ENTRY:
    case RECORD_KERNEL_TOTAL:
        return gpu_journals_add(&reading->draft->gpu, reading->draft->run, reading->stream->key,
                                reading->stream->start_ns, record);
    case RECORD_POINT: /* most records of a large job, so they skip the other readers */
        return read_counter_record(reading, record);
    default:
        return read_counter_record(reading, record) && read_sample_record(reading, record) &&
               read_pair_record(reading, record) && read_mpi_record(reading, record) &&
               read_work_record(reading, record) && read_walk_record(reading, record) &&
               read_span_record(reading, record) && read_module_record(reading, record);
    }
}

/* After damage, a record may refer to one that was lost. */
static int visit_record(const struct record *record, void *context, struct error *err)
{
    struct reading *reading = context;
    return add_record(reading, record) || reading->journal.skipped_bytes
               ? 0
               : error_set(err, "a record holds an impossible value");
}

void draft_read_journal(struct run *run, const char *path, journal_visitor *visit, void *context,
                        struct journal_state *state)
{
    struct error err;
    if (journal_read(path, visit, context, state, &err) < 0)
        run_degrade(run, DEGRADED_RUN_DAMAGED, "%s", err.text);
    if (state->skipped_bytes)
        run_degrade(run, DEGRADED_RUN_DAMAGED,
                    "'%s' is torn at byte %zu; %s of it are missing, and the rest is read", path,
                    state->first_gap, show_bytes((double)state->skipped_bytes).text);
}

static void read_journal(struct reading *reading, const char *path)
{
    draft_read_journal(reading->draft->run, path, visit_record, reading, &reading->journal);
    reading->draft->growing |= reading->journal.growing;
    map_each (struct stream, stream, &reading->streams) {
        step_close_stream(reading, stream);
        if (stream->is_script) {
            int64_t system_ns = (int64_t)((double)stream->cpu_ns * stream->system_share);
            add_cpu_time(reading, stream->cpu_ns - system_ns, system_ns);
            draft_rank(reading)->ended_ns = stream->last_ns;
        }
        free_stream(stream);
    }
    map_clear(&reading->streams);
    reading->stream = NULL;
}

void draft_read_journals(struct draft *draft)
{
    struct reading reading = {
        .draft = draft,
        .pivot = &draft->run->pivot,
        .strings = &draft->run->strings,
        .streams = MAP_OF(struct stream),
    };
    modules_begin(&reading);
    samples_begin(&reading);
    spans_begin(&reading);
    path_list paths = run_journals(draft->run, JOURNAL_SUFFIX);
    array_each (path, &paths)
        read_journal(&reading, *path);
    steps_end(&reading);
    array_free(&paths);
    map_free(&reading.streams);
    map_free(&reading.modules);
    map_free(&reading.frames);
    map_free(&reading.tracks);
    map_free(&reading.phases);
    map_free(&reading.states);
    array_free(&reading.bucket_frames);
}
