#include "view/summary.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "base/unicode.h"
#include "base/units.h"
#include "view/card/brief.h"
#include "view/counter_table.h"
#include "view/timings.h"

#define LEAST_SHOWN_SHARE 0.005
#define LEAST_EXPLAINED_SHARE 0.1
enum {
    MAX_ROWS = 7,
    PLACEMENT_INDENT = 15,
    BAR_WIDTH = 10,
    NUMBERS_WIDTH = 40, /* of a row, before the name */
    PLACE_WIDTH = 24,
    UNWRAPPED_WIDTH = 130,
};

static const char *estimate_mark(struct quantity quantity)
{
    return quantity.quality == QUALITY_ESTIMATED ? "~" : "";
}

static void render_sentence(struct terminal *terminal, const char *text)
{
    if (text)
        terminal_paragraph(terminal, "%s", text);
}

static void render_opening(struct terminal *terminal, const struct analysis *analysis)
{
    terminal_put(terminal, STYLE_BOLD, "firn: ");
    terminal_paragraph(terminal, "`%s`: %s", analysis->run->manifest.name, analysis->outcome_text);
    terminal_paragraph(terminal, "%s", analysis->coverage_text);
    render_sentence(terminal, analysis->balance.text);
    render_sentence(terminal, analysis->trace.text);
    struct buffer parts = {0};
    for (const struct time_share *part = analysis->split; part < analysis->split + PART_COUNT;
         part++)
        if (part->share.value >= LEAST_SHOWN_SHARE)
            buffer_printf(&parts, "%s%s %s%s", parts.size ? ", " : "", part->label,
                          estimate_mark(part->share), show_share(part->share.value).text);
    if (parts.size)
        terminal_paragraph(terminal, "Time: %s.", buffer_text(&parts));
    buffer_free(&parts);
    render_sentence(terminal, analysis->mpi.text);
    render_sentence(terminal, analysis->mpi.last_seen_text);
}

static void render_findings(struct terminal *terminal, const struct analysis *analysis)
{
    if (analysis->findings.count)
        terminal_heading(terminal, "What to try");
    array_each (finding, &analysis->findings) {
        terminal_put(terminal, STYLE_ACCENT, " %td. ", finding - analysis->findings.items + 1);
        terminal_paragraph(terminal, "%s", finding->text);
    }
}

