#include "analysis/parallel/heat_map.h"

#include <math.h>

#include "base/memory.h"

static float *unknowns(size_t count)
{
    float *values = memory_new(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = NAN;
    return values;
}

static void summarise_bins(struct heat_map *map, const float *track, size_t bins, size_t rank_count,
                           const bool *chosen)
{
    double *sums = memory_new(bins, sizeof *sums), *counts = memory_new(bins, sizeof *counts);
    for (size_t rank = 0; rank < rank_count; rank++) {
        for (size_t bin = 0; (!chosen || chosen[rank]) && bin < bins; bin++) {
            float value = track[rank * bins + bin];
            if (!isfinite(value))
                continue;
            map->least[bin] = value >= map->least[bin] ? map->least[bin] : value;
            map->most[bin] = value <= map->most[bin] ? map->most[bin] : value;
            sums[bin] += value;
            counts[bin]++;
        }
    }
    for (size_t bin = 0; bin < bins; bin++) {
        map->mean[bin] = (float)(sums[bin] / counts[bin]);
        map->top = fmax(map->top, map->most[bin]);
    }
    free(sums);
    free(counts);
}

struct heat_map heat_map_of(const struct counter_summary *counter, struct timeline timeline,
                            size_t rank_count, const bool *chosen, size_t most_rows)
{
    size_t shown = 0, bins = timeline.bins;
    for (size_t rank = 0; rank < rank_count; rank++)
        shown += !chosen || chosen[rank];
    struct heat_map map = {.ranks_per_row = shown ? (shown - 1) / most_rows + 1 : 1,
                           .least = unknowns(bins),
                           .mean = unknowns(bins),
                           .most = unknowns(bins)};
    map.rows = (shown + map.ranks_per_row - 1) / map.ranks_per_row;
    map.values = unknowns(map.rows * bins);
    map.ranks = memory_new(map.rows * bins, sizeof *map.ranks);
    summarise_bins(&map, counter->track, bins, rank_count, chosen);
    for (size_t rank = 0, placed = 0; rank < rank_count; rank++) {
        if (chosen && !chosen[rank])
            continue;
        size_t row = placed / map.ranks_per_row;
        bool opens_row = placed++ % map.ranks_per_row == 0;
        for (size_t bin = 0, cell = row * bins; bin < bins; bin++, cell++) {
            float value = counter->track[rank * bins + bin], mean = map.mean[bin];
            if (opens_row ||
                (isfinite(value) && !(fabsf(value - mean) <= fabsf(map.values[cell] - mean)))) {
                map.values[cell] = isfinite(value) ? value : NAN;
                map.ranks[cell] = (int32_t)rank;
            }
        }
    }
    return map;
}

void heat_map_free(struct heat_map *map)
{
    free(map->values);
    free(map->ranks);
    free(map->least);
    free(map->mean);
    free(map->most);
}
