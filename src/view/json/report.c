#include "view/json/report.h"

#include <math.h>

#include "base/clock.h"
#include "base/memory.h"
#include "view/card/card_json.h"
#include "view/card/document.h"
#include "view/json/code.h"
#include "view/json/gpu.h"
#include "view/json/parallel.h"
#include "view/json/python.h"
#include "view/json/waits.h"
#include "view/phases.h"
#include "view/timings.h"

#define MOST_VERBOSE_RANKS 256
#define MOST_DRAWN_PHASES 12
#define PHASE_BINS 500

static json_t *attached_json(const struct run *run)
{
    if (!run_is_attached(run))
        return json_null();
    const struct ending *ending = &run->manifest.ending;
    json_t *json = json_object();
    json_put_int(json, "pid", run->manifest.launch.attached_pid);
    json_put(json, "process_ended",
             ending->seen ? json_boolean(!ending->is_detached) : json_null());
    return json;
}

static void put_run(json_t *run, const struct analysis *analysis, const json_t *recorded)
{
    const struct manifest *manifest = &analysis->run->manifest;
    const struct ending *ending = &manifest->ending;
    json_put_text(run, "name", manifest->name);
    json_object_set(run, "command", json_object_get(recorded, "command"));
    bool has_exit_code =
        ending->seen && !ending->signal && !run_is_attached(analysis->run) && !manifest->imported;
    json_put(run, "exit_code", has_exit_code ? json_integer(ending->exit_code) : json_null());
    json_put(run, "signal", ending->signal ? json_integer(ending->signal) : json_null());
    json_put_bool(run, "imported", manifest->imported);
    json_put(run, "attached", attached_json(analysis->run));
    json_put_number(run, "wall_seconds", analysis->accounting.wall_seconds.value);
    json_put_bool(run, "complete", analysis->accounting.is_complete);
    json_put_text(run, "started", manifest->started);
    json_put_text(run, "launcher", manifest->launch.launcher);
    quantity_put(run, "cpu_seconds", analysis->accounting.cpu_seconds);
    quantity_put(run, "utilisation", analysis->accounting.utilisation);
    quantity_put(run, "flops", analysis->roofline.total_flops);
    quantity_put(run, "dram_bytes", analysis->roofline.total_dram_bytes);
    json_put(run, "peak_rss_bytes",
             ending->seen && ending->peak_rss_bytes ? json_integer(ending->peak_rss_bytes)
                                                    : json_null());
    json_put_text(run, "text", analysis->accounting.outcome_text);
}

static void put_sampling(json_t *sampling, const struct analysis *analysis)
{
    const struct sample_totals *totals = &analysis->profile.totals;
    struct collector_row agent = analysis->profile.agent;
    json_put_text(sampling, "method", analysis->accounting.sampler);
    json_put_int(sampling, "samples", llround(totals->samples));
    json_put_number(sampling, "seconds", totals->weight);
    json_put_int(sampling, "lost", llround(totals->lost_samples));
    json_put_number(sampling, "lost_share", totals->lost_share);
    json_put_int(sampling, "stacks", llround(totals->stacks));
    json_put_int(sampling, "cut_stacks", llround(totals->cut_stacks));
    json_put_int(sampling, "lost_stacks", llround(totals->lost_stacks));
    json_put_int(sampling, "merged_stacks", llround(totals->merged_stacks));
    json_put_int(sampling, "late_samples", llround(totals->late_samples));
    json_put_number(sampling, "period_seconds",
                    agent.period_ns ? seconds_of(agent.period_ns) : NAN);
    quantity_put(sampling, "coverage", analysis->accounting.coverage);
    json_put_number(sampling, "agent_cpu_seconds", agent.cpu_ns ? seconds_of(agent.cpu_ns) : NAN);
    json_put(sampling, "agent_peak_rss_bytes",
             agent.peak_rss_bytes ? json_integer(agent.peak_rss_bytes) : json_null());
    json_put_text(sampling, "text", analysis->accounting.coverage_text);
}

