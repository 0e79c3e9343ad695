#include "view/comparison.h"

#include <math.h>

#include "base/memory.h"
#include "base/units.h"
#include "view/json/report.h"

#define LEAST_NODE_SHARE 0.0005
enum {
    MOST_ROWS = 10,
    MOST_COSTS = 10,
};

static void write_differences(struct document *document, const char *title,
                              const difference_list *list)
{
    if (!list->count)
        return;
    add_section(document, "%s", title);
    struct doc_table *table = add_table(document, "|base|new|change", 1);
    for (const struct difference *row = list->items;
         row < list->items + list->count && row < list->items + MOST_ROWS; row++)
        add_row(table, row->name, show_in_unit(row->values[BASE], unit_name(row->unit)).text,
                show_in_unit(row->values[NEW], unit_name(row->unit)).text,
                show_change(change_of(row->values)).text);
}

static void write_costs(struct document *document, const struct run_comparison *comparison)
{
    add_section(document, "Costs (* beyond the sampling error)");
    struct doc_table *table = add_table(document, "|base|new|change||share|", 1);
    for (size_t i = 0; i < comparison->costs.count && i < MOST_COSTS; i++) {
        const struct cost_change *change = &comparison->costs.items[i];
        struct path shares = path_of("%s to %s", show_share(change->shares[BASE]).text,
                                     show_share(change->shares[NEW]).text);
        struct doc_row *row = add_row(
            table, change->name, show_seconds(change->seconds[BASE]).text,
            show_seconds(change->seconds[NEW]).text, show_change(change_of(change->seconds)).text,
            change->time_changed ? "*" : "", shares.text, change->share_changed ? "*" : "");
        row->is_minor = !change->time_changed && !change->share_changed;
    }
}

static void write_advice(struct document *document, const struct advice_outcome *advice)
{
    add_section(document, "Advice of the base run");
    add_sentence(document, "%s", advice->text);
    struct doc_table *table = add_table(document, "cause|function|now|expected gain", 3);
    array_each (row, &advice->findings) {
        const struct finding *finding = row->finding;
        add_row(table, finding->cause ? finding->cause : "",
                finding->place.function ? finding->place.function : "", row->fate,
                path_of("%s to %s", show_seconds(finding->expected_seconds.low).text,
                        show_seconds(finding->expected_seconds.high).text)
                    .text);
    }
}

struct document *comparison_document(const struct run_comparison *comparison)
{
    struct path title = path_of("Comparison of %s and %s", comparison->runs[BASE]->manifest.name,
                                comparison->runs[NEW]->manifest.name);
    struct document *document = document_new(title.text);
    document->quotes_names = true;
    add_sentence(document, "%s", comparison->text);
    for (int side = 0; side < SIDES; side++)
        add_item(document, "%s", comparison->run_texts[side]);
    if (comparison->scaling.text)
        add_sentence(document, "%s", comparison->scaling.text);
    if (comparison->costs_text)
        add_sentence(document, "%s", comparison->costs_text);
    array_each (warning, &comparison->warnings)
        add_warning(document, NULL, "%s", *warning);
    write_differences(document, "Totals, of one run each", &comparison->totals);
    if (comparison->advice.text)
        write_advice(document, &comparison->advice);
    if (comparison->costs.count)
        write_costs(document, comparison);
    write_differences(document, "Ranks' time outside communication", &comparison->ranks);
    write_differences(document, "MPI, summed over ranks", &comparison->mpi);
    write_differences(document, "Kernels, for the mean rank", &comparison->kernels);
    write_differences(document, "Collectives", &comparison->collectives);
    return document;
}

static json_t *pair_json(const double values[SIDES])
{
    return json_pack("{sososo}", "base", json_number(values[BASE]), "new", json_number(values[NEW]),
                     "change", json_number(change_of(values)));
}

static void put_differences(json_t *report, const char *key, const difference_list *list)
{
    json_t *rows = json_put_array(report, key);
    array_each (row, list) {
        json_t *json = pair_json(row->values);
        json_put_text(json, "name", row->name);
        json_put_text(json, "unit", unit_name(row->unit));
        json_push(rows, json);
    }
}

