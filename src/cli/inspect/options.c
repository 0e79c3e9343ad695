#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/inspect/inspection.h"
#include "process/scheduler.h"
#include "telemetry/hostlist.h"

#define JOB_SUBCOMMANDS "report info stats health iterations timeseries query"
#define MOST_TOKEN_BYTES (64 * KIB)

/* Options that belong to some subcommands only. */
static const struct {
    const char *options, *subcommands;
} ownership[] = {
    {"cv-threshold verbose", "report stats"},
    {"format", "report"},
    {"phase", JOB_SUBCOMMANDS},
    {"metric", "timeseries iterations"},
    {"node card label", "timeseries"},
    {"promql step", "query"},
    {"*-threshold min-*-seconds", "iterations"},
};

static const char *given(const struct inspection *inspection, const char *name)
{
    return option_value(inspection->invocation, name);
}

static int check_ownership(const struct inspection *inspection, struct error *err)
{
    each_option (option, inspection->invocation->command) {
        size_t row = 0;
        while (row < COUNT_OF(ownership) && !text_matches_any(option->name, ownership[row].options))
            row++;
        if (row < COUNT_OF(ownership) && given(inspection, option->name) &&
            (!inspection->jobid ||
             !text_matches_any(inspection->subcommand, ownership[row].subcommands)))
            return error_set(err, "--%s goes with: %s", option->name, ownership[row].subcommands);
    }
    return 0;
}

static int read_operands(struct inspection *inspection, struct error *err)
{
    const char *const *words = (const char *const *)inspection->invocation->operands;
    int count = inspection->invocation->operand_count;
    const char *of_run[] = {"job", "", words[0], count ? words[1] : NULL};
    bool names_no_job =
        given(inspection, "run") && count && count < 3 && !text_matches_any(words[0], "job db");
    words = names_no_job ? of_run : words;
    count += 2 * names_no_job;
    bool is_job = text_equal(words[0], "job");
    if (count && !is_job && !text_equal(words[0], "db"))
        return error_set(err, "'%s' is neither 'job ID' nor 'db'", words[0]);
    if (is_job && !names_no_job && (count < 2 || !*words[1]))
        return error_set(err, "'job' needs an ID");
    inspection->jobid = is_job ? words[1] : NULL;
    inspection->subcommand = count ? words[1 + is_job] : NULL;
    const char *choices = is_job ? JOB_SUBCOMMANDS : "info";
    if (inspection->subcommand &&
        (!text_matches_any(inspection->subcommand, choices) || count > 2 + is_job))
        return error_set(err, "'%s' is not one of: %s", words[count - 1], choices);
    if (text_equal(inspection->subcommand, "timeseries") && !given(inspection, "metric"))
        return error_set(err, "timeseries needs --metric");
    if (text_equal(inspection->subcommand, "query") && !given(inspection, "promql"))
        return error_set(err, "query needs --promql");
    return inspection->subcommand ? check_ownership(inspection, err) : 0;
}

struct number_option {
    const char *name;
    double least, *number;
    bool is_duration; /* it may end in one of PromQL's units */
};

static int read_number(const struct inspection *inspection, const struct number_option *option,
                       struct error *err)
{
    static const struct {
        const char *suffix;
        double seconds;
    } units[] = {{"", 1}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}};
    const char *text = given(inspection, option->name);
    if (!text)
        return 0;
    char *end;
    double value = strtod(text, &end);
    for (size_t i = 0; i < (option->is_duration ? COUNT_OF(units) : 1); i++) {
        if (end > text && text_equal(end, units[i].suffix) && isfinite(value) &&
            value * units[i].seconds >= option->least) {
            *option->number = value * units[i].seconds;
            return 0;
        }
    }
    return error_set(err, "--%s: '%s' is not a number%s", option->name, text,
                     isinf(option->least) ? "" : path_of(" from %g up", option->least).text);
}

