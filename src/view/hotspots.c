#include "view/hotspots.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "view/figures.h"
#include "view/worth.h"

#define LEAST_EXPLAINED_SHARE 0.1
enum {
    MAX_ROWS = 7,
    BAR_WIDTH = 10,
};

static struct doc_row *add_share_row(struct doc_table *table, struct quantity share, double margin,
                                     struct quantity seconds, const char *label)
{
    struct doc_row *row =
        add_row(table, path_of("%s%s", estimate_mark(share), show_share(share.value).text).text,
                margin > 0 ? path_of("±%.1f", margin * 100).text : "");
    add_bar(row, share.value, BAR_WIDTH);
    add_cell(row, show_seconds(seconds.value).text);
    add_cell(row, label);
    row->weight = share.value;
    return row;
}

static struct path place_of(const struct hotspot *hotspot)
{
    if (hotspot->source.lines.count)
        return path_of("%s:%" PRId64, path_base(hotspot->source.lines.items->file),
                       hotspot->source.lines.items->line);
    if (text_equal(hotspot->module, hotspot->function->name))
        return path_of("%s", "");
    return path_of("%s (%s)", hotspot->module, hotspot->function->resolution);
}

/* The functions in which MPI and OpenMP spin would push the user's own off the screen. */
static bool is_listed(const struct hotspot *hotspot)
{
    return !hotspot->is_inside_mpi && !hotspot->is_inside_openmp;
}

/* Whether an earlier note of the table, or a gap, has these words. */
static bool is_told(const char *words, const struct doc_table *table, const text_list *gaps)
{
    array_each (row, &table->rows)
        if ((*row)->note && strstr((*row)->note, words))
            return true;
    array_each (gap, gaps)
        if (strstr(*gap, words))
            return true;
    return false;
}

/* A placement may end in ": REASON", which is told once. A small hotspot without a rate would only
 * fill the screen. */
static void note_placement(struct doc_table *table, struct doc_row *row,
                           const struct analysis *analysis, const struct hotspot *hotspot)
{
    const struct roofline_point *point = point_of(analysis, hotspot);
    const char *text = point->placement_text, *reason = strstr(text, ": ");
    bool has_rate = quantity_known(point->achieved);
    if (!has_rate && hotspot->share.value < LEAST_EXPLAINED_SHARE)
        return;
    size_t size =
        reason && is_told(reason, table, &analysis->gaps) ? (size_t)(reason - text) : strlen(text);
    struct path intensity = {""};
    if (!has_rate && quantity_known(point->intensity))
        intensity = path_of("~%.3g FLOP/byte; ", point->intensity.value);
    set_note(row, path_of("%s%.*s", intensity.text, (int)size, text).text);
}

static void write_roofs(struct document *document, const struct ceilings *ceilings, double cores,
                        bool has_single)
{
    struct buffer text = {0};
    for (enum ceiling_kind kind = 0; kind < CEILING_COUNT; kind++) {
        struct quantity roof = ceiling_for(ceilings, kind, cores);
        if (quantity_known(roof) && (kind != CEILING_SINGLE || has_single))
            buffer_add_item(&text, "%s %s%s", ceiling_labels[kind], estimate_mark(roof),
                            kind < CEILING_DRAM ? show_flop_rate(roof.value).text
                                                : show_byte_rate(roof.value).text);
    }
    if (text.size)
        add_sentence(document, "Roofs of %s: %s.",
                     cores > 1 ? path_of("%.0f cores", cores).text : "one core",
                     buffer_text(&text));
    buffer_free(&text);
}

void write_used_roofs(struct document *document, const struct analysis *analysis)
{
    struct used_roofs {
        double cores;
        bool has_single;
    } used[MAX_ROWS] = {{1}};
    size_t count = 0, listed = 0;
    array_each (hotspot, &analysis->hotspots) {
        const struct placement *placement = &point_of(analysis, hotspot)->placement;
        if (!is_listed(hotspot) || ++listed > MAX_ROWS || !quantity_known(placement->level_rate))
            continue;
        size_t i = 0;
        while (i < count && used[i].cores != placement->cores)
            i++;
        count += i == count;
        used[i].cores = placement->cores;
        used[i].has_single |= placement->peak == CEILING_SINGLE;
    }
    for (size_t i = 0; i == 0 || i < count; i++)
        write_roofs(document, &analysis->run->manifest.ceilings, used[i].cores, used[i].has_single);
}

static void write_hotspot(struct doc_table *table, const struct analysis *analysis,
                          const struct hotspot *hotspot)
{
    double margin = (hotspot->share_interval.high - hotspot->share_interval.low) / 2;
    struct doc_row *row =
        add_share_row(table, hotspot->share, margin, hotspot->seconds, hotspot->label);
    add_cell(row, place_of(hotspot).text);
    if (!hotspot->is_python && *place_of(hotspot).text) /* the kernel has no code to read */
        note_placement(table, row, analysis, hotspot);
}

static void write_remainder(struct doc_table *table, struct quantity share, struct quantity seconds,
                            const char *label)
{
    if (seconds.value > 0)
        add_share_row(table, share, 0, seconds, label)->is_minor = true;
}

void write_hotspots(struct document *document, const struct analysis *analysis)
{
    static const struct doc_column columns[] = {
        {"share", DOC_NUMBERS},  {"error", DOC_TEXTS, .is_minor = true},
        {"", DOC_TEXTS},         {"CPU time", DOC_NUMBERS},
        {"function", DOC_NAMES}, {"where", DOC_NAMES, .is_minor = true},
    };
    if (!analysis->hotspots.count)
        return;
    bool is_second = analysis->gpu.kernels.count ||
                     analysis->python.seconds > analysis->profile.totals.weight / 2;
    document->worth = is_second ? WORTH_SECOND_TABLE : WORTH_MAIN_TABLE;
    add_section(document, "Hotspots");
    struct doc_table *table = add_table_of(document, columns, COUNT_OF(columns));
    size_t left_out = 0;
    array_each (hotspot, &analysis->hotspots)
        if (is_listed(hotspot) && table->rows.count < MAX_ROWS)
            write_hotspot(table, analysis, hotspot);
        else
            left_out += is_listed(hotspot);
    write_remainder(table, analysis->hotspots.inside_mpi.share,
                    analysis->hotspots.inside_mpi.seconds, "hotspots inside MPI");
    write_remainder(table, analysis->hotspots.inside_openmp.share,
                    analysis->hotspots.inside_openmp.seconds, "hotspots inside OpenMP");
    write_remainder(table, analysis->hotspots.others.share, analysis->hotspots.others.seconds,
                    "others");
    table->all_rows = table->rows.count + left_out;
    if (analysis->hotspots.items->share.quality == QUALITY_ESTIMATED)
        add_estimate_note(document, "estimated: %s.", analysis->hotspots.items->share.reason);
}
