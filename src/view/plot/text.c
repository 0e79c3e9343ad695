#include <math.h>

#include "base/units.h"
#include "view/counter_table.h"
#include "view/document/render.h"
#include "view/plot/plot.h"

enum {
    MOST_ROWS = 32,
    LABEL_WIDTH = 12,
    UNWRAPPED_WIDTH = 100,
    LINES_FOR_ALL_ROWS = 6,
};

struct heat_map plot_rows(const struct plot *plot, const struct counter_summary *counter,
                          size_t most_rows)
{
    return heat_map_of(counter, plot->analysis->timeline, plot->analysis->ranks.count, plot->ranks,
                       most_rows);
}

struct path plot_row_label(const struct plot *plot, const struct heat_map *map, size_t row)
{
    size_t rank = 0;
    for (size_t before = row * map->ranks_per_row; plot->ranks && (!plot->ranks[rank] || before--);)
        rank++;
    rank = plot->ranks ? rank : row * map->ranks_per_row;
    return map->ranks_per_row > 1 ? path_of("ranks %zu+", rank) : path_of("rank %zu", rank);
}

/* The mean of the bins under a column; NaN if none is known. */
static double column_value(const float *values, size_t bins, size_t column, size_t columns)
{
    double sum = 0, count = 0;
    size_t bin = column * bins / columns;
    do {
        sum += isnan(values[bin]) ? 0 : values[bin];
        count += !isnan(values[bin]);
    } while (++bin < (column + 1) * bins / columns);
    return sum / count;
}

/* On the lowest line zero is a stroke, so that only a gap is blank. */
static void draw_line(struct terminal *out, const float *values, size_t bins, double floor,
                      double step, size_t columns)
{
    static const char *const eighths[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    struct buffer line = {0};
    for (size_t column = 0; column < columns; column++) {
        double value = column_value(values, bins, column, columns);
        int height = (int)fmin(8, fmax(0, round(8 * (value - floor) / step)));
        buffer_add_text(&line, !height && floor == 0 && !isnan(value) ? "_" : eighths[height]);
    }
    terminal_put(out, STYLE_ACCENT, "%s", buffer_text(&line));
    terminal_end_line(out);
    buffer_free(&line);
}

static void draw_counter(struct terminal *out, const struct plot *plot,
                         const struct counter_summary *counter)
{
    struct timeline timeline = plot->analysis->timeline;
    struct heat_map map = plot_rows(plot, counter, MOST_ROWS);
    size_t columns = (out->width ? out->width : UNWRAPPED_WIDTH) - LABEL_WIDTH - 2;
    size_t lines = map.rows && map.rows < LINES_FOR_ALL_ROWS ? LINES_FOR_ALL_ROWS / map.rows : 1;
    double step = (map.top > 0 ? map.top : 1) / (double)lines;
    terminal_paragraph(out, "`%s`, from 0 to %s%s", counter->name,
                       show_in_unit(map.top, unit_name(counter->rate.unit)).text,
                       map.ranks_per_row > 1 ? "; of the ranks in a row, the farthest from the mean"
                                             : "");
    for (size_t row = 0; row < map.rows; row++) {
        for (size_t line = lines; line-- > 0;) {
            terminal_put(out, STYLE_DIM, "%*s ", LABEL_WIDTH,
                         line ? "" : plot_row_label(plot, &map, row).text);
            draw_line(out, map.values + row * timeline.bins, timeline.bins, (double)line * step,
                      step, columns);
        }
    }
    terminal_put(out, STYLE_DIM, "%*s 0%*s", LABEL_WIDTH, "", (int)columns - 1,
                 show_seconds((double)timeline.bins * timeline.bin_seconds).text);
    terminal_end_line(out);
    heat_map_free(&map);
}

void plot_text(struct terminal *out, const struct plot *plot)
{
    array_each (counter, &plot->counters) {
        draw_counter(out, plot, *counter);
        terminal_end_line(out);
    }
    struct document *totals = document_new(NULL);
    write_counter_table(totals, plot->analysis);
    document_to_terminal(out, totals);
}
