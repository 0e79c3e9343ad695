/* The document's section on the quality of the data and the health of the hardware. */
#include <inttypes.h>

#include "base/text.h"
#include "view/card/writing.h"

enum {
    MOST_LISTED_GAPS = 30
};

/* Rounded down, so that no gap hides behind 100%. */
static struct path show_covered(double share)
{
    return path_of("%.4g%%", floor(1000 * share + 1e-6) / 10);
}

static struct path name_of_coverage(const struct coverage *coverage)
{
    return name_of_subject((struct subject){coverage->source, coverage->label});
}

struct path why_total_is_unknown(const struct card *card, const struct counter_row *row)
{
    const struct coverage *coverage = &card->coverages.items[row->coverage];
    const char *devices = coverage->is_of_gpus ? "GPUs" : "nodes";
    if (coverage->reporting < coverage->devices)
        return path_of("only %" PRId64 " of %" PRId64 " %s reported it", coverage->reporting,
                       coverage->devices, devices);
    double counted = row->total > 0 ? card_total_at_least(row) / row->total : 1;
    return path_of(
        "its growth is known for only %s of the %s' time, as readings are missing or bad",
        show_covered(coverage->counted_share * counted).text, devices);
}

struct path why_energy_is_missing(const struct card *card)
{
    const struct gauge_row *power = card_gauge_named(card, ROW_GPU_POWER);
    array_each (row, &card->counters)
        if (card->gpus ? text_matches_any(row->subject.label, "Total?energy Accelerator?energy")
                       : text_equal(row->subject.unit, "J"))
            return path_of("%s", "");
    if (!power)
        return path_of("no counter of %senergy was read", card->gpus ? "the GPUs' " : "");
    const struct coverage *coverage = &card->coverages.items[power->coverage];
    /* Some boards have two GPUs and one meter. */
    double meters = 0;
    array_each (comparison, &card->comparisons)
        if (comparison->axis == BY_GPU && comparison->subject.label == power->subject.label)
            meters = (double)comparison->keys.count;
    return path_of("no counter of the GPUs' energy was read; the mean power%s comes to about %s",
                   coverage->reporting < coverage->devices ? " of those that reported it" : "",
                   show_in_unit(power->statistics.mean * meters * card_seconds(card), "J").text);
}

static void write_collection(struct document *document, const struct card *card)
{
    const struct collection *collection = &card->collection;
    struct doc_table *table = add_table(document, "Data collection|Value", 1);
    add_row(
        table, "Reporting nodes",
        path_of("%" PRId64 " of %" PRId64, collection->reporting_nodes, card->scope->expected_nodes)
            .text);
    add_row(table, "First samples apart by", show_seconds(collection->activation_stagger).text);
    add_row(table, "Last samples apart by", show_seconds(collection->deactivation_stagger).text);
    add_row(table, "Time reported by a node: mean, min, max",
            path_of("%s, %s, %s", show_seconds(collection->mean_seconds).text,
                    show_seconds(collection->least_seconds).text,
                    show_seconds(collection->most_seconds).text)
                .text);
    text_list nodes = {0};
    array_each (gap, &card->gaps)
        text_list_add(&nodes, gap->instance);
    add_row(table, "Nodes with gaps", show_whole((int64_t)nodes.count).text);
    add_row(table, "Gaps", show_whole((int64_t)card->gaps.count).text);
    array_free(&nodes);
}

static bool are_covered_alike(const struct coverage *a, const struct coverage *b)
{
    return a->is_of_gpus == b->is_of_gpus && a->reporting == b->reporting &&
           a->devices == b->devices && a->share == b->share && !a->dropped && !b->dropped;
}

static void write_coverage(struct document *document, const struct card *card)
{
    struct doc_table *table = NULL;
    for (size_t first = 0, end; first < card->coverages.count; first = end) {
        const struct coverage *all = card->coverages.items, *coverage = &all[first];
        struct buffer names = {0};
        for (end = first; end == first ||
                          (end < card->coverages.count && are_covered_alike(coverage, &all[end]));
             end++)
            buffer_add_item(&names, "%s", name_of_coverage(&all[end]).text);
        if (coverage->share < 1 || coverage->dropped) {
            if (!table)
                table = add_table(
                    document, "Incomplete|Reporting|Time covered|Impossible readings dropped", 1);
            add_row(table, names.data,
                    path_of("%" PRId64 " of %" PRId64 " %s", coverage->reporting, coverage->devices,
                            coverage->is_of_gpus ? "GPUs" : "nodes")
                        .text,
                    show_covered(coverage->share).text, show_whole(coverage->dropped).text);
        }
        buffer_free(&names);
    }
}

