#include "analysis/simulation/simulation.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "telemetry/source.h"

#define MODELLED "it is simulated"
#define LEAST_SHARE 0.05
#define NOTABLE_GAP 0.15
#define POOR_SHARE 0.1
#define FAR_FROM_IDEAL 1.25
#define NCCL_FAR_FROM_IDEAL 1.6 /* its protocols never reach the links' rates */
#define HOT_LINK 1.5            /* times the mean of all links */
#define MOST_BINS 1024
#define MOST_LAYERS 8
/* The options that change a replay without being a setting. */
#define CHANGING_OPTIONS "--faster --link --ranks --mapping --network-configuration"
/* The settings that change only what a simulation records or refuses. */
#define RECORDING_SETTINGS \
    "*Interval *StatsEnabled ProfilingEnabled TransferLimit RecordsLimit *Warning* LongFlows"

static struct quantity modelled(const struct sim_analysis *analysis, const char *name,
                                double seconds)
{
    return quantity_doubt(quantity_measured(name, seconds, UNIT_SECONDS), analysis->doubt);
}

static bool has_ended(const struct sim_analysis *analysis)
{
    return text_equal(analysis->row->outcome, SIMULATION_ENDED);
}

static void gather_doubts(struct sim_analysis *analysis)
{
    analysis->doubt = MODELLED;
    array_each (degradation, &analysis->run->manifest.degradations) {
        if (degradation_named(degradation->name) == DEGRADED_REPORT_UNAVAILABLE)
            continue;
        analysis->doubt = pool_printf(&analysis->strings, "%s%s%s", analysis->doubt,
                                      analysis->doubts.count ? ", " : ", with ", degradation->name);
        *array_push(&analysis->doubts) = degradation;
    }
}

double link_load(const struct sim_analysis *analysis, const struct sim_link_row *link)
{
    return link->bytes / link->bandwidth / analysis->seconds;
}

static int by_falling_load(const void *a_pointer, const void *b_pointer)
{
    const struct sim_link_row *a = *(const struct sim_link_row *const *)a_pointer,
                              *b = *(const struct sim_link_row *const *)b_pointer;
    int order = COMPARE(b->bytes / b->bandwidth, a->bytes / a->bandwidth);
    return order ? order : COMPARE(a, b);
}

static void add_up_ranks(struct sim_analysis *analysis)
{
    const struct pivot *pivot = &analysis->run->pivot;
    const struct sim_rank_row *last = pivot_critical_rank(pivot);
    int64_t computing_ns = pivot_path_computing_ns(pivot);
    array_each (rank, &pivot->sim_ranks) {
        analysis->completed_ranks += rank->ended > 0;
        analysis->transfers += (double)rank->sends;
        analysis->sent_bytes += rank->sent_bytes;
    }
    analysis->seconds = seconds_of(analysis->row->until_ns);
    analysis->last_node_seconds = seconds_of(last->last_node_ns);
    analysis->critical_rank = last->id;
    analysis->computing = modelled(analysis, "path_computing", seconds_of(computing_ns));
    analysis->communicating =
        modelled(analysis, "path_communication", seconds_of(last->last_node_ns - computing_ns));
    if (!has_ended(analysis))
        analysis->computing = analysis->communicating =
            quantity_unavailable("path", UNIT_SECONDS, "the ranks did not come to their end");
}

static const char *describe_outcome(struct sim_analysis *analysis)
{
    const struct pivot *pivot = &analysis->run->pivot;
    size_t ranks = pivot->sim_ranks.count;
    struct shown time = show_seconds(analysis->seconds);
    struct buffer text = {0};
    if (has_ended(analysis))
        buffer_printf(&text, "%zu rank%s in %s", ranks, ranks == 1 ? " ends" : "s end", time.text);
    else
        buffer_printf(&text, "%s at %s, when %" PRId64 " of %zu ranks have ended",
                      text_equal(analysis->row->outcome, SIMULATION_STOPPED) ? "stopped"
                                                                             : "a deadlock",
                      time.text, analysis->completed_ranks, ranks);
    if (analysis->transfers > 0 || !(pivot->replays.count && pivot->replays.items->is_timeline))
        buffer_printf(&text, ", after %s %stransfer%s of %s in all",
                      show_count(analysis->transfers).text,
                      quantity_known(analysis->computing) ? "" : "whole ",
                      analysis->transfers == 1 ? "" : "s", show_bytes(analysis->sent_bytes).text);
    buffer_printf(&text, ", on %s", analysis->row->network);
    return pool_take(&analysis->strings, &text);
}

