/* One event of a trace, in any of the forms that PyTorch has written since 2021. */
#include "base/memory.h"
#include "base/text.h"
#include "comm/gpu/meanings.h"
#include "comm/workload.h"
#include "ingest/kineto/trace.h"

#define LATEST_NS (INT64_C(1) << 62)
#define NO_KIND ACTIVITY_KIND_COUNT

struct wanted_key {
    const char *quoted;
    size_t size, offset;
};

#define KEY(text, member)                                                       \
    {                                                                           \
        "\"" text "\"", sizeof(text) + 1, offsetof(struct kineto_event, member) \
    }

static const struct wanted_key event_keys[] = {
    KEY("ph", phase), KEY("cat", category), KEY("name", name),    KEY("pid", pid),
    KEY("tid", tid),  KEY("ts", start),     KEY("dur", duration), {0},
};

static const struct wanted_key argument_keys[] = {
    KEY("correlation", correlation),
    KEY("device", device),
    KEY("stream", stream),
    KEY("bytes", bytes),
    KEY("Call stack", call_stack),
    KEY("Input Dims", input_shapes),
    KEY("Input dims", input_shapes),
    KEY("Input type", input_types),
    KEY("Collective name", collective),
    KEY("In msg nelems", elements),
    KEY("dtype", element_type),
    KEY("Process Group Name", group),
    KEY("Process Group Ranks", members),
    KEY("Group size", group_size),
    {0},
};

static void keep_value(struct kineto_event *event, const struct wanted_key *wanted,
                       struct json_slice key, struct json_slice value)
{
    for (; wanted->quoted; wanted++) {
        if (wanted->size == key.size && wanted->quoted[2] == key.at[2] &&
            memcmp(wanted->quoted, key.at, key.size) == 0) {
            *(struct json_slice *)((char *)event + wanted->offset) = value;
            return;
        }
    }
}

void kineto_scan_event(struct json_scan *scan, struct kineto_event *event)
{
    if (!json_scan_take(scan, '{'))
        json_scan_fail(scan, "an event");
    for (struct json_slice key; json_scan_member(scan, &key);) {
        if (json_slice_is(key, "args") && json_scan_take(scan, '{'))
            while (json_scan_member(scan, &key))
                keep_value(event, argument_keys, key, json_scan_value(scan));
        else
            keep_value(event, event_keys, key, json_scan_value(scan));
    }
}

/* Spans such as `gpu_user_annotation` and `cuda_sync` lie on a stream too, but are no work. */
static enum activity_kind kind_of_category(const struct kineto_event *event)
{
    struct json_slice category = event->category;
    if (json_slice_is(category, "cpu_op") || json_slice_is(category, "Operator") ||
        (!category.size && json_slice_is(event->pid, "CPU functions")))
        return ACTIVITY_OPERATOR;
    if (json_slice_is(category, "python_function"))
        return ACTIVITY_PYTHON;
    if (json_slice_is(category, "cuda_runtime") || json_slice_is(category, "cuda_driver") ||
        json_slice_is(category, "Runtime") || json_slice_is(category, "xpu_runtime"))
        return ACTIVITY_CALL;
    if (json_slice_is(category, "kernel") || json_slice_is(category, "Kernel"))
        return ACTIVITY_KERNEL;
    if (json_slice_is(category, "gpu_memcpy") || json_slice_is(category, "gpu_memset") ||
        json_slice_is(category, "Memcpy") || json_slice_is(category, "Memset"))
        return ACTIVITY_COPY;
    return json_slice_is(category, "user_annotation") ? ACTIVITY_ANNOTATION : NO_KIND;
}

/* Until 2022, annotations had the category of operators. */
static enum activity_kind refine_kind(enum activity_kind kind, const struct kineto_event *event,
                                      const char *name)
{
    static const char *const annotations[] = {"ProfilerStep#", "enumerate(DataLoader)",    "nccl:",
                                              "Optimizer.",    "DistributedDataParallel.", "## "};
    if ((kind != ACTIVITY_OPERATOR && kind != ACTIVITY_ANNOTATION) || strstr(name, "::"))
        return kind;
    if (text_starts_with(name, "gloo:"))
        return ACTIVITY_COLLECTIVE;
    for (size_t i = 0; i < COUNT_OF(annotations); i++)
        if (text_starts_with(name, annotations[i]))
            return ACTIVITY_ANNOTATION;
    return json_slice_is(event->category, "cpu_op") || strstr(name, "Backward") ||
                   text_equal(name, "record_param_comms")
               ? kind
               : ACTIVITY_ANNOTATION;
}

/* A number, also in a text such as "stream 7". Any other text gets one of its own. */
static int64_t identity_of(struct json_slice value)
{
    int64_t number;
    if (json_slice_fixed(value, 0, &number))
        return number;
    if (value.size > strlen("\"stream ") && text_starts_with(value.at, "\"stream "))
        return strtol(value.at + strlen("\"stream "), NULL, 10);
    return value.size ? (int64_t)(hash_bytes(value.at, value.size) >> 40) : 0;
}

