/* Finds an export's header under any title rows, and makes a series of each column. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "base/text.h"
#include "telemetry/csv/export.h"

#define SEPARATORS ",;\t|"
#define METRIC_LINE "metric"
#define TIME_LINE "timestamp"
enum {
    MOST_LEADING_LINES = 200,
    MOST_LABELS = 64,
};

struct header_line {
    const char *name;
    text_list cells;
};

typedef ARRAY(struct header_line) header;

/* If the line's first cell is this word: the separator after it, or '\n'. Else 0. */
static char separator_after(const char *line, const char *end, const char *word)
{
    while (line < end && (*line == ' ' || *line == '"'))
        line++;
    if ((size_t)(end - line) < strlen(word) || strncasecmp(line, word, strlen(word)) != 0)
        return 0;
    for (line += strlen(word); line < end && (*line == ' ' || *line == '"' || *line == '\r');)
        line++;
    return (char)(line == end || *line == '\n'         ? '\n'
                  : *line && strchr(SEPARATORS, *line) ? *line
                                                       : 0);
}

/* The metric line, or NULL in a file of another kind. */
static const char *find_metric_line(const struct saved_text *text, char *separator)
{
    const char *line = text->start;
    for (int i = 0; i < MOST_LEADING_LINES && line && !separator_after(line, text->end, TIME_LINE);
         i++) {
        *separator = separator_after(line, text->end, METRIC_LINE);
        if (*separator && *separator != '\n')
            return line;
        line = memchr(line, '\n', (size_t)(text->end - line));
        line = line ? line + 1 : NULL;
    }
    return NULL;
}

/* False for a line without values: a title, or a blank. */
static bool read_line(struct csv_cursor *cursor, struct pool *strings, struct header_line *line)
{
    struct buffer text = {0};
    bool has_values = false;
    csv_cell_text(csv_next(cursor), &text);
    for (size_t i = 0; i < text.size; i++)
        text.data[i] = (char)(text.data[i] == ' ' ? '_' : text.data[i]);
    *line = (struct header_line){pool_add(strings, buffer_text(&text))};
    while (!cursor->row_ended) {
        struct csv_cell cell = csv_next(cursor);
        *array_push(&line->cells) = pool_add(strings, csv_cell_text(cell, &text));
        has_values |= cell.size > 0;
    }
    buffer_free(&text);
    return has_values && *line->name && *line->name != '#';
}

static int read_lines(const struct csv_export *export, struct csv_cursor *cursor,
                      const char *metric_line, struct pool *strings, header *lines,
                      struct error *err)
{
    while (cursor->at < cursor->end && lines->count <= MOST_LABELS) {
        const char *start = cursor->at;
        struct header_line line;
        bool counts = read_line(cursor, strings, &line);
        bool is_last = strcasecmp(line.name, TIME_LINE) == 0;
        /* A title is rarely as wide as the table, but a label may stand above the metric. */
        bool has_labels = counts && !is_last &&
                          (start >= metric_line || text_matches_any(line.name, "instance card"));
        if (has_labels)
            *array_push(lines) = line;
        else
            array_free(&line.cells);
        if (has_labels && saved_text_check(&export->text, start, cursor->at, err) < 0)
            return error_wrap(err, "%s", export->path);
        if (is_last)
            return 0;
    }
    return error_set(err,
                     "%s: its header has no '" TIME_LINE
                     "' line; if the file is cut short, export or copy it again",
                     export->path);
}

/* A spreadsheet's user may have changed the case, or put in spaces. DCGM's names are in capitals,
 * and one of node_exporter's is mixed. */
static const char *canonical_metric(struct pool *strings, const char *metric)
{
    struct path name = path_of("%s", metric);
    bool is_dcgm = strncasecmp(metric, "DCGM", strlen("DCGM")) == 0;
    if (text_starts_with(metric, "node_"))
        return metric;
    for (unsigned char *at = (unsigned char *)name.text; *at; at++)
        *at = (unsigned char)(*at == ' ' ? '_' : is_dcgm ? toupper(*at) : tolower(*at));
    return pool_add(strings, name.text);
}

static const char *cell_at(const struct header_line *line, size_t column)
{
    return column < line->cells.count ? line->cells.items[column] : "";
}

/* A spreadsheet may leave an empty column at the end of each line. */
static bool is_blank_column(const header *lines, size_t column)
{
    array_each (line, lines)
        if (*cell_at(line, column))
            return false;
    return true;
}

/* Every series has a metric and an instance, so an empty cell there stands for the one before. */
static bool leaves_out_repeats(const header *lines, size_t columns)
{
    array_each (line, lines)
        for (size_t column = 0; column < columns; column++)
            if (!*cell_at(line, column) && !is_blank_column(lines, column) &&
                (strcasecmp(line->name, METRIC_LINE) == 0 ||
                 strcasecmp(line->name, "instance") == 0))
                return true;
    return false;
}

/* Omnistat's series of one file all have the same labels. Among scraped ones, an empty cell may
 * well mean that there is no such label: a GPU without a job, or without MIG. */
static void add_columns(struct csv_export *export, const header *lines, struct source *source)
{
    const struct header_line *metrics = lines->items;
    array_each (line, lines)
        metrics = strcasecmp(line->name, METRIC_LINE) == 0 ? line : metrics;
    bool has_dittos = metrics && leaves_out_repeats(lines, metrics->cells.count);
    const char *metric = "", *before[MOST_LABELS + 1] = {0};
    for (size_t column = 0; metrics && column < metrics->cells.count; column++) {
        if (*cell_at(metrics, column))
            metric = canonical_metric(&source->strings, cell_at(metrics, column));
        bool repeats = has_dittos || !text_matches_any(metric, SCRAPED_METRICS);
        struct label labels[MOST_LABELS + 1];
        size_t count = 0;
        array_each (line, lines) {
            const char *value = cell_at(line, column), **left = &before[line - lines->items];
            *left = !*value && repeats && *left ? *left : value;
            if (line != metrics && **left)
                labels[count++] = (struct label){line->name, *left};
        }
        const struct series *series = source_series(source, metric, labels, count);
        if (!column || series->metric != export->columns.items[column - 1]->metric)
            *array_push(&export->groups) = (struct column_group){series->metric, column};
        export->groups.items[export->groups.count - 1].count++;
        *array_push(&export->columns) = series;
    }
}

int csv_export_read_header(struct csv_export *export, struct csv_cursor *cursor,
                           struct source *source, struct error *err)
{
    const char *metric_line = find_metric_line(&export->text, &export->separator);
    *cursor = (struct csv_cursor){export->text.start, export->text.end, export->separator};
    if (!metric_line)
        return 0;
    header lines = {0};
    int result = read_lines(export, cursor, metric_line, &source->strings, &lines, err);
    if (result == 0)
        add_columns(export, &lines, source);
    if (export->columns.count && !series_label(*export->columns.items, "instance") &&
        !series_label(*export->columns.items, "hostname"))
        source_warn(source, "'%s' has no header line 'instance' that names each column's node",
                    export->path);
    array_each (line, &lines)
        array_free(&line->cells);
    array_free(&lines);
    return result;
}
