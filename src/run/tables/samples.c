#include "base/text.h"
#include "run/tables/declare.h"

const char *const state_kind_names[STATE_KIND_COUNT] = {
    [STATE_RUNNING] = "running",     [STATE_RUNNABLE] = "runnable",
    [STATE_BLOCKED] = "blocked",     [STATE_IN_KERNEL] = "in-kernel",
    [STATE_TRANSFERS] = "transfers", [STATE_PAGE_FAULTS] = "page-faults",
    [STATE_RESERVED] = "reserved",
};

const char *const state_object_names[OBJECT_COUNT] = {
    [OBJECT_NONE] = "",       [OBJECT_FILE] = "file",     [OBJECT_DEVICE] = "device",
    [OBJECT_PIPE] = "pipe",   [OBJECT_SOCKET] = "socket", [OBJECT_MUTEX] = "mutex",
    [OBJECT_CLOCK] = "clock", [OBJECT_GIL] = "gil",
};

static bool is_cpu_time(const struct pivot *pivot, int64_t metric)
{
    return text_equal(pivot->metrics.items[metric].name, METRIC_CPU_TIME);
}

static int64_t sample_pid(const void *pivot, const void *row)
{
    return track_of(pivot, ((const struct sample_row *)row)->track)->pid;
}

static int64_t sample_tid(const void *pivot, const void *row)
{
    return track_of(pivot, ((const struct sample_row *)row)->track)->tid;
}

static int64_t sample_cpu_ns(const void *pivot, const void *row)
{
    const struct sample_row *sample = row;
    return is_cpu_time(pivot, sample->metric) ? sample->weight : 0;
}

static int64_t stack_pid(const void *pivot, const void *row)
{
    return track_of(pivot, ((const struct stack_row *)row)->track)->pid;
}

static int64_t stack_tid(const void *pivot, const void *row)
{
    return track_of(pivot, ((const struct stack_row *)row)->track)->tid;
}

static int64_t stack_cpu_ns(const void *pivot, const void *row)
{
    const struct stack_row *stack = row;
    return is_cpu_time(pivot, stack->metric) ? stack->weight : 0;
}

/* clang-format off */
const struct table_schema samples_tables[] = {
    {TABLE(metrics, metric_row, "What samples measure."), .columns = {
        {ID(metric_row)},
        {COLUMN(metric_row, name, "`cpu-time` is the one that the samplers record; `wall-time`, `kernel-time`, `io-bytes`, `io-calls`, `page-faults` and `reserved-bytes` have a state")},
        {COLUMN(metric_row, unit, "of a sample's `weight`; `ns` for a time")},
    }},
    {TABLE(states, state_row, "What a thread was doing. A sample of `wall-time` is `running`, `runnable` or `blocked`, and only the last has a location."), .columns = {
        {ID(state_row)},
        {COLUMN(state_row, kind, "`running`, `runnable` (it waits for a CPU), `blocked`, `in-kernel`; or `transfers`, `page-faults` and `reserved` (growth of the address space), which are counts and no moments")},
        {OPTIONAL(state_row, call, "the system call, or `page-fault`; of `transfers`, `read` or `write`")},
        {OPTIONAL(state_row, object, "what the call works on: `file`, `device`, `pipe`, `socket`, `mutex`, `clock` or Python's `gil`")},
        {OPTIONAL(state_row, path, "of the file or the device")},
        {AMOUNT(state_row, size_bytes, "that one call moves, rounded down to three binary digits")},
        {AMOUNT(state_row, cpu, "on which the thread runs, or for which it waits")},
        {AMOUNT(state_row, allowed_cpus, "to how many CPUs a runnable thread is bound")},
        {AMOUNT(state_row, is_alone, "1 if no thread of the rank was running or runnable")},
        {AMOUNT(state_row, holds_lock, "1 if another thread waited for a mutex that this one held")},
    }},
    {TABLE(buckets, bucket_row, "The intervals into which each sampled rank's time is cut."), .columns = {
        {ID(bucket_row)},
        {ROW_OF(ranks, bucket_row, rank, "the sampled rank")},
        {AMOUNT(bucket_row, start_ns, "its start")},
        {AMOUNT(bucket_row, end_ns, "its end")},
        {AMOUNT(bucket_row, lost_samples, "dropped because the agent fell behind")},
        {AMOUNT(bucket_row, throttled_ns, "time for which the kernel suspended sampling")},
        {AMOUNT(bucket_row, lost_stacks, "samples that were kept, but whose stacks were dropped")},
        {AMOUNT(bucket_row, late_samples, "samples whose moment the kernel's tick or a busy CPU chose")},
    }},
    {TABLE(samples, sample_row, "Where each thread spent each metric, in order of bucket."), .columns = {
        {ROW_OF(metrics, sample_row, metric, "what was measured")},
        {ROW_OF(tracks, sample_row, track, "the thread")},
        {ROW_OF(buckets, sample_row, bucket, "when")},
        {ROW_OF(phases, sample_row, phase, "the innermost phase that was open, or -1"), .optional = true},
        {ROW_OF(locations, sample_row, location, "where")},
        {AMOUNT(sample_row, count, "samples; 0 for the metrics that have a state, so that the sum is that of CPU samples")},
        {AMOUNT(sample_row, weight, "how much of the metric they stand for")},
        {ROW_OF(states, sample_row, state, "what the thread was doing, or -1"), .optional = true},
        {DERIVED(weight_ns, sample_cpu_ns, "`weight` if the metric is `cpu-time`, and else 0")},
        {DERIVED(pid, sample_pid, "the track's process")},
        {DERIVED(tid, sample_tid, "the track's thread")},
    }},
    {TABLE(frames, frame_row, "The tree of the call stacks."), .columns = {
        {ID(frame_row)},
        {ROW_OF(frames, frame_row, parent, "the caller, an earlier row; -1 for the outermost"), .optional = true},
        {ROW_OF(locations, frame_row, location, "where this frame executes")},
    }},
    {TABLE(stacks, stack_row, "The samples that have a call stack. They add no weight to `samples`."), .columns = {
        {ROW_OF(metrics, stack_row, metric, "what was measured")},
        {ROW_OF(tracks, stack_row, track, "the thread")},
        {ROW_OF(buckets, stack_row, bucket, "when")},
        {ROW_OF(phases, stack_row, phase, "the innermost phase that was open, or -1"), .optional = true},
        {ROW_OF(frames, stack_row, frame, "the innermost frame")},
        {AMOUNT(stack_row, cut, "1 if unwinding stopped before the thread's first function")},
        {AMOUNT(stack_row, count, "samples, as in `samples`")},
        {AMOUNT(stack_row, weight, "how much of the metric they were drawn for; 0 in a run whose stacks all weigh alike")},
        {AMOUNT(stack_row, merged, "of those samples, how many had another, rare stack with the same innermost frame")},
        {ROW_OF(states, stack_row, state, "what the thread was doing, or -1"), .optional = true},
        {DERIVED(weight_ns, stack_cpu_ns, "`weight` if the metric is `cpu-time`, and else 0")},
        {DERIVED(pid, stack_pid, "the track's process")},
        {DERIVED(tid, stack_tid, "the track's thread")},
    }},
    {0},
};
/* clang-format on */
