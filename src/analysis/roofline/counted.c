#include "analysis/roofline/counted.h"

#include <math.h>

#include "analysis/profile/runtimes.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

#define NOMINAL_CYCLES_PER_NS 3.0
/* A function that was hardly seen must not claim a window's time, unless it repeats a string
 * operation. */
#define MOST_NS_PER_INSTRUCTION 50.0
/* Signals, cold caches and another layout make a copy a little faster, or more often slower. */
#define MOST_SPEED_UP 0.05
#define MOST_SLOWDOWN 0.15
#define CALL_BIAS 0.01
#define MOST_MASKED_SHARE 0.1
#define MOST_UNSEEN_SHARE 0.1
#define MOST_UNCOUNTED_SHARE 0.01
/* The cost of the signals that open and close a window, which counts as the window's time. */
#define SIGNALS_NS 10000.0
#define LEAST_COVERED 0.5
#define MOST_MISMATCH 0.1
#define FAVOUR_OF_CALLS 1.2  /* their range is a cautious one about an estimate that has no bias */
#define WIDEST_FOR_POINT 2.0 /* the range's upper end over its lower */
#define WIDEST_FOR_RANGE 6.0
#define MOST_SLOWED_SHARE 0.8
enum {
    LEAST_WINDOWS = 5,
    LEAST_CALLS = 3,
    LEAST_STACKS = 20,
};

/* A function's part in one episode. */
struct visit {
    const struct episode_row *episode;
    double instructions, flops, single, half, masked, bytes, uncounted;
    double ns;           /* its time in a window */
    double slowed_share; /* how much of that time counting may have added */
};

struct function_visits {
    ARRAY(struct visit) windows, calls; /* in the order of their episodes */
    double seconds;
    double scaled_instructions; /* in the whole run, going by the windows */
};

struct anchor {
    int64_t function;
    double *shares_under; /* of each function's time */
};

struct copy_counts {
    const struct pivot *pivot;
    struct function_visits *functions;
    const double *stacks_by_function;
    ARRAY(struct anchor) anchors;
};

struct estimate {
    const char *method;
    size_t episodes;
    double flops;
    struct interval range;
    /* For an estimate from windows: loops of several blocks are laid out differently in the copy,
     * and may run faster there. */
    double branchiness;
    struct visit sum; /* weighted, for ratios */
};

static double weight_of(const struct visit *visit)
{
    return (double)visit->episode->facts.stands_for;
}

static void add_visit(struct visit *sum, const struct visit *visit, double weight)
{
    sum->instructions += weight * visit->instructions;
    sum->flops += weight * visit->flops;
    sum->single += weight * visit->single;
    sum->half += weight * visit->half;
    sum->masked += weight * visit->masked;
    sum->bytes += weight * visit->bytes;
    sum->uncounted += weight * visit->uncounted;
    sum->ns += weight * visit->ns;
}

static void add_row(struct copy_counts *copy, const struct count_row *row)
{
    const struct episode_row *episode = &copy->pivot->episodes.items[row->episode];
    struct function_visits *function = &copy->functions[function_at(copy->pivot, row->location)];
    __typeof__(function->windows) *visits =
        episode->anchor == NO_ROW ? &function->windows : &function->calls;
    if (!visits->count || visits->items[visits->count - 1].episode != episode)
        array_push(visits)->episode = episode;
    const struct counts *counts = &row->counts;
    struct visit visit = {
        episode,
        (double)counts->instructions,
        (double)counts_flops(counts),
        (double)counts->flops_single,
        (double)counts->flops_half,
        (double)counts->masked_flops,
        (double)counts->bytes,
        (double)counts->uncounted,
    };
    add_visit(&visits->items[visits->count - 1], &visit, 1);
    if (episode->anchor == NO_ROW && !episode->facts.faults)
        function->scaled_instructions += visit.instructions * weight_of(&visit) / WINDOW_LENGTH_NS;
}

static double cost_of(const struct function_visits *function, const struct visit *visit)
{
    double ns_per_instruction =
        function->seconds * NS_PER_S / fmax(1, function->scaled_instructions);
    return visit->instructions * (visit->uncounted > 0
                                      ? ns_per_instruction
                                      : fmin(ns_per_instruction, MOST_NS_PER_INSTRUCTION));
}

