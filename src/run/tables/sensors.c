#include "run/tables/declare.h"

/* clang-format off */
const struct table_schema sensors_tables[] = {
    {TABLE(sensors, sensor_row, "The series that the nodes' sensors gave, with the job's annotations."), .columns = {
        {ID(sensor_row)},
        {COLUMN(sensor_row, host, "the node")},
        {COLUMN(sensor_row, metric, "one of the metrics below")},
        {COLUMN(sensor_row, labels, "as Prometheus writes them: `gpu=\"0\",reason=\"power\"`")},
    }},
    {TABLE(sensor_points, sensor_point_row, "Their readings, in order of series and time. One that failed is missing."), .columns = {
        {ROW_OF(sensors, sensor_point_row, sensor, "the series that was read")},
        {COLUMN(sensor_point_row, unix_ns, "when, since 1970")},
        {COLUMN(sensor_point_row, value, "in the metric's unit")},
    }},
    {TABLE(sensor_notes, sensor_note_row, "Why a sensor that a node has gave nothing."), .columns = {
        {COLUMN(sensor_note_row, host, "the node")},
        {COLUMN(sensor_note_row, note, "the reason")},
    }},
    {0},
};
/* clang-format on */
