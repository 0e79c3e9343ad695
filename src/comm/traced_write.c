/* One rank's steps as Chakra nodes. */
#include <inttypes.h>

#include "base/map.h"
#include "base/text.h"
#include "comm/chakra_writer.h"
#include "comm/collective.h"
#include "comm/traced_costs.h"
#include "comm/workload.h"
#include "run/schema.h"

struct posted {
    struct posted_key {
        uint32_t awaited_by, row;
    } key;
    int64_t id;
};

struct writer {
    const struct traced *traced;
    struct chakra_writer nodes;
    int64_t computation;     /* the id of the last one between two calls */
    int64_t pending_ns;      /* of the next one, so far */
    ARRAY(int64_t) frontier; /* what the next computation waits for */
    struct map posted;
};

static size_t begin_node(struct writer *writer, const char *name, enum chakra_type type,
                         int64_t dependency)
{
    size_t begun = chakra_begin_node(&writer->nodes, name, type);
    proto_put_int(writer->nodes.out, CHAKRA_DATA_DEPS, dependency);
    return begun;
}

static int64_t end_computation(struct writer *writer, size_t begun, int64_t ns)
{
    chakra_put_micros(&writer->nodes, ns);
    chakra_put_int(writer->nodes.out, "is_cpu_op", ATTRIBUTE_BOOL, true);
    chakra_put_int(writer->nodes.out, "duration_nanos", ATTRIBUTE_INT64, ns);
    int64_t id = chakra_end_node(&writer->nodes, begun);
    *array_push(&writer->frontier) = id;
    return id;
}

static void write_computation(struct writer *writer)
{
    size_t begun = chakra_begin_node(&writer->nodes, "compute", CHAKRA_COMPUTE);
    array_each (dependency, &writer->frontier)
        proto_put_int(writer->nodes.out, CHAKRA_DATA_DEPS, *dependency);
    writer->frontier.count = 0;
    writer->computation = end_computation(writer, begun, writer->pending_ns);
    writer->pending_ns = 0;
}

enum message_part {
    PART_PAYLOAD,
    PART_GO_AHEAD,
    PART_ENVELOPE,
    PART_COUNT,
};

/* Each part of each transfer has a tag of its own, so that it matches as it did. */
static int64_t write_message(struct writer *writer, enum chakra_type type, uint32_t index,
                             enum message_part part, int64_t dependency)
{
    const struct pivot *pivot = &writer->traced->run->pivot;
    const struct transfer_row *row = &pivot->transfers.items[index];
    const char *const names[] = {
        pivot->traced_calls.items[type == CHAKRA_SEND ? row->send_call : row->receive_call]
            .function,
        "go-ahead", "envelope"};
    bool goes_back = part == PART_GO_AHEAD;
    size_t begun = begin_node(writer, names[part], type, dependency);
    chakra_put_int(writer->nodes.out, "comm_src", ATTRIBUTE_INT32,
                   goes_back ? row->receiver : row->sender);
    chakra_put_int(writer->nodes.out, "comm_dst", ATTRIBUTE_INT32,
                   goes_back ? row->sender : row->receiver);
    chakra_put_int(writer->nodes.out, "comm_size", ATTRIBUTE_INT64,
                   part == PART_PAYLOAD ? row->bytes : 0);
    chakra_put_int(writer->nodes.out, "comm_tag", ATTRIBUTE_INT32, PART_COUNT * index + part);
    return chakra_end_node(&writer->nodes, begun);
}

static int64_t write_collective(struct writer *writer, uint32_t index)
{
    const struct pivot *pivot = &writer->traced->run->pivot;
    const struct collective_part_row *part = &pivot->collective_parts.items[index];
    const struct collective_row *row = &pivot->collectives.items[part->collective];
    size_t begun = begin_node(writer, pivot->traced_calls.items[part->call].function,
                              CHAKRA_COLLECTIVE, writer->computation);
    chakra_put_int(writer->nodes.out, "comm_type", ATTRIBUTE_INT64, collective_named(row->type));
    chakra_put_int(writer->nodes.out, "comm_size", ATTRIBUTE_INT64, row->bytes);
    chakra_put_text(writer->nodes.out, "pg_name", row->group);
    if (row->root >= 0)
        chakra_put_int(writer->nodes.out, "comm_root", ATTRIBUTE_INT32, row->root);
    return chakra_end_node(&writer->nodes, begun);
}

static void remember(struct writer *writer, enum step_kind awaited_by, uint32_t row, int64_t id)
{
    struct posted *posted = map_add(&writer->posted, &(struct posted_key){awaited_by, row}, NULL);
    posted->id = id;
}

