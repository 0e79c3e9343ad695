/* Each rank's trace with its simulated times. The trace is read again for this, and the nodes of
 * its collectives wait in a scratch file, so that neither takes memory. */
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/memory.h"
#include "comm/chakra.h"
#include "sim/records/writing.h"

enum {
    SPILL_COUNT = 128,
    TIME_DIGITS = 13,
};

static struct rank_records *records_of(const struct records *records, const struct rank *rank)
{
    return &records->ranks[rank - records->simulation->replay.ranks];
}

static void spill(struct records *records, struct rank_records *own)
{
    size_t size = own->expanded.count * sizeof *own->expanded.items;
    own->expanded.count = 0;
    if (records_have_failed(records))
        return;
    if (records->scratch < 0) {
        struct path path = path_join(records->directory.text, ".scratch-XXXXXX");
        records->scratch = mkostemp(path.text, O_CLOEXEC);
        unlink(path.text);
    }
    if (records->scratch < 0 || file_write_all(records->scratch, own->expanded.items, size) < 0)
        error_errno(&records->failure, "cannot write in '%s' (--no-records does without it)",
                    records->directory.text);
    *array_push(&own->spilled) = records->scratch_size;
    records->scratch_size += (off_t)size;
}

static void keep(struct records *records, const struct rank *rank, uint32_t task,
                 struct expanded node)
{
    struct rank_records *own = records_of(records, rank);
    node.type = registry_operation(&records->simulation->registry, rank_task(rank, task))->type;
    *array_push(&own->expanded) = node;
    if (own->expanded.count == SPILL_COUNT)
        spill(records, own);
}

void keep_expanded(struct records *records, const struct exchange *exchange, int64_t end_ps)
{
    keep(records, exchange->rank, exchange->task,
         (struct expanded){exchange->id, exchange->bytes, exchange->start_ps, end_ps,
                           exchange->wall_us, exchange_peer(exchange), exchange->envelope.tag,
                           .is_send = exchange->is_send});
}

static void keep_step(struct records *records, struct rank *rank, uint32_t task,
                      const struct plan *plan, int phase, const struct step *step)
{
    const struct registry *registry = &records->simulation->registry;
    const struct group *group =
        registry_group(registry, registry_operation(registry, rank_task(rank, task))->group);
    for (int32_t i = 0; i < step->to.count + step->from.count; i++) {
        bool is_send = i < step->to.count;
        const struct peers *peers = is_send ? &step->to : &step->from;
        int32_t index = is_send ? i : i - step->to.count,
                member = plan_peer(plan, phase, peers, index);
        keep(records, rank, task,
             (struct expanded){rank->next_id++, plan_bytes(plan, step, member), NOT_YET, NOT_YET, 0,
                               group_rank(group, member), peers->tag + index * peers->tag_stride,
                               .is_send = is_send});
    }
}

/* Keeps the steps of a collective that never started. `chunks` is NULL if no chunk has begun. */
static void keep_unstarted(struct records *records, struct rank *rank, uint32_t task,
                           const struct chunk *chunks)
{
    struct plan plan;
    struct step step;
    replay_plan(&records->simulation->replay, rank, task, &plan);
    for (int number = 0; number < plan.chunks; number++) {
        for (struct chunk at = chunks ? chunks[number] : (struct chunk){0};
             at.phase < plan.phase_count; at = (struct chunk){at.phase + 1}) {
            struct part part = plan_part(&plan, at.phase);
            for (int strand = 0; strand < MOST_STRANDS; strand++)
                while (part_step(&part, strand, at.strands[strand].next_step++, &step))
                    keep_step(records, rank, task, &plan, at.phase, &step);
        }
    }
}

/* Keeps the sends and receives of collectives that the end of the run has cut short. */
static void keep_unfinished(struct records *records, struct rank *rank)
{
    for (const struct list *link = rank->exchanges.next; link != &rank->exchanges;
         link = link->next)
        if (OWNER_OF(link, const struct exchange, link)->envelope.purpose == PURPOSE_COLLECTIVE)
            keep_expanded(records, OWNER_OF(link, const struct exchange, link), NOT_YET);
    for (const struct list *link = rank->activities.next; link != &rank->activities;
         link = link->next) {
        const struct activity *activity = OWNER_OF(link, const struct activity, link);
        keep_unstarted(records, rank, activity->task,
                       activity->purpose == PURPOSE_COLLECTIVE ? activity->chunks : NULL);
    }
    for (uint32_t task = 0; task < rank->workload.tasks.count; task++)
        if (rank_task(rank, task)->kind == TASK_COLLECTIVE &&
            rank->states[task].start_ps == NOT_YET)
            keep_unstarted(records, rank, task, NULL);
}

