#include "analysis/gpu/idle.h"

#include <math.h>

#include "analysis/profile/windows.h"
#include "base/clock.h"
#include "base/text.h"

/* A launch takes microseconds, and the Python between two rarely more than this. */
#define LONGEST_LAUNCH_GAP_NS NS_PER_MS

const char *const idle_cause_keys[] = {"input",     "gloo", "synchronising",
                                       "launching", "host", "queued"};

struct judge {
    const struct gpu_trace *trace;
    const struct gpu_rank *rank;
    window_list busy, input, collectives, waits;
    activity_list inputs;
    size_t next_wait;
    /* The host could have been so far ahead, had it not waited in this call. */
    const struct activity_row *wait;
    double lead_ns;
    idle_piece_list pieces;
};

struct host_site site_of(const struct gpu_trace *trace, const struct activity_row *row)
{
    struct host_site site = {0};
    for (; row && !site.frame; row = cause_of(trace, row)) {
        const struct meaning *meaning = meaning_of(trace, row);
        if (!site.within && meaning->kind == ACTIVITY_OPERATOR &&
            !text_equal(meaning->name, "record_param_comms"))
            site.within = meaning;
        site.frame = meaning->use == USE_USERS_CODE ? meaning : NULL;
    }
    return site;
}

struct source_place place_of_site(struct host_site site)
{
    return site.frame ? (struct source_place){site.frame->label, site.frame->file, site.frame->line}
                      : (struct source_place){0};
}

/* Users know the outermost operator, such as aten::item. */
static struct host_site outer_site_of(const struct gpu_trace *trace, const struct activity_row *row)
{
    struct host_site site = site_of(trace, row);
    for (const struct activity_row *outer = row; outer; outer = cause_of(trace, outer)) {
        const struct meaning *meaning = meaning_of(trace, outer);
        if (site.within ? text_starts_with(meaning->name, "aten::")
                        : meaning->kind != ACTIVITY_PYTHON && !is_step_name(meaning->name))
            site.within = meaning;
    }
    return site;
}

/* The last that starts before `time_ns`, or NULL. */
static const struct activity_row *last_before(const activity_list *rows, int64_t time_ns)
{
    size_t count = 0;
    for (size_t end = rows->count; count < end;) {
        size_t middle = (count + end) / 2;
        if (rows->items[middle]->start_ns < time_ns)
            count = middle + 1;
        else
            end = middle;
    }
    return count ? rows->items[count - 1] : NULL;
}

/* The innermost activity around `row` that fills half of the stretch, or NULL. */
static const struct activity_row *filling(const struct gpu_trace *trace,
                                          const struct activity_row *row,
                                          const struct gpu_stretch *gap)
{
    while (row && 2 * (fmin((double)row->end_ns, (double)gap->end_ns) -
                       fmax((double)row->start_ns, (double)gap->start_ns)) <
                      (double)(gap->end_ns - gap->start_ns))
        row = cause_of(trace, row);
    return row;
}

static struct host_site busy_site(const struct judge *judge, const struct gpu_stretch *gap)
{
    const struct activity_row *row = filling(
        judge->trace, last_before(&judge->rank->host, (gap->start_ns + gap->end_ns) / 2), gap);
    row = row ? row : filling(judge->trace, gap->next->launch, gap);
    struct host_site site = outer_site_of(judge->trace, row);
    if (row && meaning_of(judge->trace, row)->kind == ACTIVITY_CALL) /* such as cudaMalloc */
        site.within = meaning_of(judge->trace, row);
    return site;
}

static void add_piece(struct judge *judge, const struct gpu_stretch *gap, double ns,
                      struct idle_reason meanwhile, const struct activity_row *wait)
{
    if (ns > 0)
        *array_push(&judge->pieces) = (struct idle_piece){
            gap->end_ns, gap->start_ns, ns / (double)(gap->end_ns - gap->start_ns),
            wait ? (struct idle_reason){IDLE_SYNCHRONISING, outer_site_of(judge->trace, wait)}
                 : meanwhile,
            meanwhile};
}

/* A host that had not waited would have launched ahead, for as long as the GPU was still busy. That
 * lead would have hidden as much of the idle time that follows. */