/* A bin's width. The last bin is cut short by the end of the run. */
static double bin_ns(const struct sim_analysis *analysis, size_t bin)
{
    const struct simulation_row *row = analysis->row;
    return fmin((double)row->bin_ns, (double)row->until_ns - (double)bin * (double)row->bin_ns);
}

static double *course_of(const struct sim_analysis *analysis, const char *name)
{
    double *amounts = memory_new(analysis->bins, sizeof *amounts);
    array_each (row, &analysis->run->pivot.sim_courses)
        if (text_equal(row->name, name))
            amounts[(size_t)row->bin < analysis->bins ? (size_t)row->bin : analysis->bins - 1] +=
                row->amount;
    return amounts;
}

static void add_progress(struct sim_analysis *analysis, const char *name, double total)
{
    if (!(total > 0))
        return;
    double *shares = course_of(analysis, name), done = 0;
    for (size_t bin = 0; bin < analysis->bins; bin++)
        shares[bin] = (done += shares[bin]) / total;
    *array_push(&analysis->progress) = (struct sim_course){name, shares};
}

static void add_layers(struct sim_analysis *analysis)
{
    const struct pivot *pivot = &analysis->run->pivot;
    array_each (first, &pivot->sim_links) {
        bool is_known = analysis->layers.count >= MOST_LAYERS;
        array_each (layer, &analysis->layers)
            is_known |= text_equal(layer->name, first->layer);
        if (is_known)
            continue;
        double *shares = course_of(analysis, first->layer), bandwidth = 0;
        array_each (link, &pivot->sim_links)
            bandwidth += text_equal(link->layer, first->layer) ? link->bandwidth : 0;
        for (size_t bin = 0; bin < analysis->bins; bin++)
            shares[bin] = fmin(1, shares[bin] / (bandwidth * bin_ns(analysis, bin) / NS_PER_S));
        *array_push(&analysis->layers) = (struct sim_course){first->layer, shares};
    }
}

static void add_timeline(struct sim_analysis *analysis)
{
    const struct pivot *pivot = &analysis->run->pivot;
    size_t ranks = pivot->sim_ranks.count, bins = analysis->bins,
           each = analysis->ranks_in_a_row = (ranks + MOST_TIMELINE_ROWS - 1) / MOST_TIMELINE_ROWS;
    analysis->rows = (ranks + each - 1) / each;
    double *shares = analysis->computing_shares = memory_new(analysis->rows * bins, sizeof *shares),
           *living = memory_new(analysis->rows * bins, sizeof *living);
    array_each (span, &pivot->sim_spans)
        if ((size_t)span->bin < bins)
            shares[(size_t)span->rank / each * bins + (size_t)span->bin] += span->computing_ns;
    array_each (rank, &pivot->sim_ranks)
        for (size_t bin = 0; bin < bins; bin++)
            living[(size_t)rank->id / each * bins + bin] +=
                fmax(0, fmin(bin_ns(analysis, bin),
                             (double)rank->end_ns - (double)bin * (double)analysis->row->bin_ns));
    for (size_t i = 0; i < analysis->rows * bins; i++)
        shares[i] = living[i] > 0 ? fmin(1, shares[i] / living[i]) : NAN;
    free(living);
}

