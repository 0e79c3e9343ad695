#include "fuzz.h"

#include <math.h>

#include "telemetry/sources.h"

static void add_up(const struct samples *samples, void *sum)
{
    for (size_t i = 0; i < samples->count; i++)
        *(double *)sum += samples->times[i] + samples->values[i];
}

FUZZ(data, size)
{
    struct path directory = path_parent(scratch_file("export.csv", data, size).text);
    struct source source = {0};
    double sum = 0;
    source_open_csv(&source, directory.text, DATE_ORDER_UNKNOWN);
    array_each (metric, &source.metrics)
        source_fetch(&source, &(struct selection){*metric, -INFINITY, INFINITY},
                     (struct sample_sink){add_up, &sum});
    source_close(&source);
    return 0;
}
