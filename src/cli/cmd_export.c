#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/given_run.h"
#include "cli/message.h"
#include "cli/selection.h"
#include "export/export.h"

#define FORMATS "pprof, folded, perfetto, csv, chakra or records"

static const struct format {
    const char *name;
    int (*add)(const struct analysis *analysis, struct buffer *out, struct error *err);
    int (*write)(const struct analysis *analysis, const char *directory, struct error *err);
    bool takes_simulations;
} formats[] = {
    {"pprof", export_pprof},
    {"folded", export_folded},
    {"perfetto", export_perfetto, .takes_simulations = true},
    {"csv", NULL, export_csv, true},
    {"chakra", NULL, export_chakra},
    {"records", NULL, export_records},
};

static int write_as(const struct format *format, struct run *run, const struct selection *selection,
                    const char *output)
{
    struct analysis analysis = {run};
    struct terminal out = {0};
    struct error err;
    if (run->manifest.simulated && !format->takes_simulations) {
        say("'%s' is a simulation, which is exported as perfetto or csv; it writes its records "
            "itself",
            run->directory.text);
        return EXIT_FAILURE;
    }
    if (selection_check_run(selection, run, &err) < 0 ||
        (!run->manifest.simulated && analyse_once(&analysis, run, selection, &err) < 0))
        return fail(&err, EXIT_FAILURE);
    int result = format->add ? format->add(&analysis, &out.text, &err)
                             : format->write(&analysis, output, &err);
    int status = EXIT_SUCCESS;
    if (result < 0)
        status = fail(&err, EXIT_FAILURE);
    else if (format->add)
        status = deliver_result(&out, output);
    buffer_free(&out.text);
    if (!run->manifest.simulated)
        analysis_free(&analysis);
    return status;
}

static int export_run(struct invocation *invocation)
{
    const char *output = option_value(invocation, "output");
    const struct format *format = formats;
    while (format < formats + COUNT_OF(formats) &&
           !text_equal(format->name, option_value(invocation, "format")))
        format++;
    if (format == formats + COUNT_OF(formats))
        return command_misused(invocation->command, &(struct error){"--format must be " FORMATS});
    if (format->write && (!output || text_equal(output, "-")))
        return command_misused(
            invocation->command,
            &(struct error){"this format is several files; name their directory with -o"});
    if (format->add == export_pprof && !output && isatty(STDOUT_FILENO))
        return command_misused(invocation->command,
                               &(struct error){"pprof is binary; name a file with -o"});
    struct run run = {0};
    struct error err;
    struct selection selection;
    if (selection_read(&selection, invocation, &err) < 0)
        return command_misused(invocation->command, &err);
    int result = load_given_run(&run, invocation->operands[0], &invocation->settings,
                                NAMING_AS_STORED, &err);
    int status = result < 0 ? fail(&err, EXIT_FAILURE) : write_as(format, &run, &selection, output);
    run_free(&run);
    return status;
}

const struct command export_command = {
    .name = "export",
    .operands = "[RUN]",
    .purpose = "Write a run in another tool's format (default: the newest run)",
    .example = "firn export --format pprof -o profile.pb.gz",
    .options =
        {
            {"format", 0, "FORMAT", FORMATS},
            {"output", 'o', "PATH", "a file (default: stdout); for the last three, a directory"},
            SELECTION_OPTIONS,
        },
    .most_operands = 1,
    .run = export_run,
};
