#include "view/json/code.h"

#include <math.h>

#include "base/memory.h"

/* A narrower box could not be seen in a flame graph. */
#define LEAST_NODE_SHARE 0.0005

void hotspot_id_put(json_t *object, const struct hotspot *hotspot)
{
    json_put_text(object, "hotspot_id", hotspot ? hotspot->id : NULL);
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
        hotspot_id_put(item, hotspot_of(&analysis->hotspots, caller->function));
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

void hotspots_json_put(json_t *report, const struct analysis *analysis)
{
    json_t *hotspots = json_put_array(report, "hotspots");
    array_each (hotspot, &analysis->hotspots)
        put_hotspot(json_push_object(hotspots), analysis, hotspot);
    put_others(json_put_object(report, "others"), analysis);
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
        hotspot_id_put(json, hotspot_of(&analysis->hotspots, node->function));
        json_put_number(json, "seconds", node->weight);
        json_put_number(json, "share", node->weight / nodes->weight);
        if (calls == &analysis->wall_tree)
            json_put_text(json, "wait", wait_of_node(node));
    }
    free(position);
}

void call_trees_json_put(json_t *report, const struct analysis *analysis)
{
    json_t *call_tree = json_put_array(report, "call_tree");
    if (analysis->profile.totals.samples >= profile_floor(&analysis->profile))
        put_call_tree(call_tree, analysis, &analysis->profile.calls);
    put_call_tree(json_put_array(report, "wall_tree"), analysis, &analysis->wall_tree);
}
