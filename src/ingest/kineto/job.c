#include "ingest/kineto/job.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/memory.h"

#define APART "; import them one by one, and hold them side by side with 'firn compare'"

#define MOST_SKEW_NS (NS_PER_S * 600) /* between the clocks of a cluster */
#define LONGEST_JOB_NS (NS_PER_S * 3600 * 24 * 366)

static int64_t rank_at(const char *digits)
{
    int64_t rank = isdigit((unsigned char)*digits) ? strtol(digits, NULL, 10) : NO_ROW;
    return rank < MOST_KINETO_RANKS ? rank : NO_ROW;
}

/* As in rank-3.json and worker3.1623212756351.pt.trace.json. */
static int64_t rank_in_name(const char *path)
{
    static const char *const words[] = {"rank", "worker"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        const char *word = strcasestr(path_base(path), words[i]),
                   *after = word ? word + strlen(words[i]) : NULL;
        if (after && rank_at(after + strspn(after, "-_.=")) != NO_ROW)
            return rank_at(after + strspn(after, "-_.="));
    }
    return NO_ROW;
}

/* As in kineto.3.json, where only a PyTorch without Kineto leaves the rank out. */
static int64_t last_number_in_name(const char *path)
{
    const char *name = path_base(path), *at = name + strlen(name);
    while (at > name && !isdigit((unsigned char)at[-1]))
        at--;
    while (at > name && isdigit((unsigned char)at[-1]))
        at--;
    return rank_at(at);
}

static bool overlap(const struct kineto_trace *a, const struct kineto_trace *b)
{
    return a->first_ns < b->last_ns && b->first_ns < a->last_ns;
}

/* Otherwise each process is a rank, in the order of the files' names. */
static int number_processes(kineto_trace_list *traces, struct error *err)
{
    int64_t ranks = 0;
    array_each (trace, traces) {
        const struct kineto_trace *same = traces->items, *beside = traces->items;
        while (same < trace && same->pid != trace->pid)
            same++;
        while (beside < trace && !overlap(beside, trace))
            beside++;
        if (trace > traces->items && same == trace && beside == trace)
            return error_set(err,
                             "'%s' and '%s' are of different processes at different times" APART,
                             traces->items->path, trace->path);
        trace->rank = same < trace ? same->rank : ranks++;
    }
    return 0;
}

static int guess_ranks(kineto_trace_list *traces, struct error *err)
{
    bool all_named = true;
    array_each (trace, traces) {
        trace->rank = rank_in_name(trace->path);
        if (trace->rank == NO_ROW && !trace->pid)
            trace->rank = last_number_in_name(trace->path);
        all_named &= trace->rank != NO_ROW;
    }
    return all_named && traces->count > 1 ? 0 : number_processes(traces, err);
}

static int by_rank_and_time(const void *a_pointer, const void *b_pointer)
{
    const struct kineto_trace *a = a_pointer, *b = b_pointer;
    int order = a->rank != b->rank ? COMPARE(a->rank, b->rank) : COMPARE(a->first_ns, b->first_ns);
    return order ? order : strcmp(a->path, b->path);
}

static int check_cycles(const kineto_trace_list *traces, struct error *err)
{
    array_each (trace, traces) {
        const struct kineto_trace *last =
            trace > traces->items && trace[-1].rank == trace->rank ? trace - 1 : NULL;
        if (llabs(trace->first_ns - traces->items->first_ns) > LONGEST_JOB_NS)
            return error_set(err, "'%s' and '%s' are over a year apart" APART, traces->items->path,
                             trace->path);
        if (last && (last->pid != trace->pid || overlap(last, trace)))
            return error_set(err, "'%s' and '%s' are both of rank %" PRId64 ", but %s" APART,
                             last->path, trace->path, trace->rank,
                             overlap(last, trace) ? "at the same time" : "of different processes");
    }
    return 0;
}

/* The traces of one rank. */
struct cycles {
    const struct kineto_trace *first;
    size_t count;
};

static struct cycles cycles_from(const kineto_trace_list *traces, const struct kineto_trace *first)
{
    struct cycles cycles = {first};
    while (first + cycles.count < traces->items + traces->count &&
           first[cycles.count].rank == first->rank)
        cycles.count++;
    return cycles;
}

static size_t nearest_cycle(struct cycles cycles, const struct kineto_trace *trace)
{
    size_t nearest = 0;
    for (size_t i = 1; i < cycles.count; i++)
        if (llabs(cycles.first[i].first_ns - trace->first_ns) <
            llabs(cycles.first[nearest].first_ns - trace->first_ns))
            nearest = i;
    return nearest;
}

static bool is_beside(const struct kineto_trace *a, const struct kineto_trace *b)
{
    return overlap(a, b) ||
           (!(a->host && a->host == b->host) && llabs(a->first_ns - b->first_ns) < MOST_SKEW_NS);
}

/* Those of the first rank that has the most. */
static struct cycles fullest_cycles(const kineto_trace_list *traces)
{
    struct cycles fullest = {traces->items};
    for (size_t first = 0; first < traces->count;) {
        struct cycles own = cycles_from(traces, &traces->items[first]);
        fullest = own.count > fullest.count ? own : fullest;
        first += own.count;
    }
    return fullest;
}

/* Nothing was recorded between two cycles. All ranks skip the same time, so that their clocks stay
 * as far apart as they were: the least that any of them has between the two. */
static int join_cycles(kineto_trace_list *traces, struct error *err)
{
    struct cycles fullest = fullest_cycles(traces), own = cycles_from(traces, traces->items);
    size_t *cycle_of = memory_new(traces->count, sizeof *cycle_of), *cycle = cycle_of;
    int64_t *pauses_ns = memory_new(fullest.count, sizeof *pauses_ns);
    for (size_t i = 1; i < fullest.count; i++)
        pauses_ns[i] = INT64_MAX;
    int result = 0;
    array_each (trace, traces) {
        if (trace->rank != own.first->rank)
            own = cycles_from(traces, trace);
        *cycle = own.count == fullest.count ? (size_t)(trace - own.first)
                                            : nearest_cycle(fullest, trace);
        if (result == 0 && trace != &fullest.first[*cycle] &&
            !is_beside(trace, &fullest.first[*cycle]))
            result = error_set(err, "'%s' and '%s' were not recorded at the same time" APART,
                               fullest.first[*cycle].path, trace->path);
        if (trace > own.first && cycle[-1] + 1 == *cycle &&
            trace->first_ns - trace[-1].last_ns < pauses_ns[*cycle])
            pauses_ns[*cycle] = trace->first_ns - trace[-1].last_ns;
        cycle++;
    }
    for (size_t i = 1; i < fullest.count; i++)
        pauses_ns[i] += pauses_ns[i - 1];
    array_each (trace, traces)
        trace->left_out_ns = pauses_ns[cycle_of[trace - traces->items]];
    free(cycle_of);
    free(pauses_ns);
    return result;
}

int kineto_form_job(kineto_trace_list *traces, struct error *err)
{
    if (!traces->count)
        return 0;
    const struct kineto_trace *first = traces->items;
    array_each (trace, traces)
        if ((trace->rank == NO_ROW) != (first->rank == NO_ROW) ||
            trace->world_size != first->world_size)
            return error_set(err,
                             "'%s' and '%s' are of different jobs, by their distributedInfo" APART,
                             first->path, trace->path);
    if (first->rank == NO_ROW && guess_ranks(traces, err) < 0)
        return -1;
    array_sort(traces, by_rank_and_time);
    return check_cycles(traces, err) < 0 ? -1 : join_cycles(traces, err);
}
