#include "run/run.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/output.h"
#include "base/text.h"
#include "run/migrate.h"
#include "run/schema.h"

#define LONG_REASON_BYTES 300
#define MORE "; and more of the kind"

static struct path table_path(const struct run *run, const struct table_schema *table)
{
    return path_of("%s/pivot/%s.parquet", run->directory.text, table->name);
}

struct path run_collect_directory(const struct run *run)
{
    return path_join(run->directory.text, COLLECT_DIRECTORY);
}

struct path run_collect_path(const struct run *run, const char *name)
{
    return path_of("%s/" COLLECT_DIRECTORY "/%s", run->directory.text, name);
}

static struct path writer_path(const struct run *run, const char *writer, const char *suffix)
{
    struct path name = path_of("%s%s", writer, suffix);
    for (char *at = name.text; (at = strchr(at, '/'));)
        *at = '_';
    return run_collect_path(run, name.text);
}

struct path run_journal_path(const struct run *run, const char *writer)
{
    return writer_path(run, writer, JOURNAL_SUFFIX);
}

struct path run_sensors_path(const struct run *run)
{
    return writer_path(run, run->manifest.machine.host ? run->manifest.machine.host : "",
                       SENSORS_SUFFIX);
}

static int by_version(const void *a, const void *b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

path_list run_journals(struct run *run, const char *suffix)
{
    path_list paths = {0};
    struct path collect = run_collect_directory(run);
    path_refresh(collect.text);
    DIR *listing = opendir(collect.text);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (text_ends_with(entry->d_name, suffix))
            *array_push(&paths) =
                pool_add(&run->strings, path_join(collect.text, entry->d_name).text);
    if (listing)
        closedir(listing);
    array_sort(&paths, by_version);
    return paths;
}

/* A run from someone else must not lead us to read or write outside it. */
static int refuse_link(const char *directory, const char *name, struct error *err)
{
    struct stat status;
    struct path path = path_join(directory, name);
    if (lstat(path.text, &status) == 0 && !S_ISDIR(status.st_mode))
        return error_set(err, "'%s' is not a plain directory", path.text);
    return 0;
}

int run_open(struct run *run, const char *directory, struct error *err)
{
    run->directory = path_of("%s", directory);
    path_refresh(directory);
    if (!path_exists(directory))
        return error_errno(err, "cannot open the run '%s'", directory);
    if (!manifest_exists(directory))
        return error_set(err,
                         "'%s' is not a run: it has no readable manifest.json. 'firn import' makes "
                         "one from PyTorch's traces",
                         directory);
    if (refuse_link(directory, "pivot", err) < 0 ||
        refuse_link(directory, COLLECT_DIRECTORY, err) < 0)
        return -1;
    return manifest_read(&run->manifest, directory, &run->strings, err);
}

struct loading {
    struct pivot *pivot;
    const struct table_schema *table;
    struct migration migration;
};

static void load_group(const struct rows *group, void *context)
{
    struct loading *loading = context;
    if (loading->migration.old)
        migration_convert(&loading->migration, group);
    else
        table_append(loading->pivot, loading->table, group);
}

static int load_table(struct run *run, const struct table_schema *table, struct error *err)
{
    struct path path = table_path(run, table);
    int fd = file_open(path.text, O_NOFOLLOW, err);
    if (fd < 0)
        return -1;
    struct loading loading = {&run->pivot, table};
    const struct table_schema *stored =
        migration_begin(&loading.migration, run, table) ? loading.migration.old : table;
    struct column columns[MAX_COLUMNS];
    struct parquet_target target = {
        .columns = columns,
        .column_count = table_columns(stored, columns),
        .row_size = stored->row_size,
        .strings = &run->strings,
        .take_group = load_group,
        .context = &loading,
    };
    int result = parquet_read(fd, &target, err);
    migration_end(&loading.migration);
    close(fd);
    return result < 0 ? error_wrap(err, "cannot read '%s'", path.text)
                      : table_check(&run->pivot, table, err);
}

int run_load_pivot(struct run *run, struct error *err)
{
    const struct manifest *manifest = &run->manifest;
    each_table (table) {
        if (text_find(table->name, manifest->tables.items, manifest->tables.count) >= 0 &&
            load_table(run, table, err) < 0) {
            pivot_free(&run->pivot);
            return -1;
        }
    }
    migration_finish(run);
    return 0;
}

struct saving {
    struct file_batch *batch;
    struct parquet_writer *writer;
    struct buffer unwritten;
};

static int save_group(const struct rows *group, void *context, struct error *err)
{
    struct saving *saving = context;
    parquet_add_group(saving->writer, group);
    return batch_write(saving->batch, &saving->unwritten, err);
}

static int save_table(const struct run *run, const struct table_schema *table,
                      struct file_batch *batch, struct error *err)
{
    if (batch_begin(batch, table_path(run, table).text, err) < 0)
        return -1;
    struct column columns[MAX_COLUMNS];
    struct saving saving = {batch};
    saving.writer = parquet_begin(&saving.unwritten, columns, table_columns(table, columns));
    int result = table_visit(&run->pivot, table, save_group, &saving, err);
    parquet_end(saving.writer);
    if (result == 0)
        result = batch_write(batch, &saving.unwritten, err);
    buffer_free(&saving.unwritten);
    return batch_end(batch, result, err);
}

int run_save(struct run *run, struct error *err)
{
    struct manifest *manifest = &run->manifest;
    struct file_batch batch = {0};
    int result = directory_create(path_join(run->directory.text, "pivot").text, err);
    each_table (table)
        if (result == 0)
            result = save_table(run, table, &batch, err);
    /* Old and new tables must never pass for one pivot. */
    if (result == 0 && manifest->tables.count) {
        manifest->tables.count = 0;
        result = manifest_write(manifest, run->directory.text, err);
    }
    if (batch_finish(&batch, result, err) < 0)
        return -1;
    manifest->format = RUN_FORMAT;
    each_table (table)
        *array_push(&manifest->tables) = table->name;
    return manifest_write(manifest, run->directory.text, err);
}

void run_free(struct run *run)
{
    manifest_free(&run->manifest);
    pivot_free(&run->pivot);
    pool_free(&run->strings);
}

static struct degradation *find_degradation(const struct run *run, enum degradation_kind kind)
{
    array_each (degradation, &run->manifest.degradations)
        if (text_equal(degradation->name, degradation_of(kind, "").name))
            return degradation;
    return NULL;
}

bool run_is_degraded(const struct run *run, enum degradation_kind kind)
{
    return find_degradation(run, kind) != NULL;
}

static void add_degradation(struct run *run, enum degradation_kind kind, const char *reason,
                            const char *remedy)
{
    struct degradation added = degradation_of(kind, reason), *known = find_degradation(run, kind);
    if (*remedy)
        added.remedy = pool_add(&run->strings, remedy);
    if (!known) {
        *array_push(&run->manifest.degradations) = added;
        return;
    }
    if (strstr(known->reason, reason) || text_ends_with(known->reason, MORE))
        return;
    known->reason = strlen(known->reason) < LONG_REASON_BYTES
                        ? pool_printf(&run->strings, "%s; %s", known->reason, reason)
                        : pool_printf(&run->strings, "%s" MORE, known->reason);
    if (!strstr(known->remedy, added.remedy))
        known->remedy = pool_printf(&run->strings, "%s; %s", known->remedy, added.remedy);
}

void run_degrade(struct run *run, enum degradation_kind kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_degradation(run, kind, pool_vprintf(&run->strings, format, args), "");
    va_end(args);
}

void run_degrade_with_remedy(struct run *run, enum degradation_kind kind, const char *remedy,
                             const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_degradation(run, kind, pool_vprintf(&run->strings, format, args), remedy);
    va_end(args);
}

void run_forget_degradation(struct run *run, enum degradation_kind kind)
{
    struct degradation *found = find_degradation(run, kind);
    if (found) {
        const struct degradation *last =
            &run->manifest.degradations.items[--run->manifest.degradations.count];
        memmove(found, found + 1, (size_t)(last - found) * sizeof *found);
    }
}