static void put_costs(json_t *rows, const struct run_comparison *comparison)
{
    array_each (row, &comparison->costs) {
        json_t *json = json_push_object(rows);
        json_put_text(json, "name", row->name);
        json_put_text(json, "function", row->function);
        json_put_text(json, "activity", row->activity);
        json_put_text(json, "file", row->file);
        json_put(json, "samples", pair_json(row->samples));
        json_put(json, "seconds", pair_json(row->seconds));
        json_put(json, "share", pair_json(row->shares));
        json_put_bool(json, "time_changed", row->time_changed);
        json_put_bool(json, "share_changed", row->share_changed);
    }
}

static void put_calls(json_t *tree, const struct map *calls)
{
    const struct changed_call *root = calls->entries;
    size_t *positions = memory_new(calls->count + 1, sizeof *positions);
    map_each (const struct changed_call, call, calls) {
        if (!(fmax(call->seconds[BASE], call->seconds[NEW]) >=
              LEAST_NODE_SHARE * fmax(root->seconds[BASE], root->seconds[NEW])))
            continue;
        positions[call - root] = json_array_size(tree);
        json_t *json = pair_json(call->seconds);
        json_put_text(json, "name", call->key.name);
        json_put(json, "parent",
                 call == root ? json_null()
                              : json_integer((json_int_t)positions[call->key.parent]));
        json_push(tree, json);
    }
    free(positions);
}

static json_t *scaling_json(const struct scaling *scaling)
{
    if (!scaling->text)
        return json_null();
    json_t *json = json_object();
    json_put(json, "ranks", pair_json(scaling->ranks));
    json_put(json, "threads", pair_json(scaling->threads));
    json_put_number(json, "speedup", scaling->speedup);
    json_put_number(json, "efficiency", scaling->efficiency);
    json_put_text(json, "text", scaling->text);
    return json;
}

static json_t *range_json(struct interval range)
{
    return range.high > 0 ? json_pack("{sfsf}", "low", range.low, "high", range.high) : json_null();
}

static json_t *advice_json(const struct advice_outcome *advice)
{
    if (!advice->text)
        return json_null();
    json_t *json = json_object();
    json_put_text(json, "text", advice->text);
    json_put(json, "expected_gain_seconds", range_json(advice->expected_seconds));
    json_put_number(json, "obtained_gain_seconds", advice->obtained_seconds);
    json_put_number(json, "own_gain_seconds", advice->own_seconds);
    json_t *findings = json_put_array(json, "findings");
    array_each (row, &advice->findings) {
        json_t *finding = json_push_object(findings);
        json_put_text(finding, "cause", row->finding->cause);
        json_put_text(finding, "function", row->finding->place.function);
        json_put(finding, "expected_gain_seconds", range_json(row->finding->expected_seconds));
        json_put_text(finding, "now", row->fate);
        json_put_bool(finding, "counted", row->is_counted);
    }
    return json;
}

json_t *comparison_json(const struct run_comparison *comparison, const char *regression)
{
    json_t *report = json_object();
    json_put_int(report, "schema_version", SCHEMA_VERSION);
    for (int side = 0; side < SIDES; side++) {
        json_t *run = json_put_object(report, side == BASE ? "base" : "new");
        json_put_text(run, "name", comparison->runs[side]->manifest.name);
        json_put_text(run, "directory", comparison->runs[side]->directory.text);
        json_put_text(run, "text", comparison->run_texts[side]);
        json_put_text(run, "started", comparison->runs[side]->manifest.started);
        json_put_bool(run, "simulated", comparison->sides[side].simulated);
    }
    json_put(report, "seconds", pair_json(comparison->totals.items->values));
    json_put_text(report, "text", comparison->text);
    json_put_text(report, "hotspots_text", comparison->costs_text);
    json_put(report, "scaling", scaling_json(&comparison->scaling));
    json_put(report, "advice", advice_json(&comparison->advice));
    json_put_text(report, "regression", regression);
    json_t *warnings = json_put_array(report, "warnings");
    array_each (warning, &comparison->warnings)
        json_push(warnings, json_text(*warning));
    put_differences(report, "totals", &comparison->totals);
    put_costs(json_put_array(report, "hotspots"), comparison);
    put_differences(report, "ranks", &comparison->ranks);
    put_differences(report, "mpi", &comparison->mpi);
    put_differences(report, "kernels", &comparison->kernels);
    put_differences(report, "collectives", &comparison->collectives);
    put_calls(json_put_array(report, "call_tree"), &comparison->calls);
    return report;
}
