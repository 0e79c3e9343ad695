#include <math.h>

#include "base/unicode.h"
#include "base/units.h"
#include "view/plot/plot.h"

enum {
    MOST_ROWS = 64,
    LEFT = 100,
    WIDTH = 760,
    RIGHT = 100,
    TITLE_HEIGHT = 36,
    HEIGHT = 160,
    PANEL_HEIGHT = TITLE_HEIGHT + HEIGHT + 30,
    TIME_TICKS = 5,
};

static const char *const colours[MOST_LINES] = {"#2878c8", "#d9742b", "#1d9c94", "#cf4f7e",
                                                "#8462cf", "#5b9a35", "#8f5400", "#586877"};

static void add_label(struct buffer *svg, double x, double y, const char *attributes,
                      const char *text)
{
    buffer_printf(svg, "<text x=\"%.1f\" y=\"%.1f\" %s>", x, y, attributes);
    text_add_markup(svg, text);
    buffer_add_text(svg, "</text>\n");
}

static void draw_lines(struct buffer *svg, const struct plot *plot, const struct heat_map *map,
                       enum unit unit)
{
    size_t bins = plot->analysis->timeline.bins;
    double step = WIDTH / (double)bins, top = map->top > 0 ? map->top : 1;
    for (size_t row = 0; row < map->rows; row++) {
        const float *values = map->values + row * bins;
        buffer_printf(svg, "<path fill=\"none\" stroke=\"%s\" stroke-width=\"1.5\" d=\"",
                      colours[row]);
        for (size_t bin = 0; bin < bins; bin++)
            if (!isnan(values[bin]))
                buffer_printf(svg, "%c%.1f %.1fh%.1f", bin && !isnan(values[bin - 1]) ? 'L' : 'M',
                              (double)bin * step, HEIGHT * (1 - values[bin] / top), step);
        buffer_add_text(svg, "\"/>\n");
        add_label(svg, WIDTH + 10, 12 + 16 * (double)row, path_of("fill=\"%s\"", colours[row]).text,
                  plot_row_label(plot, map, row).text);
    }
    for (int half = 0; half <= 2; half++)
        add_label(svg, -8, HEIGHT * (1 - half / 2.0) + 4, "text-anchor=\"end\"",
                  show_in_unit(top * half / 2, unit_name(unit)).text);
}

static void draw_cells(struct buffer *svg, const struct plot *plot, const struct heat_map *map,
                       enum unit unit)
{
    size_t bins = plot->analysis->timeline.bins;
    double width = WIDTH / (double)bins, height = HEIGHT / (double)map->rows;
    buffer_printf(svg, "<g fill=\"%s\" shape-rendering=\"crispEdges\">\n", colours[0]);
    for (size_t row = 0; row < map->rows; row++)
        for (size_t bin = 0; bin < bins; bin++)
            if (!isnan(map->values[row * bins + bin]))
                buffer_printf(svg,
                              "<rect x=\"%.2f\" y=\"%.2f\" width=\"%.2f\" height=\"%.2f\" "
                              "opacity=\"%.2f\"/>\n",
                              (double)bin * width, (double)row * height, width, height,
                              0.08 + 0.92 * map->values[row * bins + bin] /
                                         (map->top > 0 ? map->top : 1));
    buffer_add_text(svg, "</g>\n");
    add_label(svg, -8, 10, "text-anchor=\"end\"", plot_row_label(plot, map, 0).text);
    add_label(svg, -8, HEIGHT, "text-anchor=\"end\"",
              plot_row_label(plot, map, map->rows - 1).text);
    add_label(svg, WIDTH, -10, "text-anchor=\"end\"",
              path_of("darkest: %s", show_in_unit(map->top, unit_name(unit)).text).text);
}

static void draw_panel(struct buffer *svg, const struct plot *plot,
                       const struct counter_summary *counter)
{
    struct timeline timeline = plot->analysis->timeline;
    struct heat_map map = plot_rows(plot, counter, MOST_ROWS);
    add_label(svg, 0, -10, "font-weight=\"bold\"", counter->name);
    buffer_printf(svg, "<rect width=\"%d\" height=\"%d\" fill=\"none\" stroke=\"#c9d2db\"/>\n",
                  WIDTH, HEIGHT);
    (map.rows <= MOST_LINES ? draw_lines : draw_cells)(svg, plot, &map, counter->rate.unit);
    for (int tick = 0; tick <= TIME_TICKS; tick++)
        add_label(
            svg, WIDTH * (double)tick / TIME_TICKS, HEIGHT + 16, "text-anchor=\"middle\"",
            show_seconds((double)timeline.bins * timeline.bin_seconds * tick / TIME_TICKS).text);
    heat_map_free(&map);
}

void plot_svg(struct terminal *out, const struct plot *plot)
{
    struct buffer *svg = &out->text;
    buffer_printf(svg,
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" "
                  "font-family=\"sans-serif\" "
                  "font-size=\"12\">\n<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
                  LEFT + WIDTH + RIGHT, plot->counters.count * PANEL_HEIGHT);
    array_each (counter, &plot->counters) {
        buffer_printf(svg, "<g transform=\"translate(%d %td)\">\n", LEFT,
                      (counter - plot->counters.items) * PANEL_HEIGHT + TITLE_HEIGHT);
        draw_panel(svg, plot, *counter);
        buffer_add_text(svg, "</g>\n");
    }
    buffer_add_text(svg, "</svg>\n");
}
