#include "view/json/report.h"

#include <math.h>

#include "base/clock.h"
#include "base/memory.h"
#include "view/card/card_json.h"
#include "view/card/document.h"
#include "view/json/gpu.h"
#include "view/json/parallel.h"
#include "view/json/python.h"
#include "view/json/waits.h"
#include "view/timings.h"

#define MOST_VERBOSE_RANKS 256
/* A narrower box could not be seen in a flame graph. */
#define LEAST_NODE_SHARE 0.0005

static void put_hotspot_id(json_t *object, const struct hotspot *hotspot)
{
    json_put_text(object, "hotspot_id", hotspot ? hotspot->id : NULL);
}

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
        put_hotspot_id(json, finding->hotspot);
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

static void put_breakdowns(json_t *json, const struct analysis *analysis,
                           const struct hotspot *hotspot)
{
    json_t *lines = json_put_array(json, "lines");
    array_each (line, &hotspot->source.lines) {
        json_t *item = json_push_object(lines);
        json_put_text(item, "file", line->file);
        json_put_int(item, "line", line->line);
        json_put_int(item, "samples", llround(line->samples));
        quantity_put(item, "share", line->share);
    }
    json_t *frames = json_put_array(json, "inline_frames");
    array_each (frame, &hotspot->source.inline_frames) {
        json_t *item = json_push_object(frames);
        json_put_text(item, "name", frame->name);
        json_put_text(item, "file", frame->file);
        json_put_int(item, "samples", llround(frame->samples));
        quantity_put(item, "share", frame->share);
    }
    json_t *callers = json_put_array(json, "callers");
    array_each (caller, &hotspot->calls.callers) {
        json_t *item = json_push_object(callers);
        json_put_text(item, "name", caller->name);
        quantity_put(item, "share", caller->share);
        put_hotspot_id(item, hotspot_of(&analysis->hotspots, caller->function));
    }
}

static void put_source(json_t *source, const struct hotspot *hotspot)
{
    array_each (block, &hotspot->source.blocks) {
        json_t *json = json_push_object(source);
        json_put_text(json, "file", block->file);
        json_put_text(json, "note", block->note);
        json_t *lines = json_put_array(json, "lines");
        array_each (line, &block->lines) {
            json_t *item = json_push_object(lines);
            json_put_int(item, "line", line->line);
            json_put_text(item, "text", line->text);
            json_put_int(item, "samples", llround(line->samples));
            json_put_number(item, "share", line->share);
        }
    }
}

static void put_counted(json_t *hotspot_json, const struct copy_estimate *counted)
{
    if (!counted->method) {
        json_put(hotspot_json, "counted", json_null());
        return;
    }
    json_t *json = json_put_object(hotspot_json, "counted");
    json_put_text(json, "method", counted->method);
    json_put_int(json, "episodes", (int64_t)counted->episodes);
    json_put_number(json, "flops_low", counted->flops.low);
    json_put_number(json, "flops_high", counted->flops.high);
    json_put_number(json, "achieved_low", counted->achieved.low);
    json_put_number(json, "achieved_high", counted->achieved.high);
    json_put_number(json, "masked_share", counted->masked_share);
}

static void put_placement(json_t *json, const struct roofline_point *point)
{
    const struct placement *placement = &point->placement;
    quantity_put(json, "flops", point->flops);
    quantity_put(json, "achieved", point->achieved);
    put_counted(json, &point->counted);
    quantity_put(json, "attainable", placement->attainable);
    quantity_put(json, "intensity", point->intensity);
    json_put_text(json, "intensity_basis", point->dram_basis ? "dram" : "core");
    json_put_text(json, "regime", placement->regime);
    json_put_text(json, "regime_reason", placement->reason);
    json_put_text(json, "placement_text", point->placement_text);
    json_t *roofline = json_put_object(json, "roofline");
    json_put_number(roofline, "cores", point->cores);
    json_put_text(roofline, "precision", ceiling_labels[placement->peak]);
    quantity_put(roofline, "peak", placement->roofs[placement->peak]);
    json_put_text(roofline, "level", ceiling_labels[placement->level]);
    quantity_put(roofline, "level_intensity", placement->level_intensity);
    quantity_put(roofline, "level_rate", placement->level_rate);
    json_t *bandwidths = json_put_object(roofline, "bandwidths");
    for (enum ceiling_kind level = CEILING_DRAM; level < CEILING_COUNT; level++)
        quantity_put(bandwidths, ceiling_labels[level], placement->roofs[level]);
}

