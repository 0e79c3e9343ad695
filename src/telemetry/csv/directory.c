#include <dirent.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "telemetry/csv/export.h"
#include "telemetry/sources.h"

#define EARLY_END_SHARE 0.05

/* Hidden files and those with ~$ are what macOS and office programs leave behind. */
static bool is_csv(const struct dirent *entry)
{
    const char *suffix = strrchr(entry->d_name, '.');
    return suffix && strcasecmp(suffix, ".csv") == 0 && !text_matches_any(entry->d_name, ".* ~$*");
}

static int list_files(const char *directory, struct pool *strings, text_list *paths,
                      struct error *err)
{
    DIR *listing = opendir(directory);
    if (!listing)
        return error_errno(err, "cannot open the directory '%s'", directory);
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (is_csv(entry) && entry->d_type != DT_DIR)
            text_list_add(paths, pool_add(strings, path_join(directory, entry->d_name).text));
    closedir(listing);
    return 0;
}

void csv_add_fingerprint(struct buffer *out, const char *directory)
{
    struct pool strings = {0};
    text_list paths = {0};
    struct error ignored;
    list_files(directory, &strings, &paths, &ignored);
    array_each (path, &paths) {
        struct stat status = {0};
        stat(*path, &status);
        buffer_printf(out, "%s %ju %" PRId64 "\n", *path, (uintmax_t)status.st_ino,
                      timespec_ns(status.st_ctim));
    }
    array_free(&paths);
    pool_free(&strings);
}

static void fetch(struct source *source, const struct series_query *query, struct sample_sink sink)
{
    int64_t start_ns = now_ns();
    array_each (export, (export_list *)source->state)
        if (!source->failure && csv_export_fetch(export, query, sink, &source->err) < 0)
            source->failure = FAILURE_INPUT;
    source->queries++;
    source->query_seconds += seconds_of(now_ns() - start_ns);
}

static void close_all(struct source *source)
{
    export_list *exports = source->state;
    array_each (export, exports)
        csv_export_close(export);
    array_free(exports);
    free(exports);
}

static const struct source_backend backend = {.fetch = fetch, .close = close_all};

static int add_file(struct source *source, const char *path, enum date_order order)
{
    struct csv_export export = {0};
    int result = csv_export_open(&export, path, order, source, &source->err);
    if (result == 0 && export.rows.count) {
        *array_push((export_list *)source->state) = export;
        return 0;
    }
    if (result == 0 && export.columns.count)
        source_warn(source, "'%s' has a header but no rows", path);
    else if (result == 0 && !text_ends_with(path, "-inventory.csv"))
        source_warn(source,
                    "'%s' is left out: it has no line that begins with 'metric' above one that "
                    "begins with 'timestamp'",
                    path);
    csv_export_close(&export);
    return result;
}

/* An export in several parts must deliver each series in order of time. */
static int by_start(const void *a_pointer, const void *b_pointer)
{
    const struct csv_export *a = a_pointer, *b = b_pointer;
    return a->rows.items->time != b->rows.items->time
               ? COMPARE(a->rows.items->time, b->rows.items->time)
               : strcmp(a->path, b->path);
}

/* A file that is cut at the end of a line shows only by ending before the others. */
static void check_ends(struct source *source, const export_list *exports)
{
    array_each (export, exports) {
        double missing = source->last - csv_export_last_time(export);
        array_each (later, exports)
            if (later->groups.items->metric == export->groups.items->metric)
                missing = fmin(missing, source->last - csv_export_last_time(later));
        double step =
            (csv_export_last_time(export) - export->rows.items->time) / (double)export->rows.count;
        if (missing > fmax(3 * step, EARLY_END_SHARE * (source->last - source->first)) &&
            !text_matches_any(export->groups.items->metric, "*_fom *annotation*"))
            source_warn(source, "'%s' ends %.0f s before the others, and may be cut short",
                        export->path, missing);
    }
}

void source_open_csv(struct source *source, const char *directory, enum date_order order)
{
    source_init(source, &backend, "csv", directory);
    export_list *exports = source->state = memory_new(1, sizeof *exports);
    text_list paths = {0};
    int result = list_files(directory, &source->strings, &paths, &source->err);
    array_each (path, &paths)
        result = result < 0 ? result : add_file(source, *path, order);
    if (result == 0 && !exports->count)
        result =
            error_set(&source->err, "'%s' holds no exported samples: %s", directory,
                      source->warnings.count ? *source->warnings.items : "it has no .csv file");
    array_free(&paths);
    if (result < 0 || csv_exports_check_clocks(exports, source) < 0) {
        source->failure = FAILURE_INPUT;
        return;
    }
    array_sort(exports, by_start);
    array_each (export, exports) {
        source->first = export == exports->items ? export->rows.items->time : source->first;
        source->last = fmax(source->last, csv_export_last_time(export));
        array_each (group, &export->groups)
            source_add_metric(source, group->metric);
    }
    check_ends(source, exports);
}