static int read_numbers(struct inspection *inspection, struct error *err)
{
    struct iteration_options *iterations = &inspection->iterations;
    inspection->card = (struct card_options){.cv_threshold = DEFAULT_CV_THRESHOLD,
                                             .verbose = given(inspection, "verbose")};
    *iterations = (struct iteration_options){
        .metric = given(inspection, "metric"),
        .low = 20,
        .high = 70,
        .idle_seconds = 30,
        .least_seconds = 60,
    };
    inspection->server = (struct http_options){.timeout_seconds = 60, .attempts = 3};
    const struct number_option numbers[] = {
        {"interval", 1e-3, &inspection->hints.interval, .is_duration = true},
        {"step", 1e-3, &inspection->step, .is_duration = true},
        {"timeout", 1, &inspection->server.timeout_seconds, .is_duration = true},
        {"cv-threshold", 0, &inspection->card.cv_threshold},
        {"low-threshold", -INFINITY, &iterations->low},
        {"high-threshold", -INFINITY, &iterations->high},
        {"min-idle-seconds", 0, &iterations->idle_seconds, .is_duration = true},
        {"min-iteration-seconds", 0, &iterations->least_seconds, .is_duration = true},
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (read_number(inspection, &numbers[i], err) < 0)
            return -1;
    return 0;
}

/* Leaves *choice alone if the option is not given. */
static int read_choice(const struct inspection *inspection, const char *name,
                       const char *const choices[3], int *choice, struct error *err)
{
    const char *text = given(inspection, name);
    if (text && (*choice = text_find(text, choices, 3)) < 0)
        return error_set(err, "--%s: '%s' is not one of: %s%s%s %s", name, text, choices[0],
                         *choices[0] ? " " : "", choices[1], choices[2]);
    return 0;
}

static int read_time(struct inspection *inspection, const char *name, double *seconds,
                     struct error *err)
{
    const char *text = given(inspection, name);
    enum date_order order = inspection->date_order;
    if (timestamp_parse(text, &order, seconds) != TIMESTAMP_READ || *seconds <= 0)
        return error_set(err, "--%s: '%s' is not a time such as 2026-08-03T12:00:00", name, text);
    return 0;
}

static int read_window(struct inspection *inspection, struct error *err)
{
    struct span *window = &inspection->hints.window;
    if (given(inspection, "start") && given(inspection, "end")) {
        if (read_time(inspection, "start", &window->first, err) < 0 ||
            read_time(inspection, "end", &window->last, err) < 0)
            return -1;
        if (window->last <= window->first)
            return error_set(err, "--end must be later than --start");
    }
    if (given(inspection, "nodes") &&
        hostlist_expand(given(inspection, "nodes"), &inspection->strings, &inspection->hints.nodes,
                        err) < 0)
        return error_wrap(err, "--nodes");
    if (inspection->hints.nodes.count && window->last == 0 && given(inspection, "tsdb-url"))
        return error_set(err, "on a server, --nodes needs --start and --end");
    return 0;
}

static int read_filter(struct inspection *inspection, struct error *err)
{
    inspection->filter.node = given(inspection, "node");
    inspection->filter.card = given(inspection, "card");
    const char *labels = given(inspection, "label");
    for (const char *label; (label = pool_next_line(&inspection->strings, &labels));)
        if (series_filter_add(&inspection->filter, label, &inspection->strings, err) < 0)
            return error_wrap(err, "--label");
    return 0;
}

static int read_token(struct inspection *inspection, struct error *err)
{
    const char *path = given(inspection, "token-file"), *variable = getenv(TOKEN_VARIABLE);
    struct buffer token = {0};
    buffer_add_text(&token, !path && variable ? variable : "");
    int result = path ? file_read(path, 0, MOST_TOKEN_BYTES, &token, err) : 0;
    while (token.size && isspace((unsigned char)token.data[token.size - 1]))
        buffer_truncate(&token, token.size - 1);
    const char *text = text_after_bom(buffer_text(&token));
    inspection->server.token = *text ? pool_add(&inspection->strings, text) : NULL;
    buffer_free(&token);
    return result;
}

/* A header may hold a credential, so a message does not repeat it. */
static int read_headers(struct inspection *inspection, struct error *err)
{
    static const char name_letters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";
    const char *headers = inspection->server.headers = given(inspection, "header");
    if (headers && !inspection->server.url)
        return error_set(err, "--header goes with --tsdb-url");
    for (const char *line = headers; line;
         line = strchr(line, '\n') ? strchr(line, '\n') + 1 : NULL) {
        size_t name = strspn(line, name_letters), length = strcspn(line, "\n");
        if (!name || line[name] != ':' || name + 1 + strspn(line + name + 1, " ") >= length ||
            memchr(line, '\r', length))
            return error_set(
                err, "--header takes a name, a colon and a value, as in 'X-Scope-OrgID: team'");
    }
    return 0;
}

static int read_source(struct inspection *inspection, struct error *err)
{
    inspection->csv_directory = given(inspection, "csv-dir");
    inspection->server.url = given(inspection, "tsdb-url");
    inspection->server.ca_file = given(inspection, "ca-file");
    inspection->server.password = environment_find(NULL, PASSWORD_VARIABLE);
    inspection->run_path = given(inspection, "run");
    if (!!inspection->csv_directory + !!inspection->server.url + !!inspection->run_path != 1)
        return error_set(err, "give one source: --tsdb-url URL, --csv-dir DIR or --run RUN");
    return read_headers(inspection, err) < 0 ? -1 : read_token(inspection, err);
}

int inspection_read_options(struct inspection *inspection, struct error *err)
{
    int format = FORMAT_JSON, order = DATE_ORDER_UNKNOWN;
    if (read_operands(inspection, err) < 0 || read_numbers(inspection, err) < 0 ||
        read_source(inspection, err) < 0 ||
        read_choice(inspection, "format", (const char *[]){"json", "markdown", "html"}, &format,
                    err) < 0 ||
        read_choice(inspection, "date-order", (const char *[]){"", "dmy", "mdy"}, &order, err) < 0)
        return -1;
    inspection->format = (enum output_format)format;
    inspection->date_order = (enum date_order)order;
    return read_window(inspection, err) < 0 ? -1 : read_filter(inspection, err);
}