static void put_bounds(json_t *loop_json, const struct bounds *bounds)
{
    if (!bounds) {
        json_put(loop_json, "cycles", json_null());
        return;
    }
    json_t *json = json_put_object(loop_json, "cycles");
    json_put_number(json, "issue", bounds->issue_cycles);
    json_put_number(json, "loads_and_stores", bounds->memory_cycles);
    json_put_number(json, "arithmetic", bounds->arithmetic_cycles);
    json_put_number(json, "divider", bounds->divider_cycles);
    json_put_number(json, "chain", bounds->chain_cycles);
    json_put_text(json, "chain_kind", bounds->chain);
}

static void put_streams(json_t *streams, const struct hot_loop *loop)
{
    array_each (stream, &loop->streams) {
        json_t *json = json_push_object(streams);
        json_put_text(json, "pattern",
                      stream->pattern == PATTERN_REGULAR ? "regular" : "irregular");
        json_put_number(json, "step_bytes", stream->step_bytes > 0 ? stream->step_bytes : NAN);
        json_put_number(json, "fetched_bytes", stream->fetched_bytes);
        json_put_number(json, "range_bytes", round(stream->range_bytes));
        json_put_text(json, "level", ceiling_labels[stream->level]);
        json_put(json, "written", json_boolean(stream->is_written));
    }
}

static void put_loop(json_t *hotspot_json, const struct roofline_point *point)
{
    if (!point->loop) {
        json_put(hotspot_json, "loop", json_null());
        return;
    }
    const struct work *work = &point->loop->work;
    json_t *json = json_put_object(hotspot_json, "loop");
    json_put_text(json, "text", point->loop_text);
    json_put_number(json, "share", point->loop_share);
    json_put_int(json, "blocks", point->loop->blocks);
    json_put_int(json, "instructions", work->instructions);
    json_put_int(json, "vector_bits", work->vector_bits);
    json_put_number(json, "vector_share",
                    work->arithmetic ? (double)work->vector_arithmetic / (double)work->arithmetic
                                     : NAN);
    json_put_int(json, "flops_dp", work->flops_double);
    json_put_int(json, "flops_sp", work->flops_single);
    json_put_int(json, "flops_hp", work->flops_half);
    json_put_int(json, "bytes", work->bytes);
    json_put_int(json, "gathers", work->gathers);
    json_put_int(json, "divides", work->divides);
    json_put_int(json, "square_roots", work->square_roots);
    json_put_int(json, "calls", work->calls);
    json_put_int(json, "masked", work->masked);
    json_put_int(json, "uncounted", work->uncounted);
    const struct hot_loop *study = point->study ? point->study : &(struct hot_loop){0};
    int64_t footprint = study->knows_data ? llround(study->traffic.footprint_bytes * point->cores)
                                          : point->loop->footprint_bytes;
    json_put(json, "footprint_bytes", footprint ? json_integer(footprint) : json_null());
    put_bounds(json, study->bounds);
    put_streams(json_put_array(json, "streams"), study);
}

