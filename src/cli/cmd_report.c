#include "cli/command.h"
#include "cli/given_run.h"
#include "cli/message.h"
#include "cli/present.h"
#include "cli/selection.h"
#include "job/rebuild.h"
#include "view/json/report.h"
#include "view/simulation.h"
#include "view/summary.h"

static enum summary_length length_of(const struct invocation *invocation)
{
    return option_value(invocation, "full") ? SUMMARY_FULL : SUMMARY_SCREEN;
}

static int present_simulated(const struct run *run, const struct invocation *invocation)
{
    bool as_json = option_value(invocation, "json");
    if (!option_value(invocation, "markdown"))
        return present_simulation(run, !as_json, as_json, length_of(invocation));
    struct sim_analysis simulated;
    struct error err;
    if (analyse_simulation(&simulated, run, &err) < 0)
        return fail(&err, EXIT_FAILURE);
    int status = print_markdown(simulation_document(&simulated));
    sim_analysis_free(&simulated);
    return status;
}

static int present(struct run *run, const struct selection *selection,
                   const struct invocation *invocation)
{
    bool without_source = option_value(invocation, "no-source");
    if (without_source) {
        array_free(&run->pivot.extracts);
        array_free(&run->pivot.extract_notes);
        run->manifest.keeps_source = false;
    }
    note_missing_page(run);
    if (run->manifest.simulated)
        return present_simulated(run, invocation);
    struct analysis analysis;
    struct error err;
    if (analyse_once(&analysis, run, selection, &err) < 0)
        return fail(&err, EXIT_FAILURE);
    struct path page = path_of("report%s%s.html", without_source ? "-no-source" : "",
                               selection_suffix(selection).text);
    int status = option_value(invocation, "json") ? print_json(report_json(&analysis))
                 : option_value(invocation, "markdown")
                     ? print_markdown(summary_document(&analysis))
                     : present_analysis(&analysis, page.text, length_of(invocation));
    analysis_free(&analysis);
    return status;
}

static int report(struct invocation *invocation)
{
    const struct settings *settings = &invocation->settings;
    if (option_value(invocation, "source-map") && !option_value(invocation, "resolve")) {
        say("--source-map takes effect with --resolve, which looks for the sources again");
        return EXIT_USAGE;
    }
    if (option_value(invocation, "json") && option_value(invocation, "markdown")) {
        say("--json and --markdown both print the result; give one of them");
        return EXIT_USAGE;
    }
    struct error err;
    struct selection selection;
    if (selection_read(&selection, invocation, &err) < 0)
        return command_misused(invocation->command, &err);

    struct run run = {0};
    int status =
        load_given_run(&run, invocation->operands[0], settings,
                       option_value(invocation, "resolve") ? NAMING_AGAIN : NAMING_AS_STORED,
                       &err) < 0 ||
                selection_check_run(&selection, &run, &err) < 0
            ? fail(&err, EXIT_FAILURE)
            : present(&run, &selection, invocation);
    run_free(&run);
    return status;
}

const struct command report_command = {
    .name = "report",
    .operands = "[RUN]",
    .purpose = "Print a run's summary and write its report again (default: the newest run)",
    .example = "firn report --json | jq '.hotspots[0].name'",
    .options =
        {
            {"full", 0, NULL, "print the whole summary, and not only what fits one screen"},
            {"json", 0, NULL, "print the analysis as JSON, and write no page"},
            {"markdown", 0, NULL, "print the whole summary as Markdown, and write no page"},
            SELECTION_OPTIONS,
            {"no-source", 0, NULL, "leave out source text; the page is report-no-source.html"},
            {"resolve", 0, NULL,
             "open the binaries and sources that the run names, and name its code again"},
            {"source-map", 0, "OLD=NEW", "with --resolve: as for 'firn run'"},
        },
    .most_operands = 1,
    .run = report,
};