PRINTF_LIKE(4)
static void add_finding(struct sim_analysis *analysis, const char *kind, double seconds,
                        const char *format, ...)
{
    if (!(seconds >= LEAST_SHARE * analysis->last_node_seconds && seconds > 0))
        return;
    va_list args;
    va_start(args, format);
    const char *text = pool_vprintf(&analysis->strings, format, args);
    va_end(args);
    *array_push(&analysis->findings) = (struct sim_finding){
        kind,
        pool_printf(&analysis->strings, "%s (up to %s to gain).", text, show_seconds(seconds).text),
        modelled(analysis, "gain", seconds)};
}

static void find_straggler(struct sim_analysis *analysis)
{
    const struct pivot *pivot = &analysis->run->pivot;
    const struct sim_rank_row *busiest = pivot->sim_ranks.items;
    double mean_ns = 0;
    array_each (rank, &pivot->sim_ranks) {
        busiest = rank->computing_ns > busiest->computing_ns ? rank : busiest;
        mean_ns += (double)rank->computing_ns / (double)pivot->sim_ranks.count;
    }
    add_finding(analysis, "imbalance", ((double)busiest->computing_ns - mean_ns) / NS_PER_S,
                "Rank %" PRId64 " computes %.2f times as long as the mean; move work from it",
                busiest->id, (double)busiest->computing_ns / mean_ns);
}

/* Groups work side by side, so the gain is at most the time of the group that spends most. */
static double seconds_in_one_group(const struct pivot *pivot, const struct collective_row *sample)
{
    const char *group = NULL;
    int64_t sum_ns = 0, most_ns = 0;
    array_each (row, &pivot->collectives) {
        if (!text_equal(row->type, sample->type) || row->bytes != sample->bytes ||
            row->members != sample->members)
            continue;
        sum_ns = (text_equal(row->group, group) ? sum_ns : 0) + row->end_ns - row->start_ns;
        most_ns = sum_ns > most_ns ? sum_ns : most_ns;
        group = row->group;
    }
    return seconds_of(most_ns);
}

static void find_slow_collective(struct sim_analysis *analysis)
{
    const struct timing *timing = analysis->timings.items;
    double ratio = timing ? timing->ns[TIMING_MEAN] / timing->sample.ideal_ns : NAN;
    if (!timing || !isfinite(ratio))
        return;
    const struct collective_row *sample = &timing->sample;
    bool is_nccl = text_matches_any(sample->algorithm, "nccl-* hierarchical*");
    if (ratio >= (is_nccl ? NCCL_FAR_FROM_IDEAL : FAR_FROM_IDEAL))
        add_finding(analysis, "collective",
                    fmin(analysis->communicating.value,
                         seconds_in_one_group(&analysis->run->pivot, sample) * (1 - 1 / ratio)),
                    "%s of %s among %" PRId64 " ranks takes %.*f times its ideal time, for latency "
                    "or for shared, slower or unused links; try %s",
                    sample->type, show_bytes((double)sample->bytes).text, sample->members,
                    ratio < 100 ? 2 : 0, ratio,
                    is_nccl
                        ? "fewer and larger messages"
                        : path_of("another `%sAlgorithm`, or larger messages", sample->type).text);
}

/* A server's link is compared with others of its layer, since a card is always fuller than the
 * links within a node. A link between switches is compared with the whole network. */
static void find_hot_link(struct sim_analysis *analysis)
{
    if (!analysis->links.count)
        return;
    const struct sim_link_row *hottest = analysis->links.items[0];
    double sum = 0, count = 0, load = link_load(analysis, hottest);
    array_each (link, &analysis->links) {
        bool is_like = text_matches_any(hottest->layer, "server* scale-up")
                           ? text_equal((*link)->layer, hottest->layer)
                           : !text_equal((*link)->layer, "scale-up");
        sum += is_like ? link_load(analysis, *link) : 0;
        count += is_like;
    }
    double mean = sum / count;
    if (load > HOT_LINK * mean)
        add_finding(analysis, "hot-link",
                    fmin(analysis->communicating.value, (load - mean) * analysis->seconds),
                    "The link from `%s` to `%s` is %s loaded, and the mean link %s; give it more "
                    "bandwidth, or place ranks so that less crosses it",
                    hottest->from, hottest->to, show_share(load).text, show_share(mean).text);
}

