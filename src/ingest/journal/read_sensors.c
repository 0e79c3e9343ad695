/* The journals of the nodes' sensors. */
#include <math.h>

#include "ingest/journal/reading.h"

struct level {
    struct sensor_point_row row;
    int64_t width_ns;
};

struct sensor_reader {
    struct run *run;
    struct map sensors; /* their rows in order, with pooled texts and no id */
    const char *host;
    row_list rows; /* of the journal's numbers */
    struct round_record round;
    int64_t widest_ns;
    struct journal_state journal;
    ARRAY(struct level) levels;
};

static void add_sensor(struct sensor_reader *reading, const struct sensor_record *record)
{
    struct pool *strings = &reading->run->strings;
    struct sensor_row row = {0, reading->host, pool_add(strings, record->metric),
                             pool_add(strings, record->labels)};
    bool added;
    row.id = map_intern(&reading->sensors, &row, &added);
    if (added)
        *array_push(&reading->run->pivot.sensors) = row;
    *array_push(&reading->rows) = row.id;
}

static bool add_record(struct sensor_reader *reading, const struct record *record)
{
    struct run *run = reading->run;
    if (record->type == RECORD_SENSOR_HOST) {
        reading->host = pool_add(&run->strings, record->sensor_host.host);
        reading->rows.count = 0;
    } else if (!reading->host) {
        return record->type == RECORD_AUTHOR;
    } else if (record->type == RECORD_SENSOR) {
        add_sensor(reading, &record->sensor);
    } else if (record->type == RECORD_SENSOR_NOTE) {
        *array_push(&run->pivot.sensor_notes) = (struct sensor_note_row){
            reading->host, pool_add(&run->strings, record->sensor_note.text)};
    } else if (record->type == RECORD_ROUND) {
        if (record->round.wall_ns < 0 || !is_amount(record->round.width_ns))
            return false;
        reading->round = record->round;
        reading->widest_ns = record->round.width_ns > reading->widest_ns ? record->round.width_ns
                                                                         : reading->widest_ns;
    } else if (record->type == RECORD_LEVEL) {
        if ((uint64_t)record->level.sensor >= reading->rows.count)
            return false;
        *array_push(&reading->levels) =
            (struct level){{reading->rows.items[record->level.sensor], reading->round.wall_ns,
                            real_of_field(record->level.value)},
                           reading->round.width_ns};
    }
    return true;
}

static int visit_record(const struct record *record, void *context, struct error *err)
{
    struct sensor_reader *reading = context;
    return add_record(reading, record) || reading->journal.skipped_bytes
               ? 0
               : error_set(err, "a record holds an impossible value");
}

static int by_sensor_and_time(const void *a_pointer, const void *b_pointer)
{
    const struct sensor_point_row *a = a_pointer, *b = b_pointer;
    return a->sensor != b->sensor ? COMPARE(a->sensor, b->sensor) : COMPARE(a->unix_ns, b->unix_ns);
}

/* A mean of readings needs them evenly spaced, so the denser ones early in the run are thinned. A
 * series keeps its first and its last, between which a counter's total lies. */
static void keep_evenly_spaced(struct sensor_reader *reading)
{
    const struct level *kept = NULL;
    array_each (level, &reading->levels) {
        bool is_first = !kept || kept->row.sensor != level->row.sensor,
             is_last = level + 1 == reading->levels.items + reading->levels.count ||
                       level[1].row.sensor != level->row.sensor;
        if (!is_first && !is_last && level->width_ns && level->width_ns < reading->widest_ns &&
            level->row.unix_ns - kept->row.unix_ns < reading->widest_ns - level->width_ns / 2)
            continue;
        *array_push(&reading->run->pivot.sensor_points) = level->row;
        kept = level;
    }
}

void draft_read_sensors(struct draft *draft)
{
    struct run *run = draft->run;
    struct sensor_reader reading = {run, SET_OF(struct sensor_row)};
    path_list paths = run_journals(run, SENSORS_SUFFIX);
    array_each (path, &paths) {
        reading.host = NULL;
        reading.levels.count = 0;
        reading.widest_ns = 1;
        draft_read_journal(run, *path, visit_record, &reading, &reading.journal);
        array_sort(&reading.levels, by_sensor_and_time);
        keep_evenly_spaced(&reading);
    }
    array_sort(&run->pivot.sensor_points, by_sensor_and_time);
    array_free(&paths);
    array_free(&reading.levels);
    array_free(&reading.rows);
    map_free(&reading.sensors);
}
