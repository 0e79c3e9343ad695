#include "fuzz.h"

#include <math.h>

#include "telemetry/discover.h"
#include "telemetry/sources.h"
#include "view/card/document.h"

static void add_up(const struct samples *samples, void *sum)
{
    for (size_t i = 0; i < samples->count; i++)
        *(double *)sum += samples->times[i] + samples->values[i];
}

static void make_card(struct source *source)
{
    struct scope scope;
    scope_init(&scope, source, "1");
    if (!source->failure && discover_job(&scope, &(struct job_hints){0})) {
        struct card card;
        card_compute(&card, &scope,
                     (struct card_options){CARD_OVERVIEW | CARD_STATS | CARD_HEALTH | CARD_PLOTS});
        json_decref(card_page_json(&card));
        card_free(&card);
    }
    scope_free(&scope);
}

FUZZ(data, size)
{
    struct path directory = path_parent(scratch_file("export.csv", data, size).text);
    struct source source = {0};
    double sum = 0;
    source_open_csv(&source, directory.text, DATE_ORDER_UNKNOWN);
    array_each (metric, &source.metrics)
        source_fetch(&source, &(struct series_query){*metric, -INFINITY, INFINITY},
                     (struct sample_sink){add_up, &sum});
    make_card(&source);
    source_close(&source);
    return 0;
}
