/* The energy counters of a Cray blade. Each file reads "123456 J", and perhaps a time. */

#include "base/file.h"
#include "sensors/files.h"
#include "sensors/sensor.h"

static bool open_counters(void *state, const struct sensor_options *options, struct error *why_not)
{
    (void)state, (void)options, (void)why_not;
    return files_exist(CRAY_COUNTERS, "energy");
}

static void read_counters(void *state, struct readings *out)
{
    (void)state;
    readings_add(out, METRIC_NODE_ENERGY, "", files_number(CRAY_COUNTERS, "energy"));
    readings_add(out, METRIC_CPU_ENERGY, "", files_number(CRAY_COUNTERS, "cpu_energy"));
    readings_add(out, METRIC_MEMORY_ENERGY, "", files_number(CRAY_COUNTERS, "memory_energy"));
    for (int board = 0; files_exist(CRAY_COUNTERS, path_of("accel%d_energy", board).text); board++)
        readings_add(out, METRIC_ACCELERATOR_ENERGY,
                     readings_labels(out, "board", path_of("%d", board).text),
                     files_number(CRAY_COUNTERS, path_of("accel%d_energy", board).text));
}

const struct sensor cray_sensor = {"cray", 0, open_counters, read_counters};
