/* The diagnoses of Python: its input, its GIL, its interpreter, and its packages and chores. */
#include <inttypes.h>
#include <math.h>

#include "analysis/findings/diagnoses.h"
#include "base/units.h"

#define LEAVE_INTERPRETER \
    "do that with whole arrays in NumPy or PyTorch, or compile it with Numba or Cython"
#define LEAST_REMARK_SHARE 0.1

static const char *doing_of(const struct batch_work *work)
{
    switch (work->wait) {
    case WAIT_KIND_COUNT:
        return work->part == PYTHON_INTERPRETER ? "in the interpreter" : "computing";
    case WAIT_SLEEP:
        return "asleep";
    case WAIT_IO:
        return "waiting for files";
    case WAIT_NETWORK:
        return "waiting for the network";
    default:
        return "blocked";
    }
}

static void add_what_workers_do(struct diagnosis_output *out, struct finding *finding,
                                struct buffer *text, const struct input_stall *stall)
{
    const struct batch_work *work = stall->work.items;
    buffer_printf(text, ", while %s %.0f%% of %s time %s in ",
                  stall->workers > 1 ? "its workers spend"
                  : stall->workers   ? "its worker spends"
                                     : "loading spends",
                  100 * work->seconds / stall->work_seconds, stall->workers > 1 ? "their" : "its",
                  doing_of(work));
    place_add_text(text, finding->place = work->place);
    add_evidence(out, finding, "making batches takes %s in all, and %s of that is there",
                 show_seconds(stall->work_seconds).text, show_seconds(work->seconds).text);
}

static const char *advice_on_input(const struct results *results)
{
    const struct input_stall *stall = results->input;
    const struct batch_work *work = stall->work.items;
    double workers = (double)stall->workers / sampled_ranks(results);
    bool has_cpus = workers < cpus_of_rank(results); /* the trainer leaves its own while it waits */
    if (!work || work->wait != WAIT_KIND_COUNT)
        return "raise num_workers, so that more batches are on their way at once";
    if (work->part == PYTHON_INTERPRETER)
        return has_cpus
                   ? "do that work once beforehand or outside the interpreter, or raise num_workers"
                   : "do that work once beforehand or outside the interpreter, as more workers "
                     "would find no free CPU";
    return has_cpus ? "do that work once beforehand, or raise num_workers"
                    : "do that work once beforehand, as more workers would find no free CPU";
}

static bool is_at(const struct hotspot *hotspot, struct source_place place)
{
    return hotspot->function->name == place.function && hotspot->function->file == place.file;
}

void diagnose_input_stall(const struct results *results, struct diagnosis_output *out)
{
    const struct input_stall *stall = results->input;
    struct hold_up hold_up =
        stall->by_rank ? hold_up_of(results, stall->by_rank) : (struct hold_up){0};
    if (!is_notable(out, hold_up.gain))
        return;
    struct finding finding = {"input", .cause = "input-stall", .place = stall->place,
                              .gain_seconds =
                                  quantity_measured("gain", hold_up.gain, UNIT_SECONDS)};
    struct buffer text = {0};
    buffer_add_text(&text, "Input stall: ");
    if (hold_up.late_rank != NO_ROW)
        buffer_printf(&text, "rank %" PRId64 " is late, as it", out->late_rank = hold_up.late_rank);
    else
        buffer_add_text(&text, "the trainer");
    buffer_printf(&text, " waits %s for its DataLoader", share_of_run(out, hold_up.seconds));
    if (stall->place.file)
        add_evidence(out, &finding, "it asks for batches in `%s` (`%s:%" PRId64 "`)",
                     stall->place.function, path_base(stall->place.file), stall->place.line);
    if (stall->work.count)
        add_what_workers_do(out, &finding, &text, stall);
    if (!stall->workers)
        add_evidence(out, &finding, "the DataLoader has no worker processes");
    buffer_printf(&text, "; %s", advice_on_input(results));
    array_each (hotspot, results->hotspots) {
        array_each (work, &stall->work)
            if (is_at(hotspot, work->place))
                out->explained_seconds[hotspot->function->id] = hotspot->seconds.value;
        if (is_at(hotspot, finding.place))
            finding.hotspot = hotspot;
    }
    add_promise(out, finding, &text, (struct interval){0.6 * hold_up.gain, 1.1 * hold_up.gain});
}

