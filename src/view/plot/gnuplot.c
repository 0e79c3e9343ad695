#include <math.h>

#include "base/unicode.h"
#include "view/plot/plot.h"

enum {
    MOST_ROWS = 1024,
    MOST_TICKS = 5,
};

/* Between single quotes gnuplot expands nothing. */
static void add_quoted(struct buffer *script, const char *text)
{
    struct buffer printable = {0};
    text_add_printable(&printable, text);
    buffer_add_byte(script, '\'');
    for (const char *at = buffer_text(&printable); *at; at++)
        buffer_add(script, *at == '\'' ? "''" : at, *at == '\'' ? 2 : 1);
    buffer_add_byte(script, '\'');
    buffer_free(&printable);
}

static void add_data(struct buffer *script, struct timeline timeline, const struct heat_map *map,
                     size_t number)
{
    buffer_printf(script, "$series%zu << EOD\n# seconds rank value row\n", number);
    for (size_t row = 0, cell = 0; row < map->rows; row++) {
        for (size_t bin = 0; bin < timeline.bins; bin++, cell++)
            buffer_printf(
                script, "%.6g %d %s %zu\n", ((double)bin + 0.5) * timeline.bin_seconds,
                map->ranks[cell],
                isnan(map->values[cell]) ? "NaN" : path_of("%.6g", map->values[cell]).text, row);
        buffer_add_byte(script, '\n');
    }
    buffer_add_text(script, "EOD\n");
}

static void add_panel(struct buffer *script, const struct plot *plot,
                      const struct counter_summary *counter, const struct heat_map *map,
                      size_t number)
{
    const char *unit = unit_name(counter->rate.unit);
    buffer_add_text(script, "set title ");
    add_quoted(
        script,
        path_of("%s (%s)", counter->name, counter->rate.unit == UNIT_RATIO ? "s/s" : unit).text);
    if (map->rows > MOST_LINES) {
        buffer_add_text(script, "\nset ytics (");
        for (size_t row = 0; row < map->rows; row += (map->rows - 1) / MOST_TICKS + 1)
            buffer_printf(script, "%s'%s' %zu", row ? ", " : "",
                          plot_row_label(plot, map, row).text, row);
        buffer_printf(script, ")\nplot $series%zu using 1:4:3 with image notitle\n", number);
        return;
    }
    buffer_add_text(script, "\nplot [][0:*] ");
    for (size_t row = 0; row < map->rows; row++)
        buffer_printf(
            script, "%s$series%zu every :::%zu::%zu using 1:3 with linespoints title '%s'",
            row ? ", \\\n    " : "", number, row, row, plot_row_label(plot, map, row).text);
    buffer_add_byte(script, '\n');
}

void plot_gnuplot(struct terminal *out, const struct plot *plot)
{
    struct buffer *script = &out->text, panels = {0};
    buffer_add_text(script, "# Draw with: gnuplot -p FILE\n");
    for (size_t number = 0; number < plot->counters.count; number++) {
        struct heat_map map = plot_rows(plot, plot->counters.items[number], MOST_ROWS);
        add_data(script, plot->analysis->timeline, &map, number);
        add_panel(&panels, plot, plot->counters.items[number], &map, number);
        heat_map_free(&map);
    }
    size_t columns = plot->counters.count > 3 ? 2 : 1;
    buffer_printf(script,
                  "set termoption noenhanced\nset xlabel 'seconds'\nset multiplot layout "
                  "%zu,%zu\n%sunset multiplot\n",
                  (plot->counters.count + columns - 1) / columns, columns, buffer_text(&panels));
    buffer_free(&panels);
}
