#include "job/simulate/timeline.h"

#include <inttypes.h>
#include <math.h>

#include "base/memory.h"
#include "base/ranges.h"
#include "base/text.h"
#include "base/units.h"
#include "job/simulate/link_settings.h"

#define BY_TIMELINE "a GPU timeline"
#define BY_TCP "gloo's TCP"
#define BY_FIT "the measured collectives"
#define MOST_OPS 5e7 /* over all simulated ranks; each takes about 400 bytes */

void timeline_preset(struct sim_settings *settings)
{
    struct error ignored;
    sim_settings_set(settings, "CommCollectiveSynchronization", "false", BY_TIMELINE, &ignored);
    sim_settings_set(settings, "ProcessGroupSerialization", "false", BY_TIMELINE, &ignored);
}

static bool has_any(const struct sim_settings *settings, const char *patterns)
{
    for (const struct sim_key *key = sim_keys; key->name; key++)
        if (settings->given[key - sim_keys].origin && text_matches_any(key->name, patterns))
            return true;
    return false;
}

static int apply_speed_ups(struct gpu_replay *replay, const speed_up_list *speed_ups,
                           struct error *err)
{
    size_t names = replay->trace.pivot->activity_names.count;
    replay->speeds = speed_ups->count ? memory_new(names, sizeof *replay->speeds) : NULL;
    array_each (speed_up, speed_ups) {
        bool is_found = false;
        for (size_t i = 0; i < names; i++) {
            const struct meaning *meaning = &replay->trace.meanings[i];
            if (meaning->use == USE_COMMUNICATION ||
                (!text_equal(meaning->name, speed_up->function) &&
                 !text_equal(meaning->label, speed_up->function)))
                continue;
            replay->speeds[i] = speed_up->factor;
            is_found = true;
        }
        if (!is_found)
            return error_set(err,
                             "--faster: no kernel that computes, operator or function is called "
                             "'%s'; 'firn report' lists them",
                             speed_up->function);
    }
    return 0;
}

/* A data-parallel job is simulated whole, however few of its ranks were traced. */
static int choose_ranks(struct replaying *replaying, struct error *err)
{
    struct gpu_replay *replay = &replaying->timeline;
    const char *obstacle = gpu_replay_obstacle(replay), *run = replaying->run.directory.text;
    if (replaying->ranks && obstacle)
        return error_set(err, "--ranks is for data-parallel jobs, and '%s' is none: %s", run,
                         obstacle);
    replay->is_scaled = !obstacle;
    if (replay->is_scaled)
        replay->ranks = (int32_t)(replaying->ranks ? replaying->ranks : replay->trace.world_size);
    double ops = (double)replay->ranks * (double)replay->trace.ranks.items->ops.count;
    if (ops > MOST_OPS || replay->ranks > MOST_RANKS)
        return error_set(err,
                         "%d ranks of '%s' have %s kernels, and the limit is %s; give fewer with "
                         "--ranks, or trace fewer steps",
                         replay->ranks, run, show_count(ops).text, show_count(MOST_OPS).text);
    return 0;
}

static int fit_link(const struct replaying *replaying, struct sim_settings *settings,
                    struct error *err)
{
    const struct gpu_trace *trace = &replaying->timeline.trace;
    double bandwidth, latency;
    bool has_size = false, is_any_modelled = !trace->collectives.count;
    array_each (collective, &trace->collectives) {
        has_size |= collective->bytes >= 0;
        is_any_modelled |= gpu_is_modelled(&replaying->timeline, collective);
    }
    if (!is_any_modelled)
        return error_set(err, "only the own network of '%s' can be replayed, as %s",
                         replaying->run.directory.text,
                         has_size ? "none of its collectives could be matched across a whole "
                                    "group; import all ranks, from PyTorch 2.3 or later"
                                  : "no collective has a size; profile with record_shapes=True");
    if (settings->dimensions.count || replaying->has_mapping ||
        has_any(settings, "Bandwidth GpusPerNode") ||
        !gpu_fit_link(&replaying->timeline, &bandwidth, &latency))
        return 0;
    if (!sim_settings_has(settings, "Latency") &&
        link_set_latency(settings, latency, BY_FIT, err) < 0)
        return -1;
    return link_set_bandwidth(settings, fmin(fmax(bandwidth, 1), 1e17), BY_FIT, err);
}

/* gloo runs over TCP, where a packet of 1448 bytes has 66 of headers, and every second one is
 * acknowledged by as many. A measured link has paid for that already. */
static void charge_for_tcp(const struct replaying *replaying, struct sim_settings *settings)
{
    const struct gpu_trace *trace = &replaying->timeline.trace;
    struct error ignored;
    if (trace->has_device || replaying->is_link_given ||
        text_equal(sim_settings_origin(settings, "Bandwidth"), BY_FIT) ||
        has_any(settings, "HeaderBytes PacketPayloadSize"))
        return;
    sim_settings_set(settings, "PacketPayloadSize", "1448", BY_TCP, &ignored);
    sim_settings_set(settings, "HeaderBytes", "99", BY_TCP, &ignored);
}

