#include "run/migrate.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "run/tables/declare.h"

/* Format 1 knew only CPU time, and named a thread in each row. */
struct old_sample {
    int64_t bucket, pid, tid, location, count, weight_ns;
};

struct old_stack {
    int64_t bucket, pid, tid, frame, cut, count, weight_ns, merged;
};

/* clang-format off */
#define OLD(row, member) {COLUMN(row, member, "")}
static const struct table_schema old_samples = {TABLE(samples, old_sample, ""), .columns = {
    OLD(old_sample, bucket), OLD(old_sample, pid), OLD(old_sample, tid), OLD(old_sample, location),
    OLD(old_sample, count), OLD(old_sample, weight_ns),
}};
static const struct table_schema old_stacks = {TABLE(stacks, old_stack, ""), .columns = {
    OLD(old_stack, bucket), OLD(old_stack, pid), OLD(old_stack, tid), OLD(old_stack, frame),
    OLD(old_stack, cut), OLD(old_stack, count), OLD(old_stack, weight_ns), OLD(old_stack, merged),
}};
/* clang-format on */

struct known_thread {
    struct thread_key {
        int64_t rank, pid, tid;
    } key;
};

const struct table_schema *migration_old_table(int64_t format, const struct table_schema *table)
{
    if (format != 1)
        return NULL;
    return text_equal(table->name, old_samples.name)  ? &old_samples
           : text_equal(table->name, old_stacks.name) ? &old_stacks
                                                      : NULL;
}

/* NO_ROW for a bucket that does not exist, which the check of the table then refuses. */
static int64_t track_for(struct pivot *pivot, struct map *threads, int64_t bucket, int64_t pid,
                         int64_t tid)
{
    if ((uint64_t)bucket >= pivot->buckets.count)
        return NO_ROW;
    bool added;
    struct thread_key key = {rank_in(pivot, bucket), pid, tid};
    int64_t id = (int64_t)map_index(threads, map_add(threads, &key, &added));
    if (added)
        *array_push(&pivot->tracks) = (struct track_row){id, key.rank, TRACK_THREAD, pid, tid};
    return id;
}

void migration_convert(struct pivot *pivot, const struct table_schema *old, struct rows rows)
{
    const int64_t metric = 0;
    if (!pivot->metrics.count)
        *array_push(&pivot->metrics) = (struct metric_row){metric, METRIC_CPU_TIME, "ns"};
    struct map threads = MAP_OF(struct known_thread);
    array_each (track, &pivot->tracks)
        map_add(&threads, &(struct thread_key){track->rank, track->pid, track->tid}, NULL);
    for (size_t i = 0; i < rows.count && old == &old_samples; i++) {
        struct old_sample row = ((const struct old_sample *)rows.items)[i];
        int64_t track = track_for(pivot, &threads, row.bucket, row.pid, row.tid);
        *array_push(&pivot->samples) = (struct sample_row){
            metric, track, row.bucket, NO_ROW, row.location, row.count, row.weight_ns};
    }
    for (size_t i = 0; i < rows.count && old == &old_stacks; i++) {
        struct old_stack row = ((const struct old_stack *)rows.items)[i];
        int64_t track = track_for(pivot, &threads, row.bucket, row.pid, row.tid);
        *array_push(&pivot->stacks) =
            (struct stack_row){metric,  track,     row.bucket,    NO_ROW,    row.frame,
                               row.cut, row.count, row.weight_ns, row.merged};
    }
    map_free(&threads);
    free(rows.items);
}

void migration_finish(struct run *run)
{
    if (run->manifest.format == 1)
        pivot_add_sensed_phases(&run->pivot, &run->strings);
}
