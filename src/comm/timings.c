#include "comm/timings.h"

#include "base/clock.h"
#include "comm/collective.h"

const char *const timing_names[] = {"mean", "p50", "p99", "p99_9", "p100"};

struct timed {
    int type;
    int64_t bytes, members, ns;
    double ideal_ns;
    const struct collective_row *row; /* NULL for a transfer */
};

typedef ARRAY(struct timed) timed_list;

static int by_class(const struct timed *a, const struct timed *b)
{
    return a->type != b->type     ? COMPARE(a->type, b->type)
           : a->bytes != b->bytes ? COMPARE(a->bytes, b->bytes)
                                  : COMPARE(a->members, b->members);
}

static int by_class_and_time(const void *a_pointer, const void *b_pointer)
{
    const struct timed *a = a_pointer, *b = b_pointer;
    return by_class(a, b) ? by_class(a, b) : COMPARE(a->ns, b->ns);
}

static struct timing summarise(const struct timed *sorted, int64_t count)
{
    static const int64_t permille[TIMING_COUNT] = {0, 500, 990, 999, 1000};
    struct timing timing = {
        sorted->row ? *sorted->row : (struct collective_row){.bytes = sorted->bytes}, count};
    for (int64_t i = 0; i < count; i++) {
        timing.ns[TIMING_MEAN] += (double)sorted[i].ns;
        timing.sample.ideal_ns += sorted[i].ideal_ns / (double)count;
    }
    timing.ns[TIMING_MEAN] /= (double)count;
    for (int i = TIMING_P50; i < TIMING_COUNT; i++) {
        int64_t place = (permille[i] * count + 999) / 1000;
        timing.ns[i] = (double)sorted[place - 1].ns;
    }
    return timing;
}

/* Frees the list. */
static timing_list classify(timed_list *all)
{
    timing_list timings = {0};
    array_sort(all, by_class_and_time);
    for (size_t first = 0, end = 0; first < all->count; first = end) {
        while (end < all->count && by_class(&all->items[first], &all->items[end]) == 0)
            end++;
        *array_push(&timings) = summarise(&all->items[first], (int64_t)(end - first));
    }
    array_free(all);
    return timings;
}

timing_list timings_of(const struct pivot *pivot)
{
    timed_list all = {0};
    array_each (row, &pivot->collectives)
        if (row->finished == row->members)
            *array_push(&all) =
                (struct timed){collective_named(row->type), row->bytes, row->members,
                               row->end_ns - row->start_ns, .row = row};
    return classify(&all);
}

timing_list timings_of_transfers(const struct pivot *pivot)
{
    timed_list all = {0};
    array_each (row, &pivot->transfers) {
        int64_t bound = 4;
        while (bound < row->bytes)
            bound *= 4;
        if (row->end_ns && row->sender != row->receiver)
            *array_push(&all) =
                (struct timed){.bytes = bound, .ns = row->end_ns - row->ready_ns, row->ideal_ns};
    }
    return classify(&all);
}

double timing_seconds(const struct timing *timing)
{
    return timing->ns[TIMING_MEAN] * (double)timing->count / NS_PER_S;
}

static int by_falling_time(const void *a, const void *b)
{
    return COMPARE(timing_seconds(b), timing_seconds(a));
}

void timings_rank(timing_list *timings)
{
    array_sort(timings, by_falling_time);
}