/* A setting's origin is an option or a file of the command, or else one of firn's own choices. */
static bool is_from_command(const struct manifest *manifest, const struct recorded_setting *setting)
{
    array_each (word, &manifest->command)
        if (!text_equal(setting->origin, "default") && strstr(*word, setting->origin))
            return true;
    return false;
}

/* What the user has made different from the run, as "`Bandwidth` and `--faster`"; or NULL. */
static const char *list_changes(const struct manifest *manifest, struct pool *strings)
{
    text_list names = {0};
    array_each (setting, &manifest->settings)
        if (is_from_command(manifest, setting) &&
            !text_matches_any(setting->key, RECORDING_SETTINGS))
            text_list_add(&names, setting->key);
    array_each (word, &manifest->command) {
        const char *option = pool_add_bytes(strings, *word, strcspn(*word, "="));
        if (text_matches_any(option, CHANGING_OPTIONS))
            text_list_add(&names, option);
    }
    struct buffer text = {0};
    for (size_t i = 0; i < names.count; i++)
        buffer_printf(&text, "%s`%s`",
                      !i                    ? ""
                      : i + 1 < names.count ? ", "
                                            : " and ",
                      names.items[i]);
    array_free(&names);
    return text.size ? pool_take(strings, &text) : NULL;
}

static const char *describe_replay(struct sim_analysis *analysis)
{
    const struct replay_row *replay = analysis->replay;
    double change = analysis->predicted.value / analysis->measured.value - 1,
           steps = (double)replay->steps;
    struct buffer text = {0};
    buffer_printf(&text, "Predicted ~%s%s%s beside %s measured (%s), ",
                  show_seconds(analysis->predicted.value).text, replay->faster ? " with " : "",
                  replay->faster ? replay->faster : "", show_seconds(analysis->measured.value).text,
                  show_change(change).text);
    if (replay->steps > 1)
        buffer_printf(&text, "or %s beside %s for each of %.0f steps",
                      show_seconds(analysis->predicted.value / steps).text,
                      show_seconds(analysis->measured.value / steps).text, steps);
    else
        buffer_add_text(&text, replay->steps         ? "for one step"
                               : replay->is_timeline ? "from the first launch to the last kernel"
                                                     : "from MPI_Init to MPI_Finalize");
    const char *changes = list_changes(&analysis->run->manifest, &analysis->strings);
    if (changes)
        buffer_printf(&text, ". The difference is the predicted effect of %s", changes);
    buffer_printf(&text, "; the replay is %s.", analysis->fidelity);
    if (replay->link)
        buffer_printf(&text, " The links are %sfrom a ping-pong that gave %s.",
                      replay->is_timeline ? "" : "fitted to this run's sizes of message, ",
                      replay->link);
    if (!changes && !replay->is_timeline && fabs(change) > NOTABLE_GAP)
        buffer_add_text(&text, " Nothing was changed, so the gap is the model's error.");
    return pool_take(&analysis->strings, &text);
}

static void judge_replay(struct sim_analysis *analysis)
{
    const struct replay_row *replay = analysis->replay = analysis->run->pivot.replays.items;
    analysis->fidelity = replay->unfaithful_calls <= 0           ? "faithful"
                         : replay->unfaithful_share < POOR_SHARE ? "approximate"
                                                                 : "poor";
    analysis->measured =
        quantity_measured("measured_seconds", seconds_of(replay->measured_ns), UNIT_SECONDS);
    const char *doubt =
        replay->unfaithful_calls <= 0
            ? analysis->doubt
            : pool_printf(
                  &analysis->strings,
                  "%s, and %s of %s calls, with %s of the time, are not replayed as they were",
                  analysis->doubt, show_count(replay->unfaithful_calls).text,
                  show_count(replay->calls).text, show_share(replay->unfaithful_share).text);
    analysis->predicted =
        quantity_known(analysis->computing)
            ? quantity_doubt(
                  quantity_measured("predicted_seconds", analysis->last_node_seconds, UNIT_SECONDS),
                  doubt)
            : analysis->computing;
    if (quantity_known(analysis->predicted))
        analysis->replay_text = describe_replay(analysis);
}

