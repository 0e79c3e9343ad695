/* The Trace Event form in JSON, which Perfetto and Chrome open. A rank is a process. */
#include <inttypes.h>
#include <math.h>

#include "base/memory.h"
#include "base/text.h"
#include "export/export.h"

enum track {
    TRACK_MPI = 1,
    TRACK_HOTSPOTS,
    TRACK_OF_ROW, /* and up: those of the run's own table */
};

/* Thread IDs must differ from each other across processes, and from the processes' own. */
static int64_t thread_of(int64_t process, int64_t track)
{
    return track < TRACK_OF_ROW ? 2 * process + track + (1 << 24) : track + (1 << 28);
}

/* The caller adds further members, and the closing brace. */
static void begin_event(struct buffer *out, const char *phase, const char *name, int64_t process,
                        int64_t track, int64_t ns)
{
    buffer_printf(
        out, "%s\n{\"ph\":\"%s\",\"pid\":%" PRId64 ",\"tid\":%" PRId64 ",\"ts\":%.3f,\"name\":",
        out->data[out->size - 1] == '[' ? "" : ",", phase, process + 1, thread_of(process, track),
        (double)ns / 1000);
    json_add_string(out, name, strlen(name));
}

static void add_name(struct buffer *out, const char *what, int64_t process, int64_t track,
                     const char *name)
{
    begin_event(out, "M", what, process, track, 0);
    buffer_add_text(out, ",\"args\":{\"name\":");
    json_add_string(out, name, strlen(name));
    buffer_add_text(out, "}}");
}

static void add_level(struct buffer *out, const char *name, int64_t process, int64_t ns,
                      double value)
{
    if (!isfinite(value))
        return;
    begin_event(out, "C", name, process, TRACK_MPI, ns);
    buffer_printf(out, ",\"args\":{\"value\":%.9g}}", value);
}

static void add_slice(struct buffer *out, const char *category, const char *name, int64_t process,
                      int64_t track, int64_t start_ns, int64_t end_ns)
{
    begin_event(out, "X", name, process, track, start_ns);
    buffer_printf(out, ",\"cat\":\"%s\",\"dur\":%.3f", category,
                  (double)(end_ns - start_ns) / 1000);
}

static void add_calls(struct buffer *out, const struct pivot *pivot)
{
    const struct traced_call_row *calls = pivot->traced_calls.items;
    array_each (call, &pivot->traced_calls) {
        if (!call->count) /* it lies outside the selection */
            continue;
        add_slice(out, "mpi", call->function, call->rank, TRACK_MPI, call->start_ns, call->end_ns);
        buffer_printf(out, ",\"args\":{\"calls\":%" PRId64 "}}", call->count);
    }
    array_each (row, &pivot->transfers) {
        for (int end = 0; end < 2 && row->send_call != NO_ROW && row->received_call != NO_ROW;
             end++) {
            const struct traced_call_row *call = &calls[end ? row->received_call : row->send_call];
            begin_event(out, end ? "f" : "s", "message", call->rank, TRACK_MPI,
                        end && call->end_ns > call->start_ns ? call->end_ns - 1 : call->start_ns);
            buffer_printf(
                out,
                ",\"cat\":\"message\",\"bp\":\"e\",\"id\":%td,\"args\":{\"bytes\":%" PRId64
                ",\"tag\":%" PRId64 "}}",
                row - pivot->transfers.items, row->bytes, row->tag);
        }
    }
}

/* Samples have no finer time than their bucket, so each shows the function that leads in it. */
static void add_hotspots(struct buffer *out, const struct pivot *pivot,
                         const struct bucket_sum *sums)
{
    array_each (bucket, &pivot->buckets) {
        const struct bucket_sum *sum = &sums[bucket->id];
        if (sum->leader == NO_ROW)
            continue;
        add_slice(out, "hotspot", pivot->functions.items[sum->leader].name, bucket->rank,
                  TRACK_HOTSPOTS, bucket->start_ns, bucket->end_ns);
        buffer_printf(out, ",\"args\":{\"share\":%.3f,\"all_samples\":%.0f}}",
                      sum->leader_weight / fmax(1e-9, sum->sum.weight), sum->sum.samples);
    }
}

