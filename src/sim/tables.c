/* The shards' results, as the tables of a run. */
#include <inttypes.h>
#include <math.h>

#include "base/memory.h"
#include "base/pack.h"
#include "base/text.h"
#include "sim/simulation.h"

enum {
    MOST_BLOCKED_OF_A_RANK = 100
};

static int by_group_and_number(const void *a_pointer, const void *b_pointer)
{
    const struct collective_row *a = a_pointer, *b = b_pointer;
    return a->group != b->group ? strcmp(a->group, b->group) : COMPARE(a->number, b->number);
}

collective_rows simulation_collectives(struct simulation *simulation,
                                       const struct registry *registry)
{
    collective_rows rows = {0};
    map_each (struct operation, operation, &registry->operations) {
        const struct group *group = registry_group(registry, operation->group);
        struct plan plan;
        plan_collective(&plan, &simulation->planner, group, operation, operation->bytes);
        int64_t start_ps =
            simulation->settings->starts_with_last || operation->first_start_ps == NEVER
                ? operation->last_start_ps
                : operation->first_start_ps;
        *array_push(&rows) = (struct collective_row){
            .type = collective_names[operation->type],
            .algorithm = pool_add(&simulation->run->strings, plan_name(&plan).text),
            .group = pool_add(&simulation->run->strings, group->key),
            .number = operation->number,
            .bytes = operation->bytes,
            .members = group->size,
            .finished = operation->finished,
            .start_ns = start_ps / PS_PER_NS,
            .end_ns = operation->end_ps / PS_PER_NS,
            .ideal_ns = 1e9 * plan_ideal_seconds(&plan, &simulation->planner, group),
            .root = group_rank(group, operation->root),
        };
    }
    array_sort(&rows, by_group_and_number);
    return rows;
}

static void pack_blocked(const struct rank *rank, struct buffer *out)
{
    uint32_t told = 0, last_task = UINT32_MAX;
    for (const struct list *link = rank->exchanges.next;
         link != &rank->exchanges && told < MOST_BLOCKED_OF_A_RANK; link = link->next) {
        const struct exchange *receive = OWNER_OF(link, const struct exchange, link);
        const struct task *task = rank_task(rank, receive->task);
        if (receive->is_send || receive->task == last_task)
            continue;
        last_task = receive->task;
        told++;
        buffer_printf(out, "rank %" PRId64 ", %s, waits for rank %d", rank->row.id,
                      task_label(task).text, receive->envelope.from);
        if (receive->activity) {
            const struct operation *operation = receive->operation;
            buffer_printf(out, " in collective %u of the group `%s`, %s%c", operation->number,
                          task->group, collective_names[operation->type], '\0');
        } else {
            buffer_printf(out, " to send %" PRId64 " bytes with tag %d%c", receive->bytes,
                          receive->envelope.tag, '\0');
        }
    }
}

static void pack_results(struct simulation *simulation, int64_t until_ps, struct buffer *out)
{
    struct replay *replay = &simulation->replay;
    ARRAY(struct sim_rank_row) ranks = {0};
    ARRAY(struct sim_span_row) spans = {0};
    each_rank (rank, replay) {
        *array_push(&ranks) = rank->row;
        for (int bin = 0; bin < BIN_COUNT; bin++)
            if (rank->computing_bins.amounts[bin] > 0)
                *array_push(&spans) =
                    (struct sim_span_row){rank->row.id, bin, rank->computing_bins.amounts[bin]};
    }
    pack_array(out, &ranks);
    pack_array(out, &spans);
    pack_array(out, &replay->transfers);
    struct bins courses[] = {replay->bytes, replay->sends, replay->computations};
    for (size_t i = 0; i < COUNT_OF(courses); i++)
        bins_reach(&courses[i], until_ps);
    pack(out, courses, COUNT_OF(courses), sizeof *courses);
    registry_pack(&simulation->registry, out);
    each_rank (rank, replay)
        pack_blocked(rank, out);
    buffer_add_byte(out, '\0');
    array_free(&ranks);
    array_free(&spans);
}

static void add_course(struct pivot *pivot, const char *name, const struct bins *bins)
{
    for (int bin = 0; bin < BIN_COUNT; bin++)
        if (bins->amounts[bin] >= 1e-3) /* a sum of rates never quite returns to 0 */
            *array_push(&pivot->sim_courses) =
                (struct sim_course_row){name, bin, bins->amounts[bin]};
}

