#include "view/summary.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "view/card/brief.h"
#include "view/counter_table.h"
#include "view/gpu.h"
#include "view/python.h"
#include "view/timings.h"
#include "view/waits.h"
#include "view/worth.h"

#define LEAST_SHOWN_SHARE 0.005
#define LEAST_EXPLAINED_SHARE 0.1
enum {
    MAX_ROWS = 7,
    MOST_PHASES = 8,
    BAR_WIDTH = 10,
};

static const char *estimate_mark(struct quantity quantity)
{
    return quantity.quality == QUALITY_ESTIMATED ? "~" : "";
}

static void write_sentence(struct document *document, const char *text)
{
    if (text)
        add_sentence(document, "%s", text);
}

static void write_opening(struct document *document, const struct analysis *analysis)
{
    add_sentence(document, "`%s`: %s", analysis->run->manifest.name,
                 analysis->accounting.outcome_text);
    if (analysis->run->manifest.imported) {
        write_gpu_split(document, &analysis->gpu);
        return;
    }
    add_sentence(document, "%s", analysis->accounting.coverage_text);
    write_sentence(document, analysis->balance.text);
    struct buffer parts = {0};
    for (const struct time_share *part = analysis->split.parts;
         part < analysis->split.parts + PART_COUNT; part++)
        if (part->share.value >= LEAST_SHOWN_SHARE)
            buffer_printf(&parts, "%s%s %s%s", parts.size ? ", " : "", part->label,
                          estimate_mark(part->share), show_share(part->share.value).text);
    if (parts.size)
        add_sentence(document, "Time: %s.", buffer_text(&parts));
    buffer_free(&parts);
    write_python_split(document, &analysis->python);
    write_gpu_split(document, &analysis->gpu);
    if (quantity_known(analysis->roofline.total_flops))
        add_sentence(document, "Work: %s%s FLOPs, or %s over the wall time.",
                     estimate_mark(analysis->roofline.total_flops),
                     show_count(analysis->roofline.total_flops.value).text,
                     show_flop_rate(analysis->roofline.total_flops.value /
                                    analysis->accounting.wall_seconds.value)
                         .text);
    write_sentence(document, analysis->mpi.last_seen_text);
    document->worth = WORTH_MPI_CALLS;
    write_sentence(document, analysis->mpi.text);
    document->worth = WORTH_MEMORY;
    write_memory(document, &analysis->memory);
    document->worth = WORTH_TIMINGS;
    write_sentence(document, analysis->trace.text);
}

/* A finding reads "EVIDENCE; CURE (GAIN)." Returns where its cure begins, and sets the size. */
static const char *cure_in(const char *text, size_t *size)
{
    const char *cure = strrchr(text, ';');
    const char *gain = cure && text_ends_with(cure, " to gain).") ? strrchr(cure, '(') : NULL;
    *size = !cure ? 0 : (gain ? (size_t)(gain - cure) : strlen(cure)) - 1;
    return cure;
}

/* A cure is spelt out once. */
static void write_advice(struct document *document, const finding_list *findings,
                         const struct finding *finding)
{
    size_t size, earlier_size;
    const char *cure = cure_in(finding->text, &size);
    for (const struct finding *earlier = findings->items; cure && earlier < finding; earlier++) {
        const char *earlier_cure = cure_in(earlier->text, &earlier_size);
        if (size == earlier_size && strncmp(cure, earlier_cure, size) == 0) {
            add_numbered_item(document, "%.*s; the cure is the same as in %td%s",
                              (int)(cure - finding->text), finding->text,
                              earlier - findings->items + 1, cure + size);
            return;
        }
    }
    add_numbered_item(document, "%s", finding->text);
}

static void write_evidence(struct document *document, const struct finding *finding)
{
    struct buffer text = {0};
    buffer_printf(&text, "Evidence%s%s", finding->cause ? " of " : "",
                  finding->cause ? finding->cause : "");
    for (size_t i = 0; i < MOST_EVIDENCE && finding->evidence[i]; i++)
        buffer_printf(&text, "%s%s", i ? "; " : ": ", finding->evidence[i]);
    buffer_add_byte(&text, '.');
    add_detail(document, buffer_text(&text));
    buffer_free(&text);
}