static void state_gaps(struct sim_analysis *analysis)
{
    double receives = 0;
    array_each (rank, &analysis->run->pivot.sim_ranks)
        receives += (double)rank->receives;
    if (has_ended(analysis) && receives < analysis->transfers)
        *array_push(&analysis->gaps) = pool_printf(
            &analysis->strings, "%s of the sends were never received; check their peers and tags.",
            show_count(analysis->transfers - receives).text);
    if (analysis->replay && analysis->replay->is_timeline)
        *array_push(&analysis->gaps) = "All of the host's time counts as computing here, even "
                                       "while the GPU idles; the replayed run's report splits it.";
    *array_push(&analysis->gaps) = "Flows share links fairly and at once: queues, PFC, ECN, drops "
                                   "and the cost of reducing are not modelled.";
}

int analyse_simulation(struct sim_analysis *analysis, const struct run *run, struct error *err)
{
    const struct pivot *pivot = &run->pivot;
    const struct simulation_row *row = pivot->simulations.items;
    *analysis = (struct sim_analysis){run, row};
    if (pivot->simulations.count != 1 || !pivot->sim_ranks.count || !row->bin_ns ||
        row->until_ns / row->bin_ns > MOST_BINS)
        return error_set(
            err, "the simulation in '%s' did not finish, or its tables are damaged; run it again",
            run->directory.text);
    analysis->bins = row->until_ns ? (size_t)((row->until_ns - 1) / row->bin_ns + 1) : 1;
    analysis->bin_seconds = seconds_of(row->bin_ns);
    gather_doubts(analysis);
    add_up_ranks(analysis);
    analysis->outcome_text = describe_outcome(analysis);
    analysis->timings = timings_of(pivot);
    analysis->transfer_timings = timings_of_transfers(pivot);
    timings_rank(&analysis->timings);
    timings_rank(&analysis->transfer_timings);
    if (pivot->replays.count)
        judge_replay(analysis);
    array_each (link, &pivot->sim_links)
        *array_push(&analysis->links) = link;
    array_sort(&analysis->links, by_falling_load);
    add_progress(analysis, COURSE_BYTES, row->all_bytes);
    add_progress(analysis, COURSE_SENDS, row->all_sends);
    add_progress(analysis, COURSE_COMPUTATIONS, row->all_computations);
    add_layers(analysis);
    add_timeline(analysis);
    if (has_ended(analysis)) {
        add_finding(analysis, "communication", analysis->communicating.value,
                    "Communication that nothing hides takes %s of the critical path; try more "
                    "bandwidth, less latency, or more overlap",
                    show_share(analysis->communicating.value / analysis->last_node_seconds).text);
        find_slow_collective(analysis);
        find_hot_link(analysis);
        if (!(analysis->replay && analysis->replay->is_timeline)) /* its own report tells better */
            find_straggler(analysis);
    }
    state_gaps(analysis);
    return 0;
}

void sim_analysis_free(struct sim_analysis *analysis)
{
    array_each (course, &analysis->progress)
        free(course->shares);
    array_each (course, &analysis->layers)
        free(course->shares);
    array_free(&analysis->progress);
    array_free(&analysis->layers);
    array_free(&analysis->timings);
    array_free(&analysis->transfer_timings);
    array_free(&analysis->links);
    array_free(&analysis->findings);
    array_free(&analysis->gaps);
    array_free(&analysis->doubts);
    free(analysis->computing_shares);
    pool_free(&analysis->strings);
}
