#include "view/card/brief.h"

#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "view/card/writing.h"

#define SHOWN_GAUGES "Utilization Memory?utilization Power CPU?utilization Memory?held"
#define LEAST_SHOWN_BYTES 1e6
enum {
    NAME_WIDTH = 24,
    SPARK_WIDTH = 24,
    MOST_OF_A_KIND = 4,
};

static void render_spark(struct terminal *terminal, const struct card *card,
                         const struct gauge_row *row)
{
    static const char *const levels[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    double top = row->cores > 0                       ? row->cores
                 : text_equal(row->subject.unit, "%") ? 100
                                                      : row->statistics.max;
    for (size_t column = 0; column < SPARK_WIDTH; column++) {
        double sum = 0, count = 0;
        size_t bin = column * card->bins / SPARK_WIDTH;
        do {
            sum += fmax(0, row->course.mean[bin]);
            count += !isnan(row->course.mean[bin]);
        } while (++bin < (column + 1) * card->bins / SPARK_WIDTH);
        terminal_put(terminal, STYLE_ACCENT, "%s",
                     count > 0 ? levels[(int)fmin(7, fmax(0, 8 * sum / count / top))] : " ");
    }
}

static void render_gauge(struct terminal *terminal, const struct card *card,
                         const struct gauge_row *row)
{
    struct scale scale = scale_for(row->subject.unit, row->statistics.max);
    terminal_put(terminal, STYLE_PLAIN, "   ");
    terminal_cell(terminal, STYLE_PLAIN, NAME_WIDTH, name_of_subject(row->subject).text);
    render_spark(terminal, card, row);
    terminal_put(terminal, STYLE_PLAIN, "  mean %s, max %s",
                 show_scaled(row->statistics.mean, scale).text,
                 show_with_unit(row->statistics.max, scale).text);
    terminal_end_line(terminal);
}

/* Frees the text. */
static void render_list(struct terminal *terminal, const char *title, struct buffer *text)
{
    if (text->size) {
        terminal_put(terminal, STYLE_PLAIN, "   %s: ", title);
        terminal_paragraph(terminal, "%s.", text->data + 2);
    }
    buffer_free(text);
}

static void render_lists(struct terminal *terminal, const struct card *card)
{
    struct buffer text = {0};
    array_each (row, &card->counters)
        if (text_equal(row->subject.unit, "bytes") && row->total >= LEAST_SHOWN_BYTES)
            buffer_printf(&text, ", %s %s", row->subject.label,
                          card_total_is_known(card, row) ? show_bytes(row->total).text
                                                         : show_total(card, row).text);
    render_list(terminal, "Moved", &text);
    for (size_t i = 0; i < card->annotations.count && i < MOST_OF_A_KIND; i++)
        buffer_printf(&text, ", `%s` %s", cut_name(card->annotations.items[i].text).text,
                      show_seconds(card->annotations.items[i].seconds).text);
    if (card->annotations.count > MOST_OF_A_KIND)
        buffer_printf(&text, " and %zu more", card->annotations.count - MOST_OF_A_KIND);
    render_list(terminal, "Phases", &text);
    for (size_t i = 0; i < card->merits.count && i < MOST_OF_A_KIND; i++)
        buffer_printf(&text, ", `%s` %.6g", cut_name(card->merits.items[i].name).text,
                      card->merits.items[i].last);
    if (card->merits.count > MOST_OF_A_KIND)
        buffer_printf(&text, " and %zu more", card->merits.count - MOST_OF_A_KIND);
    render_list(terminal, "Figures of merit", &text);
}

void card_render_brief(struct terminal *terminal, const struct card *card)
{
    array_each (row, &card->gauges)
        if (text_matches_any(row->subject.label, SHOWN_GAUGES))
            render_gauge(terminal, card, row);
    render_lists(terminal, card);
    size_t told = 0;
    for (enum severity severity = SEVERITY_CRITICAL; severity >= SEVERITY_WARNING; severity--) {
        array_each (indicator, &card->indicators) {
            if (indicator->severity != severity || told++ >= MOST_OF_A_KIND)
                continue;
            terminal_put(terminal, STYLE_WARNING, " ! %s: ", severity_names[severity]);
            terminal_paragraph(terminal, "%s.", describe_indicator(card, indicator).text);
        }
    }
    if (told > MOST_OF_A_KIND) {
        terminal_put(terminal, STYLE_WARNING, " ! ");
        terminal_paragraph(terminal, "%zu more alarms are on the page.", told - MOST_OF_A_KIND);
    }
}
