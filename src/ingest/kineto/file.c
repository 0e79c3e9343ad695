/* The outer structure of a trace. A window moves through the file, and holds at least one whole
 * event or other value: a step that runs into its end is taken again once it holds more. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/statistics.h"
#include "base/text.h"
#include "base/units.h"
#include "format/gzip.h"
#include "ingest/kineto/trace.h"

#define PIECE_BYTES (128 * KIB)
#define MOST_VALUE_BYTES (32 * MIB)
#define FARTHEST_NS (NS_PER_S * 3600 * 24) /* from the middle of a trace */
#define YEAR_2001_NS (NS_PER_S * NS_PER_S)
#define EXPORT "torch.profiler's export_chrome_trace() or tensorboard_trace_handler()"

enum position {
    AT_START,
    IN_OBJECT,
    IN_EVENTS,
    AT_END,
};

struct file_reader {
    struct kineto_reader reader;
    struct gzip_stream stream;
    struct buffer window;
    size_t done; /* of the window */
    enum position position;
    bool is_bare; /* the file is only the list of events, as from a PyTorch without Kineto */
    bool has_events;
    const char *foreign; /* what else the file is */
};

/* Absent unless the value is an object with this member. */
static struct json_slice member_of(struct json_slice object, const char *quoted_key)
{
    struct json_scan scan = json_scan_over(object);
    bool is_object = json_scan_take(&scan, '{');
    for (struct json_slice key; is_object && json_scan_member(&scan, &key);) {
        struct json_slice value = json_scan_value(&scan);
        if (key.size == strlen(quoted_key) && memcmp(key.at, quoted_key, key.size) == 0)
            return value;
    }
    return (struct json_slice){0};
}

static int read_distribution(struct kineto_trace *trace, struct json_slice info, struct error *err)
{
    int64_t rank, size;
    if (!json_slice_fixed(member_of(info, "\"rank\""), 0, &rank) || rank < 0)
        return 0;
    if (!json_slice_fixed(member_of(info, "\"world_size\""), 0, &size) || size <= rank)
        size = 0;
    if (rank >= MOST_KINETO_RANKS || size > MOST_KINETO_RANKS)
        return error_set(err, "its distributedInfo has more than the limit of %d ranks",
                         MOST_KINETO_RANKS);
    trace->rank = rank;
    trace->world_size = size;
    struct json_scan groups = json_scan_over(member_of(info, "\"pg_config\""));
    for (bool is_list = json_scan_take(&groups, '['); is_list && json_scan_item(&groups);)
        if (json_slice_fixed(member_of(json_scan_value(&groups), "\"pg_size\""), 0, &size) &&
            size > 1 && size <= trace->world_size &&
            (!trace->smallest_group || size < trace->smallest_group))
            trace->smallest_group = size;
    return 0;
}

static int keep_member(struct kineto_reader *reader, struct json_slice key, struct json_slice value,
                       struct error *err)
{
    struct kineto_trace *trace = reader->trace;
    struct json_scan devices = json_scan_over(value);
    if (json_slice_is(key, "distributedInfo"))
        return read_distribution(trace, value, err);
    if (json_slice_is(key, "baseTimeNanoseconds") &&
        (!json_slice_fixed(value, 0, &trace->base_ns) || trace->base_ns < 0))
        return error_set(err, "its baseTimeNanoseconds is no time; export the trace again");
    if (json_slice_is(key, "host_name"))
        trace->host = kineto_text(reader, value);
    if (json_slice_is(key, "deviceProperties") && json_scan_take(&devices, '[') &&
        json_scan_item(&devices))
        trace->gpu = kineto_text(reader, member_of(json_scan_value(&devices), "\"name\""));
    return 0;
}

static void step_in(struct file_reader *file, struct json_scan *scan)
{
    scan->at = text_after_bom(scan->at);
    if (json_scan_take(scan, '{')) {
        file->position = IN_OBJECT;
    } else if (json_scan_take(scan, '[')) {
        file->position = IN_EVENTS;
        file->is_bare = file->has_events = true;
    } else if (scan->at == scan->end) {
        json_scan_fail(scan, "an opening brace");
    } else {
        file->foreign = (uint8_t)*scan->at >= 0xfe ? "it is saved as UTF-16; save it as UTF-8"
                                                   : "it is not JSON";
    }
}

