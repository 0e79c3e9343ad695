#include "run/migrate.h"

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

enum {
    CPU_TIME_METRIC = 0 /* its row */
};

struct thread_key {
    int64_t rank, pid, tid;
};

static const struct table_schema *old_table(int64_t format, const struct table_schema *table)
{
    if (format != 1)
        return NULL;
    return text_equal(table->name, old_samples.name)  ? &old_samples
           : text_equal(table->name, old_stacks.name) ? &old_stacks
                                                      : NULL;
}

/* NO_ROW for a bucket that does not exist, which the check of the table then refuses. */
static int64_t track_for(struct migration *migration, int64_t bucket, int64_t pid, int64_t tid)
{
    struct pivot *pivot = migration->pivot;
    struct map *threads = &migration->threads;
    if ((uint64_t)bucket >= pivot->buckets.count)
        return NO_ROW;
    bool added;
    struct thread_key key = {rank_in(pivot, bucket), pid, tid};
    int64_t id = map_intern(threads, &key, &added);
    if (added)
        *array_push(&pivot->tracks) = (struct track_row){id, key.rank, TRACK_THREAD, pid, tid};
    return id;
}

bool migration_begin(struct migration *migration, struct run *run, const struct table_schema *table)
{
    struct pivot *pivot = &run->pivot;
    *migration = (struct migration){pivot, old_table(run->manifest.format, table),
                                    SET_OF(struct thread_key)};
    if (!migration->old)
        return false;
    if (!pivot->metrics.count)
        *array_push(&pivot->metrics) = (struct metric_row){CPU_TIME_METRIC, METRIC_CPU_TIME, "ns"};
    array_each (track, &pivot->tracks)
        map_add(&migration->threads, &(struct thread_key){track->rank, track->pid, track->tid},
                NULL);
    return true;
}

static void convert_sample(struct migration *migration, const struct old_sample *old)
{
    int64_t track = track_for(migration, old->bucket, old->pid, old->tid);
    *array_push(&migration->pivot->samples) = (struct sample_row){
        .metric = CPU_TIME_METRIC,
        .track = narrow_integer(track),
        .bucket = narrow_integer(old->bucket),
        .phase = NO_ROW,
        .location = narrow_integer(old->location),
        .state = NO_ROW,
        .count = old->count,
        .weight = old->weight_ns,
    };
}

static void convert_stack(struct migration *migration, const struct old_stack *old)
{
    int64_t track = track_for(migration, old->bucket, old->pid, old->tid);
    *array_push(&migration->pivot->stacks) = (struct stack_row){
        .metric = CPU_TIME_METRIC,
        .track = track,
        .bucket = old->bucket,
        .phase = NO_ROW,
        .frame = old->frame,
        .cut = old->cut,
        .count = old->count,
        .weight = old->weight_ns,
        .merged = old->merged,
        .state = NO_ROW,
    };
}

void migration_convert(struct migration *migration, const struct rows *rows)
{
    for (size_t i = 0; i < rows->count; i++) {
        if (migration->old == &old_samples)
            convert_sample(migration, (const struct old_sample *)rows->items + i);
        else
            convert_stack(migration, (const struct old_stack *)rows->items + i);
    }
}

void migration_end(struct migration *migration)
{
    map_free(&migration->threads);
}

void migration_finish(struct run *run)
{
    if (run->manifest.format == 1)
        pivot_add_sensed_phases(&run->pivot, &run->strings);
}
