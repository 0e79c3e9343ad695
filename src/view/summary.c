#include "view/summary.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "view/card/brief.h"
#include "view/counter_table.h"
#include "view/figures.h"
#include "view/gpu.h"
#include "view/hotspots.h"
#include "view/phases.h"
#include "view/python.h"
#include "view/timings.h"
#include "view/waits.h"
#include "view/worth.h"

#define LEAST_SHOWN_SHARE 0.005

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
            buffer_add_item(&parts, "%s %s%s", part->label, estimate_mark(part->share),
                            show_share(part->share.value).text);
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

/* A cure is spelt out once. Later findings refer to the last one that has it. */
static void write_advice(struct document *document, const finding_list *findings,
                         const struct finding *finding)
{
    size_t size, earlier_size;
    const char *cure = cure_in(finding->text, &size);
    for (const struct finding *earlier = finding; cure && earlier > findings->items;) {
        earlier--;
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
