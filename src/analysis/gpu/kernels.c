/* The kernels by name, with what launches them. */
#include <math.h>

#include "analysis/gpu/report.h"
#include "base/clock.h"

struct usage {
    struct usage_key {
        const struct meaning *meaning;
        struct host_site site;
    } key;
    enum activity_use use;
    int64_t count, ns;
    double bytes;
};

static int by_kernel_and_falling_time(const void *a_pointer, const void *b_pointer)
{
    const struct usage *a = a_pointer, *b = b_pointer;
    return a->key.meaning != b->key.meaning ? COMPARE(a->key.meaning, b->key.meaning)
                                            : COMPARE(b->ns, a->ns);
}

static int by_falling_time(const void *a_pointer, const void *b_pointer)
{
    const struct kernel_summary *a = a_pointer, *b = b_pointer;
    return a->seconds != b->seconds ? COMPARE(b->seconds, a->seconds)
                                    : strcmp(a->meaning->name, b->meaning->name);
}

static void add_op(struct map *usages, const struct gpu_trace *trace, const struct gpu_op *op,
                   int64_t ns)
{
    const struct activity_row *launch =
        op->launch == op->row ? cause_of(trace, op->row) : op->launch;
    struct usage *usage = map_add(
        usages, &(struct usage_key){meaning_of(trace, op->row), site_of(trace, launch)}, NULL);
    usage->use = op->use;
    usage->count++;
    usage->ns += ns;
    usage->bytes += op->use == USE_COPY && op->row->bytes >= 0 ? (double)op->row->bytes : NAN;
}

void gpu_sum_kernels(struct gpu_report *report, const struct region *region)
{
    struct map usages = MAP_OF(struct usage);
    array_each (own, &report->ranks) {
        array_each (op, &own->rank->ops) {
            int64_t start_ns = op->row->start_ns, end_ns = op->row->end_ns;
            if (!is_in_span(&report->trace, op) ||
                !region_takes(region, own->rank->id, op->issue_ns, &start_ns, &end_ns))
                continue;
            add_op(&usages, &report->trace, op, end_ns - start_ns);
            own->ops++;
        }
    }
    if (usages.count)
        qsort(usages.entries, usages.count, usages.entry_size, by_kernel_and_falling_time);
    struct kernel_summary *kernel = NULL;
    map_each (struct usage, usage, &usages) {
        if (!kernel || kernel->meaning != usage->key.meaning)
            *(kernel = array_push(&report->kernels)) =
                (struct kernel_summary){usage->key.meaning, usage->use};
        kernel->count += usage->count;
        kernel->seconds += seconds_of(usage->ns);
        kernel->bytes += usage->bytes;
        *array_push(&kernel->launchers) =
            (struct kernel_launcher){usage->key.site, usage->count, seconds_of(usage->ns)};
    }
    map_free(&usages);
    array_sort(&report->kernels, by_falling_time);
}
