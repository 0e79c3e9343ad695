/* One call of `firn inspect`. */
#ifndef FIRN_CLI_INSPECT_INSPECTION_H
#define FIRN_CLI_INSPECT_INSPECTION_H

#include "analysis/card/card.h"
#include "analysis/card/iterations.h"
#include "cli/command.h"
#include "run/run.h"
#include "telemetry/search.h"
#include "telemetry/sources.h"
#include "view/card/series_json.h"

#define REPORT_PARTS (CARD_OVERVIEW | CARD_STATS | CARD_HEALTH)

enum output_format {
    FORMAT_JSON,
    FORMAT_MARKDOWN,
    FORMAT_HTML,
};

struct inspection {
    const struct invocation *invocation;
    const char *jobid; /* NULL for `db info`; "" for a run's own, until that is known */
    const char *subcommand;
    enum output_format format;

    const char *csv_directory, *run_path;
    struct run run;
    struct http_options server;
    enum date_order date_order;
    struct job_hints hints;
    struct card_options card;
    struct iteration_options iterations;
    struct series_filter filter;
    double step;

    struct source source;
    struct scope scope;
    struct span job; /* the whole, even if the scope is one phase */
    struct pool strings;
};

/* options.c: fails on a usage error. The subcommand stays NULL if none is given. */
int inspection_read_options(struct inspection *inspection, struct error *err);

/* answers.c: for a job that has been found. */
void answer_job(json_t *answer, struct inspection *inspection);

/* cache.c: these do nothing without --cache-dir or for a run, and find nothing with --refresh. */
/* The answer to the very same question, or NULL. */
json_t *cache_find_answer(const struct inspection *inspection);
bool cache_find_span(const struct inspection *inspection, struct span *around);
/* Caches the job's span and `answer`, which may be NULL, if the job has ended and no reply was
 * partial. */
void cache_keep(struct inspection *inspection, const json_t *answer);

#endif
