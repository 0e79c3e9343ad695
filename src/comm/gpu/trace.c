#include "comm/gpu/trace.h"

#include "base/memory.h"
#include "base/text.h"

/* What is known of a track, and of a row, while the lists are made. */
enum track_mark {
    TRACK_COMPUTES = 1, /* it launches kernels that do */
    TRACK_RUNS_COLLECTIVES = 2,
    TRACK_ISSUES = 4,
};

enum row_mark {
    ROW_HOLDS_ISSUE = 1, /* so it may wait, and only what lies within it counts as work */
    ROW_IS_IN_WORK = 2,
};

struct lister {
    struct gpu_trace *trace;
    struct gpu_rank *ranks; /* by number */
    uint8_t *track_marks, *row_marks;
    int64_t *next_issue_ns; /* of each track */
};

const struct activity_row *gpu_find_around(const struct gpu_trace *trace,
                                           const struct activity_row *row, enum activity_use use)
{
    while (row && meaning_of(trace, row)->use != use)
        row = cause_of(trace, row);
    return row;
}

int64_t gpu_transfer_start_ns(const struct gpu_trace *trace, const struct gpu_rank *rank,
                              const struct gpu_op *op)
{
    int64_t last_ns = collective_of(trace, op)->last_start_ns - rank->offset_ns;
    return last_ns < op->row->start_ns ? op->row->start_ns
           : last_ns > op->row->end_ns ? op->row->end_ns
                                       : last_ns;
}

double gpu_bus_factor(const struct gpu_collective *collective)
{
    double others = (double)(collective->size - 1) / (double)collective->size;
    enum collective type = collective->type;
    return type == ALL_REDUCE                                             ? 2 * others
           : type == BROADCAST || type == REDUCE || type == NO_COLLECTIVE ? 1
                                                                          : others;
}

static void mark_rows(struct lister *lister)
{
    struct gpu_trace *trace = lister->trace;
    array_each (row, &trace->pivot->activities) {
        const struct meaning *meaning = meaning_of(trace, row);
        const struct activity_row *cause = cause_of(trace, row);
        trace->has_device |= is_on_device(meaning->kind);
        if (meaning->use == USE_COMPUTE && cause)
            lister->track_marks[cause->track] |= TRACK_COMPUTES;
        if (meaning->kind == ACTIVITY_COLLECTIVE)
            lister->track_marks[row->track] |= TRACK_RUNS_COLLECTIVES;
        if (meaning->use != USE_ISSUE && meaning->use != USE_AWAIT)
            continue;
        lister->track_marks[row->track] |= TRACK_ISSUES;
        for (; cause && !lister->row_marks[cause - trace->pivot->activities.items];
             cause = cause_of(trace, cause))
            lister->row_marks[cause - trace->pivot->activities.items] = ROW_HOLDS_ISSUE;
    }
}

static void list_operator(struct lister *lister, struct gpu_rank *rank,
                          const struct activity_row *row)
{
    const struct meaning *meaning = meaning_of(lister->trace, row);
    uint8_t *mark = &lister->row_marks[row - lister->trace->pivot->activities.items];
    bool is_gloos_worker = lister->track_marks[row->track] == TRACK_RUNS_COLLECTIVES;
    if (meaning->use == USE_INPUT ||
        (row->cause != NO_ROW && lister->row_marks[row->cause] & ROW_IS_IN_WORK)) {
        *mark |= ROW_IS_IN_WORK;
        return;
    }
    if (meaning->kind != ACTIVITY_OPERATOR || meaning->use == USE_AWAIT || is_gloos_worker ||
        (*mark & ROW_HOLDS_ISSUE && meaning->use != USE_ISSUE))
        return;
    *mark |= ROW_IS_IN_WORK;
    *array_push(&rank->operators) = row;
    if (!lister->trace->has_device)
        *array_push(&rank->ops) = (struct gpu_op){row->start_ns, row, row, USE_COMPUTE};
}

/* A copy that is not asynchronous, or whose memory may be paged out, holds its caller up until the
 * stream has come to it. */