/* Functions share a window's time by their instructions, each at its cost in the whole run. */
static void share_out_windows(struct copy_counts *copy)
{
    const struct pivot *pivot = copy->pivot;
    struct function_visits *end = copy->functions + pivot->functions.count;
    struct {
        double cost, added_ns;
    } *totals = memory_new(pivot->episodes.count, sizeof *totals);
    array_each (row, &pivot->counts)
        totals[row->episode].added_ns += (double)row->counts.added_cycles / NOMINAL_CYCLES_PER_NS;
    for (const struct function_visits *function = copy->functions; function < end; function++)
        array_each (visit, &function->windows)
            totals[visit->episode->id].cost += cost_of(function, visit);
    for (const struct function_visits *function = copy->functions; function < end; function++) {
        array_each (visit, &function->windows) {
            int64_t id = visit->episode->id;
            double duration_ns = fmax(1, (double)visit->episode->facts.duration_ns);
            visit->ns =
                totals[id].cost > 0 ? duration_ns * cost_of(function, visit) / totals[id].cost : 0;
            visit->slowed_share = fmin(1, (SIGNALS_NS + totals[id].added_ns) / duration_ns);
        }
    }
    free(totals);
}

static void list_anchors(struct copy_counts *copy, const struct profile *profile)
{
    bool *is_listed = memory_new(copy->pivot->functions.count, sizeof *is_listed),
         *is_meant = memory_new(copy->pivot->functions.count, sizeof *is_meant);
    array_each (episode, &copy->pivot->episodes) {
        int64_t function =
            episode->anchor == NO_ROW ? NO_ROW : function_at(copy->pivot, episode->anchor);
        if (function != NO_ROW && !is_listed[function]) {
            is_listed[function] = is_meant[function] = true;
            *array_push(&copy->anchors) =
                (struct anchor){function, profile_shares_under(profile, is_meant)};
            is_meant[function] = false;
        }
    }
    free(is_meant);
    free(is_listed);
}

struct copy_counts *copy_counts_new(const struct profile *profile, bool counts_faults)
{
    const struct pivot *pivot = &profile->run->pivot;
    if (!pivot->episodes.count)
        return NULL;
    struct copy_counts *copy = memory_new(1, sizeof *copy);
    copy->pivot = pivot;
    copy->stacks_by_function = profile->calls.stacks_by_function;
    copy->functions = memory_new(pivot->functions.count, sizeof *copy->functions);
    for (size_t i = 0; i < pivot->functions.count; i++)
        copy->functions[i].seconds = profile->by_function[i].weight;
    array_each (row, &pivot->counts) {
        const struct episode_row *episode = &pivot->episodes.items[row->episode];
        if (counts_faults || !episode->facts.faults || episode->anchor != NO_ROW)
            add_row(copy, row);
    }
    share_out_windows(copy);
    list_anchors(copy, profile);
    return copy;
}

void copy_counts_free(struct copy_counts *copy)
{
    if (!copy)
        return;
    for (size_t i = 0; i < copy->pivot->functions.count; i++) {
        array_free(&copy->functions[i].windows);
        array_free(&copy->functions[i].calls);
    }
    free(copy->functions);
    array_each (anchor, &copy->anchors)
        free(anchor->shares_under);
    array_free(&copy->anchors);
    free(copy);
}

/* Half of the 95% interval of a weighted mean, relative to it; about Student's t. */
static double relative_error(double squared_residuals, double sum, size_t count)
{
    double n = (double)count;
    return sum > 0 ? (2 + 5 / (n - 1)) * sqrt(squared_residuals * n / (n - 1)) / sum : 0;
}

static struct estimate estimate_by_windows(const struct function_visits *function)
{
    struct estimate estimate = {.episodes = function->windows.count};
    double slowed_ns = 0, residuals = 0;
    array_each (visit, &function->windows) {
        add_visit(&estimate.sum, visit, weight_of(visit));
        slowed_ns += weight_of(visit) * visit->ns * visit->slowed_share;
    }
    if (estimate.episodes < LEAST_WINDOWS || estimate.sum.ns <= 0)
        return estimate;
    double rate = estimate.sum.flops / estimate.sum.ns, slowed_share = slowed_ns / estimate.sum.ns;
    array_each (visit, &function->windows)
        residuals += pow(weight_of(visit) * (visit->flops - rate * visit->ns), 2);
    double error = relative_error(residuals, estimate.sum.flops, estimate.episodes);
    estimate.method = METHOD_WINDOWS;
    estimate.branchiness = slowed_share;
    estimate.flops = rate * function->seconds * NS_PER_S;
    estimate.range =
        (struct interval){estimate.flops * fmax(0, 1 - MOST_SPEED_UP - error),
                          slowed_share < MOST_SLOWED_SHARE
                              ? estimate.flops * (1 + MOST_SLOWDOWN + error) / (1 - slowed_share)
                              : INFINITY};
    return estimate;
}

static bool is_call_of(const struct copy_counts *copy, const struct visit *visit, int64_t anchor)
{
    return function_at(copy->pivot, visit->episode->anchor) == anchor;
}

