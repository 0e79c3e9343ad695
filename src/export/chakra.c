/* A traced run or a GPU timeline as Chakra traces, one for each rank. */
#include "base/output.h"
#include "base/text.h"
#include "comm/gpu/replay.h"
#include "comm/trace_set.h"
#include "comm/traced.h"
#include "export/export.h"

/* A replay needs every rank, and takes the time between two calls for a computation. */
static int need_replayable(const struct analysis *analysis, struct error *err)
{
    const struct region *region = &analysis->profile.region;
    if (region->rank_count < region->all_ranks)
        return error_set(err,
                         "a Chakra trace needs all ranks, and the selection has %s only; export it "
                         "as perfetto or csv",
                         region->text);
    array_each (phase, &analysis->phases)
        if (text_equal(phase->name, region->selection.phase) && phase->count > 1)
            return error_set(err,
                             "a Chakra trace is one stretch of time, and the phase '%s' repeats; "
                             "choose one repeat with --from and --to",
                             phase->name);
    return 0;
}

static int write_traces(const struct trace_set *traces, struct error *err)
{
    struct buffer trace = {0};
    struct file_batch batch = {0};
    int result = directory_create(path_parent(traces->prefix.text).text, err);
    for (int32_t rank = 0; rank < traces->ranks && result == 0; rank++) {
        trace_set_load(traces, rank, &trace, err);
        result =
            batch_add(&batch, path_of("%s.%d.et", traces->prefix.text, rank).text, &trace, err);
    }
    buffer_free(&trace);
    return batch_finish(&batch, result, err);
}

static int export_timeline(const struct run *run, struct trace_set traces, struct error *err)
{
    struct gpu_replay replay;
    gpu_replay_open(&replay, &run->pivot);
    replay.mode = REPLAY_FOR_EXPORT;
    traces.ranks = replay.ranks;
    traces.timeline = &replay;
    int result = replay.ranks ? write_traces(&traces, err)
                              : error_set(err, "no kernel or operator of '%s' is selected",
                                          run->directory.text);
    gpu_replay_close(&replay);
    return result;
}

int export_chakra(const struct analysis *analysis, const char *directory, struct error *err)
{
    const struct run *run = analysis->run;
    struct trace_set traces = {
        path_of("%s/%s", directory, path_plain_name(run->manifest.name).text),
        .ranks = (int32_t)run->pivot.ranks.count};
    if (pivot_replays_timeline(&analysis->profile.whole->pivot))
        return export_timeline(run, traces, err);
    if (traced_need_calls(run, err) < 0 || need_replayable(analysis, err) < 0)
        return -1;
    struct traced traced;
    traces.traced = &traced;
    int result =
        traced_open(&traced, run, DEFAULT_EAGER_BYTES, err) < 0 ? -1 : write_traces(&traces, err);
    traced_close(&traced);
    return result;
}