static bool blocks_caller(const struct gpu_trace *trace, const struct gpu_op *op)
{
    if (op->use != USE_COPY || !op->launch || op->launch->end_ns < op->row->start_ns)
        return false;
    const char *call = meaning_of(trace, op->launch)->name,
               *copy = meaning_of(trace, op->row)->name;
    return strstr(call, "Memcpy") && (!strstr(call, "Async") || !strstr(copy, "Pinned")) &&
           !strstr(copy, "DtoD");
}

static void list_row(struct lister *lister, const struct activity_row *row)
{
    const struct gpu_trace *trace = lister->trace;
    const struct meaning *meaning = meaning_of(trace, row);
    struct gpu_rank *rank = &lister->ranks[track_of(trace->pivot, row->track)->rank];
    const struct activity_row *wait = meaning->use == USE_HOST_WAIT ? row : NULL;
    if (row->end_ns < row->start_ns)
        return;
    if (meaning->use < USE_NONE) {
        struct gpu_op *op = array_push(&rank->ops);
        *op = (struct gpu_op){row->start_ns, row, cause_of(trace, row), meaning->use};
        wait = blocks_caller(trace, op) ? op->launch : NULL;
    } else {
        *array_push(&rank->host) = row;
        list_operator(lister, rank, row);
    }
    if (wait && lister->track_marks[wait->track] & TRACK_COMPUTES)
        *array_push(&rank->waits) = wait;
}

/* A collective comes before the operator that issues it, as that may be held up afterwards. */
static int by_issue(const void *a_pointer, const void *b_pointer)
{
    const struct gpu_op *a = a_pointer, *b = b_pointer;
    int order = COMPARE(a->issue_ns, b->issue_ns);
    order = order ? order : COMPARE(a->row == a->launch, b->row == b->launch);
    return order ? order : COMPARE(a->row, b->row);
}

static int by_end(const void *a_pointer, const void *b_pointer)
{
    const struct activity_row *a = *(const struct activity_row *const *)a_pointer,
                              *b = *(const struct activity_row *const *)b_pointer;
    return a->end_ns != b->end_ns ? COMPARE(a->end_ns, b->end_ns) : COMPARE(a, b);
}

static int by_start(const void *a, const void *b)
{
    return COMPARE((*(const struct span_row *const *)a)->start_ns,
                   (*(const struct span_row *const *)b)->start_ns);
}

/* A stream runs its work in the order of issue, which bounds that of an op whose launch is missing.
 */
static void order_ops(struct lister *lister, struct gpu_rank *rank)
{
    array_each (op, &rank->ops)
        lister->next_issue_ns[op->row->track] = INT64_MAX;
    for (size_t i = rank->ops.count; i-- > 0;) {
        struct gpu_op *op = &rank->ops.items[i];
        int64_t *next_ns = &lister->next_issue_ns[op->row->track];
        if (op->launch && op->launch->start_ns < op->issue_ns)
            op->issue_ns = op->launch->start_ns;
        *next_ns = op->issue_ns = op->issue_ns < *next_ns ? op->issue_ns : *next_ns;
    }
    array_sort_by_key(&rank->ops, by_issue);
    array_sort(&rank->waits, by_end);
}

/* The profiler's own steps count, if there are any. Of nested ones the outer counts. */
static void list_steps(struct lister *lister)
{
    const struct pivot *pivot = lister->trace->pivot;
    bool has_profilers = false;
    array_each (span, &pivot->spans)
        has_profilers |= text_starts_with(span->name, "ProfilerStep#");
    array_each (span, &pivot->spans)
        if (span->count == 1 && (has_profilers ? text_starts_with(span->name, "ProfilerStep#")
                                               : is_step_name(span->name)))
            *array_push(&lister->ranks[track_of(pivot, span->track)->rank].steps) = span;
    for (struct gpu_rank *rank = lister->ranks; rank < lister->ranks + pivot->ranks.count; rank++) {
        size_t kept = 0;
        array_sort(&rank->steps, by_start);
        array_each (step, &rank->steps)
            if (!kept || (*step)->end_ns > rank->steps.items[kept - 1]->end_ns)
                rank->steps.items[kept++] = *step;
        rank->steps.count = kept;
    }
}

