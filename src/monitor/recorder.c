#include "monitor/recorder.h"

struct recorded_series {
    struct series_key {
        const char *metric, *labels; /* pooled */
    } key;
};

int recorder_open(struct recorder *recorder, const char *path, const char *host, struct error *err)
{
    *recorder = (struct recorder){journal_open(path, 0, err), MAP_OF(struct recorded_series)};
    if (!recorder->journal)
        return -1;
    journal_add(recorder->journal,
                &(struct record){.type = RECORD_SENSOR_HOST, .sensor_host = {host}});
    return 0;
}

void recorder_close(struct recorder *recorder)
{
    journal_close(recorder->journal);
    map_free(&recorder->series);
    pool_free(&recorder->strings);
}

void recorder_add(struct recorder *recorder, const struct readings *readings, int64_t width_ns)
{
    struct journal_writer *journal = recorder->journal;
    if (readings->values.count)
        journal_add(journal,
                    &(struct record){.type = RECORD_ROUND, .round = {readings->wall_ns, width_ns}});
    array_each (reading, &readings->values) {
        struct series_key key = {metrics[reading->metric].name,
                                 pool_add(&recorder->strings, reading->labels)};
        bool added;
        size_t number = map_index(&recorder->series, map_add(&recorder->series, &key, &added));
        if (added)
            journal_add(journal, &(struct record){.type = RECORD_SENSOR,
                                                  .sensor = {key.metric, key.labels}});
        journal_add(journal,
                    &(struct record){.type = RECORD_LEVEL,
                                     .level = {(int64_t)number, real_to_field(reading->value)}});
    }
}

static void note_once(struct recorder *recorder, size_t sensor, const char *text)
{
    if (!recorder->noted[sensor])
        journal_add(recorder->journal,
                    &(struct record){.type = RECORD_SENSOR_NOTE, .sensor_note = {text}});
    recorder->noted[sensor] = true;
}

void recorder_add_node(struct recorder *recorder, const struct node_view *node, int64_t width_ns)
{
    for (size_t i = 0; i < BATCH_COUNT; i++) {
        const struct readings *batch = node_batch(node, i);
        if (batch->wall_ns != recorder->added_ns[i])
            recorder_add(recorder, batch, width_ns);
        recorder->added_ns[i] = batch->wall_ns;
    }
    for (size_t i = 0; i < SENSOR_COUNT; i++) {
        const struct sensor_view *view = &node->sensors[i];
        if (view->problem)
            note_once(recorder, i, view->problem);
        else if (view->is_overdue)
            note_once(
                recorder, i,
                pool_printf(
                    &recorder->strings,
                    "some readings are missing, as the sensor '%s' did not answer for seconds",
                    view->name));
    }
}

void recorder_note_unheard(struct recorder *recorder, const struct node_view *node)
{
    for (size_t i = 0; i < SENSOR_COUNT; i++)
        if (node->sensors[i].is_starting)
            note_once(recorder, i,
                      pool_printf(&recorder->strings,
                                  "the run ended before the sensor '%s' gave its first reading",
                                  node->sensors[i].name));
}