int timeline_open(struct replaying *replaying, struct sim_settings *settings, struct error *err)
{
    struct gpu_replay *replay = &replaying->timeline;
    gpu_replay_open(replay, &replaying->run.pivot);
    if (!replay->ranks)
        return error_set(err, "'%s' has no kernel or operator to replay",
                         replaying->run.directory.text);
    if (apply_speed_ups(replay, &replaying->speed_ups, err) < 0)
        return -1;
    if (!replaying->ranks && !replaying->has_mapping && !settings->dimensions.count &&
        !has_any(
            settings,
            "Topology Bandwidth Latency GpusPerNode ScaleUp[BL]* HeaderBytes SlowLinks *Algorithm"))
        return sim_settings_set(settings, "Latency", "0", BY_TIMELINE, err);
    replay->mode = REPLAY_ON_NETWORK;
    if (choose_ranks(replaying, err) < 0 || fit_link(replaying, settings, err) < 0)
        return -1;
    charge_for_tcp(replaying, settings);
    return 0;
}

static void count_unfaithful(const struct gpu_replay *replay, struct replay_row *row,
                             struct run *simulated)
{
    const struct gpu_trace *trace = &replay->trace;
    double ns = 0;
    array_each (rank, &trace->ranks) {
        row->calls += (double)rank->ops.count;
        array_each (op, &rank->ops) {
            const struct gpu_collective *collective =
                op->use == USE_COMMUNICATION ? collective_of(trace, op) : NULL;
            if (!collective ||
                (replay->mode == REPLAY_AS_MEASURED
                     ? gpu_is_matched(trace, collective) && collective->members >= collective->size
                     : gpu_is_modelled(replay, collective)))
                continue;
            row->unfaithful_calls++;
            ns += (double)(op->row->end_ns - op->row->start_ns);
        }
    }
    row->unfaithful_share =
        fmin(1, ns / fmax(1, (double)row->measured_ns * (double)trace->ranks.count));
    if (row->unfaithful_calls > 0)
        replaying_note(
            simulated, NOTE_UNFAITHFUL, "%s parts of collectives, with %s of the time, %s",
            show_count(row->unfaithful_calls).text, show_share(row->unfaithful_share).text,
            replay->mode == REPLAY_AS_MEASURED
                ? "keep their waiting, as they could not be matched with all other members"
                : "keep their measured time on any network, as they have no size or could not be "
                  "matched with all other members");
}

static void note_ranks(const struct gpu_replay *replay, struct run *simulated)
{
    const struct gpu_trace *trace = &replay->trace;
    struct ranges traced = {0};
    array_each (rank, &trace->ranks)
        ranges_add(&traced, rank->id);
    if (replay->ranks > traced.count)
        replaying_note(simulated, NOTE_NOTICE,
                       "each of the %d ranks does the work of a traced one (%s), so the batch of a "
                       "rank stays the same",
                       replay->ranks, ranges_phrase(&traced, "rank"));
    else if (trace->ranks.items[trace->ranks.count - 1].id >= traced.count)
        replaying_note(simulated, NOTE_NOTICE, "the simulation numbers what was traced (%s) from 0",
                       ranges_phrase(&traced, "rank"));
    ranges_free(&traced);
}

void timeline_tabulate(const struct replaying *replaying, const struct sim_settings *settings,
                       struct replay_row *row, struct run *simulated)
{
    const struct gpu_replay *replay = &replaying->timeline;
    row->measured_ns = replay->trace.length_ns;
    row->steps = replay->trace.steps;
    row->is_timeline = true;
    count_unfaithful(replay, row, simulated);
    note_ranks(replay, simulated);
    if (replay->mode == REPLAY_AS_MEASURED && simulated->pivot.simulations.count)
        simulated->pivot.simulations.items->network =
            "the job's own network, where each collective takes its measured transfer time";
    if (text_equal(sim_settings_origin(settings, "Bandwidth"), BY_FIT))
        replaying_note(simulated, NOTE_NOTICE,
                       "the links are fitted to the measured collectives%s; for ranks on further "
                       "nodes, give --gpus-per-node and --bandwidth",
                       (int64_t)replay->trace.ranks.count < replay->trace.world_size
                           ? ", whose waiting for untraced ranks makes them seem slow"
                           : "");
    if (run_is_degraded(&replaying->run, DEGRADED_GPU_TRACE_INCOMPLETE))
        run_degrade(simulated, DEGRADED_GPU_TRACE_INCOMPLETE,
                    "a part of the GPU's work is missing from the run");
}
