#include <math.h>

#include "base/clock.h"
#include "cli/given_run.h"
#include "cli/inspect/inspection.h"
#include "cli/message.h"
#include "job/installed.h"
#include "view/card/card_json.h"
#include "view/card/document.h"
#include "view/document/render.h"
#include "view/page.h"
#include "view/progress.h"

#define NOT_FOUND "Job ID not found in the data source"
enum {
    EXIT_NO_SUBCOMMAND = 1,
    EXIT_NO_ANSWER = 2,
};

static int64_t start_ns;
static double fetches_done, fetches_expected = INFINITY;

static void tell_progress(const char *metric, double share)
{
    progress_show((fetches_done + share) / fetches_expected, metric);
    fetches_done += share > 0.9999;
}

static void open_run(struct inspection *inspection)
{
    const struct settings *settings = &inspection->invocation->settings;
    struct error err;
    bool loaded =
        load_given_run(&inspection->run, inspection->run_path, settings, NAMING_NONE, &err) == 0;
    const char *jobid = source_open_run(&inspection->source, &inspection->run);
    if (!loaded)
        inspection->source.err = err;
    if (inspection->jobid && !*inspection->jobid)
        inspection->jobid = jobid;
}

static void open_source(struct inspection *inspection)
{
    if (inspection->run_path)
        open_run(inspection);
    else if (inspection->csv_directory)
        source_open_csv(&inspection->source, inspection->csv_directory, inspection->date_order);
    else
        source_open_server(&inspection->source, &inspection->server);
    inspection->source.progress = tell_progress;
}

static bool narrow_to_phase(struct inspection *inspection, const char *phase)
{
    struct source *source = &inspection->source;
    text_list names = {0};
    span_list spans = phase_spans(&inspection->scope, phase, &names);
    struct buffer known = {0};
    array_each (name, &names)
        buffer_printf(&known, "%s'%s'", known.size ? ", " : "its phases are ", *name);
    if (spans.count) {
        scope_narrow(&inspection->scope, phase, &spans);
    } else if (!source->failure) {
        source->failure = FAILURE_INPUT;
        error_set(&source->err, "job '%s' has no phase '%s'; %s", inspection->jobid, phase,
                  known.size ? known.data : "it has no annotations");
    }
    buffer_free(&known);
    array_free(&names);
    array_free(&spans);
    return !source->failure;
}

static bool find_job(struct inspection *inspection)
{
    struct source *source = &inspection->source;
    struct job_hints *hints = &inspection->hints;
    scope_init(&inspection->scope, source, inspection->jobid);
    if (source->failure)
        return false;
    if (!source_has_bounds(source) && hints->window.last == 0 &&
        !cache_find_span(inspection, &hints->around) &&
        !locate_job(source, inspection->jobid, &hints->around))
        return false;
    if (hints->window.last == 0 && (option_value(inspection->invocation, "start") ||
                                    option_value(inspection->invocation, "end")))
        source_warn(source,
                    "--start and --end count only together, so the window is the whole job");
    bool found = discover_job(&inspection->scope, hints);
    const char *phase = option_value(inspection->invocation, "phase");
    inspection->job = (struct span){inspection->scope.start, inspection->scope.end};
    fetches_expected = (double)card_fetch_count(source) + 1;
    return found && (!phase || narrow_to_phase(inspection, phase));
}

/* NULL if the source has failed, or lacks the job. */
static json_t *compute_answer(struct inspection *inspection)
{
    struct source *source = &inspection->source;
    json_t *answer = json_object();
    bool found = true;
    open_source(inspection);
    if (inspection->jobid && (found = find_job(inspection))) {
        answer_job(answer, inspection);
    } else if (!inspection->jobid && !source->failure) {
        struct survey survey;
        survey_source(&survey, source);
        survey_put(answer, &survey);
        survey_free(&survey);
    }
    if (!found || source->failure) {
        json_decref(answer);
        return NULL;
    }
    if (source->warnings.count)
        json_put(answer, "warnings", json_texts(&source->warnings));
    cache_keep(inspection, answer);
    return answer;
}

