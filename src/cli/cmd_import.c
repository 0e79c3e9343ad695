#include <string.h>

#include "analysis/analysis.h"
#include "base/ranges.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/job_options.h"
#include "cli/message.h"
#include "cli/present.h"
#include "ingest/kineto/import.h"
#include "job/launch/provenance.h"
#include "job/rebuild.h"
#include "run/directory.h"

/* That of the directory, or of the first file up to its first dot. */
static const char *name_after(const char *given, struct pool *strings)
{
    struct path real;
    const char *base = path_base(realpath(given, real.text) ? real.text : given);
    size_t length = text_matches_any(base, "*.json *.gz") ? strcspn(base, ".") : strlen(base);
    return length ? pool_add_bytes(strings, base, length) : "trace";
}

static int make_run(struct run *run, const struct invocation *invocation, struct error *err)
{
    const struct settings *settings = &invocation->settings;
    const char *output = option_value(invocation, "output");
    path_list passed_over = {0};
    if (output && path_exists(output) && run_check_place(output, err) < 0)
        return -1;
    int result = kineto_import(run, invocation->operands, option_value(invocation, "ranks"),
                               &passed_over, err);
    if (result == 0 && passed_over.count && !settings->quiet)
        say("%zu file%s passed over: %s", passed_over.count,
            passed_over.count == 1 ? " is" : "s are", *passed_over.items);
    array_free(&passed_over);
    if (result < 0)
        return -1;
    provenance_record_command(run, settings, invocation->words);
    if (!settings->name)
        run->manifest.name = name_after(invocation->operands[0], &run->strings);
    note_missing_page(run);
    result =
        output ? run_create_at(run, output, err) : run_create_under(run, settings->runs_dir, err);
    return result < 0 ? -1 : run_save(run, err);
}

static int import(struct invocation *invocation)
{
    const char *ranks = option_value(invocation, "ranks");
    struct run run = {0};
    struct error err;
    if (ranks && ranges_parse(ranks, NULL, SIZE_MAX, &err) < 0) {
        error_prepend(&err, "--ranks");
        return command_misused(invocation->command, &err);
    }
    int status = make_run(&run, invocation, &err) < 0 ? fail(&err, EXIT_FAILURE) : EXIT_SUCCESS;
    if (status == EXIT_SUCCESS) {
        struct analysis analysis;
        analyse(&analysis, &run);
        status = present_analysis(&analysis, "report.html",
                                  invocation->settings.quiet ? SUMMARY_NONE : SUMMARY_SCREEN);
        analysis_free(&analysis);
    }
    run_free(&run);
    return status;
}

const struct command import_command = {
    .name = "import",
    .operands = "TRACES...",
    .purpose =
        "Make a run from traces of PyTorch's profiler: files, gzipped or not, or a directory",
    .example = "firn import traces/ -o step",
    .options =
        {
            {OPTION_OUTPUT},
            {"name", 0, "NAME", "the run's name (default: the traces')", "name"},
            {"ranks", 0, "LIST", "only these ranks, as in 0-3,7", .joiner = ","},
            {OPTION_QUIET},
        },
    .least_operands = 1,
    .most_operands = INT_MAX,
    .run = import,
};
