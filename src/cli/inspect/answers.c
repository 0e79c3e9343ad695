/* What each subcommand puts into its JSON answer. */
#include <math.h>

#include "base/memory.h"
#include "base/text.h"
#include "cli/inspect/inspection.h"
#include "format/number.h"
#include "view/card/card_json.h"

/* Expands $job and $jobstep. $jobstep is tested first, as it begins with $job. */
static void add_expanded_query(struct buffer *out, const char *query, const char *jobid)
{
    while (*query) {
        if (text_starts_with(query, "$jobstep")) {
            buffer_add_text(out, "jobstep=~\".*\"");
            query += strlen("$jobstep");
        } else if (text_starts_with(query, "$job")) {
            buffer_add_text(out, "jobid=");
            promql_add_string(out, jobid);
            query += strlen("$job");
        } else {
            buffer_add(out, query++, 1);
        }
    }
}

static void answer_query(json_t *answer, const struct inspection *inspection)
{
    if (!source_is_server(&inspection->source)) {
        json_put_text(answer, "error",
                      "A query needs a server: give --tsdb-url, or use 'timeseries'");
        return;
    }
    const char *step_text = option_value(inspection->invocation, "step");
    double step = step_text ? inspection->step : fmax(1, inspection->scope.interval);
    struct buffer query = {0};
    add_expanded_query(&query, option_value(inspection->invocation, "promql"), inspection->jobid);
    json_put_text(answer, "promql", query.data);
    json_put_text(answer, "step", step_text ? step_text : number_shortest(step).text);
    query_put(answer, &inspection->scope, query.data, step);
    buffer_free(&query);
}

static const struct card_answer {
    const char *subcommand;
    unsigned parts;
    void (*put)(json_t *object, const struct card *card);
} card_answers[] = {
    {"report", REPORT_PARTS, card_put_report},
    {"info", CARD_OVERVIEW, card_put_overview},
    {"stats", CARD_STATS, card_put_stats},
    {"health", CARD_HEALTH, card_put_health},
};

void answer_job(json_t *answer, struct inspection *inspection)
{
    for (size_t i = 0; i < COUNT_OF(card_answers); i++) {
        if (!text_equal(inspection->subcommand, card_answers[i].subcommand))
            continue;
        struct card card;
        inspection->card.parts = card_answers[i].parts;
        card_compute(&card, &inspection->scope, inspection->card);
        card_answers[i].put(answer, &card);
        card_free(&card);
    }
    if (text_equal(inspection->subcommand, "iterations")) {
        struct iterations iterations;
        iterations_find(&iterations, &inspection->scope, inspection->iterations);
        iterations_put(answer, &iterations);
        array_free(&iterations.all);
    } else if (text_equal(inspection->subcommand, "timeseries")) {
        timeseries_put(answer, &inspection->scope, inspection->iterations.metric,
                       &inspection->filter);
    } else if (text_equal(inspection->subcommand, "query")) {
        answer_query(answer, inspection);
    }
}
