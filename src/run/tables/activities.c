#include "run/tables/declare.h"

/* clang-format off */
const char *const activity_kind_names[ACTIVITY_KIND_COUNT] = {
    "python", "annotation", "operator", "call", "collective", "kernel", "copy"};

const struct table_schema activities_tables[] = {
    {TABLE(activity_traces, activity_trace_row, "Where the activities come from: a row for each imported file, or for each rank of `firn run --gpu`."), .columns = {
        {ROW_OF(ranks, activity_trace_row, rank, "the rank")},
        {OPTIONAL(activity_trace_row, file, "that was imported")},
        {OPTIONAL(activity_trace_row, gpu, "the model")},
        {AMOUNT(activity_trace_row, world_size, "the job's number of ranks; 0 if the trace does not tell")},
        {AMOUNT(activity_trace_row, smallest_group, "the size of its smallest process group of several ranks; 0 likewise")},
        {AMOUNT(activity_trace_row, left_out_ns, "the time between earlier cycles of the profiler, which the run's clock skips")},
    }},
    {TABLE(activity_names, activity_name_row, "What activities are called."), .columns = {
        {ID(activity_name_row)},
        {COLUMN(activity_name_row, kind, "`kernel` or `copy` on a stream; on a thread `call` of CUDA or HIP, `operator`, `annotation`, `python`, or gloo's `collective`")},
        {COLUMN(activity_name_row, name, "in full")},
    }},
    {TABLE(activities, activity_row, "The spans of a GPU timeline, one by one. Each rank has its own clock."), .columns = {
        {ROW_OF(tracks, activity_row, track, "the stream or the thread")},
        {ROW_OF(activity_names, activity_row, name, "what it is")},
        {AMOUNT(activity_row, start_ns, "when it began")},
        {AMOUNT(activity_row, end_ns, "when it ended")},
        {ROW_OF(activities, activity_row, cause, "an earlier row: the call that launched it, or on a thread the activity around it; or -1"), .optional = true},
        {AMOUNT(activity_row, bytes, "that it copies, or that the rank puts into its collective; or -1"), .optional = true},
    }},
    {TABLE(activity_collectives, activity_collective_row, "What an activity tells of the collective that it runs or launches."), .columns = {
        {ROW_OF(activities, activity_collective_row, activity, "the activity")},
        {COLUMN(activity_collective_row, name, "as the library has it, such as `allreduce`")},
        {OPTIONAL(activity_collective_row, group, "the name of its process group")},
        {OPTIONAL(activity_collective_row, members, "their ranks, as the trace lists them")},
        {AMOUNT(activity_collective_row, group_size, "0 if it is not told")},
    }},
    {0},
};
/* clang-format on */
