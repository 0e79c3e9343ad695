#include "view/json/parallel.h"

#include "base/memory.h"

enum {
    MOST_SITES = 200,
    MOST_ROWS = 128,
    MOST_PAGE_CELLS = 400000, /* of all heat maps together */
    FEWEST_ROWS = 8,
};

static json_t *json_rank(int64_t rank)
{
    return rank == NO_ROW ? json_null() : json_integer(rank);
}

static json_t *picture_json(const float *values, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_push(array, json_for_picture(values[i]));
    return array;
}

static void put_bare(json_t *object, const char *key, struct quantity quantity)
{
    json_t *json = json_put_object(object, key);
    json_put(json, "value", json_for_picture(quantity.value));
    if (quantity.quality == QUALITY_ESTIMATED)
        json_put_text(json, "quality", "estimated");
}

static void put_ranks(json_t *ranks, const struct analysis *analysis, bool terse)
{
    void (*put)(json_t *, const char *, struct quantity) = terse ? put_bare : quantity_put;
    array_each (rank, &analysis->ranks) {
        if (!rank->is_selected)
            continue;
        json_t *json = json_push_object(ranks);
        json_put_int(json, "rank", rank->row->id);
        json_put_text(json, "host", rank->row->host);
        json_put_bool(json, "sampled", rank->sampled);
        json_put(json, "exit_code",
                 rank->row->ended && !run_is_attached(analysis->run)
                     ? json_integer(rank->row->exit_code)
                     : json_null());
        put(json, "wall_seconds", rank->wall_seconds);
        put(json, "cpu_seconds", rank->cpu_seconds);
        put(json, "useful_seconds", rank->useful_seconds);
        put(json, "mpi_seconds", rank->mpi_seconds);
        put(json, "collective_seconds", rank->collective_seconds);
        put(json, "sent_bytes", rank->sent_bytes);
    }
}

static json_t *balance_json(const struct balance *balance)
{
    if (!balance->text)
        return json_null();
    json_t *json = json_object();
    json_put(json, "busiest_rank", json_rank(balance->busiest_rank));
    json_put(json, "idlest_rank", json_rank(balance->idlest_rank));
    quantity_put(json, "imbalance", balance->imbalance);
    quantity_put(json, "gain_seconds", balance->gain_seconds);
    quantity_put(json, "span_seconds", balance->span_seconds);
    quantity_put(json, "load_balance", balance->load_balance);
    quantity_put(json, "communication_efficiency", balance->communication_efficiency);
    quantity_put(json, "parallel_efficiency", balance->parallel_efficiency);
    json_put_text(json, "text", balance->text);
    return json;
}

static void put_total(json_t *json, const struct mpi_total *total)
{
    json_put_text(json, "name", total->function);
    if (total->location != NO_ROW) {
        json_put_text(json, "caller", total->caller);
        json_put_text(json, "place", total->place);
    }
    json_put(json, "count", json_whole(total->count));
    json_put(json, "bytes", json_whole(total->bytes));
    quantity_put(json, "seconds", total->seconds);
    quantity_put(json, "share", total->share);
    json_put_int(json, "slowest_rank", total->slowest_rank);
    json_put_number(json, "slowest_seconds", total->slowest_seconds);
}

static void put_mpi(json_t *json, const struct communication *mpi)
{
    json_put_text(json, "library", mpi->library);
    json_put_text(json, "text", mpi->text);
    json_put_text(json, "last_seen_text", mpi->last_seen_text);
    json_t *calls = json_put_array(json, "calls"), *sites = json_put_array(json, "sites");
    array_each (total, &mpi->functions)
        put_total(json_push_object(calls), total);
    for (size_t i = 0; i < mpi->sites.count && i < MOST_SITES; i++)
        put_total(json_push_object(sites), &mpi->sites.items[i]);
    json_put_int(json, "ranks_per_group", mpi->ranks_per_group ? mpi->ranks_per_group : 1);
    json_t *matrix = json_put_array(json, "matrix");
    array_each (cell, &mpi->matrix) {
        json_t *item = json_push_object(matrix);
        json_put_int(item, "from", cell->key.from);
        json_put_int(item, "to", cell->key.to);
        json_put(item, "messages", json_whole(cell->messages));
        json_put(item, "bytes", json_whole(cell->bytes));
        json_put(item, "seconds", json_for_picture(cell->seconds));
    }
}

static void put_extreme(json_t *object, const char *key, double value, int64_t rank)
{
    json_t *json = json_put_object(object, key);
    json_put_number(json, "value", value);
    json_put(json, "rank", json_rank(rank));
}