static void put_findings(json_t *findings, const struct analysis *analysis)
{
    array_each (finding, &analysis->findings) {
        json_t *json = json_push_object(findings);
        json_put_text(json, "kind", finding->kind);
        json_put_text(json, "text", finding->text);
        hotspot_id_put(json, finding->hotspot);
        quantity_put(json, "gain_seconds", finding->gain_seconds);
        json_put_text(json, "cause", finding->cause);
        place_json_put(json, finding->place);
        json_t *evidence = json_put_array(json, "evidence");
        for (size_t i = 0; i < MOST_EVIDENCE && finding->evidence[i]; i++)
            json_push(evidence, json_text(finding->evidence[i]));
        struct interval expected = finding->expected_seconds;
        json_put(json, "expected_gain_seconds",
                 expected.high > 0 ? json_pack("{soso}", "low", json_number(expected.low), "high",
                                               json_number(expected.high))
                                   : json_null());
    }
}

static void put_split(json_t *split, const struct analysis *analysis)
{
    for (const struct time_share *part = analysis->split.parts;
         part < analysis->split.parts + PART_COUNT; part++) {
        json_t *json = json_push_object(split);
        json_put_text(json, "key", part->key);
        json_put_text(json, "label", part->label);
        quantity_put(json, "seconds", part->seconds);
        quantity_put(json, "share", part->share);
    }
}

static void put_costs(json_t *costs, const struct analysis *analysis)
{
    array_each (cost, &analysis->costs) {
        if (!cost->is_above_floor)
            continue;
        json_t *json = json_push_object(costs);
        cost_json_put(json, analysis, cost);
        quantity_put(json, "seconds", cost->seconds);
        quantity_put(json, "share", cost->share);
    }
}

static void put_phases(json_t *phases, const struct analysis *analysis)
{
    array_each (phase, &analysis->phases) {
        json_t *json = json_push_object(phases);
        json_put_text(json, "name", phase->name);
        json_put_text(json, "within", phase->within);
        json_put_int(json, "depth", phase->depth);
        json_put_int(json, "count", phase->count);
        quantity_put(json, "seconds", phase->seconds);
        json_put_number(json, "start_seconds", phase->start_seconds);
        json_put_int(json, "ranks", phase->ranks);
        json_put(json, "largest_cost", json_null());
        if (!phase->largest)
            continue;
        json_t *cost = json_put_object(json, "largest_cost");
        cost_json_put(cost, analysis, phase->largest);
        quantity_put(cost, "share", phase->largest_share);
    }
}

static json_t *selection_json(const struct profile *profile)
{
    const struct region *region = &profile->region;
    if (!region->text)
        return json_null();
    json_t *json = json_object();
    json_put_text(json, "text", region->text);
    json_put_text(json, "phase", region->selection.phase);
    json_put_number(json, "from_seconds", profile->first_seconds);
    json_put_number(json, "to_seconds", profile->last_seconds);
    json_put_int(json, "ranks", (int64_t)region->rank_count);
    json_put_text(json, "rank_list", region->selection.ranks);
    json_put_int(json, "run_ranks", (int64_t)region->all_ranks);
    json_put_number(json, "run_wall_seconds", whole_run_seconds(profile->whole));
    return json;
}