/* Half of the 95% interval of the covered share, relative to it. A window may miss the anchor, and
 * one that meets it may hold much or little of it, as a system call cuts a window short. */
static double cover_error(const struct function_visits *anchor, double covered, double time_share)
{
    double count = (double)anchor->windows.count, sum = 0, squares = 0;
    array_each (visit, &anchor->windows) {
        sum += visit->instructions;
        squares += pow(visit->instructions, 2);
    }
    double variance = fmax(0.1, count * squares / pow(sum, 2) - time_share);
    return 2 * sqrt(fmax(0, 1 - covered) / covered / count * variance);
}

/* The counted calls cover a part of the run. The windows tell how large a part: their bias is the
 * same inside and outside it. */
static struct estimate estimate_by_calls(const struct copy_counts *copy,
                                         const struct hotspot *hotspot, const struct anchor *chosen)
{
    int64_t anchor_id = chosen->function;
    const struct function_visits *function = &copy->functions[hotspot->function->id],
                                 *anchor = &copy->functions[anchor_id];
    struct estimate estimate = {0};
    double calls = 0, seen = 0, anchors_own = 0, idle_squares = 0, residuals = 0;
    array_each (visit, &anchor->calls) {
        if (!is_call_of(copy, visit, anchor_id))
            continue;
        estimate.episodes++;
        calls += weight_of(visit);
        anchors_own += weight_of(visit) * visit->instructions;
        seen += (double)visit->episode->facts.seen;
        idle_squares += pow(weight_of(visit), 2);
    }
    double covered = seen / anchor->scaled_instructions;
    if (estimate.episodes < LEAST_CALLS || !(covered >= LEAST_COVERED && covered < 1 + CALL_BIAS))
        return estimate;
    array_each (visit, &function->calls)
        if (is_call_of(copy, visit, anchor_id))
            add_visit(&estimate.sum, visit, weight_of(visit));
    /* A function that others call too is busier, beside the anchor, in the windows than in its
     * calls. */
    double mismatch = fabs(function->scaled_instructions / anchor->scaled_instructions *
                               anchors_own / estimate.sum.instructions -
                           1);
    double stacks = copy->stacks_by_function[hotspot->function->id];
    if (stacks >= LEAST_STACKS && estimate.sum.instructions > 0) /* these tell it too */
        mismatch = fmin(mismatch, 1 - chosen->shares_under[hotspot->function->id] + 1 / stacks);
    if (!(mismatch <= MOST_MISMATCH))
        return estimate;
    double mean = estimate.sum.flops / calls;
    array_each (visit, &function->calls) {
        if (is_call_of(copy, visit, anchor_id)) {
            residuals += pow(weight_of(visit) * (visit->flops - mean), 2);
            idle_squares -= pow(weight_of(visit), 2);
        }
    }
    residuals += fmax(0, idle_squares) * mean * mean; /* calls in which it did not run */
    double unmet = 0.5 / (double)estimate.episodes;   /* rare calls may do much more */
    double error = CALL_BIAS + mismatch + unmet +
                   hypot(relative_error(residuals, estimate.sum.flops, estimate.episodes),
                         cover_error(anchor, covered, hotspot->share.value));
    estimate.method = METHOD_ANCHORED;
    estimate.flops = estimate.sum.flops / covered;
    estimate.range =
        (struct interval){estimate.flops * fmax(0, 1 - error), estimate.flops * (1 + error)};
    return estimate;
}

static double width_of(const struct estimate *estimate)
{
    return estimate->method && estimate->range.low > 0 ? estimate->range.high / estimate->range.low
                                                       : INFINITY;
}

/* An anchor also speaks for what it calls, if that runs nowhere else. */
static struct estimate best_estimate(const struct copy_counts *copy, const struct hotspot *hotspot)
{
    const struct function_visits *function = &copy->functions[hotspot->function->id];
    struct estimate windows = estimate_by_windows(function), best = windows;
    array_each (anchor, &copy->anchors) {
        struct estimate calls = estimate_by_calls(copy, hotspot, anchor);
        bool is_of_windows = text_equal(best.method, METHOD_WINDOWS);
        if (width_of(&calls) < width_of(&best) * (is_of_windows ? FAVOUR_OF_CALLS : 1) &&
            calls.range.high >= windows.range.low &&
            (!windows.method || calls.range.low <= windows.range.high))
            best = calls;
    }
    return best;
}

static const char *why_no_range(const struct estimate *estimate)
{
    if (!estimate->method)
        return estimate->episodes ? "too few windows of the counted copy fell into it"
                                  : "it never ran in the counted copy";
    if (estimate->sum.uncounted > MOST_UNCOUNTED_SHARE * estimate->sum.flops)
        return "it has instructions whose work is not counted";
    if (estimate->sum.flops <= 0)
        return "it does no floating-point work";
    if (isinf(estimate->range.high))
        return "its counted copy may be much slower, and no anchor covers it";
    return width_of(estimate) > WIDEST_FOR_RANGE ? "its windows in the counted copy differ too much"
                                                 : NULL;
}