static void add_time(struct buffer *out, const char *opening, bool is_reached, int64_t micros)
{
    buffer_add_text(out, opening);
    if (is_reached)
        buffer_add_decimal(out, (uint64_t)micros, TIME_DIGITS);
    else
        buffer_add_text(out, "XXXXXXXXXXXXX");
}

static void end_node(struct records *records, struct record_file *file, struct task_state times)
{
    add_time(&file->text, "\"s\":\"", times.start_ps != NOT_YET,
             records_ns(records, times.start_ps) / 1000);
    add_time(&file->text, "\",\"e\":\"", times.end_ps != NOT_YET,
             records_ns(records, times.end_ps) / 1000);
    add_time(&file->text, "\",\"r\":\"", times.start_ps != NOT_YET, times.wall_us);
    buffer_add_text(&file->text, "\"}");
    record_file_settle(records, file);
}

static void add_expanded(struct records *records, struct record_file *file,
                         const struct expanded *nodes, size_t count)
{
    struct buffer *out = &file->text;
    for (const struct expanded *node = nodes; count--; node++) {
        buffer_add_text(out, ",\n{\"id\":\"");
        buffer_add_decimal(out, node->id, 1);
        buffer_add_text(out, "\",\"name\":\"");
        buffer_add_text(out, collective_names[node->type]);
        buffer_add_text(
            out,
            node->is_send
                ? "\",\"type\":\"COMM_SEND_NODE\",\"attr\":[{\"name\":\"comm_dst\",\"int32Val\":"
                : "\",\"type\":\"COMM_RECV_NODE\",\"attr\":[{\"name\":\"comm_src\",\"int32Val\":");
        buffer_add_decimal(out, (uint64_t)node->peer, 1);
        buffer_add_text(out, "},{\"name\":\"comm_size\",\"int64Val\":\"");
        buffer_add_decimal(out, (uint64_t)node->bytes, 1);
        buffer_add_text(out, "\"},{\"name\":\"comm_tag\",\"int32Val\":");
        buffer_add_decimal(out, (uint64_t)node->tag, 1);
        buffer_add_text(out, "}],");
        end_node(records, file, (struct task_state){node->start_ps, node->end_ps, node->wall_us});
    }
}

static void add_originals(struct records *records, struct record_file *file,
                          const struct rank *rank)
{
    const struct trace_set *traces = &records->simulation->traces;
    struct buffer trace = {0};
    struct chakra_reader reader;
    struct cursor node;
    struct error ignored;
    size_t task = 0;
    if (trace_set_load(traces, (int32_t)rank->row.id, &trace, &ignored) == 0 &&
        chakra_open(&reader, &trace, &ignored) == 0) {
        for (; task < rank->workload.tasks.count && chakra_next(&reader, &node, &ignored) > 0;
             task++) {
            buffer_add_text(&file->text, task ? ",\n{" : "\n{");
            chakra_add_json(&file->text, node);
            end_node(records, file, rank->states[task]);
        }
    }
    if (task < rank->workload.tasks.count)
        error_set(&records->failure, "'%s' has changed during the simulation",
                  trace_set_path(traces, (int32_t)rank->row.id).text);
    buffer_free(&trace);
}

void write_annotated(struct records *records, struct rank *rank)
{
    const struct rank_records *own = records_of(records, rank);
    struct record_file file = {
        memory_strdup(path_of("%s/post-annotated/%s.%" PRId64 ".json", records->directory.text,
                              records_prefix(records), rank->row.id)
                          .text)};
    keep_unfinished(records, rank);
    buffer_printf(&file.text, "{\"rank\":%" PRId64 ",\"nodes\":[", rank->row.id);
    add_originals(records, &file, rank);
    array_each (offset, &own->spilled) {
        struct expanded nodes[SPILL_COUNT];
        if (pread(records->scratch, nodes, sizeof nodes, *offset) == sizeof nodes)
            add_expanded(records, &file, nodes, SPILL_COUNT);
        else if (!records_have_failed(records))
            error_errno(&records->failure, "cannot read back a scratch file in '%s'",
                        records->directory.text);
    }
    add_expanded(records, &file, own->expanded.items, own->expanded.count);
    buffer_add_text(&file.text, "\n]}\n");
    record_file_close(records, &file);
}
