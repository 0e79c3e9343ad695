/* A counter's track as rows of a picture. Where ranks must share a row, each cell shows the one
 * that is farthest from the mean, so that one odd rank of thousands stays visible. */
#ifndef FIRN_ANALYSIS_PARALLEL_HEAT_MAP_H
#define FIRN_ANALYSIS_PARALLEL_HEAT_MAP_H

#include "analysis/parallel/counters.h"

struct heat_map {
    size_t rows, ranks_per_row;
    float *values;              /* rows by bins */
    int32_t *ranks;             /* the rank that each of `values` comes from */
    float *least, *mean, *most; /* of each bin, over ranks */
    double top;                 /* the largest value */
};

/* `chosen` tells which ranks to show; NULL for all. */
struct heat_map heat_map_of(const struct counter_summary *counter, struct timeline timeline,
                            size_t rank_count, const bool *chosen, size_t most_rows);
void heat_map_free(struct heat_map *map);

#endif