/* The line with the most time in the interpreter, or NULL. */
static const struct python_line *most_interpreted_line(const struct python_time *time)
{
    const struct python_line *most = NULL;
    array_each (line, &time->lines)
        if (line->parts[PYTHON_INTERPRETER] > (most ? most->parts[PYTHON_INTERPRETER] : 0))
            most = line;
    return most;
}

void diagnose_gil(const struct results *results, struct diagnosis_output *out)
{
    double seconds = 0;
    array_each (wait, results->waits)
        seconds += text_equal(wait->key.what, WHAT_GIL) && wait->key.place.file
                       ? wait->counted_seconds
                       : 0;
    /* Of two threads that take turns, each would finish in half the time. */
    double gain = fmin(seconds / sampled_ranks(results) / 2, idle_capacity(results, out));
    const struct python_line *holder = most_interpreted_line(results->python);
    if (!holder || !is_notable(out, gain))
        return;
    struct finding finding = {"lock", .cause = "gil-contention", .place = holder->place};
    struct buffer text = {0};
    buffer_printf(
        &text,
        "Threads wait %s for the GIL, which lets only one run Python at a time, most of all ",
        show_seconds(seconds).text);
    place_add_text(&text, holder->place);
    buffer_add_text(&text, "; use processes for that work, or libraries that release the GIL");
    add_evidence(out, &finding, "that line is in the interpreter for %s",
                 show_seconds(holder->parts[PYTHON_INTERPRETER]).text);
    add_promise(out, finding, &text, (struct interval){0.5 * gain, 1.15 * gain});
}

/* The rank that is late because it has at least twice the others' part of that cost; or NO_ROW. */
static int64_t rank_made_late(const struct results *results, const struct cost *cost)
{
    int64_t rank = cost->by_rank ? hold_up_of(results, cost->by_rank).late_rank : NO_ROW;
    if (rank == NO_ROW)
        return NO_ROW;
    double own = cost->by_rank[rank],
           others = (cost->seconds.value - own) / fmax(1, results->accounting->sampled.ranks - 1);
    return own >= 2 * others ? rank : NO_ROW;
}

static void report_interpreter(const struct results *results, struct diagnosis_output *out,
                               const struct cost *cost)
{
    const struct pivot *pivot = &results->profile->run->pivot;
    const struct hotspot *hotspot = cost->hotspot;
    int64_t late_rank = out->late_rank == NO_ROW ? rank_made_late(results, cost) : NO_ROW;
    struct finding finding = {"python", .hotspot = hotspot, .cause = "interpreter",
                              .cost_seconds = wall_cost(results, cost->seconds.value),
                              .place = place_of_hotspot(hotspot)};
    struct buffer text = {0};
    if (late_rank != NO_ROW) {
        finding.kind = REGIME_IMBALANCE;
        finding.cause = "rank-imbalance";
        buffer_printf(&text, "Load imbalance: rank %" PRId64 " is late, as it spends %s in ",
                      out->late_rank = late_rank, show_seconds(cost->by_rank[late_rank]).text);
        place_add_text(&text, finding.place);
        add_who_waits(&text, results);
        buffer_add_text(&text, "; share that work evenly, or take it out of the interpreter");
        add_evidence(out, &finding, "rank %" PRId64 " works %.2f times the mean", late_rank,
                     results->balance->imbalance.value);
    } else {
        place_add_text(&text, finding.place);
        buffer_printf(&text,
                      " spends %s of the sampled time in Python's interpreter; " LEAVE_INTERPRETER,
                      show_share(cost->share.value).text);
    }
    if (hotspot->source.lines.count)
        add_evidence(out, &finding, "%.0f%% of the function's own time is on that line",
                     100 * hotspot->source.lines.items->share.value);
    struct saving saving = saving_new(pivot);
    array_each (location, &pivot->locations)
        if (location->function == cost->function)
            saving_set(&saving, location->id, (struct interval){0.45, 1});
    add_saving(out, finding, &text, &saving);
    saving_free(&saving);
    out->explained_seconds[cost->function] = cost->seconds.value;
}

