#include "comm/workload.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "comm/chakra.h"
#include "comm/collective.h"
#include "format/number.h"

#define MOST_TASKS (1 << 25)

enum number {
    IS_CPU_OP,
    COMM_TYPE,
    COMM_SIZE,
    COMM_SRC,
    COMM_DST,
    COMM_TAG,
    COMM_ROOT,
    NUM_OPS,
    TENSOR_SIZE,
    DURATION_NANOS,
    KEEPS_DURATION,
    NUMBER_COUNT,
};

static const char *const number_names[NUMBER_COUNT] = {
    "is_cpu_op", "comm_type", "comm_size",   "comm_src",       "comm_dst",      "comm_tag",
    "comm_root", "num_ops",   "tensor_size", "duration_nanos", "keeps_duration"};

enum oddity {
    ODD_TEXT,
    ODD_CALL, /* harmless: the kernel that it launches does the work */
    ODD_COLLECTIVE,
    ODD_PEER,
    ODD_TYPE,
    ODD_NO_DURATION,
    ODD_NO_TENSOR,
    ODDITY_COUNT,
};

static const char *const oddity_texts[ODDITY_COUNT] = {
    ("attributes such as comm_size, comm_tag or num_ops hold a text that is no plain number, so "
     "they count as missing"),
    "collectives on the host lack a type or a size, so they only last their recorded time",
    "collectives lack a type or a size, so they only last their recorded time",
    "sends and receives name no peer, so they only last their recorded time",
    "nodes have a duration but no type that firn knows, so they take no time",
    ("computations have num_ops but no duration, so they take no time; set RooflineEnabled, "
     "PeakTflops and MemoryBandwidth"),
    "device computations have a duration but no tensor_size, so on the roofline they take no time",
};

struct facts {
    uint64_t type, micros;
    int64_t numbers[NUMBER_COUNT];
    bool has[NUMBER_COUNT];
    struct cursor inputs;
    uint64_t stream;
    uint32_t idle_dimensions;
};

struct reading {
    struct workload *workload;
    const struct reading_rules *rules;
    ARRAY(uint64_t) control;
    ARRAY(int64_t) list; /* the values of the last attribute that was a list */
    size_t oddities[ODDITY_COUNT];
};

struct path task_label(const struct task *task)
{
    return *task->name ? path_of("node %" PRIu64 " `%.80s`", task->id, task->name)
                       : path_of("node %" PRIu64, task->id);
}

static const char *pooled(const struct reading *reading, struct cursor text)
{
    return pool_add_bytes(reading->rules->strings, (const char *)text.at, text.left);
}

static bool read_text_number(struct cursor bytes, double *number)
{
    struct path text = path_of("%.*s", bytes.left < 30 ? (int)bytes.left : 30, bytes.at);
    char *end;
    *number = strtod(text.text, &end);
    if (end > text.text)
        return !*end && isfinite(*number) &&
               number_mark(text.text, strlen(text.text)) != MARK_UNCLEAR;
    *number = strcasecmp(text.text, "true") == 0;
    return *number > 0 || strcasecmp(text.text, "false") == 0;
}

/* Leaves `number` alone if the value is not a number. */
static bool read_number(const struct chakra_slot *slot, const struct proto_field *value,
                        int64_t *number)
{
    double real = chakra_real(slot, value->value);
    if (slot->type == PROTO_BYTES && !read_text_number(value->bytes, &real))
        return false;
    *number = slot->type != PROTO_BYTES && slot->kind != SLOT_REAL
                  ? chakra_integer(slot, value->value)
              : fabs(real) < 0x1p63 ? (int64_t)real
                                    : -1;
    return true;
}

static const char *read_group(const struct reading *reading, const struct chakra_slot *slot,
                              const struct proto_field *value)
{
    int64_t number;
    return slot->type != PROTO_BYTES && read_number(slot, value, &number)
               ? pool_printf(reading->rules->strings, "%" PRId64, number)
               : pooled(reading, value->bytes);
}

/* One value counts as a list of one. */
static void read_list(struct reading *reading, const struct chakra_slot *slot,
                      struct proto_field value)
{
    reading->list.count = 0;
    if (value.number % 2 && !read_number(slot, &value, array_push(&reading->list)))
        reading->oddities[ODD_TEXT]++;
    for (struct proto_field field; value.number % 2 == 0 && proto_next(&value.bytes, &field);) {
        if (slot->type == PROTO_BYTES && !read_number(slot, &field, array_push(&reading->list)))
            reading->oddities[ODD_TEXT]++;
        while (slot->type != PROTO_BYTES && field.bytes.left) {
            struct proto_field item = {.value = proto_scalar(&field.bytes, slot->type)};
            read_number(slot, &item, array_push(&reading->list));
        }
    }
}

