#include "sensors/readings.h"

#include <math.h>

#include "format/labels.h"

void readings_add(struct readings *readings, enum metric metric, const char *labels, double value)
{
    if (isfinite(value))
        *array_push(&readings->values) = (struct reading){metric, labels, value};
}

const char *readings_join_labels(struct readings *readings, const char *const *words, size_t count)
{
    struct buffer labels = {0};
    for (size_t i = 0; i + 1 < count; i += 2)
        labels_add(&labels, words[i], words[i + 1]);
    return pool_take(&readings->strings, &labels);
}

void readings_add_gpu_memory(struct readings *readings, const char *labels, double used,
                             double size)
{
    readings_add(readings, METRIC_GPU_MEMORY_SIZE, labels, size);
    readings_add(readings, METRIC_GPU_MEMORY_USED, labels, used);
    readings_add(readings, METRIC_GPU_MEMORY_SHARE, labels, used / size);
}

void readings_add_throttling(struct readings *readings, const char *gpu, double power,
                             double thermal, double hardware)
{
    const char *const reasons[] = {"power", "thermal", "hardware"};
    const double shares[] = {power, thermal, hardware};
    for (size_t i = 0; i < 3; i++)
        readings_add(readings, METRIC_GPU_THROTTLED,
                     readings_labels(readings, "gpu", gpu, "reason", reasons[i]), shares[i]);
}

void readings_free(struct readings *readings)
{
    array_free(&readings->values);
    array_free(&readings->gpus);
    array_free(&readings->devices);
    array_free(&readings->uses);
    array_free(&readings->processes);
    pool_free(&readings->strings);
    *readings = (struct readings){0};
}
