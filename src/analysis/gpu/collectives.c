/* Each collective's waiting against its transfer, and the ranks that the others wait for. */
#include <math.h>

#include "analysis/gpu/report.h"
#include "base/clock.h"
#include "base/memory.h"

/* Of one collective, over its members that the selection takes. */
struct operation_sum {
    int64_t parts, wait_ns, longest_wait_ns, transfer_ns;
    int64_t waiters; /* all but the late one */
    int64_t position;
};

struct class_sum {
    struct class_key {
        const char *name;
        int64_t group, position, bytes, is_alone;
    } key;
    struct collective_summary summary;
    double wait_seconds, bus_bytes;
};

struct lateness {
    struct lateness_key {
        int64_t class_index, rank;
    } key;
    int64_t count;
    double seconds; /* for which another member waits, on average */
};

typedef ARRAY(int32_t) index_list;

static void add_part(struct operation_sum *sum, int64_t transfer_ns, int64_t start_ns,
                     int64_t end_ns)
{
    transfer_ns = transfer_ns < start_ns ? start_ns : transfer_ns > end_ns ? end_ns : transfer_ns;
    sum->parts++;
    sum->wait_ns += transfer_ns - start_ns;
    sum->transfer_ns += end_ns - transfer_ns;
    if (transfer_ns - start_ns > sum->longest_wait_ns)
        sum->longest_wait_ns = transfer_ns - start_ns;
}

/* `order` gets the collectives that it is the first to meet. */
static void add_rank(struct operation_sum *sums, index_list *order, const struct gpu_trace *trace,
                     const struct gpu_rank *rank, const struct region *region)
{
    size_t step = 0;
    int64_t position = 0;
    array_each (op, &rank->ops) {
        if (op->use != USE_COMMUNICATION)
            continue;
        for (; step < rank->steps.count && rank->steps.items[step]->end_ns <= op->issue_ns; step++)
            position = 0;
        bool is_in_step =
            step < rank->steps.count && rank->steps.items[step]->start_ns <= op->issue_ns;
        int64_t own_position = is_in_step ? position++ : NO_ROW, start_ns = op->row->start_ns,
                end_ns = op->row->end_ns;
        if (!region_takes(region, rank->id, op->issue_ns, &start_ns, &end_ns))
            continue;
        struct operation_sum *sum = &sums[op->collective];
        if (!sum->parts) {
            sum->position = own_position;
            *array_push(order) = op->collective;
        }
        add_part(sum, gpu_transfer_start_ns(trace, rank, op), start_ns, end_ns);
        sum->waiters += rank->id != collective_of(trace, op)->late_rank;
    }
}

static size_t add_to_class(struct map *classes, const struct gpu_collective *collective,
                           const struct operation_sum *sum)
{
    bool varies = sum->position != NO_ROW &&
                  (collective->type == ALL_TO_ALL || collective->type == NO_COLLECTIVE);
    struct class_key key = {collective->name, collective->group, sum->position,
                            varies ? 0 : collective->bytes, collective->members < 2};
    struct class_sum *class = map_add(classes, &key, NULL);
    struct collective_summary *summary = &class->summary;
    double bytes = collective->bytes < 0 ? NAN : (double)collective->bytes;
    summary->first = summary->first ? summary->first : collective;
    summary->count++;
    summary->bytes += bytes;
    summary->seconds += seconds_of(sum->wait_ns + sum->transfer_ns) / (double)sum->parts;
    summary->longest_wait_seconds =
        fmax(summary->longest_wait_seconds, seconds_of(sum->longest_wait_ns));
    class->wait_seconds += seconds_of(sum->wait_ns) / (double)sum->parts;
    class->bus_bytes += bytes * gpu_bus_factor(collective);
    return map_index(classes, class);
}

static struct collective_summary finish_class(const struct gpu_report *report,
                                              const struct class_sum *class)
{
    struct collective_summary summary = class->summary;
    const struct gpu_collective *first = summary.first;
    bool is_mixed = first->group != NO_ROW && report->trace.groups.items[first->group].is_mixed;
    const char *lack =
        first->group == NO_ROW ? "the trace does not tell with which ranks it is"
        : first->members < 2 && (is_mixed || first->size > 1)
            ? "no other member's part could be matched"
        : is_mixed ? "the trace does not tell its group, so its members are matched by their times"
        : first->members < first->size
            ? "a member whose part is not known may have come later still"
            : NULL;
    summary.position = class->key.position;
    summary.bytes /= (double)summary.count;
    summary.late_rank = NO_ROW;
    summary.wait =
        lack && first->members < 2
            ? quantity_unavailable("wait_seconds", UNIT_SECONDS, lack)
            : quantity_doubt(gpu_seconds(report, "wait_seconds", class->wait_seconds), lack);
    summary.transfer = quantity_doubt(
        gpu_seconds(report, "transfer_seconds", summary.seconds - class->wait_seconds),
        lack && first->members < 2 ? "it includes the waiting for other ranks" : lack);
    struct quantity bytes =
        !(class->bus_bytes > 0)
            ? quantity_unavailable("bus_bytes", UNIT_BYTES,
                                   "it moves nothing, or the trace does not tell how much")
            : quantity_measured("bus_bytes", class->bus_bytes, UNIT_BYTES);
    summary.bus_bandwidth =
        quantity_ratio("bus_bandwidth", UNIT_BYTE_RATE, bytes, summary.transfer);
    return summary;
}

static void name_late_ranks(struct gpu_report *report, const struct map *latenesses)
{
    double *most = memory_new(report->collectives.count, sizeof *most);
    struct gpu_rank_report **of_rank = memory_new(report->trace.pivot->ranks.count, sizeof(void *));
    array_each (own, &report->ranks)
        of_rank[own->rank->id] = own;
    map_each (struct lateness, late, latenesses) {
        struct collective_summary *summary = &report->collectives.items[late->key.class_index];
        struct gpu_rank_report *own = of_rank[late->key.rank];
        if (own) {
            own->late_count += late->count;
            own->late_seconds += late->seconds;
        }
        if (late->seconds <= most[late->key.class_index] &&
            (summary->late_rank != NO_ROW || !own || report->ranks.count > 1))
            continue;
        most[late->key.class_index] = late->seconds;
        summary->late_rank = late->key.rank;
        summary->late_count = late->count;
    }
    free(most);
    free(of_rank);
}

void gpu_sum_collectives(struct gpu_report *report, const struct region *region)
{
    const struct gpu_trace *trace = &report->trace;
    struct operation_sum *sums = memory_new(trace->collectives.count, sizeof *sums);
    struct map classes = MAP_OF(struct class_sum), latenesses = MAP_OF(struct lateness);
    index_list order = {0};
    array_each (own, &report->ranks)
        add_rank(sums, &order, trace, own->rank, region);
    array_each (index, &order) {
        const struct gpu_collective *collective = &trace->collectives.items[*index];
        const struct operation_sum *sum = &sums[*index];
        size_t class = add_to_class(&classes, collective, sum);
        if (collective->members < 2)
            continue;
        struct lateness *late = map_add(
            &latenesses, &(struct lateness_key){(int64_t) class, collective->late_rank}, NULL);
        late->count++;
        late->seconds += sum->waiters ? seconds_of(sum->wait_ns) / (double)sum->waiters : 0;

        report->knows_waits = true;
    }
    map_each (struct class_sum, class, &classes)
        *array_push(&report->collectives) = finish_class(report, class);
    name_late_ranks(report, &latenesses);
    map_free(&classes);
    map_free(&latenesses);
    array_free(&order);
    free(sums);
}