/* As asynchronous events, since the spans of one rank may overlap without nesting. */
static void add_spans(struct buffer *out, const struct pivot *pivot)
{
    array_each (span, &pivot->spans) {
        for (int end = 0; end < 2; end++) {
            begin_event(out, end ? "e" : "b", span->name, track_of(pivot, span->track)->rank,
                        TRACK_MPI, end ? span->end_ns : span->start_ns);
            buffer_printf(out,
                          ",\"cat\":\"phase\",\"id\":%td,\"args\":{\"count\":%" PRId64
                          ",\"inside_ns\":%" PRId64 "}}",
                          span - pivot->spans.items, span->count, span->inside_ns);
        }
    }
}

static void name_tracks(struct buffer *out, const struct pivot *pivot)
{
    bool *is_used = memory_new(pivot->tracks.count, sizeof *is_used);
    array_each (row, &pivot->activities)
        is_used[row->track] = true;
    array_each (track, &pivot->tracks)
        if (is_used[track->id])
            add_name(out, "thread_name", track->rank, TRACK_OF_ROW + track->id,
                     track_title(track).text);
    free(is_used);
}

/* An arrow leads from each launch to its work. Perfetto drops a slice that sticks out of the one
 * around it, so such a one is cut. */
static void add_activities(struct buffer *out, const struct pivot *pivot,
                           const struct gpu_trace *trace)
{
    int64_t *offsets_ns = memory_new(pivot->ranks.count, sizeof *offsets_ns), least_ns = 0,
            *ends_ns = memory_new(pivot->activities.count, sizeof *ends_ns);
    array_each (rank, &trace->ranks) {
        offsets_ns[rank->id] = rank->offset_ns;
        least_ns = rank->offset_ns < least_ns ? rank->offset_ns : least_ns;
    }
    name_tracks(out, pivot);
    array_each (row, &pivot->activities) {
        const struct activity_name_row *name = &pivot->activity_names.items[row->name];
        const struct activity_row *cause =
            row->cause == NO_ROW ? NULL : &pivot->activities.items[row->cause];
        int64_t id = row - pivot->activities.items, rank = track_of(pivot, row->track)->rank,
                shift_ns = offsets_ns[rank] - least_ns;
        bool is_nested = cause && cause->track == row->track;
        ends_ns[id] =
            is_nested && ends_ns[row->cause] < row->end_ns ? ends_ns[row->cause] : row->end_ns;
        add_slice(out, activity_kind_names[meaning_of(trace, row)->kind], name->name, rank,
                  TRACK_OF_ROW + row->track, row->start_ns + shift_ns, ends_ns[id] + shift_ns);
        if (row->bytes >= 0)
            buffer_printf(out, ",\"args\":{\"bytes\":%" PRId64 "}", row->bytes);
        buffer_add_byte(out, '}');
        for (int end = 0; end < 2 && cause && !is_nested; end++) {
            const struct activity_row *at = end ? row : cause;
            begin_event(out, end ? "f" : "s", "launch", rank, TRACK_OF_ROW + at->track,
                        at->start_ns + shift_ns);
            buffer_printf(out, ",\"cat\":\"launch\",\"bp\":\"e\",\"id\":%" PRId64 "}",
                          id + (int64_t)pivot->transfers.count);
        }
    }
    free(offsets_ns);
    free(ends_ns);
}