static void put_provenance(json_t *report, const struct analysis *analysis, const json_t *recorded)
{
    static const char *const keys[] = {"machine", "provenance", "settings"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_object_set(report, keys[i], json_object_get(recorded, keys[i]));
    json_t *modules = json_put_array(report, "modules");
    array_each (module, &analysis->run->pivot.modules) {
        json_t *json = json_push_object(modules);
        json_put_text(json, "kind", module->kind);
        json_put_text(json, "path", module->path);
        json_put_text(json, "build_id", module->build_id);
    }
}

static json_t *trace_json(const struct analysis *analysis)
{
    const struct trace_report *trace = &analysis->trace;
    if (!trace->text)
        return json_null();
    json_t *json = json_object();
    json_put_text(json, "text", trace->text);
    json_put(json, "calls", json_whole(trace->calls));
    json_put_number(json, "span_seconds", trace->span_seconds);
    json_put(json, "link", link_to_json(&analysis->run->manifest.link));
    json_put(json, "messages", timings_json(&trace->transfers));
    json_put(json, "collectives", timings_json(&trace->collectives));
    return json;
}

static void put_libraries(json_t *libraries, const struct analysis *analysis)
{
    array_each (library, &analysis->libraries) {
        json_t *json = json_push_object(libraries);
        json_put_text(json, "name", library->name);
        quantity_put(json, "seconds", library->seconds);
        quantity_put(json, "share", library->share);
    }
}

static json_t *compose(const struct analysis *analysis, bool terse)
{
    json_t *report = json_object(), *recorded = manifest_to_json(&analysis->run->manifest);
    json_put_int(report, "schema_version", SCHEMA_VERSION);
    put_run(json_put_object(report, "run"), analysis, recorded);
    json_put(report, "selection", selection_json(&analysis->profile));
    put_sampling(json_put_object(report, "sampling"), analysis);
    json_object_set(report, "degradations", json_object_get(recorded, "degradations"));
    put_split(json_put_array(report, "split"), analysis);
    put_findings(json_put_array(report, "findings"), analysis);
    ceilings_put(report, &analysis->run->manifest.ceilings);
    hotspots_json_put(report, analysis);
    put_costs(json_put_array(report, "costs"), analysis);
    json_put(report, "python", python_json(analysis));
    gpu_json_put(report, &analysis->gpu);
    put_libraries(json_put_array(report, "libraries"), analysis);
    put_phases(json_put_array(report, "phases"), analysis);
    json_t *gaps = json_put_array(report, "gaps");
    array_each (gap, &analysis->gaps)
        json_push(gaps, json_text(*gap));
    parallel_json_put(report, analysis, terse);
    json_put(report, "trace", trace_json(analysis));
    quantity_put(report, "energy", analysis->nodes.energy);
    waits_json_put(report, analysis, terse);
    call_trees_json_put(report, analysis);
    put_provenance(report, analysis, recorded);
    json_decref(recorded);
    return report;
}

json_t *report_json(const struct analysis *analysis)
{
    json_t *report = compose(analysis, false);
    json_put(report, "job_card", json_null());
    if (analysis->nodes.has_card)
        card_put_report(json_put_object(report, "job_card"), &analysis->nodes.card);
    return report;
}

/* When the longest phases were open, on a finer grid than that of the counters: a digit for each
 * bin, from 0 for never to 9 for all the time. */
static void put_phase_courses(json_t *phases, const struct analysis *analysis)
{
    struct timeline fine = analysis->timeline;
    fine.bin_seconds *= (double)fine.bins / PHASE_BINS;
    fine.bins = PHASE_BINS;
    double least = least_of_longest(&analysis->phases, MOST_DRAWN_PHASES);
    size_t drawn = 0;
    array_each (phase, &analysis->phases) {
        if (phase->seconds.value < least || drawn++ >= MOST_DRAWN_PHASES)
            continue;
        float *shares = timeline_of_phase(fine, &analysis->run->pivot, phase->name);
        char course[PHASE_BINS + 1] = "";
        for (size_t bin = 0; bin < PHASE_BINS; bin++)
            course[bin] = (char)('0' + (int)fmin(9, fmax(0, ceil(9.0 * shares[bin]))));
        json_put_text(json_array_get(phases, (size_t)(phase - analysis->phases.items)), "course",
                      course);
        free(shares);
    }
}

json_t *report_json_for_page(const struct analysis *analysis)
{
    json_t *report = compose(analysis, analysis->profile.region.rank_count > MOST_VERBOSE_RANKS);
    json_t *card = analysis->nodes.is_telling ? card_page_json(&analysis->nodes.card) : json_null();
    if (analysis->nodes.is_telling)
        json_put_number(card, "start_seconds", analysis->timeline.start_seconds);
    json_put(report, "card", card);
    json_put(report, "streams", lanes_json(analysis));
    put_phase_courses(json_object_get(report, "phases"), analysis);
    return report;
}
