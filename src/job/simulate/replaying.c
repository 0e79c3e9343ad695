#include "job/simulate/replaying.h"

#include <math.h>

#include "base/map.h"
#include "base/text.h"
#include "base/units.h"
#include "job/rebuild.h"
#include "job/simulate/link_settings.h"
#include "job/simulate/timeline.h"
#include "run/directory.h"
#include "sim/astra.h"

#define BY_MPI "a traced run"
#define BY_LINK "a ping-pong"
#define NOTABLE_SCALE 0.8
#define LARGE_REDUCTION_BYTES 65536

/* What MPIs commonly choose, as far as the simulator has it. */
static void choose_algorithms(const struct pivot *pivot, struct sim_settings *settings)
{
    double reductions = 0, bytes = 0;
    bool can_halve = true;
    array_each (row, &pivot->collectives) {
        reductions += text_equal(row->type, "AllReduce");
        bytes += text_equal(row->type, "AllReduce") ? (double)row->bytes : 0;
        can_halve &= !(row->members & (row->members - 1));
    }
    const char *const choices[][2] = {
        {"CommCollectiveSynchronization", "false"},
        {"ProcessGroupSerialization", "false"},
        {"AllReduceAlgorithm", can_halve                                    ? "halving-doubling"
                               : bytes > LARGE_REDUCTION_BYTES * reductions ? "ring"
                                                                            : "tree"},
        {"BarrierAlgorithm", can_halve ? "halving-doubling" : "tree"},
        {"ReduceAlgorithm", "tree"},
        {0},
    };
    struct error ignored;
    for (enum collective type = 0; type < COLLECTIVE_COUNT; type++) /* `auto` would be NCCL's */
        sim_settings_set(settings, path_of("%sAlgorithm", collective_names[type]).text,
                         algorithm_of(type, NULL)->name, BY_MPI, &ignored);
    for (size_t i = 0; choices[i][0]; i++)
        sim_settings_set(settings, choices[i][0], choices[i][1], BY_MPI, &ignored);
}

static int load_link(struct replaying *replaying, const char *path, struct error *err)
{
    json_t *json = astra_load_object(path, err);
    if (!json)
        return -1;
    link_from_json(&replaying->link, json, &replaying->run.strings);
    json_decref(json);
    if (!replaying->link.is_known)
        return error_set(err, "%s: it is not what 'firn ping-pong --json' prints", path);
    return 0;
}

static bool is_left_to_link(const struct sim_settings *settings, const char *name)
{
    return text_equal(sim_settings_origin(settings, name), BY_LINK);
}

static int set_latency(const struct replaying *replaying, double scale,
                       struct sim_settings *settings, struct error *err)
{
    /* The default network is a switch, where a path has two links. */
    double seconds = scale * replaying->link.seconds[ONE_WAY][0] / 2;
    return link_set_latency(settings, seconds, BY_LINK, err);
}

static int set_bandwidth(const struct replaying *replaying, double scale,
                         struct sim_settings *settings, struct error *err)
{
    double rate = link_fitted_bandwidth(&replaying->link, &replaying->run.pivot) / scale;
    return link_set_bandwidth(settings, rate, BY_LINK, err);
}

int replaying_load(struct replaying *replaying, const char *given, const char *link_path,
                   const struct settings *user, struct sim_settings *settings, struct error *err)
{
    const struct measured_link *link = &replaying->link;
    struct path directory;
    if (run_find(given, NULL, MEASURED_RUN, &directory, err) == 0 &&
        manifest_exists(directory.text)) {
        if (run_load(&replaying->run, directory.text, user, NAMING_NONE, err) < 0)
            return -1;
        replaying->link = replaying->run.manifest.link;
        if (pivot_replays_timeline(&replaying->run.pivot))
            timeline_preset(settings);
        else
            choose_algorithms(&replaying->run.pivot, settings);
    }
    replaying->is_link_given = link_path;
    if (link_path && load_link(replaying, link_path, err) < 0)
        return -1;
    if (!link->is_known || settings->dimensions.count)
        return 0;
    return set_latency(replaying, 1, settings, err) < 0
               ? -1
               : set_bandwidth(replaying, 1, settings, err);
}

/* For a replay on the run's own shared memory, the trace tells better than the ping-pong what calls
 * cost. */
static bool is_in_own_memory(const struct replaying *replaying)
{
    return !replaying->is_link_given && link_is_memory(&replaying->link);
}

/* Adapts the link to the trace, except where the user's settings have replaced it. */
static int adapt_to_trace(struct replaying *replaying, struct sim_settings *settings,
                          struct error *err)
{
    double scale = replaying->traced.link_scale;
    bool has_latency = is_left_to_link(settings, "Latency");
    if (!is_in_own_memory(replaying)) {
        if (has_latency) /* the link's latency includes the calls' times */
            replaying->traced.call_times = replaying->link.calls;
        return 0;
    }
    if (has_latency && set_latency(replaying, scale, settings, err) < 0)
        return -1;
    return scale < 1 && is_left_to_link(settings, "Bandwidth")
               ? set_bandwidth(replaying, scale, settings, err)
               : 0;
}