/* Returns the width of the bins. */
static int64_t merge_results(struct simulation *simulation, struct cursor packed)
{
    static const char *const names[] = {COURSE_BYTES, COURSE_SENDS, COURSE_COMPUTATIONS};
    struct pivot *pivot = &simulation->run->pivot;
    ARRAY(struct bins) courses = {0};
    struct bins sums[COUNT_OF(names)] = {0};
    struct registry all;
    struct error ignored; /* the same merge succeeded during the preparation */
    registry_init(&all, &simulation->strings);
    while (packed.left) {
        unpack_array(&packed, &pivot->sim_ranks);
        unpack_array(&packed, &pivot->sim_spans);
        unpack_array(&packed, &pivot->transfers);
        unpack_array(&packed, &courses);
        registry_merge(&all, &packed, &ignored);
        for (const char *text; *(text = cursor_string(&packed));)
            if (text_equal(simulation->outcome, SIMULATION_DEADLOCK))
                simulation_note(simulation, NOTE_BLOCKED, "%s", text);
    }
    for (size_t i = 0; i < courses.count; i++) {
        struct bins *sum = &sums[i % COUNT_OF(names)];
        sum->doublings = courses.items[i].doublings;
        for (int bin = 0; bin < BIN_COUNT; bin++)
            sum->amounts[bin] += courses.items[i].amounts[bin];
    }
    for (size_t i = 0; i < COUNT_OF(names); i++)
        add_course(pivot, names[i], &sums[i]);
    collective_rows rows = simulation_collectives(simulation, &all);
    array_each (row, &rows)
        *array_push(&pivot->collectives) = *row;
    array_free(&rows);
    registry_free(&all);
    array_free(&courses);
    return INT64_C(1) << sums->doublings;
}

static int by_end(const void *a_pointer, const void *b_pointer)
{
    const struct transfer_row *a = a_pointer, *b = b_pointer;
    return a->end_ns != b->end_ns ? COMPARE(a->end_ns, b->end_ns)
                                  : memcmp(a, b, offsetof(struct transfer_row, end_ns));
}

static void finish_transfers(struct simulation *simulation)
{
    const struct placement *placement = &simulation->placement;
    const struct rank_location *locations = placement->locations;
    struct route *route = &simulation->network->route;
    array_sort(&simulation->run->pivot.transfers, by_end);
    array_each (row, &simulation->run->pivot.transfers) {
        int32_t sender = (int32_t)row->sender;
        int64_t latency_ps = placement_latency_ps(placement, sender, (int32_t)row->receiver);
        if (latency_ps >= 0) {
            row->ideal_ns =
                2.0 * (double)latency_ps / PS_PER_NS +
                1e9 * (double)row->bytes / placement_group(placement, sender)->bandwidth;
            continue;
        }
        topology_route(&simulation->topology, locations[row->sender].server,
                       locations[row->receiver].server, route);
        array_each (cable, &route->cables)
            row->ideal_ns = fmax(row->ideal_ns, 2.0 * (double)route->latency_ps / PS_PER_NS +
                                                    1e9 * (double)row->bytes / cable->bandwidth /
                                                        cable_width(cable));
    }
}

static void add_links(struct simulation *simulation, int64_t until_ps)
{
    static const char *const layers[DEVICE_KIND_COUNT] = {"server to server", "server to switch",
                                                          "server to rack",   "rack to fabric",
                                                          "to the spines",    "scale-up"};
    struct network *network = simulation->network;
    struct run *run = simulation->run;
    map_each (struct known_link, known, &network->links) {
        const struct link *link = known->link;
        *array_push(&run->pivot.sim_links) = (struct sim_link_row){
            .from = pool_add(&run->strings, device_name(known->key.from).text),
            .to = pool_add(&run->strings, device_name(known->key.to).text),
            .layer = layers[link_layer(known)],
            .bandwidth = link->capacity * PS_PER_S * known->share,
            .bytes = link->bytes * known->share,
            .busy_ns = link->busy_ps / PS_PER_NS,
            .full_ns = link->full_ps / PS_PER_NS,
            .most_flows = (int64_t)link->most_flows,
        };
    }
    for (int kind = 0; kind < DEVICE_KIND_COUNT; kind++) {
        bins_reach(&network->layers[kind].bytes, until_ps);
        add_course(&run->pivot, layers[kind], &network->layers[kind].bytes);
    }
    array_each (slow, &simulation->topology.slow_links)
        if (!slow->was_met)
            simulation_note(simulation, NOTE_NOTICE,
                            "SlowLinks: no traffic met `%s%s%s`, so it changes nothing; the report "
                            "names the links in use",
                            device_name(slow->one).text, slow->one == slow->other ? "" : ":",
                            slow->one == slow->other ? "" : device_name(slow->other).text);
}

void simulation_tabulate(struct simulation *simulation, int64_t until_ps)
{
    struct run *run = simulation->run;
    const double *totals = simulation->totals;
    struct buffer packed = {0};
    pack_results(simulation, until_ps, &packed);
    shards_gather(simulation->shards, &packed);
    if (!simulation->shards->index) {
        int64_t bin_ns = merge_results(simulation, cursor_over(packed.data, packed.size));
        *array_push(&run->pivot.simulations) = (struct simulation_row){
            .traces = pool_add(&run->strings, simulation->traces.prefix.text),
            .network = pool_add(&run->strings, simulation->topology.description.text),
            .outcome = simulation->outcome,
            .shards = simulation->shards->count,
            .until_ns = until_ps / PS_PER_NS,
            .bin_ns = bin_ns,
            .all_sends = totals[TALLY_SENDS],
            .all_bytes = totals[TALLY_BYTES],
            .all_computations = totals[TALLY_COMPUTATIONS],
        };
        add_links(simulation, until_ps);
        finish_transfers(simulation);
    }
    buffer_free(&packed);
}