static void add_what_lacks(struct buffer *text, const struct card *card, const struct data_gap *gap)
{
    array_each (index, &gap->coverages)
        buffer_add_item(text, "%s", name_of_coverage(&card->coverages.items[*index]).text);
    buffer_add_text(text, gap->coverages.count ? "" : "Everything");
    if (gap->is_of_gpus)
        buffer_add_text(text, !gap->cards.count      ? " of its GPUs"
                              : gap->cards.count > 1 ? " of GPUs "
                                                     : " of GPU ");
    array_each (name, &gap->cards)
        buffer_printf(text, "%s%s", name > gap->cards.items ? ", " : "", *name);
}

static void write_gaps(struct document *document, const struct card *card)
{
    size_t listed = card->options.verbose || card->gaps.count <= MOST_LISTED_GAPS
                        ? card->gaps.count
                        : MOST_LISTED_GAPS;
    struct doc_table *table =
        listed ? add_table(document, "Gap on|From|For|Missing", NO_NUMBERS) : NULL;
    for (size_t i = 0; i < listed; i++) {
        const struct data_gap *gap = &card->gaps.items[i];
        struct buffer lacking = {0};
        add_what_lacks(&lacking, card, gap);
        add_row(table, gap->instance, show_moment(card, gap->span.first).text,
                show_seconds(span_seconds(gap->span)).text, lacking.data);
        buffer_free(&lacking);
    }
    if (listed < card->gaps.count)
        add_sentence(document, "There are %zu more gaps, which the JSON and --verbose list.",
                     card->gaps.count - listed);
}

struct path describe_status(const struct card *card)
{
    bool lacks_errors = !card->checks[CHECK_RAS].has_data;
    if (card->status == SEVERITY_UNKNOWN)
        return path_of("no data");
    if (card->status == SEVERITY_OK && (lacks_errors || !card->checks[CHECK_THERMAL].has_data))
        return path_of("ok; %s unchecked", lacks_errors ? "ECC" : "temperature");
    return path_of("%s", severity_names[card->status]);
}

static void write_check(struct doc_table *table, const struct card *card, enum check_kind kind)
{
    const struct check *check = &card->checks[kind];
    const struct coverage *coverage = check_coverage(card, check);
    const char *title = check_specs[kind].title;
    array_each (indicator, &card->indicators)
        if (indicator->kind == kind)
            add_row(table, title, severity_names[indicator->severity],
                    describe_indicator(card, indicator).text);
    if (check->status == SEVERITY_OK)
        add_row(table, title, "ok", "");
    else if (check->status == SEVERITY_UNKNOWN && kind <= CHECK_THERMAL && card->gpus)
        add_row(table, title, "not checked", "The source has no data for this check");
    else if (check->has_data && coverage && coverage->share < 1)
        add_row(table, title, "incomplete",
                path_of("Checked for only %s of the GPUs' time", show_covered(coverage->share).text)
                    .text);
    else if (check->status == SEVERITY_INCOMPLETE)
        add_row(table, title, "incomplete", "There are gaps, which are listed above");
}

/* Lists the checks without data. The table already shows those before CHECK_XID, and a lost GPU
 * shows under another check too. */
static void write_unchecked(struct document *document, const struct card *card)
{
    struct buffer names = {0};
    for (enum check_kind kind = CHECK_XID; kind < CHECK_REPORTING && card->gpus; kind++)
        if (card->checks[kind].status == SEVERITY_UNKNOWN && kind != CHECK_GPU_LOST)
            buffer_add_item(&names, "%s", check_specs[kind].title);
    if (names.size)
        add_sentence(document, "The source has no data for these checks: %s.", names.data);
    buffer_free(&names);
}

void write_health(struct document *document, const struct card *card)
{
    add_section(document, "Data Collection Quality and Hardware Health");
    write_collection(document, card);
    write_coverage(document, card);
    write_gaps(document, card);
    if (card->gpus || card->status != SEVERITY_UNKNOWN) {
        add_sentence(document, "Overall status: %s.", describe_status(card).text);
        struct doc_table *table = add_table(document, "Check|Severity|Details", NO_NUMBERS);
        for (enum check_kind kind = 0; kind < CHECK_COUNT; kind++)
            write_check(table, card, kind);
        write_unchecked(document, card);
    }
    array_each (warning, &card->scope->source->warnings)
        add_item(document, "%s", *warning);
}
