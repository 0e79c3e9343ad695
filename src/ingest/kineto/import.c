#include "ingest/kineto/import.h"

#include <dirent.h>
#include <math.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/ranges.h"
#include "base/text.h"
#include "ingest/kineto/job.h"

enum {
    DEEPEST_DIRECTORY = 2 /* below the one that is given, as for TensorBoard */
};

struct importer {
    struct activity_tables tables;
    kineto_trace_list traces;
    bool *wanted; /* of each rank; NULL for all */
    size_t activities, unwanted;
    path_list *passed_over;
};

static int read_file(struct importer *importer, const char *path, bool is_named, struct error *err)
{
    struct pool *strings = &importer->tables.run->strings;
    struct kineto_trace trace = {pool_add(strings, path)};
    enum kineto_result result = kineto_read(&trace, &importer->tables, importer->wanted,
                                            MOST_ACTIVITIES - importer->activities, err);
    if (result == KINETO_FAILED || (result == KINETO_FOREIGN && is_named))
        return -1;
    if (result == KINETO_FOREIGN)
        *array_push(importer->passed_over) = pool_add(strings, err->text);
    if (result == KINETO_READ)
        *array_push(&importer->traces) = trace;
    importer->unwanted += result == KINETO_UNWANTED;
    importer->activities += trace.loose.activities.count;
    return 0;
}

static bool is_directory(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* A trace that is there both packed and unpacked counts once. */
static bool may_be_trace(const char *path)
{
    return text_ends_with(path, ".json") ||
           (text_ends_with(path, ".gz") &&
            !path_exists(path_of("%.*s", (int)(strlen(path) - strlen(".gz")), path).text));
}

static int read_directory(struct importer *importer, const char *directory, int depth,
                          struct error *err)
{
    struct dirent **entries;
    int count = scandir(directory, &entries, NULL, versionsort), result = 0;
    if (count < 0)
        return error_errno(err, "cannot list the traces in '%s'", directory);
    for (int i = 0; i < count; i++) {
        struct path path = path_join(directory, entries[i]->d_name);
        bool is_skipped = result < 0 || entries[i]->d_name[0] == '.';
        free(entries[i]);
        if (is_skipped)
            continue;
        if (!is_directory(path.text))
            result = may_be_trace(path.text) ? read_file(importer, path.text, false, err) : 0;
        else if (depth < DEEPEST_DIRECTORY && !manifest_exists(path.text))
            result = read_directory(importer, path.text, depth + 1, err);
    }
    free(entries);
    return result;
}

/* A trace without distributedInfo learns its rank only from the others. */
static void drop_unwanted(struct importer *importer)
{
    size_t kept = 0;
    array_each (trace, &importer->traces) {
        if (!importer->wanted || importer->wanted[trace->rank])
            importer->traces.items[kept++] = *trace;
        else
            loose_trace_free(&trace->loose);
    }
    importer->unwanted += importer->traces.count - kept;
    importer->traces.count = kept;
}

static int refuse_nothing(const struct importer *importer, const char *given, const char *ranks,
                          struct error *err)
{
    if (importer->unwanted)
        return error_set(err, "--ranks: none of the %zu traces is of the ranks %s",
                         importer->unwanted, ranks);
    if (importer->passed_over->count)
        return error_set(err, "there is no trace in '%s'. %s", given,
                         *importer->passed_over->items);
    return error_set(err,
                     "there is no trace in '%s': firn looks for files that end in .json or "
                     ".json.gz",
                     given);
}

static void widen_rank(struct pivot *pivot, const struct kineto_trace *trace, int64_t shift_ns)
{
    while ((int64_t)pivot->ranks.count <= trace->rank) {
        int64_t id = (int64_t)pivot->ranks.count;
        array_push(&pivot->ranks)->id = id;
    }
    struct rank_row *rank = &pivot->ranks.items[trace->rank];
    if (!rank->host)
        *rank = (struct rank_row){
            .id = rank->id,
            .host = trace->host ? trace->host : UNKNOWN_HOST,
            .start_ns = trace->first_ns + shift_ns,
            .unix_ns = trace->first_ns,
            .ended = true,
        };
    rank->wall_ns = trace->last_ns + shift_ns - rank->start_ns;
}

/* So that --phase selects a step, or a range that the program has named. */
static void add_phases(struct pivot *pivot)
{
    const char *annotation = activity_kind_names[ACTIVITY_ANNOTATION];
    array_each (row, &pivot->activities) {
        const struct activity_name_row *name = &pivot->activity_names.items[row->name];
        if (name->kind == annotation && !text_starts_with(name->name, "nccl:"))
            *array_push(&pivot->spans) = (struct span_row){
                .track = row->track,
                .kind = SPAN_PHASE,
                .name = name->name,
                .phase = NO_ROW,
                .start_ns = row->start_ns,
                .end_ns = row->end_ns,
                .count = 1,
                .inside_ns = row->end_ns - row->start_ns,
            };
    }
}

static void tabulate(struct importer *importer)
{
    struct run *run = importer->tables.run;
    int64_t origin_ns = INT64_MAX;
    array_each (trace, &importer->traces)
        if (trace->first_ns - trace->left_out_ns < origin_ns)
            origin_ns = trace->first_ns - trace->left_out_ns;
    array_each (trace, &importer->traces) {
        int64_t shift_ns = -origin_ns - trace->left_out_ns;
        widen_rank(&run->pivot, trace, shift_ns);
        activities_append(&importer->tables, &trace->loose, trace->rank, shift_ns);
        *array_push(&run->pivot.activity_traces) = (struct activity_trace_row){
            .rank = trace->rank,
            .file = path_base(trace->path),
            .gpu = trace->gpu,
            .world_size = trace->world_size,
            .smallest_group = trace->smallest_group,
            .left_out_ns = trace->left_out_ns,
        };
        if (trace->dropped)
            run_degrade_with_remedy(run, DEGRADED_GPU_TRACE_INCOMPLETE, "record that trace again",
                                    "%zu events of '%s' have impossible times, and are left out",
                                    trace->dropped, path_base(trace->path));
    }
    add_phases(&run->pivot);
    run->manifest.imported = true;
    run->manifest.ending.seen = true;
    array_each (rank, &run->pivot.ranks)
        run->manifest.ending.wall_seconds =
            fmax(run->manifest.ending.wall_seconds, seconds_of(rank->wall_ns));
}

static int import(struct importer *importer, char *const *given, const char *ranks,
                  struct error *err)
{
    if (ranks) {
        importer->wanted = memory_new(MOST_KINETO_RANKS, sizeof *importer->wanted);
        if (ranges_parse(ranks, importer->wanted, MOST_KINETO_RANKS, err) < 0)
            return error_wrap(err, "--ranks");
    }
    for (char *const *path = given; *path; path++) {
        int result = is_directory(*path) ? read_directory(importer, *path, 0, err)
                                         : read_file(importer, *path, true, err);
        if (result < 0)
            return -1;
    }
    if (kineto_form_job(&importer->traces, err) < 0)
        return -1;
    drop_unwanted(importer);
    if (!importer->traces.count)
        return refuse_nothing(importer, *given, ranks, err);
    tabulate(importer);
    return 0;
}

int kineto_import(struct run *run, char *const *given, const char *ranks, path_list *passed_over,
                  struct error *err)
{
    struct importer importer = {activity_tables_of(run), .passed_over = passed_over};
    int result = import(&importer, given, ranks, err);
    array_each (trace, &importer.traces)
        loose_trace_free(&trace->loose);
    array_free(&importer.traces);
    activity_tables_free(&importer.tables);
    free(importer.wanted);
    return result;
}
