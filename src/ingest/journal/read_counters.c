/* The records of counters over time. */
#include "base/text.h"
#include "ingest/journal/reading.h"

static bool add_series(struct reading *reading, const struct series_record *record)
{
    struct stream *stream = reading->stream;
    bool in_ns = text_equal(record->unit, "ns");
    struct series_row row = {
        .id = (int64_t)reading->pivot->series.count,
        .rank = stream->key,
        .name = pool_add(reading->strings, record->name),
        .unit = in_ns ? "s" : pool_add(reading->strings, record->unit),
        .kind = record->is_gauge ? SERIES_GAUGE : SERIES_COUNTER,
        .caveat = keep_text(reading, record->caveat),
        .requested = record->requested != 0,
        .start_ns = stream->start_ns,
        .coverage = 1,
    };
    if (text_equal(row.name, SERIES_CPU_TIME))
        stream->cpu_series = row.id;
    *array_push(&reading->pivot->series) = row;
    *array_push(&stream->series) = row.id;
    *array_push(&stream->scales) = in_ns ? 1e-9 : 1;
    return true;
}

static bool add_point(struct reading *reading, const struct point_record *record)
{
    struct stream *stream = reading->stream;
    if ((uint64_t)record->series >= stream->series.count)
        return false;
    int64_t series = stream->series.items[record->series];
    double value = (double)record->value * stream->scales.items[record->series];
    points_add(&reading->pivot->points, (struct point_row){series, stream->reading_ns, value});
    struct rank_row *rank = &reading->pivot->ranks.items[stream->key];
    if (series != stream->cpu_series || !is_amount(record->value))
        return true;
    stream->cpu_ns = record->value;
    if (!rank->ended)
        rank->user_ns =
            (reading->draft->ranks.items[stream->key].ended_user_ns + record->value) % MAX_AMOUNT;
    return true;
}

static bool add_coverage(struct reading *reading, const struct coverage_record *record)
{
    const struct stream *stream = reading->stream;
    if ((uint64_t)record->series >= stream->series.count || record->running_ns < 0 ||
        record->running_ns >= record->enabled_ns)
        return false;
    reading->pivot->series.items[stream->series.items[record->series]].coverage =
        (double)record->running_ns / (double)record->enabled_ns;
    return true;
}

bool read_counter_record(struct reading *reading, const struct record *record)
{
    switch (record->type) {
    case RECORD_SERIES:
        return add_series(reading, &record->series);
    case RECORD_READING:
        if (!is_amount(record->reading.time_ns))
            return false;
        reading->stream->reading_ns = reading_time(reading, record->reading.time_ns);
        return true;
    case RECORD_POINT:
        return add_point(reading, &record->point);
    case RECORD_COVERAGE:
        return add_coverage(reading, &record->coverage);
    default:
        return true;
    }
}