static void write_findings(struct document *document, const finding_list *findings)
{
    if (findings->count)
        add_section(document, "What to try");
    array_each (finding, findings) {
        bool is_fact = !quantity_known(finding->gain_seconds);
        document->worth =
            is_fact ? INFINITY : WORTH_FINDINGS / (double)(finding - findings->items + 1);
        write_advice(document, findings, finding);
        if (finding->evidence[0])
            write_evidence(document, finding);
    }
}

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

static bool is_listed(const struct hotspot *hotspot)
{
    return !hotspot->is_inside_mpi && !hotspot->is_inside_openmp;
}

/* The first of the listed hotspots that has the same reason for having no rate. */
static const struct hotspot *first_like(const struct analysis *analysis,
                                        const struct hotspot *hotspot)
{
    const struct hotspot *first = analysis->hotspots.items;
    while (first < hotspot && (!is_listed(first) || first->is_python ||
                               !text_equal(point_of(analysis, first)->placement_text,
                                           point_of(analysis, hotspot)->placement_text)))
        first++;
    return first;
}

/* A small hotspot without a rate would only fill the screen, and so would a reason told twice. */
static void note_placement(struct doc_row *row, const struct analysis *analysis,
                           const struct hotspot *hotspot)
{
    const struct roofline_point *point = point_of(analysis, hotspot);
    bool has_rate = quantity_known(point->achieved);
    if (!has_rate &&
        (hotspot->share.value < LEAST_EXPLAINED_SHARE || first_like(analysis, hotspot) < hotspot))
        return;
    if (has_rate || !quantity_known(point->intensity))
        set_note(row, point->placement_text);
    else
        set_note(
            row,
            path_of("~%.3g FLOP/byte; %s", point->intensity.value, point->placement_text).text);
}

static void write_roofs(struct document *document, const struct ceilings *ceilings, double cores,
                        bool has_single)
{
    struct buffer text = {0};
    for (enum ceiling_kind kind = 0; kind < CEILING_COUNT; kind++) {
        struct quantity roof = ceiling_for(ceilings, kind, cores);
        if (quantity_known(roof) && (kind != CEILING_SINGLE || has_single))
            buffer_printf(&text, "%s%s %s%s", text.size ? ", " : "", ceiling_labels[kind],
                          estimate_mark(roof),
                          kind < CEILING_DRAM ? show_flop_rate(roof.value).text
                                              : show_byte_rate(roof.value).text);
    }
    if (text.size)
        add_sentence(document, "Roofs of %s: %s.",
                     cores > 1 ? path_of("%.0f cores", cores).text : "one core",
                     buffer_text(&text));
    buffer_free(&text);
}

/* Those by which the listed hotspots are judged; without any, those of one core. */
static void write_used_roofs(struct document *document, const struct analysis *analysis)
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
        note_placement(row, analysis, hotspot);
}

static void write_remainder(struct doc_table *table, struct quantity share, struct quantity seconds,
                            const char *label)
{
    if (seconds.value > 0)
        add_share_row(table, share, 0, seconds, label)->is_minor = true;
}

/* The functions in which MPI and OpenMP spin would push the user's own off the screen. */
static void write_hotspots(struct document *document, const struct analysis *analysis)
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
    array_each (hotspot, &analysis->hotspots)
        if (is_listed(hotspot) && table->rows.count < MAX_ROWS)
            write_hotspot(table, analysis, hotspot);
    size_t left_out = analysis->hotspots.count - table->rows.count;
    write_remainder(table, analysis->hotspots.inside_mpi.share,
                    analysis->hotspots.inside_mpi.seconds, "hotspots inside MPI");
    write_remainder(table, analysis->hotspots.inside_openmp.share,
                    analysis->hotspots.inside_openmp.seconds, "hotspots inside OpenMP");
    write_remainder(table, analysis->hotspots.others.share, analysis->hotspots.others.seconds,
                    "others");
    add_rows_left_out(document, table, table->rows.count + left_out, "hotspots");
    if (analysis->hotspots.items->share.quality == QUALITY_ESTIMATED)
        add_estimate_note(document, "estimated: %s.", analysis->hotspots.items->share.reason);
}

