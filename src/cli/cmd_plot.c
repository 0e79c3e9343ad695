#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/ranges.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/given_run.h"
#include "cli/message.h"
#include "view/plot/plot.h"

static const struct format {
    const char *name, *files;
    void (*draw)(struct terminal *out, const struct plot *plot);
} formats[] = {
    {"text", "", plot_text},
    {"svg", "*.svg", plot_svg},
    {"gnuplot", "*.gp *.gnuplot *.plt", plot_gnuplot},
};

static const struct format *choose_format(const char *name, const char *output)
{
    for (const struct format *format = formats; format < formats + COUNT_OF(formats); format++)
        if (name ? text_equal(name, format->name)
                 : output && text_matches_any(output, format->files))
            return format;
    return name || (output && text_matches_any(output, "*.png *.pdf *.jpg *.jpeg *.html"))
               ? NULL
               : formats;
}

static int refuse_series(const struct analysis *analysis, const char *name, struct error *err)
{
    struct buffer known = {0};
    array_each (counter, &analysis->counters)
        if (counter->points)
            buffer_add_item(&known, "%s", counter->name);
    error_set(err, "the run has no series '%s'; it has: %s", name, buffer_text(&known));
    buffer_free(&known);
    return -1;
}

static int add_series(struct plot *plot, const char *name, struct error *err)
{
    array_each (counter, &plot->analysis->counters) {
        if (strcasecmp(counter->name, name) != 0)
            continue;
        if (!counter->points)
            return error_set(err, "'%s' was not counted: %s", name, counter->total.reason);
        *array_push(&plot->counters) = counter;
        return 0;
    }
    return refuse_series(plot->analysis, name, err);
}

static int choose_series(struct plot *plot, const char *list, struct error *err)
{
    array_each (counter, &plot->analysis->counters)
        if (!list && counter->points)
            *array_push(&plot->counters) = counter;
    if (plot->analysis->run->manifest.imported)
        return error_set(err, "an import has no counters; its page has the timeline");
    if (!plot->analysis->run->pivot.points.count)
        return error_set(err, "the run has no readings yet; a job writes its first after a second, "
                              "and a large one within 30");
    for (size_t length; list && *(list += strspn(list, ", ")); list += length) {
        length = strcspn(list, ", ");
        if (add_series(plot, path_of("%.*s", (int)length, list).text, err) < 0)
            return -1;
    }
    return plot->counters.count ? 0 : refuse_series(plot->analysis, "", err);
}

static int draw(const struct analysis *analysis, const struct format *format,
                const struct invocation *invocation)
{
    const char *ranks = option_value(invocation, "ranks"),
               *output = option_value(invocation, "output");
    bool *chosen = memory_new(analysis->ranks.count, sizeof *chosen);
    struct plot plot = {.analysis = analysis, .ranks = ranks ? chosen : NULL};
    struct error err;
    int status = EXIT_SUCCESS;
    if (choose_series(&plot, option_value(invocation, "event"), &err) < 0) {
        status = fail(&err, EXIT_FAILURE);
    } else if (ranks && ranges_parse(ranks, chosen, analysis->ranks.count, &err) < 0) {
        error_prepend(&err, "--ranks");
        status = fail(&err, EXIT_USAGE);
    } else {
        struct terminal out = output ? (struct terminal){0} : terminal_for(STDOUT_FILENO);
        format->draw(&out, &plot);
        status = deliver_result(&out, output);
    }
    array_free(&plot.counters);
    free(chosen);
    return status;
}

static int plot_run(struct invocation *invocation)
{
    const char *name = option_value(invocation, "format");
    const struct format *format = choose_format(name, option_value(invocation, "output"));
    if (!format) {
        say(name ? "--format: '%s' is not one of: text svg gnuplot"
                 : "'%s': firn draws .svg, gnuplot's .gp and text only",
            name ? name : option_value(invocation, "output"));
        return EXIT_USAGE;
    }
    struct run run = {0};
    struct error err;
    int status;
    if (load_given_run(&run, invocation->operands[0], &invocation->settings, NAMING_NONE, &err) <
        0) {
        status = fail(&err, EXIT_FAILURE);
    } else {
        struct analysis analysis;
        analyse_all_time(&analysis, &run);
        status = draw(&analysis, format, invocation);
        analysis_free(&analysis);
    }
    run_free(&run);
    return status;
}

const struct command plot_command = {
    .name = "plot",
    .operands = "[RUN]",
    .purpose = "Draw a run's counters over time, also while it is still going",
    .example = "firn plot -e mpi-time --ranks 0-3",
    .options =
        {
            {"event", 'e', "SERIES", "which, apart by commas (default: all)", .joiner = ","},
            {"ranks", 0, "LIST", "which ranks, as in 0-3,7 (default: all)"},
            {"format", 0, "FORMAT",
             "text, svg or gnuplot (default: by the file's name, else text)"},
            {"output", 'o', "FILE", "write there, not to stdout"},
        },
    .most_operands = 1,
    .run = plot_run,
};