static void add_counters(struct buffer *out, const struct pivot *pivot)
{
    struct point_row *before = memory_new(pivot->series.count + 1, sizeof *before);
    array_each (series, &pivot->series)
        before[series->id].time_ns = series->start_ns;
    points_each (point, &pivot->points) {
        const struct series_row *series = &pivot->series.items[point->series];
        struct point_row *last = &before[point->series];
        if (text_equal(series->kind, SERIES_GAUGE))
            add_level(out, series->name, series->rank, point->time_ns, point->value);
        else
            add_level(out, path_of("%s per second", series->name).text, series->rank, last->time_ns,
                      1e9 * (point->value - last->value) /
                          (double)(point->time_ns - last->time_ns));
        *last = *point;
    }
    free(before);
}

static void add_sensors(struct buffer *out, const struct pivot *pivot)
{
    int64_t process = (int64_t)pivot->ranks.count, origin_ns = pivot_origin_ns(pivot);
    if (pivot->sensor_points.count)
        add_name(out, "process_name", process, TRACK_MPI, "nodes");
    array_each (point, &pivot->sensor_points) {
        const struct sensor_row *sensor = &pivot->sensors.items[point->sensor];
        add_level(out, path_of("%s %s{%s}", sensor->host, sensor->metric, sensor->labels).text,
                  process, point->unix_ns > origin_ns ? point->unix_ns - origin_ns : 0,
                  point->value);
    }
}

static void add_simulated(struct buffer *out, const struct pivot *pivot)
{
    int64_t bin_ns = pivot->simulations.items->bin_ns, process = (int64_t)pivot->sim_ranks.count;
    array_each (rank, &pivot->sim_ranks)
        add_name(out, "process_name", rank->id, TRACK_MPI, path_of("rank %" PRId64, rank->id).text);
    array_each (span, &pivot->sim_spans) {
        add_level(out, "computing", span->rank, span->bin * bin_ns,
                  span->computing_ns / (double)bin_ns);
        if (span + 1 == pivot->sim_spans.items + pivot->sim_spans.count ||
            span[1].rank != span->rank || span[1].bin != span->bin + 1)
            add_level(out, "computing", span->rank, (span->bin + 1) * bin_ns, 0);
    }
    add_name(out, "process_name", process, TRACK_MPI, "collectives");
    array_each (row, &pivot->collectives) {
        for (int end = 0; end < 2 && row->finished == row->members; end++) {
            begin_event(out, end ? "e" : "b", row->type, process, TRACK_MPI,
                        end ? row->end_ns : row->start_ns);
            buffer_printf(out,
                          ",\"cat\":\"collective\",\"id\":%td,\"args\":{\"bytes\":%" PRId64
                          ",\"ranks\":%" PRId64 "}}",
                          row - pivot->collectives.items, row->bytes, row->members);
        }
    }
}

int export_perfetto(const struct analysis *analysis, struct buffer *out, struct error *err)
{
    const struct pivot *pivot = &analysis->run->pivot;
    bool is_imported = analysis->run->manifest.imported;
    if (!pivot->ranks.count && !pivot->simulations.count)
        return error_set(err, "'%s' has no rank yet", analysis->run->directory.text);
    buffer_add_text(out, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
    array_each (summary, &analysis->ranks) {
        const struct rank_row *rank = summary->row;
        if (!summary->is_selected || (is_imported && !rank->host))
            continue;
        add_name(out, "process_name", rank->id, TRACK_MPI,
                 path_of("rank %" PRId64 " on %s", rank->id, rank->host ? rank->host : "?").text);
        if (is_imported)
            continue;
        add_name(out, "thread_name", rank->id, TRACK_MPI, "MPI");
        add_name(out, "thread_name", rank->id, TRACK_HOTSPOTS, "leading hotspot");
    }
    add_calls(out, pivot);
    if (!pivot->simulations.count)
        add_hotspots(out, pivot, analysis->profile.by_bucket);
    if (!is_imported) /* its phases are among the activities */
        add_spans(out, pivot);
    add_activities(out, pivot, &analysis->gpu.trace);
    add_counters(out, pivot);
    add_sensors(out, pivot);
    if (pivot->simulations.count)
        add_simulated(out, pivot);
    buffer_add_text(out, "\n]}\n");
    return 0;
}