int replaying_find_traces(struct replaying *replaying, const char *given,
                          struct sim_settings *settings, struct trace_set *traces,
                          struct error *err)
{
    struct path prefix = path_join(
        given,
        path_plain_name(replaying->run.manifest.name ? replaying->run.manifest.name : "").text);
    if (pivot_replays_timeline(&replaying->run.pivot)) {
        int result = timeline_open(replaying, settings, err);
        *traces = (struct trace_set){prefix, .ranks = replaying->timeline.ranks,
                                     .timeline = &replaying->timeline};
        return result;
    }
    if (replaying->ranks)
        return error_set(
            err, "--ranks needs a run from 'firn import' or 'firn run --gpu', and '%s' is none",
            given);
    if (!replaying->run.manifest.name && replaying->speed_ups.count)
        return error_set(err, "--faster needs a run from 'firn run --trace', and '%s' is none",
                         given);
    if (!replaying->run.manifest.name)
        return trace_set_find(traces, given, err);
    if (traced_open(&replaying->traced, &replaying->run, settings->eager_bytes, err) < 0 ||
        adapt_to_trace(replaying, settings, err) < 0)
        return -1;
    if (replaying->speed_ups.count && !(replaying->traced.saved_ns = speed_ups_saved_ns(
                                            &replaying->speed_ups, &replaying->run, err)))
        return -1;
    if (!settings->dimensions.count && !sim_settings_has(settings, "Bandwidth"))
        return error_set(err,
                         "'%s' has no measured link; give --link FILE from 'firn ping-pong "
                         "--json', or --bandwidth and --latency",
                         given);
    *traces = (struct trace_set){prefix, .ranks = (int32_t)replaying->run.pivot.ranks.count,
                                 .traced = &replaying->traced};
    return 0;
}

void replaying_note(struct run *run, const char *kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    *array_push(&run->pivot.sim_notes) =
        (struct sim_note_row){kind, pool_vprintf(&run->strings, format, args)};
    va_end(args);
}

static bool shares_a_node(const struct pivot *pivot)
{
    struct map hosts = SET_OF(const char *); /* pooled */
    array_each (rank, &pivot->ranks)
        map_add(&hosts, &rank->host, NULL);
    bool shares = hosts.count < pivot->ranks.count;
    map_free(&hosts);
    return shares;
}

static void note_disturbance(struct run *simulated, const char *which, const char *reason)
{
    struct path text =
        path_of("%s was disturbed, as %s, so the prediction may be far off", which, reason);
    replaying_note(simulated, NOTE_NOTICE, "%s", text.text);
    run_degrade(simulated, DEGRADED_LINK_DISTURBED, "%s", text.text);
}

/* The run's own ping-pong matters on any network, as it separates a call's cost from its
 * transfers. */
static void note_disturbances(const struct replaying *replaying,
                              const struct sim_settings *settings, struct run *simulated)
{
    const struct measured_link *own = &replaying->run.manifest.link;
    if (own->reason)
        note_disturbance(simulated, "the run's ping-pong", own->reason);
    if (replaying->is_link_given && replaying->link.reason &&
        (is_left_to_link(settings, "Bandwidth") || is_left_to_link(settings, "Latency")))
        note_disturbance(simulated, "the ping-pong of --link", replaying->link.reason);
}

static void tabulate_calls(const struct replaying *replaying, struct replay_row *row,
                           struct run *simulated)
{
    const struct traced *traced = &replaying->traced;
    bool uses_link = row->link;
    row->measured_ns = traced->closed_ns - traced->opened_ns;
    row->calls = traced->calls;
    for (int kind = 0; kind < UNFAITHFUL_COUNT; kind++) {
        double share = traced->unfaithful[kind].ns /
                       fmax(1, (double)row->measured_ns * (double)traced->run->pivot.ranks.count);
        row->unfaithful_calls += traced->unfaithful[kind].count;
        share = fmin(1, share); /* the calls of threads overlap */
        row->unfaithful_share = fmin(1, row->unfaithful_share + share);
        if (traced->unfaithful[kind].count > 0)
            replaying_note(simulated, NOTE_UNFAITHFUL, "%s calls, with %s of the time, %s",
                           show_count(traced->unfaithful[kind].count).text, show_share(share).text,
                           unfaithful_texts[kind]);
    }
    if (uses_link && is_in_own_memory(replaying) && traced->link_scale < NOTABLE_SCALE)
        replaying_note(
            simulated, NOTE_NOTICE,
            "the run's faster messages took %s of the ping-pong's time, so its link is taken "
            "to be that fast",
            show_share(traced->link_scale).text);
    if (shares_a_node(&traced->run->pivot) && !(uses_link && replaying->link.is_shared_memory))
        replaying_note(
            simulated, NOTE_NOTICE,
            "ranks that shared a node each get a server and a link of their own; --mapping "
            "can put them into scale-up groups");
    if (simulated->pivot.simulations.count &&
        text_equal(simulated->pivot.simulations.items->outcome, SIMULATION_DEADLOCK))
        replaying_note(
            simulated, NOTE_NOTICE,
            "the job itself ended, so firn has matched its calls wrongly; a tag here, divided "
            "by 3, is a row of the traced run's table 'transfers'");
}

void replaying_tabulate(const struct replaying *replaying, const struct sim_settings *settings,
                        struct run *simulated)
{
    if (!replaying->run.manifest.name)
        return;
    struct replay_row row = {
        pool_add(&simulated->strings, replaying->run.manifest.name),
        is_left_to_link(settings, "Bandwidth")
            ? pool_add(&simulated->strings, link_describe(&replaying->link).text)
            : NULL,
        .faster = speed_ups_describe(&replaying->speed_ups, &simulated->strings)};
    if (replaying->traced.run)
        tabulate_calls(replaying, &row, simulated);
    else
        timeline_tabulate(replaying, settings, &row, simulated);
    note_disturbances(replaying, settings, simulated);
    *array_push(&simulated->pivot.replays) = row;
}

void replaying_free(struct replaying *replaying)
{
    array_free(&replaying->speed_ups);
    traced_close(&replaying->traced);
    gpu_replay_close(&replaying->timeline);
    run_free(&replaying->run);
}