static void write_step(struct writer *writer, const struct traced_step *step)
{
    uint32_t row = step->row;
    int64_t after = writer->computation;
    switch (step->kind) {
    case STEP_RECEIVE:
        remember(writer, STEP_AWAIT_RECEIVE, row,
                 write_message(writer, CHAKRA_RECEIVE, row, PART_PAYLOAD, after));
        break;
    case STEP_SEND_WHEN_ASKED:
        after = write_message(writer, CHAKRA_RECEIVE, row, PART_GO_AHEAD, after);
        __attribute__((fallthrough));
    case STEP_SEND:
        remember(writer, STEP_AWAIT_SEND, row,
                 write_message(writer, CHAKRA_SEND, row, PART_PAYLOAD, after));
        break;
    case STEP_COLLECTIVE:
        remember(writer, STEP_AWAIT_COLLECTIVE, row, write_collective(writer, row));
        break;
    case STEP_ANNOUNCE:
        write_message(writer, CHAKRA_SEND, row, PART_ENVELOPE, after);
        break;
    case STEP_ASK:
        write_message(writer, CHAKRA_SEND, row, PART_GO_AHEAD, after);
        break;
    case STEP_PROBE:
        after = write_message(writer, CHAKRA_RECEIVE, row, PART_ENVELOPE, after);
        *array_push(&writer->frontier) = after;
        break;
    default: {
        struct posted *posted =
            map_add(&writer->posted, &(struct posted_key){step->kind, row}, NULL);
        *array_push(&writer->frontier) = posted->id;
        map_remove(&writer->posted, posted);
    }
    }
}

/* Declares the rank's process groups, as PyTorch's traces do. */
static void write_groups(struct writer *writer, int32_t rank)
{
    const struct pivot *pivot = &writer->traced->run->pivot;
    const struct group_member_row *first = pivot->group_members.items,
                                  *end = first + pivot->group_members.count;
    struct buffer text = {0};
    for (const struct group_member_row *next = first; first < end; first = next) {
        bool is_member = false;
        for (; next < end && next->group == first->group; next++)
            is_member |= next->rank == rank;
        if (!is_member || text_equal(first->group, EVERYONE))
            continue;
        buffer_add_text(&text, text.size ? ", {\"pg_name\": " : "{\"pg_name\": ");
        json_add_string(&text, first->group, strlen(first->group));
        for (const struct group_member_row *member = first; member < next; member++)
            buffer_printf(&text, "%s%" PRId64, member == first ? ", \"ranks\": [" : ", ",
                          member->rank);
        buffer_printf(&text, "], \"group_size\": %td}", next - first);
    }
    if (text.size) {
        size_t begun = chakra_begin_node(&writer->nodes, GROUPS_NODE, CHAKRA_METADATA);
        chakra_put_groups(&writer->nodes, text.data);
        chakra_end_node(&writer->nodes, begun);
    }
    buffer_free(&text);
}

static void write_call(struct writer *writer, const struct traced_call_row *call,
                       const struct traced_step *steps, size_t count)
{
    struct call_cost cost = traced_cost(writer->traced, call, steps, count);
    if (count)
        write_computation(writer);
    for (size_t i = 0; i < count; i++)
        write_step(writer, &steps[i]);
    if (count && steps[count - 1].kind >= STEP_PROBE && cost.meanwhile_ns)
        end_computation(writer,
                        begin_node(writer, call->function, CHAKRA_COMPUTE, writer->computation),
                        cost.meanwhile_ns);
    else /* merged into the next computation, which saves a node */
        writer->pending_ns += cost.meanwhile_ns;
    writer->pending_ns = (writer->pending_ns + cost.after_ns) % MAX_AMOUNT;
}

void traced_write(const struct traced *traced, int32_t rank, struct buffer *trace)
{
    const struct traced_call_row *calls = traced->run->pivot.traced_calls.items;
    struct writer writer = {traced, chakra_begin_trace(trace), .posted = MAP_OF(struct posted)};
    size_t first = traced->first_calls[rank],
           step = array_count_below(traced->steps.items, traced->steps.count,
                                    sizeof *traced->steps.items, first);
    write_groups(&writer, rank);
    int64_t reached_ns = traced->opened_ns;
    for (size_t index = first; index < traced->first_calls[rank + 1]; index++) {
        const struct traced_call_row *call = &calls[index];
        int64_t until_ns =
            index == first && traced->roles[index] == ROLE_OUTSIDE ? call->end_ns : call->start_ns;
        until_ns -= traced->saved_ns && index > first ? traced->saved_ns[index] : 0;
        writer.pending_ns += until_ns > reached_ns ? until_ns - reached_ns : 0;
        reached_ns = call->end_ns > reached_ns ? call->end_ns : reached_ns;
        size_t count = 0;
        while (step + count < traced->steps.count &&
               traced->steps.items[step + count].call == call->id)
            count++;
        write_call(&writer, call, count ? &traced->steps.items[step] : NULL, count);
        step += count;
    }
    write_computation(&writer);
    array_free(&writer.frontier);
    map_free(&writer.posted);
}