static void keep_sizes(struct reading *reading, struct task *task)
{
    struct workload *workload = reading->workload;
    *array_push(&workload->sizes) = (int64_t)reading->list.count;
    task->sizes = (uint32_t)workload->sizes.count;
    array_each (size, &reading->list)
        *array_push(&workload->sizes) = *size;
}

static uint32_t idle_dimensions(const struct reading *reading)
{
    uint32_t idle = 0;
    for (size_t i = 0; i < reading->list.count && i < 32; i++)
        idle |= (uint32_t)!reading->list.items[i] << i;
    return idle;
}

static bool read_attribute(struct reading *reading, struct cursor attribute, struct task *task,
                           struct facts *facts)
{
    struct cursor name = {0};
    struct proto_field value = {0};
    for (struct proto_field field; proto_next(&attribute, &field);) {
        if (field.number == ATTRIBUTE_NAME)
            name = field.bytes;
        else if (chakra_slot(field.number))
            value = field;
    }
    reading->workload->is_measured |= proto_text_is(name, "rf_id");
    const struct chakra_slot *slot = chakra_slot(value.number);
    if (slot && proto_text_is(name, "involved_dim")) {
        read_list(reading, slot, value);
        facts->idle_dimensions = idle_dimensions(reading);
    } else if (slot && proto_text_is(name, "comm_sizes")) {
        read_list(reading, slot, value);
        keep_sizes(reading, task);
    }
    slot = value.number % 2 ? slot : NULL; /* the attributes below are single values */
    if (slot && proto_text_is(name, "pg_name"))
        task->group = read_group(reading, slot, &value);
    /* Older converters give a kernel's stream as its thread. */
    if (slot && (proto_text_is(name, "stream") || (proto_text_is(name, "tid") && !facts->stream)))
        facts->stream = hash_bytes(value.bytes.at, value.bytes.left) | 1;
    for (size_t i = 0; slot && i < NUMBER_COUNT; i++) {
        if (!proto_text_is(name, number_names[i]))
            continue;
        facts->has[i] = read_number(slot, &value, &facts->numbers[i]);
        reading->oddities[ODD_TEXT] += !facts->has[i];
    }
    return !attribute.failed;
}

static bool read_field(struct reading *reading, struct proto_field *field, struct task *task,
                       struct facts *facts)
{
    switch (field->number) {
    case CHAKRA_ID:
        task->id = field->value;
        break;
    case CHAKRA_NAME:
        task->name = pooled(reading, field->bytes);
        break;
    case CHAKRA_TYPE:
        facts->type = field->value;
        break;
    case CHAKRA_CONTROL_DEPS:
        while (field->bytes.left)
            *array_push(&reading->control) = cursor_varint(&field->bytes);
        break;
    case CHAKRA_DATA_DEPS:
        while (field->bytes.left)
            *array_push(&reading->workload->listed) = cursor_varint(&field->bytes);
        break;
    case CHAKRA_DURATION:
        facts->micros = field->value;
        break;
    case CHAKRA_INPUTS:
        facts->inputs = field->bytes;
        break;
    case CHAKRA_ATTRIBUTE:
        return read_attribute(reading, field->bytes, task, facts);
    default:
        break;
    }
    return !field->bytes.failed;
}

/* PyTorch writes its groups as a Python list that holds one string of JSON: ['[...]']. */
static void keep_groups(struct workload *workload, struct cursor inputs)
{
    for (struct proto_field field; proto_next(&inputs, &field);) {
        size_t wrapping = field.bytes.left >= 4 && field.bytes.at[1] == '\'' ? 2 : 0;
        if (field.number != 1)
            continue;
        buffer_add(&workload->declared_groups, field.bytes.at + wrapping,
                   field.bytes.left - 2 * wrapping);
        buffer_add_byte(&workload->declared_groups, 0);
    }
}

static int check_rank(const struct reading_rules *rules, const struct facts *facts,
                      enum number which, struct error *err)
{
    if (!facts->has[which])
        return error_set(
            err, "it has no %s, so its peer is unknown; add that attribute, or set ReplayOnly",
            number_names[which]);
    if (facts->numbers[which] < 0 || facts->numbers[which] >= rules->ranks)
        return error_set(err, "its %s is %" PRId64 ", but the set has the ranks 0 to %d",
                         number_names[which], facts->numbers[which], rules->ranks - 1);
    return 0;
}

