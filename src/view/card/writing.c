#include "view/card/writing.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "base/unicode.h"
#include "format/timestamp.h"

enum {
    LONGEST_NAME = 60
};

struct scale scale_of_comparison(const struct card *card, const struct comparison *comparison)
{
    double typical = comparison->statistics.max;
    array_each (row, &card->gauges)
        typical = row->subject.label == comparison->subject.label ? row->statistics.max : typical;
    array_each (row, &card->counters)
        typical = row->subject.label == comparison->subject.label ? row->total : typical;
    return scale_for(comparison->subject.unit, typical);
}

struct path show_total(const struct card *card, const struct counter_row *row)
{
    bool is_known = card_total_is_known(card, row);
    return path_of(
        "%s%s", is_known ? "" : "at least ",
        show_in_unit(is_known ? row->total : card_total_at_least(row), row->subject.unit).text);
}

struct path show_time(double seconds)
{
    struct timestamp_text iso = timestamp_iso(floor(seconds));
    return path_of("%.10s %.8s UTC", iso.text, iso.text + strlen("2000-01-01T"));
}

struct path show_whole(int64_t count)
{
    return path_of("%" PRId64, count);
}

struct path title_with_unit(const char *label, struct scale scale)
{
    return *scale.unit ? path_of("%s (%s)", label, scale.unit) : path_of("%s", label);
}

struct path cut_name(const char *name)
{
    int size = (int)text_fitting_size(name, LONGEST_NAME);
    return path_of("%.*s%s", size, name, name[size] ? "…" : "");
}

struct path name_of_subject(struct subject subject)
{
    return text_matches_any(subject.source, "GPU Network")
               ? path_of("%s %s", subject.source, subject.label)
               : path_of("%s", subject.label);
}

struct path name_of_comparison(const struct comparison *comparison)
{
    return comparison->item ? cut_name(comparison->item) : name_of_subject(comparison->subject);
}

struct path name_of_key(const char *instance, const char *card)
{
    return path_of("%s%s%s%s", instance ? instance : "", instance && card ? " " : "",
                   card ? "GPU " : "", card ? card : "");
}

json_t *add_section(json_t *document, const char *title)
{
    json_t *section = json_push_object(document);
    json_put_text(section, "title", title);
    return json_put_array(section, "blocks");
}

json_t *add_list(json_t *blocks)
{
    return json_put_array(json_push_object(blocks), "list");
}

json_t *add_table_with(json_t *blocks, json_t *head, size_t first_number)
{
    json_t *table = json_push_object(blocks);
    json_put(table, "head", head);
    json_put_int(table, "first_number", (int64_t)first_number);
    return json_put_array(table, "rows");
}

json_t *add_table(json_t *blocks, const char *head, size_t first_number)
{
    json_t *cells = json_array();
    struct path copy = path_of("%s", head);
    for (char *rest = copy.text; rest;)
        json_push(cells, json_text(strsep(&rest, "|")));
    return add_table_with(blocks, cells, first_number);
}

void add_heading(json_t *blocks, const char *text)
{
    json_put_text(json_push_object(blocks), "heading", text);
}

void add_sentence(json_t *blocks, const char *format, ...)
{
    struct buffer text = {0};
    va_list args;
    va_start(args, format);
    buffer_vprintf(&text, format, args);
    va_end(args);
    json_put_text(json_push_object(blocks), "text", buffer_text(&text));
    buffer_free(&text);
}

json_t *add_cells(json_t *rows, const char *const *cells, size_t count)
{
    json_t *row = json_array();
    for (size_t i = 0; i < count; i++)
        json_push(row, json_text(cells[i]));
    json_push(rows, row);
    return row;
}