static void write_phase(struct doc_table *table, const struct phase_summary *phase)
{
    const struct cost *cost = phase->largest;
    struct doc_row *row =
        add_row(table, path_of("%*s%s", 2 * phase->depth, "", phase->name).text,
                show_count((double)phase->count).text, show_seconds(phase->seconds.value).text);
    row->weight = phase->seconds.value;
    if (!cost)
        return;
    add_cell(row, path_of("%s%s", estimate_mark(phase->largest_share),
                          show_share(phase->largest_share.value).text)
                      .text);
    add_cell(row,
             path_of("%s%s%s", cost->activity ? cost->activity : "",
                     cost->activity && cost->name ? " under " : "", cost->name ? cost->name : "")
                 .text);
}

/* The longest ones, each under the phase that it lies within, which is longer still. */
static void write_phases(struct document *document, const phase_list *phases)
{
    static const struct doc_column columns[] = {
        {"phase", DOC_NAMES},        {"count", DOC_NUMBERS},
        {"wall time", DOC_NUMBERS},  {"of its CPU time", DOC_NUMBERS},
        {"largest cost", DOC_NAMES},
    };
    if (!phases->count)
        return;
    double *seconds = memory_new(phases->count, sizeof *seconds);
    array_each (phase, phases)
        seconds[phase - phases->items] = phase->seconds.value;
    sort_values(seconds, phases->count);
    double least = seconds[phases->count > MOST_PHASES ? phases->count - MOST_PHASES : 0];
    free(seconds);
    add_section(document, "Phases ('firn report --phase NAME' shows one alone)");
    struct doc_table *table = add_table_of(document, columns, COUNT_OF(columns));
    array_each (phase, phases)
        if (phase->seconds.value >= least && table->rows.count < MOST_PHASES)
            write_phase(table, phase);
    add_rows_left_out(document, table, phases->count, "phases");
}

struct path describe_degradation(const struct degradation *degradation)
{
    return path_of("`%s`: %s. Remedy: %s.", degradation->name, degradation->reason,
                   degradation->remedy);
}

static void write_tables(struct document *document, const struct analysis *analysis)
{
    write_gpu_tables(document, &analysis->gpu);
    write_python_tables(document, &analysis->python);
    write_hotspots(document, analysis);
    document->worth = WORTH_WAITS;
    write_waits(document, analysis);
    document->worth = WORTH_REGIONS;
    write_regions(document, analysis);
    document->worth = WORTH_FILES;
    write_files(document, &analysis->files);
    document->worth = WORTH_PHASES;
    if (!analysis->run->manifest.imported) /* its phases have no costs */
        write_phases(document, &analysis->phases);
    document->worth = WORTH_TIMINGS;
    write_timings(document, "Messages", &analysis->trace.transfers);
    write_timings(document, "Collectives", &analysis->trace.collectives);
    if (analysis->nodes.is_telling) {
        add_section(document, analysis->accounting.hosts > 1 ? "Nodes, with any other jobs on them"
                                                             : "Node, with any other jobs on it");
        write_card_brief(document, &analysis->nodes.card);
    }
    document->worth = INFINITY;
    if (analysis->counters.count && analysis->counters.items->requested) {
        add_section(document, "Counters");
        write_counter_table(document, analysis);
    }
}

static void write_limits(struct document *document, const struct analysis *analysis,
                         bool follows_launch)
{
    const struct manifest *manifest = &analysis->run->manifest;
    if (analysis->gaps.count || manifest->degradations.count)
        add_section(document, "What this report does not say");
    array_each (gap, &analysis->gaps)
        add_item(document, "%s", *gap);
    array_each (degradation, &manifest->degradations) {
        if (follows_launch && degradation->announced == degradation->reason)
            add_warning(document, NULL, "`%s`, as told at the launch. Remedy: %s.",
                        degradation->name, degradation->remedy);
        else
            add_warning(document, NULL, "%s", describe_degradation(degradation).text);
    }
}

static struct document *compose(const struct analysis *analysis, bool follows_launch)
{
    struct document *document = document_new(path_of("Run %s", analysis->run->manifest.name).text);
    document->quotes_names = true;
    write_opening(document, analysis);
    document->worth = WORTH_BACKGROUND;
    if (analysis->hotspots.count)
        write_used_roofs(document, analysis);
    write_findings(document, &analysis->findings);
    write_tables(document, analysis);
    write_limits(document, analysis, follows_launch);
    return document;
}

struct document *summary_document(const struct analysis *analysis)
{
    return compose(analysis, false);
}

struct document *closing_summary_document(const struct analysis *analysis)
{
    return compose(analysis, true);
}