/* Chakra's converter loses the peers of PyTorch's sends and receives. */
static int make_transfer(struct reading *reading, const struct facts *facts, struct task *task,
                         struct error *err)
{
    const struct reading_rules *rules = reading->rules;
    enum number peer = facts->type == CHAKRA_SEND ? COMM_DST : COMM_SRC;
    if (!facts->has[peer] && reading->workload->is_measured) {
        reading->oddities[ODD_PEER]++;
        return 0;
    }
    if (check_rank(rules, facts, peer, err) < 0)
        return -1;
    if (!facts->has[COMM_SIZE])
        return error_set(err, "it has no comm_size; add that attribute, or set ReplayOnly");
    task->kind = peer == COMM_DST ? TASK_SEND : TASK_RECEIVE;
    task->peer = (int32_t)facts->numbers[peer];
    task->tag = (int32_t)facts->numbers[COMM_TAG];
    return 0;
}

static int check_sizes(struct reading *reading, struct task *task, struct error *err)
{
    int64_t *sizes = reading->workload->sizes.items + task->sizes;
    task->bytes = 0;
    for (int64_t i = 0; i < sizes[-1]; i++) {
        if (sizes[i] < 0 || sizes[i] > MOST_TRANSFER_BYTES - task->bytes)
            return error_set(err, "its comm_sizes must be from 0, and at most 16 TiB together");
        task->bytes += sizes[i];
        sizes[i] = scaled_bytes(sizes[i], reading->rules->scale);
    }
    return 0;
}

static int make_collective(struct reading *reading, const struct facts *facts, struct task *task,
                           struct error *err)
{
    int64_t type = facts->numbers[COMM_TYPE];
    task->sizes = type == ALL_TO_ALL ? task->sizes : 0;
    if (!facts->has[COMM_TYPE] || (!facts->has[COMM_SIZE] && !task->sizes && type != BARRIER)) {
        reading->oddities[facts->numbers[IS_CPU_OP] ? ODD_CALL : ODD_COLLECTIVE]++;
        return 0;
    }
    if (task->sizes && check_sizes(reading, task, err) < 0)
        return -1;
    if (type < 0 || type >= COLLECTIVE_COUNT)
        return error_set(err, "its comm_type is %" PRId64 ", but Chakra's run from 0 to %d", type,
                         COLLECTIVE_COUNT - 1);
    if (facts->has[COMM_ROOT] && check_rank(reading->rules, facts, COMM_ROOT, err) < 0)
        return -1;
    task->kind = TASK_COLLECTIVE;
    task->keeps_duration = facts->numbers[KEEPS_DURATION];
    task->collective = (enum collective)type;
    task->root = facts->has[COMM_ROOT] ? (int32_t)facts->numbers[COMM_ROOT] : -1;
    task->group = task->group ? task->group : "";
    return 0;
}

/* The nudge keeps a product such as 100 x 0.29 from falling just short. */
static double scaled(double amount, double scale)
{
    return scale == 1 ? amount : floor(amount * scale * (1 + 0x1p-50));
}

int64_t scaled_bytes(int64_t bytes, double scale)
{
    return (int64_t)scaled((double)bytes, scale);
}

static double duration_ps(struct reading *reading, const struct facts *facts, enum task_kind kind)
{
    const struct reading_rules *rules = reading->rules;
    double bytes = (double)facts->numbers[TENSOR_SIZE],
           operations = (double)facts->numbers[NUM_OPS];
    bool is_unknown = facts->type == CHAKRA_INVALID || facts->type >= CHAKRA_TYPE_COUNT;
    bool has_duration = facts->micros || facts->numbers[DURATION_NANOS];
    reading->oddities[ODD_TYPE] += is_unknown && has_duration;
    if (is_unknown || facts->type == CHAKRA_METADATA)
        return 0;
    reading->oddities[ODD_NO_TENSOR] +=
        kind == TASK_DEVICE && rules->flop_rate > 0 && has_duration && bytes <= 0;
    if (kind == TASK_DEVICE && rules->flop_rate > 0)
        return bytes > 0 ? rules->scale * PS_PER_S *
                               fmax(operations / rules->flop_rate, bytes / rules->memory_rate)
                         : 0;
    reading->oddities[ODD_NO_DURATION] += kind == TASK_DEVICE && !has_duration && operations > 0;
    return facts->has[DURATION_NANOS]
               ? scaled((double)facts->numbers[DURATION_NANOS], rules->scale) * PS_PER_NS
               : scaled((double)facts->micros, rules->scale) * PS_PER_US;
}

