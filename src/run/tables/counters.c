#include "run/tables/declare.h"

/* clang-format off */
const struct table_schema counters_tables[] = {
    {TABLE(series, series_row, "The counters over time: a row for each event and rank."), .columns = {
        {ID(series_row)},
        {ROW_OF(ranks, series_row, rank, "the rank that was counted")},
        {COLUMN(series_row, name, "the event")},
        {COLUMN(series_row, unit, "`s`, `byte`, `flop` or `count`")},
        {COLUMN(series_row, kind, "`counter` or `gauge`")},
        {OPTIONAL(series_row, caveat, "why it is only an estimate, or has no points")},
        {AMOUNT(series_row, requested, "1 if `-e` named it")},
        {AMOUNT(series_row, start_ns, "when a counter was 0")},
        {COLUMN(series_row, coverage, "the share of the time in which it had a hardware counter; its points are scaled to the whole")},
    }},
    {TABLE(points, point_row, "The readings. Those of one series are in order of time."), .columns = {
        {ROW_OF(series, point_row, series, "the series that was read")},
        {AMOUNT(point_row, time_ns, "when")},
        {COLUMN(point_row, value, "a counter's total so far, or a gauge's level")},
    }},
    {0},
};
/* clang-format on */
