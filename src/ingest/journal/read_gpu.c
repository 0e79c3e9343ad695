#include "base/text.h"
#include "ingest/journal/gpu.h"
#include "ingest/journal/reading.h"
#include "symbols/demangle.h"
#include "wire/gpu.h"

#define LOST_NAME "[a name that was lost]"

enum {
    MOST_RECORDED = MOST_ACTIVITIES / 4 /* so that the end of a large job needs no more than 1 GB */
};

struct journal_name {
    int64_t key;
    const char *text;
    uint32_t rows[ACTIVITY_KIND_COUNT]; /* each plus 1 */
};

struct gpu_journals gpu_journals_new(void)
{
    return (struct gpu_journals){MAP_OF(struct journal_name), MAP_OF(struct journal_device)};
}

static const char *text_of(const struct journal_name *name)
{
    return name && name->text ? name->text : LOST_NAME;
}

const char *gpu_journals_name(struct gpu_journals *journals, int64_t name)
{
    return text_of(map_find(&journals->names, &name));
}

static void add_activity(struct gpu_journals *journals, struct run *run, int64_t rank,
                         int64_t launch_ns, const struct gpu_entry_record *record)
{
    while (journals->ranks.count <= (size_t)rank)
        *array_push(&journals->ranks) = loose_trace_new();
    struct loose_trace *trace = &journals->ranks.items[rank];
    if (trace->activities.count >= MOST_RECORDED / run->pivot.ranks.count) {
        journals->is_cut = true;
        return;
    }
    enum activity_kind kind = record->kind == GPU_ENTRY_KERNEL ? ACTIVITY_KERNEL
                              : record->kind == GPU_ENTRY_COPY ? ACTIVITY_COPY
                              : record->kind == GPU_ENTRY_CALL ? ACTIVITY_CALL
                                                               : ACTIVITY_ANNOTATION;
    struct place_key place = {.pid = record->pid, .tid = record->place};
    if (is_on_device(kind))
        place = (struct place_key){.is_stream = true,
                                   .pid = record->pid,
                                   .device = record->place,
                                   .stream = record->stream};
    struct loose_activity activity = {
        .start_ns = launch_ns + record->start_ns,
        .end_ns = launch_ns + record->start_ns + record->duration_ns,
        .bytes = record->bytes - 1,
        .correlation = record->correlation,
        .name = (uint32_t)map_intern(&journals->names, &record->name, NULL),
        .place = loose_trace_place(trace, place),
        .kind = kind,
    };
    if (kind == ACTIVITY_ANNOTATION)
        activity.collective = loose_trace_collective(
            trace, (struct activity_collective_row){.group_size = record->stream});
    *array_push(&trace->activities) = activity;
}

static bool add_entry(struct gpu_journals *journals, struct run *run, int64_t rank,
                      int64_t launch_ns, const struct gpu_entry_record *record)
{
    if (!is_amount(record->start_ns) || !is_amount(record->duration_ns) ||
        !is_amount(record->bytes) || !is_amount(record->stream))
        return false;
    if (record->kind == GPU_ENTRY_DEVICE) {
        struct journal_device *device = map_add(
            &journals->devices, &(struct device_key){rank, record->pid, record->place}, NULL);
        device->uuid = pool_add(&run->strings, record->text);
        device->model = record->name;
    } else if (record->kind >= GPU_ENTRY_KERNEL && record->kind < GPU_ENTRY_KIND_COUNT) {
        add_activity(journals, run, rank, launch_ns, record);
    }
    return true;
}

bool gpu_journals_add(struct gpu_journals *journals, struct run *run, int64_t rank,
                      int64_t launch_ns, const struct record *record)
{
    if (record->type == RECORD_GPU_ENTRY)
        return add_entry(journals, run, rank, launch_ns, &record->gpu_entry);
    if (record->type == RECORD_GPU_NAME) {
        struct journal_name *name = map_add(&journals->names, &record->gpu_name.name, NULL);
        const char *text = record->gpu_name.text;
        if (!name->text)
            name->text = text_starts_with(text, "_Z") ? demangle_signature(&run->strings, text)
                                                      : pool_add(&run->strings, text);
    } else if (record->type == RECORD_KERNEL_TOTAL) {
        struct journal_total total = {rank, record->kernel_total};
        if (!is_amount(total.record.time_ns) || !is_amount(total.record.count) ||
            !is_amount(total.record.duration_ns))
            return false;
        total.record.time_ns += launch_ns;
        *array_push(&journals->totals) = total;
    }
    return true;
}

static void name_activities(struct gpu_journals *journals, struct activity_tables *tables,
                            struct loose_trace *trace)
{
    array_each (activity, &trace->activities) {
        struct journal_name *name = (struct journal_name *)journals->names.entries + activity->name;
        const char *text = text_of(name);
        if (!name->rows[activity->kind])
            name->rows[activity->kind] = activity_name(tables, activity->kind, text) + 1;
        activity->name = name->rows[activity->kind] - 1;
        if (activity->collective)
            trace->collectives.items[activity->collective - 1].name = text;
    }
}

/* That of the first GPU on which the rank has run anything, or else of the job's first; or NULL. */
static const char *model_of(struct gpu_journals *journals, int64_t rank)
{
    map_each (struct place_key, place, &journals->ranks.items[rank].places) {
        const struct journal_device *used =
            map_find(&journals->devices, &(struct device_key){rank, place->pid, place->device});
        if (place->is_stream && used)
            return gpu_journals_name(journals, used->model);
    }
    const struct journal_device *first = journals->devices.entries;
    return journals->devices.count ? gpu_journals_name(journals, first->model) : NULL;
}

void gpu_journals_finish(struct gpu_journals *journals, struct run *run)
{
    struct activity_tables tables =
        journals->ranks.count ? activity_tables_of(run) : (struct activity_tables){0};
    array_each (trace, &journals->ranks) {
        int64_t rank = trace - journals->ranks.items;
        if (trace->activities.count)
            *array_push(&run->pivot.activity_traces) = (struct activity_trace_row){
                .rank = rank,
                .gpu = model_of(journals, rank),
                .world_size = (int64_t)run->pivot.ranks.count,
            };
        name_activities(journals, &tables, trace);
        activities_append(&tables, trace, rank, run->pivot.ranks.items[rank].start_ns);
    }
    if (journals->is_cut)
        run_degrade(run, DEGRADED_GPU_TRACE_INCOMPLETE,
                    "a run's tables take %d records of all its ranks together", MOST_RECORDED);
    gpu_add_kernel_series(journals, run);
    activity_tables_free(&tables);
    map_free(&journals->names);
    map_free(&journals->devices);
    array_free(&journals->ranks);
    array_free(&journals->totals);
}