static void render_bar(struct terminal *terminal, double share)
{
    static const char *const eighths[] = {" ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    struct buffer bar = {0};
    for (int cell = 0; cell < BAR_WIDTH; cell++)
        buffer_add_text(&bar,
                        eighths[(int)fmin(8, fmax(0, round((share * BAR_WIDTH - cell) * 8)))]);
    terminal_put(terminal, STYLE_ACCENT, "%s", buffer_text(&bar));
    buffer_free(&bar);
}

static void render_numbers(struct terminal *terminal, struct quantity share, double margin,
                           struct quantity seconds)
{
    terminal_put(terminal, STYLE_PLAIN, " %7s ",
                 path_of("%s%s", estimate_mark(share), show_share(share.value).text).text);
    terminal_cell(terminal, STYLE_DIM, 6, margin > 0 ? path_of("±%.1f", margin * 100).text : "");
    render_bar(terminal, share.value);
    terminal_put(terminal, STYLE_PLAIN, " %9s  ", show_seconds(seconds.value).text);
}

static struct path place_of(const struct hotspot *hotspot)
{
    if (hotspot->lines.count)
        return path_of("%s:%" PRId64, path_base(hotspot->lines.items->file),
                       hotspot->lines.items->line);
    if (text_equal(hotspot->module, hotspot->function->name))
        return path_of("%s", "");
    return path_of("%s (%s)", hotspot->module, hotspot->function->resolution);
}

static size_t name_width(const struct terminal *terminal, const struct hotspot *const *hotspots,
                         size_t count)
{
    size_t widest = sizeof "function" - 1;
    size_t room = (terminal->width ? terminal->width : UNWRAPPED_WIDTH) - NUMBERS_WIDTH;
    for (size_t i = 0; i < count; i++)
        if (text_width(hotspots[i]->label) > widest)
            widest = text_width(hotspots[i]->label);
    room -= room > 2 * (size_t)PLACE_WIDTH ? PLACE_WIDTH : room / 3;
    return widest < room ? widest : room;
}

/* A small hotspot without a rate would only fill the screen. */
static void render_placement(struct terminal *terminal, const struct hotspot *hotspot)
{
    if (!quantity_known(hotspot->achieved) && hotspot->share.value < LEAST_EXPLAINED_SHARE)
        return;
    terminal_put(terminal, STYLE_DIM, "%*s", PLACEMENT_INDENT, "");
    if (quantity_known(hotspot->achieved) || !quantity_known(hotspot->intensity))
        terminal_paragraph(terminal, "%s", hotspot->placement_text);
    else
        terminal_paragraph(terminal, "~%.3g FLOP/byte; %s", hotspot->intensity.value,
                           hotspot->placement_text);
}

static void render_roofs(struct terminal *terminal, const struct ceiling *row)
{
    struct buffer text = {0};
    for (enum ceiling_kind kind = 0; kind < CEILING_COUNT; kind++) {
        struct quantity roof = ceiling_quantity(row, kind);
        if (quantity_known(roof) && kind != CEILING_SINGLE)
            buffer_printf(&text, "%s%s %s%s", text.size ? ", " : "", ceiling_labels[kind],
                          estimate_mark(roof),
                          kind < CEILING_DRAM ? show_flop_rate(roof.value).text
                                              : show_byte_rate(roof.value).text);
    }
    if (text.size)
        terminal_paragraph(terminal, "Roofs of one core: %s.", buffer_text(&text));
    buffer_free(&text);
}

static void render_row(struct terminal *terminal, const struct hotspot *hotspot, size_t width)
{
    render_numbers(terminal, hotspot->share,
                   (hotspot->share_interval.high - hotspot->share_interval.low) / 2,
                   hotspot->seconds);
    terminal_cell(terminal, STYLE_PLAIN, width, hotspot->label);
    terminal_put(terminal, STYLE_PLAIN, "  ");
    struct path place = place_of(hotspot);
    terminal_cell(terminal, STYLE_DIM,
                  terminal->width ? terminal->width - terminal->column - 1 : text_width(place.text),
                  place.text);
    terminal_end_line(terminal);
    render_placement(terminal, hotspot);
}

static void render_remainder(struct terminal *terminal, struct quantity share,
                             struct quantity seconds, const char *label)
{
    if (!(seconds.value > 0))
        return;
    render_numbers(terminal, share, 0, seconds);
    terminal_put(terminal, STYLE_DIM, "%s", label);
    terminal_end_line(terminal);
}

/* The functions in which MPI spins would push the user's own off the screen. */
static void render_hotspots(struct terminal *terminal, const struct analysis *analysis)
{
    const struct hotspot *hotspots = analysis->hotspots.items, *shown[MAX_ROWS];
    size_t count = 0;
    if (!analysis->hotspots.count)
        return;
    array_each (hotspot, &analysis->hotspots)
        if (!hotspot->is_inside_mpi && count < MAX_ROWS)
            shown[count++] = hotspot;
    size_t width = name_width(terminal, shown, count);
    terminal_heading(terminal, "Hotspots");
    terminal_put(terminal, STYLE_DIM, " %7s %-6s%10s %9s  %-*s  %s", "share", "error", "",
                 "CPU time", (int)width, "function", "where");
    terminal_end_line(terminal);
    for (size_t i = 0; i < count; i++)
        render_row(terminal, shown[i], width);
    render_remainder(terminal, analysis->inside_mpi.share, analysis->inside_mpi.seconds,
                     "hotspots inside MPI");
    render_remainder(terminal, analysis->others.share, analysis->others.seconds, "others");
    if (analysis->hotspots.count > count) {
        terminal_put(terminal, STYLE_DIM, "   The report lists %zu more.",
                     analysis->hotspots.count - count);
        terminal_end_line(terminal);
    }
    if (hotspots->share.quality == QUALITY_ESTIMATED) {
        terminal_put(terminal, STYLE_WARNING, "   ~ ");
        terminal_paragraph(terminal, "estimated: %s.", hotspots->share.reason);
    }
}

void summary_render_degradation(struct terminal *terminal, const struct degradation *degradation)
{
    terminal_paragraph(terminal, "`%s`: %s. Remedy: %s.", degradation->name, degradation->reason,
                       degradation->remedy);
}

void summary_render(struct terminal *terminal, const struct analysis *analysis)
{
    render_opening(terminal, analysis);
    if (analysis->hotspots.count)
        render_roofs(terminal, analysis->run->manifest.ceilings.core);
    render_findings(terminal, analysis);
    render_hotspots(terminal, analysis);
    timings_render(terminal, "Messages", &analysis->trace.transfers);
    timings_render(terminal, "Collectives", &analysis->trace.collectives);
    if (analysis->nodes.is_telling) {
        terminal_heading(terminal, analysis->hosts > 1 ? "Nodes, with any other jobs on them"
                                                       : "Node, with any other jobs on it");
        card_render_brief(terminal, &analysis->nodes.card);
    }
    /* The default ones would not leave the summary its one screen. */
    if (analysis->counters.count && analysis->counters.items->requested) {
        terminal_heading(terminal, "Counters");
        counter_table_render(terminal, analysis);
    }
    if (analysis->gaps.count)
        terminal_heading(terminal, "What this report does not say");
    array_each (gap, &analysis->gaps) {
        terminal_put(terminal, STYLE_DIM, " - ");
        terminal_paragraph(terminal, "%s", *gap);
    }
    if (analysis->run->manifest.degradations.count)
        terminal_heading(terminal, "Degradations");
    array_each (degradation, &analysis->run->manifest.degradations) {
        terminal_put(terminal, STYLE_WARNING, " ! ");
        summary_render_degradation(terminal, degradation);
    }
}

static void render_path(struct terminal *terminal, const char *label, const char *path)
{
    if (!path)
        return;
    terminal_put(terminal, STYLE_BOLD, "%-8s", label);
    terminal_put(terminal, STYLE_PLAIN, "%s", path);
    terminal_end_line(terminal);
}

void summary_render_paths(struct terminal *terminal, const char *run, const char *page)
{
    terminal_end_line(terminal);
    render_path(terminal, "Run:", run);
    render_path(terminal, "Report:", page);
}