static void put_counters(json_t *report, const struct analysis *analysis)
{
    json_t *counters = json_put_array(report, "counters"),
           *ratios = json_put_array(report, "ratios");
    array_each (counter, &analysis->counters) {
        json_t *json = json_push_object(counters);
        json_put_text(json, "event", counter->name);
        json_put_text(json, "kind", counter->is_gauge ? SERIES_GAUGE : SERIES_COUNTER);
        json_put_bool(json, "requested", counter->requested);
        quantity_put(json, "total", counter->total);
        quantity_put(json, "rate", counter->rate);
        json_put_int(json, "points", counter->points);
        put_extreme(json, "min", counter->least, counter->least_rank);
        json_put_number(json, "mean", counter->mean);
        put_extreme(json, "max", counter->most, counter->most_rank);
    }
    array_each (ratio, &analysis->ratios) {
        json_t *json = json_push_object(ratios);
        json_put_text(json, "name", ratio->name);
        quantity_put(json, "value", ratio->value);
    }
}

static void put_track(json_t *json, const struct analysis *analysis,
                      const struct counter_summary *counter, const bool *chosen)
{
    size_t bins = analysis->timeline.bins,
           affordable = MOST_PAGE_CELLS / analysis->counters.count / bins;
    size_t most_rows = affordable < FEWEST_ROWS ? FEWEST_ROWS
                       : affordable < MOST_ROWS ? affordable
                                                : MOST_ROWS;
    struct heat_map map =
        heat_map_of(counter, analysis->timeline, analysis->ranks.count, chosen, most_rows);
    json_put_text(json, "event", counter->name);
    json_put_text(json, "unit", unit_name(counter->rate.unit));
    json_put_int(json, "ranks_per_row", (int64_t)map.ranks_per_row);
    json_put(json, "min", picture_json(map.least, bins));
    json_put(json, "mean", picture_json(map.mean, bins));
    json_put(json, "max", picture_json(map.most, bins));
    bool lacks_ranks = analysis->profile.region.rank_count < analysis->ranks.count;
    json_t *rows = json_put_array(json, "rows");
    for (size_t row = 0; row < map.rows; row++) {
        json_t *item = json_push_object(rows);
        json_put(item, "values", picture_json(map.values + row * bins, bins));
        json_t *ranks = json_put_array(item, "ranks");
        for (size_t bin = 0; (map.ranks_per_row > 1 || lacks_ranks) && bin < bins; bin++)
            json_push(ranks, json_integer(map.ranks[row * bins + bin]));
    }
    heat_map_free(&map);
}

static void put_timeline(json_t *json, const struct analysis *analysis)
{
    size_t bins = analysis->timeline.bins;
    json_put_int(json, "bins", (int64_t)bins);
    json_put_number(json, "bin_seconds", analysis->timeline.bin_seconds);
    json_put_number(json, "start_seconds", analysis->timeline.start_seconds);
    json_put(json, "sampled_seconds", picture_json(analysis->costs.sampled_by_bin, bins));
    json_t *costs = json_put_array(json, "costs"), *series = json_put_array(json, "series");
    array_each (cost, &analysis->costs) {
        if (!cost->by_bin || !cost->is_above_floor)
            continue;
        json_t *item = json_push_object(costs);
        cost_json_put(item, analysis, cost);
        json_put(item, "seconds", picture_json(cost->by_bin, bins));
    }
    bool *chosen = memory_new(analysis->ranks.count, sizeof *chosen);
    array_each (rank, &analysis->ranks)
        chosen[rank->row->id] = rank->is_selected;
    array_each (counter, &analysis->counters)
        if (counter->points)
            put_track(json_push_object(series), analysis, counter, chosen);
    free(chosen);
}

void cost_json_put(json_t *json, const struct analysis *analysis, const struct cost *cost)
{
    json_put_text(json, "name", cost->name);
    json_put_text(json, "language",
                  cost->function != NO_ROW && is_python(&analysis->run->pivot, cost->function)
                      ? "python"
                      : NULL);
    json_put_text(json, "activity", cost->activity);
    json_put_text(json, "part", analysis->split.parts[cost->part].key);
    json_put_text(json, "hotspot_id", cost->hotspot ? cost->hotspot->id : NULL);
}

void parallel_json_put(json_t *report, const struct analysis *analysis, bool terse)
{
    put_ranks(json_put_array(report, "ranks"), analysis, terse);
    json_put(report, "balance", balance_json(&analysis->balance));
    put_mpi(json_put_object(report, "mpi"), &analysis->mpi);
    put_counters(report, analysis);
    put_timeline(json_put_object(report, "timeline"), analysis);
}
