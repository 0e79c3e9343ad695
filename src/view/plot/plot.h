/* Counters over time, for the terminal, as SVG, and for gnuplot. */
#ifndef FIRN_VIEW_PLOT_PLOT_H
#define FIRN_VIEW_PLOT_PLOT_H

#include "analysis/analysis.h"
#include "view/terminal.h"

struct plot {
    const struct analysis *analysis;
    ARRAY(const struct counter_summary *) counters;
    const bool *ranks; /* which to show; NULL for all */
};

void plot_text(struct terminal *out, const struct plot *plot);
void plot_svg(struct terminal *out, const struct plot *plot);
/* One script, with its data inside. */
void plot_gnuplot(struct terminal *out, const struct plot *plot);

/* Shared by all three forms. Up to MOST_LINES ranks are drawn as lines, and more as a heat map. */
enum {
    MOST_LINES = 8
};
struct heat_map plot_rows(const struct plot *plot, const struct counter_summary *counter,
                          size_t most_rows);
/* "rank 3", or "ranks 8+" for a row that several share. */
struct path plot_row_label(const struct plot *plot, const struct heat_map *map, size_t row);

#endif
