#include "comm/gpu/nodes.h"

#include <math.h>

#include "base/file.h"

#define ALONE "alone-%d" /* the group of a collective that was not matched */

void node_list_add(node_list *nodes, int64_t id)
{
    array_each (node, nodes)
        if (*node == id)
            return;
    if (id != NO_ROW)
        *array_push(nodes) = id;
}

static size_t begin_node(struct node_writer *writer, const char *name, enum chakra_type type,
                         int64_t ns, node_list *after)
{
    size_t begun = chakra_begin_node(&writer->nodes, name, type);
    array_each (id, after)
        proto_put_int(writer->nodes.out, CHAKRA_DATA_DEPS, *id);
    after->count = 0;
    chakra_put_micros(&writer->nodes, ns);
    chakra_put_int(writer->nodes.out, "duration_nanos", ATTRIBUTE_INT64, ns);
    return begun;
}

static int64_t end_node(struct node_writer *writer, size_t begun, bool is_on_host)
{
    chakra_put_int(writer->nodes.out, "is_cpu_op", ATTRIBUTE_BOOL, is_on_host);
    return chakra_end_node(&writer->nodes, begun);
}

static bool has_all(const struct gpu_replay *replay, const struct gpu_group *group)
{
    return replay->is_scaled ||
           (group->size == replay->ranks && group->members.count == (size_t)replay->ranks);
}

/* Other tools take the group "0" for all ranks without being told. */
static struct path name_of_group(const struct gpu_replay *replay, int32_t index)
{
    return path_of("%d", index || !has_all(replay, replay->trace.groups.items) ? index + 1 : 0);
}

/* A group without a list of ranks has them all. Members without a trace get numbers past the last.
 */
static void declare_group(struct buffer *text, const struct gpu_replay *replay, int32_t index)
{
    const struct gpu_group *group = &replay->trace.groups.items[index];
    int64_t listed = has_all(replay, group) ? 0
                     : replay->mode == REPLAY_FOR_EXPORT && !group->is_mixed
                         ? group->size
                         : (int64_t)group->members.count;
    buffer_printf(text, ", {\"pg_name\": \"%s\", \"ranks\": [", name_of_group(replay, index).text);
    for (int64_t i = 0; i < listed; i++)
        buffer_printf(text, "%s%lld", i ? ", " : "",
                      (long long)((size_t)i < group->members.count ? group->members.items[i]
                                                                   : replay->ranks + i));
    buffer_add_text(text, "]}");
}

void nodes_add_groups(struct node_writer *writer)
{
    const struct gpu_trace *trace = &writer->replay->trace;
    struct buffer text = {0};
    buffer_printf(&text, "{\"pg_name\": \"" ALONE "\", \"ranks\": [%d]}", writer->rank,
                  writer->rank);
    array_each (group, &trace->groups)
        array_each (member, &group->members)
            if (*member == writer->source - trace->ranks.items)
                declare_group(&text, writer->replay, (int32_t)(group - trace->groups.items));
    size_t begun = begin_node(writer, GROUPS_NODE, CHAKRA_METADATA, 0, &(node_list){0});
    chakra_put_groups(&writer->nodes, text.data);
    end_node(writer, begun, true);
    buffer_free(&text);
}

int64_t nodes_add_host(struct node_writer *writer, const char *name, int64_t ns, node_list *after)
{
    return end_node(writer, begin_node(writer, name, CHAKRA_COMPUTE, ns, after), true);
}

static int64_t work_ns(const struct node_writer *writer, const struct activity_row *row, int64_t ns)
{
    double speed = 1;
    for (; row && writer->replay->speeds; row = cause_of(&writer->replay->trace, row))
        speed = fmax(speed, writer->replay->speeds[row->name]);
    return llround((double)ns / speed);
}

/* Chakra's size of a gathering collective is one rank's part. */
static int64_t comm_size(const struct gpu_replay *replay, const struct gpu_collective *collective)
{
    bool gathers = collective->type == ALL_GATHER || collective->type == GATHER;
    return collective->bytes / (!gathers            ? 1
                                : replay->is_scaled ? replay->ranks
                                                    : collective->size);
}

static size_t begin_collective(struct node_writer *writer, const struct gpu_op *op,
                               node_list *after)
{
    const struct gpu_replay *replay = writer->replay;
    const struct gpu_collective *collective = collective_of(&replay->trace, op);
    const char *name = meaning_of(&replay->trace, op->row)->label;
    bool is_matched = gpu_is_matched(&replay->trace, collective),
         is_modelled = gpu_is_modelled(replay, collective);
    int64_t ns =
        op->row->end_ns - (is_matched ? gpu_transfer_start_ns(&replay->trace, writer->source, op)
                                      : op->row->start_ns);
    if (!is_modelled && replay->mode == REPLAY_FOR_EXPORT)
        return begin_node(writer, name, CHAKRA_COMPUTE, ns, after);
    size_t begun = begin_node(writer, name, CHAKRA_COLLECTIVE, ns, after);
    chakra_put_int(writer->nodes.out, "comm_type", ATTRIBUTE_INT64,
                   collective->type == NO_COLLECTIVE ? ALL_TO_ALL : collective->type);
    chakra_put_int(writer->nodes.out, "comm_size", ATTRIBUTE_INT64,
                   is_modelled ? comm_size(replay, collective) : 0);
    chakra_put_text(writer->nodes.out, "pg_name",
                    is_matched ? name_of_group(replay, collective->group).text
                               : path_of(ALONE, writer->rank).text);
    if (!is_modelled || replay->mode == REPLAY_AS_MEASURED)
        chakra_put_int(writer->nodes.out, "keeps_duration", ATTRIBUTE_BOOL, true);
    return begun;
}

int64_t nodes_add_op(struct node_writer *writer, const struct gpu_op *op, node_list *after)
{
    const struct activity_row *row = op->row;
    size_t begun =
        op->use == USE_COMMUNICATION
            ? begin_collective(writer, op, after)
            : begin_node(writer, meaning_of(&writer->replay->trace, row)->label, CHAKRA_COMPUTE,
                         work_ns(writer, row, row->end_ns - row->start_ns), after);
    chakra_put_int(writer->nodes.out, "stream", ATTRIBUTE_INT64, row->track);
    return end_node(writer, begun, false);
}