static int step_in_object(struct file_reader *file, struct json_scan *scan, struct error *err)
{
    struct json_slice key;
    if (!json_scan_member(scan, &key)) {
        file->position = scan->expected ? IN_OBJECT : AT_END;
    } else if (json_slice_is(key, "traceEvents")) {
        if (json_scan_take(scan, '['))
            file->position = IN_EVENTS;
        else
            json_scan_fail(scan, "a list of events");
        file->has_events = true;
    } else if (json_slice_is(key, "nodes") && !file->has_events) {
        file->foreign = "it is an execution trace, which has no times";
    } else {
        struct json_slice value = json_scan_value(scan);
        return scan->expected ? 0 : keep_member(&file->reader, key, value, err);
    }
    return 0;
}

static int step_in_events(struct file_reader *file, struct json_scan *scan, struct error *err)
{
    struct kineto_event event = {0};
    if (!json_scan_item(scan)) {
        file->position = file->is_bare ? AT_END : IN_OBJECT;
        return 0;
    }
    if (file->is_bare && *scan->at && *scan->at != '{') {
        file->foreign = "it is a list of something other than events";
        return 0;
    }
    kineto_scan_event(scan, &event);
    return scan->expected ? 0 : kineto_add_event(&file->reader, &event, err);
}

static size_t offset_of(const struct file_reader *file, const char *at)
{
    return file->stream.read_bytes - (size_t)(buffer_text(&file->window) + file->window.size - at);
}

/* Doubles what is left, so that a long value is scanned only a few times. */
static int widen_window(struct file_reader *file, struct error *err)
{
    struct buffer *window = &file->window;
    const char *path = file->stream.path;
    size_t left = window->size - file->done;
    if (left > MOST_VALUE_BYTES)
        return error_set(err,
                         "'%s', at byte %zu: one value is longer than the limit of %s; is it "
                         "a trace from " EXPORT "?",
                         path, offset_of(file, window->data + file->done),
                         show_bytes(MOST_VALUE_BYTES).text);
    if (file->done)
        memmove(window->data, window->data + file->done, left);
    buffer_truncate(window, left);
    file->done = 0;
    int result = gzip_more(&file->stream, (unsigned)(PIECE_BYTES + left), window, err);
    if (result < 0 && file->stream.file_bytes > MOST_KINETO_BYTES)
        return error_set(err, "'%s' is larger than the limit of %s; profile fewer steps", path,
                         show_bytes(MOST_KINETO_BYTES).text);
    if (result)
        return result;
    return file->position == AT_START
               ? error_set(err, "'%s' is empty; export the trace again", path)
               : error_set(err,
                           "'%s' is cut short after %zu bytes; wait until the profiler has "
                           "written it, or copy it again",
                           path, file->stream.read_bytes);
}

static int take_step(struct file_reader *file, struct error *err)
{
    const char *text = buffer_text(&file->window);
    struct json_scan scan = {text + file->done, text + file->window.size};
    int result = 0;
    if (file->position == AT_START)
        step_in(file, &scan);
    else
        result = (file->position == IN_OBJECT ? step_in_object : step_in_events)(file, &scan, err);
    if (json_scan_ran_out(&scan))
        return widen_window(file, err);
    if (scan.expected)
        result = error_set(err, "%s should stand here, so the file is damaged; export it again",
                           scan.expected);
    if (result < 0)
        return error_wrap(err, "'%s', at byte %zu", file->stream.path, offset_of(file, scan.at));
    file->done = (size_t)(scan.at - text);
    return 0;
}