static uint32_t place_of(struct kineto_trace *trace, const struct kineto_event *event,
                         enum activity_kind kind)
{
    if (is_on_device(kind))
        return loose_trace_place(
            &trace->loose,
            (struct place_key){
                true, .device = identity_of(event->device.size ? event->device : event->pid),
                .stream = identity_of(event->stream.size ? event->stream : event->tid)});
    if (!trace->pid && !json_slice_fixed(event->pid, 0, &trace->pid))
        trace->pid = 0;
    return loose_trace_place(&trace->loose, (struct place_key){.tid = identity_of(event->tid)});
}

const char *kineto_text(struct kineto_reader *reader, struct json_slice value)
{
    const char *text = json_slice_text(value, &reader->text);
    return *text ? pool_add(&reader->tables->run->strings, text) : NULL;
}

static int64_t amount_of(struct json_slice value, int64_t most, int64_t absent)
{
    int64_t number;
    return json_slice_fixed(value, 0, &number) && number >= 0 && number <= most ? number : absent;
}

/* Since 2024 an event may name its collective. Before, only its inputs tell the size. */
static void describe_collective(struct kineto_reader *reader, const struct kineto_event *event,
                                const char *name, struct loose_activity *activity)
{
    const char *told = kineto_text(reader, event->collective);
    bool is_operator = activity->kind == ACTIVITY_OPERATOR;
    if (text_equal(name, "c10d::_allgather_base_") ||
        text_equal(name, "c10d::_reduce_scatter_base_")) {
        activity->collective = loose_trace_collective(
            &reader->trace->loose,
            (struct activity_collective_row){0, name,
                                             .group_size = kineto_parts(event, &activity->bytes)});
        return;
    }
    if (told)
        activity->collective = loose_trace_collective(
            &reader->trace->loose,
            (struct activity_collective_row){0, told, kineto_text(reader, event->group),
                                             kineto_text(reader, event->members),
                                             amount_of(event->group_size, MOST_KINETO_RANKS, 0)});
    if (told || activity->kind == ACTIVITY_COLLECTIVE || text_starts_with(name, "nccl:") ||
        (is_operator && strstr(name, "all_")))
        activity->bytes = kineto_input_bytes(event, !is_operator);
}

/* Until 2022 each operator had its call stack, innermost first. The user's frame becomes an
 * activity around the operator, as in later traces. */
static void add_users_frame(struct kineto_reader *reader, const struct kineto_event *event,
                            struct loose_activity frame)
{
    struct loose_trace *loose = &reader->trace->loose;
    const struct loose_activity *last =
        reader->last_frame ? &loose->activities.items[reader->last_frame - 1] : NULL;
    if (last && last->place == frame.place && last->start_ns <= frame.start_ns &&
        frame.end_ns <= last->end_ns)
        return;
    json_slice_text(event->call_stack, &reader->text);
    for (char *rest = reader->text.data, *name; (name = strsep(&rest, ";"));) {
        if (!is_users_frame(name))
            continue;
        frame.kind = ACTIVITY_PYTHON;
        frame.name = activity_name(reader->tables, frame.kind, name);
        *array_push(&loose->activities) = frame;
        reader->last_frame = (uint32_t)loose->activities.count;
        return;
    }
}

int kineto_add_event(struct kineto_reader *reader, const struct kineto_event *event,
                     struct error *err)
{
    struct kineto_trace *trace = reader->trace;
    enum activity_kind kind = json_slice_is(event->phase, "X") ? kind_of_category(event) : NO_KIND;
    if (kind == NO_KIND)
        return 0;
    int64_t start_ns, duration_ns;
    if (!event->start.size || !event->duration.size)
        return error_set(err, "the event that ends here has no `%s`; export the trace again",
                         event->start.size ? "dur" : "ts");
    if (!json_slice_fixed(event->start, 3, &start_ns) ||
        !json_slice_fixed(event->duration, 3, &duration_ns) || start_ns < 0 ||
        start_ns >= LATEST_NS || duration_ns < 0 || duration_ns >= LATEST_NS) {
        trace->dropped++;
        return 0;
    }
    const char *name = json_slice_text(event->name, &reader->text);
    kind = refine_kind(kind, event, name);
    struct loose_activity activity = {
        .start_ns = start_ns,
        .end_ns = start_ns + duration_ns,
        .bytes = UNKNOWN_BYTES,
        .name = activity_name(reader->tables, kind, name),
        .place = place_of(trace, event, kind),
        .kind = kind,
    };
    if (event->call_stack.size > strlen("\"\""))
        add_users_frame(reader, event, activity);
    activity.correlation = amount_of(event->correlation, INT64_MAX, 0);
    if (kind == ACTIVITY_COPY)
        activity.bytes = amount_of(event->bytes, MOST_TRANSFER_BYTES, UNKNOWN_BYTES);
    else if (kind != ACTIVITY_PYTHON && kind != ACTIVITY_CALL)
        describe_collective(reader, event,
                            reader->tables->run->pivot.activity_names.items[activity.name].name,
                            &activity);
    *array_push(&trace->loose.activities) = activity;
    return 0;
}
