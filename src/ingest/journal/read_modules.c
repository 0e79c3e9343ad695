/* The records of modules and of Python's functions, and the locations that other records name.
 * Ranks share the rows of all three. */
#include <sys/utsname.h>

#include "base/text.h"
#include "ingest/journal/reading.h"

struct module_key {
    const char *path, *build_id; /* pooled */
    int64_t kind, size, mtime_ns;
};

static const char *const kind_names[MODULE_KIND_COUNT] = {
    [MODULE_FILE] = KIND_FILE,       [MODULE_KERNEL] = KIND_KERNEL,
    [MODULE_VDSO] = KIND_VDSO,       [MODULE_GENERATED] = KIND_GENERATED,
    [MODULE_UNKNOWN] = KIND_UNKNOWN, [MODULE_PYTHON] = KIND_PYTHON,
};

void modules_begin(struct reading *reading)
{
    reading->modules = SET_OF(struct module_key);
}

/* Process IDs repeat across nodes, so a perf map here says nothing of a rank elsewhere. */
static bool ran_elsewhere(const struct reading *reading)
{
    struct utsname system = {0};
    uname(&system);
    return run_is_parallel(reading->draft->run) &&
           !text_equal(reading->pivot->ranks.items[reading->stream->key].host, system.nodename);
}

static int64_t module_row(struct reading *reading, struct module_record record)
{
    bool generated = record.kind == MODULE_GENERATED;
    record.path =
        pool_add(reading->strings, generated && ran_elsewhere(reading) ? "" : record.path);
    record.build_id = keep_text(reading, record.build_id);
    struct module_key key = {record.path, record.build_id, record.kind};
    if (record.kind == MODULE_FILE && !record.build_id) {
        key.size = record.size;
        key.mtime_ns = record.mtime_ns;
    }
    bool added;
    int64_t id = map_intern(&reading->modules, &key, &added);
    if (added) {
        *array_push(&reading->pivot->modules) =
            (struct module_row){id, kind_names[record.kind], record.path, record.build_id};
        *array_push(&reading->draft->modules) = (struct draft_module){
            record, .is_launcher = text_matches_any(path_base(record.path), LAUNCHER_PROGRAMS)};
    }
    return id;
}

static bool add_module(struct reading *reading, const struct module_record *record)
{
    if (record->kind < 0 || record->kind >= MODULE_KIND_COUNT)
        return false;
    struct module_record module = *record;
    if (reading->stream->root_phase != NO_ROW) /* only the script's agent is still there */
        module.held_fd = 0;
    *array_push(&reading->stream->modules) = module_row(reading, module);
    return true;
}

static bool add_python_function(struct reading *reading,
                                const struct python_function_record *record)
{
    const row_list *modules = &reading->stream->modules;
    if ((uint64_t)record->module >= modules->count || !is_amount(record->first_line))
        return false;
    struct draft_python_function function = {{modules->items[record->module], record->offset},
                                             pool_add(reading->strings, record->name),
                                             pool_add(reading->strings, record->qualified_name),
                                             record->first_line};
    *(struct draft_python_function *)map_add(&reading->draft->python_functions, function.key,
                                             NULL) = function;
    return true;
}

int64_t reading_location(struct reading *reading, int64_t module, int64_t offset)
{
    struct location_key key = {.offset = offset};
    if ((uint64_t)module < reading->stream->modules.count)
        key.module = reading->stream->modules.items[module];
    else if (module >= 0 && reading->journal.skipped_bytes) /* its record was lost */
        key = (struct location_key){
            module_row(reading, (struct module_record){MODULE_UNKNOWN, "[unknown]", ""})};
    else
        return NO_ROW;
    /* Time in the vdso stays unnamed, so one location stands for all of it. */
    if (reading->draft->modules.items[key.module].record.kind == MODULE_VDSO)
        key.offset = 0;
    struct map *locations = &reading->draft->locations;
    return map_intern(locations, &key, NULL);
}

bool read_module_record(struct reading *reading, const struct record *record)
{
    if (record->type == RECORD_MODULE)
        return add_module(reading, &record->module);
    return record->type != RECORD_PYTHON_FUNCTION ||
           add_python_function(reading, &record->python_function);
}