struct counted count_by_copy(const struct copy_counts *copy, const struct hotspot *hotspot,
                             struct pool *strings)
{
    struct estimate estimate = best_estimate(copy, hotspot);
    const struct visit *sum = &estimate.sum;
    const char *lack = why_no_range(&estimate);
    if (lack)
        return (struct counted){quantity_unavailable("flops", UNIT_FLOPS, lack),
                                quantity_unavailable("intensity", UNIT_FLOPS_PER_BYTE, lack)};

    double masked_share = sum->masked / sum->flops;
    bool is_anchored = text_equal(estimate.method, METHOD_ANCHORED);
    const char *reason =
        pool_printf(strings,
                    is_anchored ? "it is scaled from %zu whole calls in a counted copy"
                                : "it is scaled from %zu windows in a counted copy",
                    estimate.episodes);
    struct quantity counts =
        quantity_doubt(quantity_measured("counted_copy", estimate.flops, UNIT_FLOPS), reason);
    struct counted counted = {
        .flops = is_anchored
                     ? quantity_from("flops", estimate.flops, UNIT_FLOPS, counts)
                     : quantity_from("flops", estimate.flops, UNIT_FLOPS, counts, hotspot->seconds),
        .intensity =
            quantity_from("intensity", sum->flops / sum->bytes, UNIT_FLOPS_PER_BYTE, counts),
        .single_share = (sum->single + sum->half) / sum->flops,
        .half_share = sum->half / sum->flops,
        .by_copy = {estimate.method,
                    estimate.episodes,
                    {estimate.range.low * (1 - masked_share) * (1 - estimate.branchiness),
                     estimate.range.high},
                    .masked_share = masked_share},
    };
    if (masked_share > MOST_MASKED_SHARE)
        lack = pool_printf(strings, "%.0f%% of its FLOPs are in masked lanes, which may be idle",
                           100 * masked_share);
    else if (width_of(&estimate) > WIDEST_FOR_POINT)
        lack = "its counted copy allows no closer figure";
    if (lack)
        counted.flops = quantity_unavailable("flops", UNIT_FLOPS, lack);
    return counted;
}

/* Code that is copied, and may do arithmetic. */
static bool is_countable(const struct pivot *pivot, int64_t function)
{
    const struct module_row *module = module_of(pivot, function);
    return !is_inside_mpi(module) &&
           (text_equal(module->kind, KIND_FILE) || text_equal(module->kind, KIND_GENERATED));
}

/* The functions with too few windows of their own are pooled. */
struct quantity copy_total_flops(const struct copy_counts *copy, const struct hotspots *hotspots)
{
    struct visit pooled = {0};
    double flops = 0, doubtful = 0, pooled_seconds = 0, unseen_seconds = 0, seconds = 0;
    array_each (row, &copy->pivot->functions) {
        const struct function_visits *function = &copy->functions[row->id];
        const struct hotspot *hotspot = hotspot_of(hotspots, row->id);
        if (!is_countable(copy->pivot, row->id))
            continue;
        struct estimate estimate = hotspot ? best_estimate(copy, hotspot) : (struct estimate){0};
        seconds += function->seconds;
        if (estimate.method && !isinf(estimate.range.high)) {
            flops += estimate.flops;
            doubtful += estimate.flops * (estimate.sum.masked + estimate.sum.uncounted) /
                        fmax(1, estimate.sum.flops);
            unseen_seconds += estimate.sum.flops > 0 || estimate.sum.uncounted <= 0 ||
                                      is_runtime(copy->pivot, row->id)
                                  ? 0
                                  : function->seconds;
        } else if (hotspot && !is_runtime(copy->pivot, row->id) &&
                   (estimate.method || !function->windows.count)) {
            unseen_seconds += function->seconds;
        } else {
            pooled_seconds += function->seconds;
            array_each (visit, &function->windows)
                add_visit(&pooled, visit, weight_of(visit));
        }
    }
    flops += pooled.ns > 0 ? pooled.flops / pooled.ns * pooled_seconds * NS_PER_S : 0;
    if (unseen_seconds > MOST_UNSEEN_SHARE * seconds || doubtful > MOST_MASKED_SHARE * flops)
        return quantity_unavailable("flops", UNIT_FLOPS,
                                    "too much of the work could not be counted in the copy");
    return quantity_doubt(
        quantity_measured("flops", flops, UNIT_FLOPS),
        "it is scaled from the few percent of the work that ran in a counted copy");
}