static int make_task(struct reading *reading, const struct facts *facts, struct task *task,
                     struct error *err)
{
    const struct reading_rules *rules = reading->rules;
    int64_t bytes = facts->numbers[COMM_SIZE];
    bool communicates =
        facts->type >= CHAKRA_SEND && facts->type <= CHAKRA_COLLECTIVE && !rules->replays_only;
    if (facts->type == CHAKRA_COMPUTE)
        task->kind = facts->numbers[IS_CPU_OP] || rules->replays_only ? TASK_HOST : TASK_DEVICE;
    if (facts->type == CHAKRA_METADATA && text_equal(task->name, GROUPS_NODE))
        keep_groups(reading->workload, facts->inputs);
    double time =
        duration_ps(reading, facts, task->kind) * (task->kind == TASK_DELAY ? 1 : rules->slowdown);
    if (!(time >= 0 && time < (double)LATEST_PS))
        return error_set(err, "its duration is negative, or over the limit of 53 days");
    task->duration_ps = llround(time);
    if (!communicates)
        return 0;
    if (bytes < 0 || bytes > MOST_TRANSFER_BYTES)
        return error_set(err, "its comm_size is %" PRId64 ", and must be from 0 to 16 TiB", bytes);
    task->bytes = facts->type == CHAKRA_COLLECTIVE ? bytes : scaled_bytes(bytes, rules->scale);
    return facts->type == CHAKRA_COLLECTIVE ? make_collective(reading, facts, task, err)
                                            : make_transfer(reading, facts, task, err);
}

static int read_node(struct reading *reading, struct cursor node, size_t offset, struct error *err)
{
    struct workload *workload = reading->workload;
    struct task *task = array_push(&workload->tasks);
    struct listing listing = {(uint32_t)workload->listed.count};
    struct facts facts = {0};
    task->name = "";
    reading->control.count = 0;
    for (struct proto_field field; proto_next(&node, &field);) {
        if (field.number == CHAKRA_FIELD_END)
            return chakra_refuse_old(err);
        if (!read_field(reading, &field, task, &facts))
            cursor_fail(&node);
    }
    if (node.failed)
        return error_set(err, "the frame at offset %zu is no node; the file is damaged", offset);
    listing.control = (uint32_t)workload->listed.count;
    array_each (id, &reading->control)
        *array_push(&workload->listed) = *id;
    listing.end = (uint32_t)workload->listed.count;
    listing.idle_dimensions = facts.idle_dimensions;
    listing.stream = facts.numbers[IS_CPU_OP] ? 0 : facts.stream;
    workload->is_measured |= listing.stream != 0;
    workload->has_process_group |= text_starts_with(task->name, "c10d::");
    *array_push(&workload->listings) = listing;
    workload->last_id = task->id > workload->last_id ? task->id : workload->last_id;
    if (make_task(reading, &facts, task, err) < 0)
        return error_wrap(err, "%s", task_label(task).text);
    if (task->group && !*task->group)
        task->group = pool_add(reading->rules->strings, EVERYONE);
    return 0;
}

int workload_read(struct workload *workload, const struct buffer *trace,
                  const struct reading_rules *rules, struct error *err)
{
    struct reading reading = {workload, rules};
    struct chakra_reader reader;
    struct cursor node;
    int result = chakra_open(&reader, trace, err);
    while (result == 0 && (result = chakra_next(&reader, &node, err)) > 0)
        result = workload->tasks.count < MOST_TASKS
                     ? read_node(&reading, node, reader.offset, err)
                     : error_set(err, "it has more than the limit of %d nodes", MOST_TASKS);
    array_free(&reading.control);
    array_free(&reading.list);
    workload->tasks.items =
        memory_resize(workload->tasks.items, workload->tasks.capacity = workload->tasks.count + 1,
                      sizeof(struct task));
    for (int i = 0; i < ODDITY_COUNT; i++)
        if (reading.oddities[i])
            rules->warn(rules->context, i == ODD_CALL ? NO_DOUBT : DEGRADED_NOT_MODELLED,
                        path_of("%zu %s", reading.oddities[i], oddity_texts[i]).text);
    return result;
}

uint32_t workload_successors_end(const struct workload *workload, uint32_t task)
{
    return task + 1 < workload->tasks.count ? workload->tasks.items[task + 1].first_successor
                                            : workload->successor_count;
}

void workload_forget_listings(struct workload *workload)
{
    array_free(&workload->listed);
    array_free(&workload->listings);
    buffer_free(&workload->declared_groups);
}

void workload_free(struct workload *workload)
{
    workload_forget_listings(workload);
    array_free(&workload->tasks);
    array_free(&workload->sizes);
    free(workload->successors);
    *workload = (struct workload){0};
}