/* Reads on to the end, where gzip has its checksum. */
static int check_rest(struct file_reader *file, struct error *err)
{
    int result = 1;
    for (; result > 0; result = gzip_more(&file->stream, PIECE_BYTES, &file->window, err)) {
        const char *text = buffer_text(&file->window);
        struct json_scan scan = {text + file->done, text + file->window.size};
        json_scan_peek(&scan);
        if (scan.at < scan.end)
            return error_set(err,
                             "'%s', at byte %zu: more follows the trace; give each trace a "
                             "file of its own",
                             file->stream.path, offset_of(file, scan.at));
        buffer_truncate(&file->window, file->done = 0);
    }
    return result;
}

static int64_t middle_of(const struct loose_trace *loose)
{
    enum {
        PROBES = 101
    };
    double starts[PROBES];
    for (size_t i = 0; i < PROBES; i++) {
        size_t index = i * loose->activities.count / PROBES;
        starts[i] = (double)loose->activities.items[index].start_ns;
    }
    return (int64_t)lower_median(starts, PROBES);
}

/* Kineto gives some events a time that is far off, such as 0. */
static void settle_times(struct kineto_trace *trace)
{
    int64_t middle_ns = middle_of(&trace->loose),
            base_ns =
                middle_ns < YEAR_2001_NS && trace->base_ns < 4 * YEAR_2001_NS ? trace->base_ns : 0;
    size_t kept = 0;
    trace->first_ns = INT64_MAX;
    array_each (activity, &trace->loose.activities) {
        if (activity->start_ns < middle_ns - FARTHEST_NS ||
            activity->start_ns > middle_ns + FARTHEST_NS ||
            activity->end_ns > middle_ns + 2 * FARTHEST_NS) {
            trace->dropped++;
            continue;
        }
        activity->start_ns += base_ns;
        activity->end_ns += base_ns;
        trace->first_ns =
            activity->start_ns < trace->first_ns ? activity->start_ns : trace->first_ns;
        trace->last_ns = activity->end_ns > trace->last_ns ? activity->end_ns : trace->last_ns;
        trace->loose.activities.items[kept++] = *activity;
    }
    trace->loose.activities.count = kept;
    map_each (struct place_key, place, &trace->loose.places)
        place->pid = trace->pid; /* a stream's own `pid` is its device */
}

static enum kineto_result read_steps(struct file_reader *file, const bool *wanted, size_t room,
                                     struct error *err)
{
    struct kineto_trace *trace = file->reader.trace;
    while (file->position != AT_END && !file->foreign) {
        if (take_step(file, err) < 0)
            return KINETO_FAILED;
        if (wanted && trace->rank != NO_ROW && !wanted[trace->rank])
            return KINETO_UNWANTED;
        if (trace->loose.activities.count > room)
            return error_set(err,
                             "with '%s' the traces pass the limit of %s events; import fewer "
                             "with --ranks, or profile fewer steps",
                             trace->path, show_count(MOST_ACTIVITIES).text);
    }
    if (!file->foreign && file->has_events && check_rest(file, err) < 0)
        return KINETO_FAILED;
    if (!file->foreign && trace->loose.activities.count)
        settle_times(trace);
    if (!file->foreign && trace->loose.activities.count)
        return KINETO_READ;
    error_set(err, "'%s' is no trace of PyTorch's profiler: %s; firn reads the files of " EXPORT,
              trace->path,
              file->foreign      ? file->foreign
              : file->has_events ? "none of its events is an operator, a call or a kernel"
                                 : "it has no traceEvents");
    return KINETO_FOREIGN;
}

enum kineto_result kineto_read(struct kineto_trace *trace, struct activity_tables *tables,
                               const bool *wanted, size_t room, struct error *err)
{
    struct file_reader file = {{trace, tables}};
    trace->rank = NO_ROW;
    trace->loose = loose_trace_new();
    if (gzip_open(&file.stream, trace->path, MOST_KINETO_BYTES, err) < 0)
        return KINETO_FAILED;
    enum kineto_result result = read_steps(&file, wanted, room, err);
    if (result != KINETO_READ)
        loose_trace_free(&trace->loose);
    gzip_close(&file.stream);
    buffer_free(&file.window);
    buffer_free(&file.reader.text);
    return result;
}