static void widen(struct gpu_rank *rank, int64_t start_ns, int64_t end_ns)
{
    rank->first_ns = start_ns < rank->first_ns ? start_ns : rank->first_ns;
    rank->last_ns = end_ns > rank->last_ns ? end_ns : rank->last_ns;
}

static void measure_rank(struct gpu_rank *rank)
{
    rank->first_ns = INT64_MAX;
    array_each (op, &rank->ops)
        widen(rank, op->issue_ns, op->row->end_ns);
    array_each (step, &rank->steps)
        widen(rank, (*step)->start_ns, (*step)->end_ns);
    array_each (wait, &rank->waits)
        widen(rank, (*wait)->start_ns, (*wait)->end_ns);
}

/* When the rank could have begun at the latest, and still have held nobody up. */
static int64_t latest_start_ns(const struct gpu_trace *trace, const struct gpu_rank *rank,
                               int64_t last_ns)
{
    array_each (op, &rank->ops)
        if (op->use == USE_COMMUNICATION && collective_of(trace, op)->members > 1 &&
            gpu_is_matched(trace, collective_of(trace, op)))
            return collective_of(trace, op)->last_start_ns - (op->row->start_ns - rank->first_ns);
    return last_ns - (rank->last_ns - rank->first_ns);
}

static void measure_length(struct gpu_trace *trace)
{
    int64_t last_ns = INT64_MIN;
    array_each (rank, &trace->ranks) {
        measure_rank(rank);
        last_ns =
            rank->last_ns + rank->offset_ns > last_ns ? rank->last_ns + rank->offset_ns : last_ns;
        trace->steps =
            (int64_t)rank->steps.count > trace->steps ? (int64_t)rank->steps.count : trace->steps;
    }
    array_each (rank, &trace->ranks) {
        int64_t length_ns = last_ns - latest_start_ns(trace, rank, last_ns);
        trace->length_ns = length_ns > trace->length_ns ? length_ns : trace->length_ns;
    }
}

static void free_rank(struct gpu_rank *rank)
{
    array_free(&rank->ops);
    array_free(&rank->host);
    array_free(&rank->operators);
    array_free(&rank->waits);
    array_free(&rank->steps);
}

void gpu_trace_open(struct gpu_trace *trace, const struct pivot *pivot)
{
    *trace = (struct gpu_trace){pivot, .world_size = (int64_t)pivot->ranks.count};
    if (!pivot->activities.count)
        return;
    trace->meanings = meanings_of(pivot, &trace->strings);
    array_each (source, &pivot->activity_traces)
        if (source->world_size > trace->world_size && source->world_size <= INT32_MAX)
            trace->world_size = source->world_size;
    struct lister lister = {trace, memory_new(pivot->ranks.count, sizeof *lister.ranks),
                            memory_new(pivot->tracks.count, 1),
                            memory_new(pivot->activities.count, 1),
                            memory_new(pivot->tracks.count, sizeof *lister.next_issue_ns)};
    mark_rows(&lister);
    array_each (row, &pivot->activities)
        list_row(&lister, row);
    list_steps(&lister);
    for (size_t id = 0; id < pivot->ranks.count; id++) {
        struct gpu_rank *rank = &lister.ranks[id];
        rank->id = (int64_t)id;
        order_ops(&lister, rank);
        if (rank->ops.count)
            *array_push(&trace->ranks) = *rank;
        else
            free_rank(rank);
    }
    free(lister.ranks);
    free(lister.track_marks);
    free(lister.row_marks);
    free(lister.next_issue_ns);
    gpu_match_collectives(trace);
    measure_length(trace);
}

void gpu_trace_close(struct gpu_trace *trace)
{
    array_each (rank, &trace->ranks)
        free_rank(rank);
    array_each (group, &trace->groups)
        array_free(&group->members);
    array_free(&trace->ranks);
    array_free(&trace->groups);
    array_free(&trace->collectives);
    free(trace->meanings);
    pool_free(&trace->strings);
}