static void put_hotspot(json_t *json, const struct analysis *analysis,
                        const struct hotspot *hotspot)
{
    const struct function_row *function = hotspot->function;
    json_put_text(json, "id", hotspot->id);
    json_put_text(json, "name", function->name);
    json_put_text(json, "label", hotspot->label);
    json_put_text(json, "signature", function->signature);
    json_put_text(json, "module", hotspot->module);
    json_put_text(json, "language", hotspot->is_python ? "python" : NULL);
    json_put_text(json, "runtime",
                  hotspot->is_inside_mpi      ? "mpi"
                  : hotspot->is_inside_openmp ? "openmp"
                                              : NULL);
    json_put_text(json, "file", function->file);
    json_put(json, "line", function->line > 0 ? json_integer(function->line) : json_null());
    json_put_text(json, "resolution", function->resolution);
    json_put_text(json, "resolution_remedy", hotspot->remedy);
    json_put_int(json, "samples", llround(hotspot->samples));
    json_put_int(json, "threads", hotspot->team.threads);
    quantity_put(json, "share", hotspot->share);
    json_put(json, "share_interval",
             json_pack("[oo]", json_number(hotspot->share_interval.low),
                       json_number(hotspot->share_interval.high)));
    quantity_put(json, "inclusive_share", hotspot->calls.inclusive_share);
    quantity_put(json, "seconds", hotspot->seconds);
    quantity_put(json, "imbalance", hotspot->team.imbalance);
    json_put(json, "busiest_rank",
             hotspot->team.busiest_rank == NO_ROW ? json_null()
                                                  : json_integer(hotspot->team.busiest_rank));
    json_put_int(json, "nodes", hotspot->team.hosts);
    put_placement(json, point_of(analysis, hotspot));
    put_loop(json, point_of(analysis, hotspot));
    put_breakdowns(json, analysis, hotspot);
    put_source(json_put_array(json, "source"), hotspot);
    json_put_text(json, "source_reason", hotspot->source_reason);
}

static void put_others(json_t *others, const struct analysis *analysis)
{
    json_put_int(others, "functions", analysis->hotspots.others.functions);
    json_put_int(others, "samples", llround(analysis->hotspots.others.samples));
    quantity_put(others, "share", analysis->hotspots.others.share);
    quantity_put(others, "seconds", analysis->hotspots.others.seconds);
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
    json_put_int(json, "run_ranks", (int64_t)region->all_ranks);
    json_put_number(json, "run_wall_seconds", whole_run_seconds(profile->whole));
    return json;
}

static void put_call_tree(json_t *tree, const struct analysis *analysis,
                          const struct call_tree *calls)
{
    const struct pivot *pivot = &analysis->run->pivot;
    const struct call_node *nodes = calls->nodes.items;
    size_t *position = memory_new(calls->nodes.count, sizeof *position);
    array_each (node, &calls->nodes) {
        if (!(node->weight >= LEAST_NODE_SHARE * nodes->weight && node->weight > 0))
            continue;
        position[node - nodes] = json_array_size(tree);
        json_t *json = json_push_object(tree);
        json_put(json, "parent",
                 node == nodes ? json_null() : json_integer((json_int_t)position[node->parent]));
        json_put_text(json, "name", node->name);
        json_put_text(json, "module",
                      node->function == NO_ROW ? NULL
                                               : module_label(module_of(pivot, node->function)));
        put_hotspot_id(json, hotspot_of(&analysis->hotspots, node->function));
        json_put_number(json, "seconds", node->weight);
        json_put_number(json, "share", node->weight / nodes->weight);
        if (calls == &analysis->wall_tree)
            json_put_text(json, "wait", wait_of_node(node));
    }
    free(position);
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
    json_t *hotspots = json_put_array(report, "hotspots");
    array_each (hotspot, &analysis->hotspots)
        put_hotspot(json_push_object(hotspots), analysis, hotspot);
    put_others(json_put_object(report, "others"), analysis);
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
    json_t *call_tree = json_put_array(report, "call_tree");
    if (analysis->profile.totals.samples >= profile_floor(&analysis->profile))
        put_call_tree(call_tree, analysis, &analysis->profile.calls);
    put_call_tree(json_put_array(report, "wall_tree"), analysis, &analysis->wall_tree);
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

json_t *report_json_for_page(const struct analysis *analysis)
{
    json_t *report = compose(analysis, analysis->profile.region.rank_count > MOST_VERBOSE_RANKS);
    json_t *card = analysis->nodes.is_telling ? card_page_json(&analysis->nodes.card) : json_null();
    if (analysis->nodes.is_telling)
        json_put_number(card, "start_seconds", analysis->timeline.start_seconds);
    json_put(report, "card", card);
    json_put(report, "streams", lanes_json(analysis));
    return report;
}
