#include "view/card/brief.h"

#include <math.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "view/card/writing.h"
#include "view/worth.h"

#define SHOWN_GAUGES "Utilization Memory?utilization Power CPU?utilization Memory?held"
#define LEAST_SHOWN_BYTES 1e6
enum {
    SPARK_WIDTH = 24,
    MOST_OF_A_KIND = 4,
};

static void add_course(struct doc_row *row, const struct card *card, const struct gauge_row *gauge)
{
    double levels[SPARK_WIDTH];
    double top = gauge->cores > 0                       ? gauge->cores
                 : text_equal(gauge->subject.unit, "%") ? 100
                                                        : gauge->statistics.max;
    for (size_t column = 0; column < SPARK_WIDTH; column++) {
        double sum = 0, count = 0;
        size_t bin = column * card->bins / SPARK_WIDTH;
        do {
            sum += fmax(0, gauge->plot.mean[bin]);
            count += !isnan(gauge->plot.mean[bin]);
        } while (++bin < (column + 1) * card->bins / SPARK_WIDTH);
        levels[column] = count > 0 ? fmax(0, sum / count / top) : NAN;
    }
    add_sparkline(row, levels, SPARK_WIDTH);
}

static void write_gauges(struct document *document, const struct card *card)
{
    static const struct doc_column columns[] = {
        {"gauge", DOC_TEXTS}, {"over time", DOC_TEXTS}, {"level", DOC_TEXTS}};
    struct doc_table *table = NULL;
    array_each (gauge, &card->gauges) {
        if (!text_matches_any(gauge->subject.label, SHOWN_GAUGES))
            continue;
        table = table ? table : add_table_of(document, columns, COUNT_OF(columns));
        table->is_self_evident = true;
        struct scale scale = scale_for(gauge->subject.unit, gauge->statistics.max);
        struct doc_row *row = add_row(table, name_of_subject(gauge->subject).text);
        add_course(row, card, gauge);
        add_cell(row, path_of("mean %s, max %s", show_scaled(gauge->statistics.mean, scale).text,
                              show_with_unit(gauge->statistics.max, scale).text)
                          .text);
    }
}

/* Frees the text. */
static void write_list(struct document *document, const char *title, struct buffer *text)
{
    if (text->size)
        add_sentence(document, "%s: %s.", title, text->data);
    buffer_free(text);
}

static void write_lists(struct document *document, const struct card *card)
{
    struct buffer text = {0};
    array_each (row, &card->counters)
        if (text_equal(row->subject.unit, "bytes") && row->total >= LEAST_SHOWN_BYTES)
            buffer_add_item(&text, "%s %s", row->subject.label, show_total(card, row).text);
    document->worth = WORTH_BACKGROUND;
    write_list(document, "Moved", &text);
    document->worth = INFINITY; /* the job has asked for these */
    for (size_t i = 0; i < card->merits.count && i < MOST_OF_A_KIND; i++)
        buffer_add_item(&text, "`%s` %.6g", cut_name(card->merits.items[i].name).text,
                        card->merits.items[i].last);
    if (card->merits.count > MOST_OF_A_KIND)
        buffer_printf(&text, " and %zu more", card->merits.count - MOST_OF_A_KIND);
    write_list(document, "Figures of merit", &text);
}

void write_card_brief(struct document *document, const struct card *card)
{
    document->worth = card->gpus ? WORTH_GPU_GAUGES : WORTH_BACKGROUND;
    write_gauges(document, card);
    write_lists(document, card);
    size_t told = 0;
    for (enum severity severity = SEVERITY_CRITICAL; severity >= SEVERITY_WARNING; severity--)
        array_each (indicator, &card->indicators)
            if (indicator->severity == severity && told++ < MOST_OF_A_KIND)
                add_warning(document, severity_names[severity], "%s.",
                            describe_indicator(card, indicator).text);
    if (told > MOST_OF_A_KIND)
        add_warning(document, NULL, "%zu more alarms are on the page.", told - MOST_OF_A_KIND);
}
