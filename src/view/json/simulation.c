#include <math.h>

#include "base/clock.h"
#include "base/memory.h"
#include "view/json/report.h"
#include "view/simulation.h"
#include "view/timings.h"

enum {
    MOST_LINKS = 500,
    MOST_RANKS_OF_A_PAGE = 16384,
};

static json_t *replay_json(const struct sim_analysis *analysis)
{
    if (!analysis->replay)
        return json_null();
    json_t *json = json_object();
    json_put_text(json, "run", analysis->replay->run);
    json_put_text(json, "text", analysis->replay_text);
    quantity_put(json, "predicted_seconds", analysis->predicted);
    quantity_put(json, "measured_seconds", analysis->measured);
    double steps = analysis->replay->steps ? (double)analysis->replay->steps : NAN;
    json_put(json, "steps", json_whole(steps));
    json_put_number(json, "predicted_step_seconds", analysis->predicted.value / steps);
    json_put_number(json, "measured_step_seconds", analysis->measured.value / steps);
    json_put_text(json, "faster", analysis->replay->faster);
    json_put_text(json, "fidelity", analysis->fidelity);
    json_put(json, "calls", json_whole(analysis->replay->calls));
    json_put(json, "unfaithful_calls", json_whole(analysis->replay->unfaithful_calls));
    json_put_number(json, "unfaithful_share", analysis->replay->unfaithful_share);
    return json;
}

static void put_sweep(json_t *list, const struct pivot *pivot)
{
    array_each (row, &pivot->sweeps) {
        json_t *json = json_push_object(list);
        json_put_text(json, "setting", row->setting);
        json_put_text(json, "value", row->value);
        json_put_number(json, "number", row->number);
        bool has_ended = row->last_node_ns >= 0;
        json_put_bool(json, "ended", has_ended);
        json_put_number(json, "last_node_seconds", has_ended ? seconds_of(row->last_node_ns) : NAN);
        json_put_number(json, "compute_seconds",
                        has_ended ? seconds_of(row->path_computing_ns) : NAN);
    }
}

static void put_links(json_t *list, const struct sim_analysis *analysis)
{
    for (size_t i = 0; i < analysis->links.count && i < MOST_LINKS; i++) {
        const struct sim_link_row *link = analysis->links.items[i];
        json_t *json = json_push_object(list);
        json_put_text(json, "from", link->from);
        json_put_text(json, "to", link->to);
        json_put_number(json, "bandwidth", link->bandwidth);
        json_put(json, "bytes", json_whole(link->bytes));
        json_put_number(json, "load", link_load(analysis, link));
        json_put_number(json, "full_seconds", seconds_of(link->full_ns));
        json_put_int(json, "most_flows", link->most_flows);
    }
}

static void put_ranks(json_t *list, const struct pivot *pivot)
{
    array_each (rank, &pivot->sim_ranks) {
        json_t *json = json_push_object(list);
        json_put_int(json, "rank", rank->id);
        json_put_int(json, "server", rank->server);
        json_put_bool(json, "ended", rank->ended);
        json_put_number(json, "seconds", seconds_of(rank->end_ns));
        json_put_number(json, "compute_seconds", seconds_of(rank->computing_ns));
        json_put(json, "sent_bytes", json_whole(rank->sent_bytes));
        json_put(json, "received_bytes", json_whole(rank->received_bytes));
    }
}

static json_t *shares_json(const double *shares, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_push(list, json_for_picture(shares[i]));
    return list;
}

static void put_courses(json_t *list, const struct sim_course *courses, size_t count, size_t bins)
{
    for (size_t i = 0; i < count; i++)
        json_push(list, json_pack("{soso}", "name", json_text(courses[i].name), "shares",
                                  shares_json(courses[i].shares, bins)));
}

static void put_pictures(json_t *json, const struct sim_analysis *analysis)
{
    json_put_number(json, "bin_seconds", analysis->bin_seconds);
    json_put_int(json, "ranks_in_a_row", (int64_t)analysis->ranks_in_a_row);
    put_courses(json_put_array(json, "progress"), analysis->progress.items,
                analysis->progress.count, analysis->bins);
    put_courses(json_put_array(json, "layers"), analysis->layers.items, analysis->layers.count,
                analysis->bins);
    json_t *rows = json_put_array(json, "computing");
    for (size_t row = 0; row < analysis->rows; row++)
        json_push(rows,
                  shares_json(analysis->computing_shares + row * analysis->bins, analysis->bins));
}

static void put_words(json_t *report, const struct sim_analysis *analysis)
{
    json_t *findings = json_put_array(report, "findings"), *notes = json_put_array(report, "notes"),
           *gaps = json_put_array(report, "gaps");
    array_each (finding, &analysis->findings) {
        json_t *json = json_push_object(findings);
        json_put_text(json, "kind", finding->kind);
        json_put_text(json, "text", finding->text);
        quantity_put(json, "gain_seconds", finding->gain_seconds);
    }
    array_each (note, &analysis->run->pivot.sim_notes)
        json_push(notes, json_pack("{soso}", "kind", json_text(note->kind), "text",
                                   json_text(note->text)));
    array_each (gap, &analysis->gaps)
        json_push(gaps, json_text(*gap));
}

json_t *simulation_json(const struct sim_analysis *analysis, bool for_page)
{
    static const char *const recorded_keys[] = {"name",       "command",  "started",
                                                "provenance", "settings", "degradations"};
    const struct pivot *pivot = &analysis->run->pivot;
    json_t *report = json_object(), *recorded = manifest_to_json(&analysis->run->manifest);
    json_put_int(report, "schema_version", SCHEMA_VERSION);
    json_put_bool(report, "simulated", true);
    json_put_text(report, "outcome", analysis->row->outcome);
    json_put_text(report, "quality", analysis->doubts.count ? "doubtful" : "estimated");
    json_put_int(report, "ranks", (int64_t)pivot->sim_ranks.count);
    json_put_int(report, "completed_ranks", analysis->completed_ranks);
    json_put(report, "transfers", json_whole(analysis->transfers));
    json_put(report, "sent_bytes", json_whole(analysis->sent_bytes));
    json_put_number(report, "simulated_seconds", analysis->seconds);
    json_put_number(report, "last_node_seconds", analysis->last_node_seconds);
    json_put_text(report, "network", analysis->row->network);
    json_put_text(report, "text", analysis->outcome_text);
    json_put_int(report, "shards", analysis->row->shards);
    json_t *path = json_put_object(report, "critical_path");
    json_put_int(path, "rank", analysis->critical_rank);
    quantity_put(path, "compute_seconds", analysis->computing);
    quantity_put(path, "communication_seconds", analysis->communicating);
    put_words(report, analysis);
    json_put(report, "replay", replay_json(analysis));
    put_sweep(json_put_array(report, "sweep"), pivot);
    json_put(report, "collectives", timings_json(&analysis->timings));
    json_put(report, "messages", timings_json(&analysis->transfer_timings));
    json_put_int(report, "link_count", (int64_t)analysis->links.count);
    put_links(json_put_array(report, "links"), analysis);
    json_t *ranks = json_put_array(report, "by_rank");
    if (!for_page || pivot->sim_ranks.count <= MOST_RANKS_OF_A_PAGE)
        put_ranks(ranks, pivot);
    if (for_page)
        put_pictures(json_put_object(report, "pictures"), analysis);
    for (size_t i = 0; i < COUNT_OF(recorded_keys); i++)
        json_object_set(report, recorded_keys[i], json_object_get(recorded, recorded_keys[i]));
    json_decref(recorded);
    return report;
}