void diagnose_interpreter(const struct results *results, struct diagnosis_output *out)
{
    array_each (cost, results->costs)
        if (cost->kind == COST_OWN && is_worth_a_finding(cost) &&
            is_python(&results->profile->run->pivot, cost->function) &&
            out->explained_seconds[cost->function] <= 0)
            report_interpreter(results, out, cost);
}

/* A chore is told once for all its lines. Without a caller, it is that of Python's start or end. */
static bool is_told_with(const struct cost *other, const struct cost *cost)
{
    return other == cost || (other->library == cost->library && cost->library != &inside_package &&
                             other->function != NO_ROW);
}

static struct source_place calling_line(const struct results *results, const struct cost *cost)
{
    const struct python_time *time = results->python;
    enum python_part part = cost->library == &importing_modules    ? PYTHON_IMPORTS
                            : cost->library == &collecting_garbage ? PYTHON_GARBAGE
                                                                   : PYTHON_NATIVE;
    const struct python_line *foremost = NULL;
    double most = 0;
    array_each (line, &time->lines) {
        /* A package may be written in Python too. */
        double seconds = part != PYTHON_NATIVE
                             ? line->parts[part]
                             : line->parts[part] + line->parts[PYTHON_INTERPRETER] -
                                   results->profile->by_location[line->key].weight;
        if (line->function == cost->function && seconds > most) {
            foremost = line;
            most = seconds;
        }
    }
    return foremost
               ? foremost->place
               : (struct source_place){cost_function_name(cost, &results->profile->run->pivot)};
}

static void report_package(const struct results *results, struct diagnosis_output *out,
                           const struct cost *cost)
{
    const struct profile *profile = results->profile;
    const struct pivot *pivot = &profile->run->pivot;
    const struct interval saved = cost->library->saved;
    double *shares = cost_shares(results->costs, profile, cost, is_told_with), seconds = 0,
           explained = 0;
    struct saving saving = saving_new(pivot);
    array_each (function, &pivot->functions) {
        seconds += shares[function->id] * profile->by_function[function->id].weight;
        explained += shares[function->id] * out->explained_seconds[function->id];
    }
    array_each (location, &pivot->locations) {
        double share = fmin(1, shares[location->function]);
        saving_set(&saving, location->id, (struct interval){share * saved.low, share * saved.high});
    }
    double share = seconds / profile->totals.weight;
    struct finding finding = {"library", .hotspot = cost->hotspot, .cause = cost->library->cause,
                              .cost_seconds = wall_cost(results, seconds),
                              .place = calling_line(results, cost)};
    if (share >= (saving.is_any ? LEAST_FINDING_SHARE : LEAST_REMARK_SHARE) &&
        is_notable(out, finding.cost_seconds) && explained <= seconds / 2) {
        struct buffer text = {0};
        buffer_printf(&text, "%s of the sampled time is spent %s", show_share(share).text,
                      cost->activity);
        add_place(&text, ", most of all under ", finding.place);
        buffer_printf(&text, "; %s", cost->advice);
        if (finding.cause)
            add_evidence(out, &finding, "the collector was at work for %s",
                         show_seconds(seconds).text);
        add_saving(out, finding, &text, &saving);
    }
    saving_free(&saving);
    free(shares);
}

void diagnose_packages(const struct results *results, struct diagnosis_output *out)
{
    array_each (cost, results->costs) {
        if (cost->kind != COST_LIBRARY || !activity_is_pythons(cost->library) ||
            cost->library == &inside_interpreter ||
            (cost->function == NO_ROW && cost->library != &inside_package) || !cost->is_above_floor)
            continue;
        const struct cost *first = results->costs->items;
        while (!is_told_with(first, cost))
            first++;
        if (first == cost)
            report_package(results, out, cost);
    }
}
