/* Each rank's running nodes, at intervals. */
#include <inttypes.h>

#include "sim/records/writing.h"

#define PROFILE_BYTES 16384

enum section {
    SECTION_SENDS,
    SECTION_RECEIVES,
    SECTION_COMPUTATIONS,
    SECTION_COUNT,
};

static const struct {
    const char *name;
    char letter;
} sections[SECTION_COUNT] = {{"send", 'S'}, {"receive", 'R'}, {"computation", 'C'}};

struct running {
    enum section section;
    uint64_t id;
    const struct exchange *exchange;
    uint32_t task; /* whose dependencies it has */
};

typedef ARRAY(struct running) running_list;

static int by_section_and_id(const void *a_pointer, const void *b_pointer)
{
    const struct running *a = a_pointer, *b = b_pointer;
    return a->section != b->section ? COMPARE(a->section, b->section) : COMPARE(a->id, b->id);
}

static void list_running(const struct rank *rank, running_list *running)
{
    running->count = 0;
    for (const struct list *link = rank->exchanges.next; link != &rank->exchanges;
         link = link->next) {
        const struct exchange *exchange = OWNER_OF(link, const struct exchange, link);
        if (exchange->envelope.purpose != PURPOSE_SYNCHRONIZATION)
            *array_push(running) =
                (struct running){exchange->is_send ? SECTION_SENDS : SECTION_RECEIVES, exchange->id,
                                 exchange, exchange->task};
    }
    for (uint32_t task = 0; rank->computing && task < rank->workload.tasks.count; task++)
        if (rank_task(rank, task)->kind < TASK_SEND && rank->states[task].start_ps != NOT_YET &&
            rank->states[task].end_ps == NOT_YET)
            *array_push(running) =
                (struct running){SECTION_COMPUTATIONS, rank_task(rank, task)->id, NULL, task};
    array_sort(running, by_section_and_id);
}

static void add_ids(struct buffer *out, const struct workload *workload, uint32_t first,
                    uint32_t end)
{
    buffer_add_text(out, ",[");
    for (uint32_t at = first; at < end; at++)
        buffer_printf(out, "%s%" PRIu64, at > first ? "," : "", workload->listed.items[at]);
    buffer_add_byte(out, ']');
}

static void add_running(struct buffer *out, const struct workload *workload,
                        const struct running *node)
{
    const struct exchange *exchange = node->exchange;
    struct listing listing = workload->listings.items[node->task];
    buffer_printf(out, "    %c(%" PRIu64, sections[node->section].letter, node->id);
    if (exchange)
        buffer_printf(out, ",%d,%" PRId64, exchange_peer(exchange), exchange->bytes);
    add_ids(out, workload, listing.data, listing.control);
    add_ids(out, workload, listing.control, listing.end);
    buffer_add_text(out, ")\n");
}

void write_profiles(struct records *records, int64_t time_ps)
{
    const struct replay *replay = &records->simulation->replay;
    running_list running = {0};
    each_rank (rank, replay) {
        struct record_file *file = &records->ranks[rank - replay->ranks].profile;
        if (rank->row.ended)
            continue;
        list_running(rank, &running);
        buffer_add_text(&file->text, "================================\nsim_time_sec: ");
        add_seconds(&file->text, records_ns(records, time_ps));
        buffer_add_byte(&file->text, '\n');
        for (enum section section = 0; section < SECTION_COUNT; section++) {
            buffer_printf(&file->text, "%s_nodes:\n", sections[section].name);
            array_each (node, &running)
                if (node->section == section)
                    add_running(&file->text, &rank->workload, node);
        }
        if (file->text.size >= PROFILE_BYTES)
            record_file_flush(records, file);
    }
    array_free(&running);
}