static void follow_waits(struct judge *judge, int64_t until_ns)
{
    const activity_list *waits = &judge->rank->waits;
    for (; judge->next_wait < waits->count && waits->items[judge->next_wait]->end_ns <= until_ns;
         judge->next_wait++) {
        const struct activity_row *wait = waits->items[judge->next_wait];
        double blocked_ns = windows_overlap_ns(&judge->busy, wait->start_ns, wait->end_ns);
        if (blocked_ns > judge->lead_ns) {
            judge->wait = wait;
            judge->lead_ns = blocked_ns;
        }
    }
}

/* A call may go on waiting though the GPU seems idle, as while a copy is staged. Returns for how
 * long. */
static double add_blocked_piece(struct judge *judge, const struct gpu_stretch *gap, double most_ns)
{
    const activity_list *waits = &judge->rank->waits;
    double ns = fmin(most_ns, windows_overlap_ns(&judge->waits, gap->start_ns, gap->end_ns));
    if (!(ns > 0))
        return 0;
    size_t next = judge->next_wait;
    const struct activity_row *wait =
        waits->items[next < waits->count && (!next || waits->items[next]->start_ns < gap->end_ns)
                         ? next
                         : next - 1];
    add_piece(judge, gap, ns,
              (struct idle_reason){IDLE_SYNCHRONISING, outer_site_of(judge->trace, wait)}, NULL);
    return ns;
}

static void judge_gap(struct judge *judge, const struct gpu_stretch *gap)
{
    const struct gpu_trace *trace = judge->trace;
    const struct gpu_op *next = gap->next;
    double left_ns = (double)(gap->end_ns - gap->start_ns);
    if (next->issue_ns <= gap->start_ns &&
        (!next->launch || next->launch->end_ns <= gap->start_ns)) {
        add_piece(judge, gap, left_ns, (struct idle_reason){IDLE_QUEUED}, NULL);
        return;
    }
    double input_ns = windows_overlap_ns(&judge->input, gap->start_ns, gap->end_ns),
           gloo_ns = fmin(left_ns - input_ns,
                          windows_overlap_ns(&judge->collectives, gap->start_ns, gap->end_ns));
    if (input_ns > 0)
        add_piece(judge, gap, input_ns,
                  (struct idle_reason){IDLE_INPUT,
                                       site_of(trace, last_before(&judge->inputs, gap->end_ns))},
                  NULL);
    add_piece(judge, gap, gloo_ns, (struct idle_reason){IDLE_HOST_COLLECTIVE}, NULL);
    left_ns -= input_ns + gloo_ns;
    follow_waits(judge, gap->end_ns);
    left_ns -= add_blocked_piece(judge, gap, left_ns);
    struct idle_reason meanwhile =
        left_ns > LONGEST_LAUNCH_GAP_NS
            ? (struct idle_reason){IDLE_HOST, busy_site(judge, gap)}
            : (struct idle_reason){IDLE_LAUNCHING, {.frame = site_of(trace, next->launch).frame}};
    double hidden_ns = fmin(left_ns, judge->lead_ns);
    judge->lead_ns -= hidden_ns;
    add_piece(judge, gap, hidden_ns, meanwhile, judge->wait);
    add_piece(judge, gap, left_ns - hidden_ns, meanwhile, NULL);
}

idle_piece_list idle_pieces_of(const struct gpu_trace *trace, const struct gpu_rank *rank,
                               const gpu_stretch_list *stretches)
{
    struct judge judge = {trace, rank};
    array_each (stretch, stretches)
        if (stretch->state != GPU_IDLE && rank->waits.count)
            windows_add_times(&judge.busy, stretch->start_ns, stretch->end_ns);
    array_each (row, &rank->host) {
        if (meaning_of(trace, *row)->use != USE_INPUT)
            continue;
        windows_add_times(&judge.input, (*row)->start_ns, (*row)->end_ns);
        *array_push(&judge.inputs) = *row;
    }
    array_each (op, &rank->ops)
        if (!is_in_span(trace, op))
            windows_add_times(&judge.collectives, op->row->start_ns, op->row->end_ns);
    array_each (wait, &rank->waits)
        windows_add_times(&judge.waits, (*wait)->start_ns, (*wait)->end_ns);
    windows_finish(&judge.waits);
    windows_finish(&judge.busy);
    windows_finish(&judge.input);
    windows_finish(&judge.collectives);
    array_each (stretch, stretches)
        if (stretch->state == GPU_IDLE)
            judge_gap(&judge, stretch);
    array_free(&judge.waits);
    array_free(&judge.busy);
    array_free(&judge.input);
    array_free(&judge.collectives);
    array_free(&judge.inputs);
    return judge.pieces;
}