static void put_source(json_t *json, const struct inspection *inspection)
{
    if (inspection->server.url) {
        struct buffer url = {0};
        http_add_public_url(&url, inspection->server.url);
        json_put_text(json, "type", "tsdb");
        json_put_text(json, "url", buffer_text(&url));
        buffer_free(&url);
    } else {
        json_put_text(json, "type", inspection->run_path ? "run" : "csv");
        json_put_text(json, "dir",
                      inspection->run_path ? inspection->source.location
                                           : inspection->csv_directory);
    }
}

static int deliver(const struct inspection *inspection, struct terminal *out, int status)
{
    progress_clear();
    array_each (warning, &inspection->source.warnings)
        say("warning: %s", *warning);
    int written =
        deliver_result(out, status ? NULL : option_value(inspection->invocation, "output"));
    return status ? status : written;
}

/* Takes over the document. */
static int deliver_json(const struct inspection *inspection, json_t *json, int status)
{
    json_t *stats = json_put_object(json, "query_stats");
    json_put_int(stats, "total_queries", inspection->source.queries);
    json_put_rounded(stats, "total_query_time_seconds", inspection->source.query_seconds, 4);
    json_put_rounded(stats, "elapsed_seconds", seconds_of(now_ns() - start_ns), 4);
    struct terminal out = {0};
    json_write_exact(&out.text, json);
    json_decref(json);
    return deliver(inspection, &out, status);
}

static int deliver_failure(const struct inspection *inspection)
{
    const struct source *source = &inspection->source;
    progress_clear();
    if (source->failure)
        say("%s", source->err.text);
    else if (inspection->hints.window.last > 0 || inspection->hints.nodes.count)
        say("%s has no sample of job '%s' %s; 'db info' lists its jobs, with their times and nodes",
            source->location, inspection->jobid,
            inspection->hints.nodes.count ? "on those nodes at that time"
                                          : "between --start and --end");
    else
        say("job '%s' is not in %s; 'db info' lists its jobs", inspection->jobid, source->location);
    if (inspection->format != FORMAT_JSON)
        return EXIT_NO_ANSWER;
    json_t *json = json_object();
    json_put_text(json, "error", source->failure ? source->err.text : NOT_FOUND);
    if (source->failure)
        json_put_text(json, "error_type", source->failure);
    if (inspection->jobid)
        json_put_text(json, "jobid", inspection->jobid);
    return deliver_json(inspection, json, EXIT_NO_ANSWER);
}

static int answer_as_json(struct inspection *inspection)
{
    json_t *answer = cache_find_answer(inspection);
    if (!answer && !(answer = compute_answer(inspection)))
        return deliver_failure(inspection);
    json_t *json = json_object();
    if (inspection->jobid)
        json_put_text(json, "jobid", inspection->jobid);
    json_put_text(json, "generated_at", timestamp_iso(seconds_of(clock_ns(CLOCK_REALTIME))).text);
    put_source(json_put_object(json, "data_source"), inspection);
    json_object_update_new(json, answer);
    return deliver_json(inspection, json, EXIT_SUCCESS);
}

static int answer_for_people(struct inspection *inspection)
{
    open_source(inspection);
    if (!find_job(inspection))
        return deliver_failure(inspection);
    struct card card;
    inspection->card.parts = REPORT_PARTS | (inspection->format == FORMAT_HTML ? CARD_PLOTS : 0);
    card_compute(&card, &inspection->scope, inspection->card);
    struct terminal out = {0};
    struct error err;
    int result = 0;
    if (inspection->format == FORMAT_HTML)
        result = page_of_card(&out.text, &card, installed_directory().text, &err);
    else
        document_to_markdown(&out.text, card_document(&card));
    card_free(&card);
    if (inspection->source.failure || result < 0) {
        buffer_free(&out.text);
        return result < 0 ? fail(&err, EXIT_NO_ANSWER) : deliver_failure(inspection);
    }
    cache_keep(inspection, NULL);
    return deliver(inspection, &out, EXIT_SUCCESS);
}

