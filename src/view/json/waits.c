#include "view/json/waits.h"

#include <math.h>

#define SHARED_OUT \
    "the kernel counts bytes and calls by thread, and they are shared out among its files"
#define SHARED_BY_SAMPLES "it is shared out by samples"
enum {
    MOST_WAITS = 200,
    MOST_FILES = 1000,
    MOST_LINES = 20,
    MOST_FUNCTIONS = 50,
    MOST_THREADS = 10000,
    MOST_TERSE_THREADS = 256,
};

static void put_seconds(json_t *json, const char *key, double seconds)
{
    quantity_put(json, key, quantity_measured(key, seconds, UNIT_SECONDS));
}

static void put_estimate(json_t *json, const char *key, double value, enum unit unit,
                         const char *reason)
{
    quantity_put(json, key, quantity_doubt(quantity_measured(key, value, unit), reason));
}

void place_json_put(json_t *json, struct source_place place)
{
    json_put_text(json, "function", place.function);
    json_put_text(json, "file", place.file);
    json_put(json, "line", place.file ? json_integer(place.line) : json_null());
}

static void put_threads(json_t *threads, const struct analysis *analysis, size_t most)
{
    array_each (track, &analysis->run->pivot.tracks) {
        const struct thread_time *thread = &analysis->threads.of_track[track->id];
        if (!(thread_life(thread) > 0) || json_array_size(threads) == most)
            continue;
        json_t *json = json_push_object(threads);
        json_put_int(json, "rank", track->rank);
        json_put_int(json, "pid", track->pid);
        json_put_int(json, "tid", track->tid);
        json_put_number(json, "wall_seconds", thread_life(thread));
        json_put_number(json, "running_seconds", thread->running);
        json_put_number(json, "cpu_wait_seconds", thread->runnable);
        json_put_number(json, "blocked_seconds", thread->blocked);
        json_put_number(json, "idle_seconds", analysis->waits.idle_of_track[track->id]);
    }
}

static void put_waits(json_t *list, const struct waits *waits)
{
    for (size_t i = 0; i < waits->count && i < MOST_WAITS; i++) {
        const struct wait *wait = &waits->items[i];
        json_t *json = json_push_object(list);
        json_put_text(json, "kind", wait_kind_names[wait->key.kind]);
        place_json_put(json, wait->key.place);
        json_put_text(json, "what", wait->key.what);
        json_put_text(json, "path", wait->path);
        put_seconds(json, "seconds", wait->seconds);
        put_estimate(json, "held_seconds", wait->held_seconds, UNIT_SECONDS,
                     "it follows from what the other threads do meanwhile");
        json_put_bool(json, "idle", wait_is_idle(wait));
        json_put(json, "threads", wait->threads ? json_integer(wait->threads) : json_null());
    }
}

static void put_file(json_t *json, const struct file_use *file)
{
    json_put_text(json, "path", file->key);
    put_estimate(json, "read_bytes", file->read_bytes, UNIT_BYTES, SHARED_OUT);
    put_estimate(json, "written_bytes", file->written_bytes, UNIT_BYTES, SHARED_OUT);
    put_estimate(json, "calls", file->reads + file->writes, UNIT_COUNT, SHARED_OUT);
    put_estimate(json, "seconds", file->seconds, UNIT_SECONDS,
                 file->seconds > 0 ? NULL : "no sample has met a call on it");
    put_seconds(json, "sync_seconds", file->sync_seconds);
    json_put_number(json, "bytes_per_read", file->reads > 0 ? file->read_bytes / file->reads : NAN);
    json_put_number(json, "bytes_per_write",
                    file->writes > 0 ? file->written_bytes / file->writes : NAN);
    json_t *lines = json_put_array(json, "lines");
    for (size_t i = 0; i < file->lines.count && i < MOST_LINES; i++) {
        const struct file_line *line = &file->lines.items[i];
        json_t *item = json_push_object(lines);
        place_json_put(item, line->place);
        json_put_text(item, "call", line->call);
        put_seconds(item, "seconds", line->seconds);
        put_estimate(item, "calls", round(line->calls), UNIT_COUNT, SHARED_BY_SAMPLES);
        put_estimate(item, "bytes", round(line->bytes), UNIT_BYTES, SHARED_BY_SAMPLES);
    }
}

static json_t *openmp_json(const struct openmp *openmp)
{
    if (!openmp->threads)
        return json_null();
    json_t *json = json_object();
    json_put_int(json, "threads", openmp->threads);
    quantity_put(json, "serial_share",
                 quantity_measured("serial_share",
                                   fmin(1, openmp->serial_seconds / openmp->master_seconds),
                                   UNIT_RATIO));
    put_seconds(json, "serial_seconds", openmp->serial_seconds);
    put_seconds(json, "idle_seconds", openmp->idle_seconds);
    json_t *regions = json_put_array(json, "regions");
    array_each (region, &openmp->regions) {
        json_t *item = json_push_object(regions);
        place_json_put(item, region->place);
        put_seconds(item, "work_seconds", region->work_seconds);
        put_estimate(item, "barrier_seconds", region->barrier_seconds, UNIT_SECONDS,
                     openmp->regions.count > 1
                         ? "waiting at the ends of regions is shared out as their work is uneven"
                         : NULL);
        put_seconds(item, "critical_seconds", region->critical_seconds);
        json_put_number(item, "imbalance", region->busiest_seconds / region->mean_seconds);
    }
    return json;
}

static void put_memory(json_t *json, const struct memory_use *memory)
{
    quantity_put(json, "peak_bytes", memory->peak_bytes);
    quantity_put(json, "page_faults", memory->faults);
    quantity_put(json, "fault_seconds", memory->fault_seconds);
    put_seconds(json, "release_seconds", memory->release_seconds);
    json_put_number(json, "growth_bytes_per_second",
                    memory->growth_bytes > 0 ? memory->growth_bytes / memory->growth_seconds : NAN);
    json_t *functions = json_put_array(json, "functions");
    for (size_t i = 0; i < memory->functions.count && i < MOST_FUNCTIONS; i++) {
        const struct faulting_function *function = &memory->functions.items[i];
        json_t *item = json_push_object(functions);
        place_json_put(item, function->place);
        put_estimate(item, "page_faults", round(function->faults), UNIT_COUNT, SHARED_BY_SAMPLES);
        put_seconds(item, "seconds", function->seconds);
    }
}

void waits_json_put(json_t *report, const struct analysis *analysis, bool terse)
{
    put_threads(json_put_array(report, "threads"), analysis,
                terse ? MOST_TERSE_THREADS : MOST_THREADS);
    put_waits(json_put_array(report, "waits"), &analysis->waits);
    json_t *files = json_put_array(report, "files");
    for (size_t i = 0; i < analysis->files.count && i < MOST_FILES; i++)
        put_file(json_push_object(files), &analysis->files.items[i]);
    json_put(report, "openmp", openmp_json(&analysis->openmp));
    put_memory(json_put_object(report, "memory"), &analysis->memory);
}
