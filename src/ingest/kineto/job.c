#include "ingest/kineto/job.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/memory.h"
#include "base/text.h"

#define APART "; import them one by one, and hold them side by side with 'firn compare'"

struct seen_rank {
    int64_t key;
    const struct kineto_trace *last;
};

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

static int by_time(const void *a_pointer, const void *b_pointer)
{
    const struct kineto_trace *a = a_pointer, *b = b_pointer;
    return a->first_ns != b->first_ns ? COMPARE(a->first_ns, b->first_ns)
                                      : strcmp(a->path, b->path);
}

static int check_cycles(const kineto_trace_list *traces, struct error *err)
{
    struct map ranks = MAP_OF(struct seen_rank);
    int result = 0;
    array_each (trace, traces) {
        struct seen_rank *seen = map_add(&ranks, &trace->rank, NULL);
        if (result == 0 && seen->last &&
            (seen->last->pid != trace->pid || overlap(seen->last, trace)))
            result = error_set(err, "'%s' and '%s' are both of rank %" PRId64 ", but %s" APART,
                               seen->last->path, trace->path, trace->rank,
                               overlap(seen->last, trace) ? "at the same time"
                                                          : "of different processes");
        seen->last = trace;
    }
    map_free(&ranks);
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
    array_sort(traces, by_time);
    return check_cycles(traces, err);
}