static int inspect(struct invocation *invocation)
{
    struct inspection inspection = {invocation};
    struct error err;
    int status;
    start_ns = now_ns();
    if (inspection_read_options(&inspection, &err) < 0) {
        status = command_misused(invocation->command, &err);
    } else if (!inspection.subcommand) {
        print_json(
            json_pack("{ss}", "error",
                      "No subcommand given: try 'job ID report' or 'db info', or see --help"));
        status = EXIT_NO_SUBCOMMAND;
    } else {
        status = inspection.format == FORMAT_JSON ? answer_as_json(&inspection)
                                                  : answer_for_people(&inspection);
    }
    scope_free(&inspection.scope);
    source_close(&inspection.source);
    run_free(&inspection.run);
    series_filter_free(&inspection.filter);
    array_free(&inspection.hints.nodes);
    pool_free(&inspection.strings);
    return status;
}

const struct command inspect_command = {
    .name = "inspect",
    .operands = "(job ID report|info|stats|health|iterations|timeseries|query | db info)",
    .purpose =
        "Give the facts of a GPU job, from a run, CSV exports, Prometheus or VictoriaMetrics",
    .example = "firn inspect --tsdb-url http://localhost:8428 job 1001 report --format markdown",
    .options =
        {
            {"tsdb-url", 0, "URL", "the source is this server"},
            {"csv-dir", 0, "DIR", "the source is this directory of exports"},
            {"run", 0, "RUN", "the source is this run's sensors; 'job ID' may be left out"},
            {"start", 0, "TIME", "with --end, fixes the window; UTC unless it names a zone"},
            {"end", 0, "TIME", "with --start"},
            {"nodes", 0, "A,B[1-4]", "the job's nodes, where no series names the job",
             .joiner = ","},
            {"phase", 0, "NAME", "only the times in which the job had this annotation"},
            {"interval", 0, "SECONDS", "replaces the sampling interval that is found"},
            {"cache-dir", 0, "DIR", "keep the answers for jobs that have ended there"},
            {"refresh", 0, NULL, "ask the source again, whatever is cached"},
            {"output", 'o', "FILE", "write there, not to stdout"},
            {"token-file", 0, "FILE",
             "holds a bearer token; or set FIRN_TSDB_TOKEN, or FIRN_TSDB_AUTH=USER:PASSWORD"},
            {"header", 0, "'NAME: VALUE'", "send it too, as 'X-Scope-OrgID: TENANT'; repeatable",
             .joiner = "\n"},
            {"ca-file", 0, "FILE", "the certificate to trust for HTTPS"},
            {"timeout", 0, "SECONDS", "for how long the server may be silent (default: 60)"},
            {"date-order", 0, "dmy|mdy", "how to read a date such as 03/08/2026"},
            {"format", 0, "FORMAT", "report: json, markdown or html (default: json)"},
            {"cv-threshold", 0, "X", "report, stats: list what varies by more (default: 0.05)"},
            {"verbose", 0, NULL, "report, stats: every kernel, node and GPU"},
            {"metric", 0, "NAME", "timeseries, iterations: which"},
            {"node", 0, "NAME", "timeseries: of this node only"},
            {"card", 0, "ID", "timeseries: of this GPU only"},
            {"label", 0, "NAME=REGEX", "timeseries: with such a label only; repeatable",
             .joiner = "\n"},
            {"promql", 0, "QUERY", "query: $job and $jobstep stand for the job's matchers"},
            {"step", 0, "SECONDS", "query: between points (default: the interval)"},
            {"low-threshold", 0, "X", "iterations: below this is idle (default: 20)"},
            {"high-threshold", 0, "X", "iterations: a dip follows a rise above this (default: 70)"},
            {"min-idle-seconds", 0, "S",
             "iterations: the shortest pause between two (default: 30)"},
            {"min-iteration-seconds", 0, "S", "iterations: the shortest (default: 60)"},
        },
    .most_operands = 3,
    .run = inspect,
};
