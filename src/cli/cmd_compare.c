#include <unistd.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/given_run.h"
#include "cli/message.h"
#include "cli/selection.h"
#include "job/installed.h"
#include "view/comparison.h"
#include "view/document/render.h"
#include "view/page.h"

enum {
    EXIT_REGRESSION = 3
};

struct opened {
    struct run run;
    struct analysis measured;
    struct sim_analysis simulated;
    struct side side;
};

static int open_side(struct opened *opened, const char *given, const struct selection *selection,
                     const struct settings *settings, struct error *err)
{
    if (load_given_run(&opened->run, given, settings, NAMING_AS_STORED, err) < 0 ||
        selection_check_run(selection, &opened->run, err) < 0)
        return -1;
    if (opened->run.manifest.simulated) {
        opened->side.simulated = &opened->simulated;
        return analyse_simulation(&opened->simulated, &opened->run, err);
    }
    if (analyse_once(&opened->measured, &opened->run, selection, err) < 0)
        return -1;
    opened->side.measured = &opened->measured;
    return 0;
}

static void close_side(struct opened *opened)
{
    if (opened->side.measured)
        analysis_free(&opened->measured);
    sim_analysis_free(&opened->simulated);
    run_free(&opened->run);
}

static int write_page(const struct run_comparison *comparison, const char *path)
{
    struct terminal page = {0};
    struct error err;
    if (page_of_comparison(&page.text, comparison, installed_directory().text, &err) == 0)
        return deliver_result(&page, path);
    buffer_free(&page.text);
    return fail(&err, EXIT_FAILURE);
}

static int present(const struct invocation *invocation, struct side base, struct side new,
                   double limit)
{
    struct run_comparison comparison;
    compare_runs(&comparison, base, new);
    bool is_gate = option_value(invocation, "fail-above");
    const char *failure = is_gate ? find_failure(&comparison) : NULL;
    const char *regression = is_gate && !failure ? find_regression(&comparison, limit) : failure;
    int status = option_value(invocation, "html")
                     ? write_page(&comparison, option_value(invocation, "html"))
                     : EXIT_SUCCESS;
    struct terminal terminal = terminal_for(STDOUT_FILENO);
    if (option_value(invocation, "json")) {
        status |= print_json(comparison_json(&comparison, regression));
    } else if (option_value(invocation, "markdown")) {
        status |= print_markdown(comparison_document(&comparison));
    } else {
        document_to_screen(&terminal, comparison_document(&comparison), SIZE_MAX);
        status |= print_result(&terminal);
    }
    if (failure)
        say("--fail-above cannot pass: %s", failure);
    else if (regression)
        say("a regression of more than %g%%: %s", limit, regression);
    run_comparison_free(&comparison);
    return status ? status : regression ? EXIT_REGRESSION : EXIT_SUCCESS;
}

static int compare(struct invocation *invocation)
{
    const char *percent = option_value(invocation, "fail-above");
    char *end = NULL;
    double limit = percent ? strtod(percent, &end) : 0;
    struct error err;
    if (percent && (end == percent || !(limit >= 0) || (*end && !text_equal(end, "%")))) {
        error_set(&err, "--fail-above: '%s' is not a percentage such as 5 or 2.5", percent);
        return command_misused(invocation->command, &err);
    }
    if (option_value(invocation, "json") && option_value(invocation, "markdown")) {
        say("--json and --markdown both print the result; give one of them");
        return EXIT_USAGE;
    }
    struct selection selection;
    if (selection_read(&selection, invocation, &err) < 0)
        return command_misused(invocation->command, &err);
    selection.includes_unsampled = true; /* a run is no faster for being sampled briefly */
    struct opened base = {0}, new = {0};
    const struct settings *settings = &invocation->settings;
    bool are_open = open_side(&base, invocation->operands[BASE], &selection, settings, &err) == 0 &&
                    open_side(&new, invocation->operands[NEW], &selection, settings, &err) == 0;
    int status =
        are_open ? present(invocation, base.side, new.side, limit) : fail(&err, EXIT_FAILURE);
    close_side(&base);
    close_side(&new);
    return status;
}

const struct command compare_command = {
    .name = "compare",
    .operands = "BASE NEW",
    .purpose = "Tell what has changed between two runs, measured or simulated",
    .example = "firn compare before after --html change.html --fail-above 5",
    .options =
        {
            {"json", 0, NULL, "print the comparison as JSON"},
            {"markdown", 0, NULL, "print the comparison as Markdown"},
            SELECTION_OPTIONS,
            {"html", 0, "FILE", "also write a page, with a differential flame graph"},
            {"fail-above", 0, "PERCENT",
             "exit with 3 if the run, or a cost, is so much slower, or if either run failed"},
        },
    .least_operands = 2,
    .most_operands = 2,
    .run = compare,
};
