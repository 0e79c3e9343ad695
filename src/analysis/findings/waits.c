/* The diagnoses of blocked threads: locks, sleeps, files, and whatever else stalls a rank. */
#include <inttypes.h>
#include <math.h>

#include "analysis/findings/diagnoses.h"
#include "base/memory.h"
#include "base/units.h"

#define MOST_OF 0.5
#define LEAST_OVERLAP 0.15
#define LESSER_CAUSE_SHARE 0.2

/* The waits of one kind in one function: a cure mends them together. */
struct group {
    struct group_key {
        const char *function;
        int64_t kind;
    } key;
    const struct wait *longest;
    double seconds, held, shared, sync_seconds, small_seconds;
    double gain;       /* of the job, without these waits */
    int64_t late_rank; /* that they make late, or NO_ROW */
};

/* Ranks, input and the GIL have diagnoses of their own. */
static bool is_told_here(const struct wait *wait)
{
    return !is_communication(wait->key.part) && wait->key.part != PART_INPUT &&
           !wait->feeds_loader && !text_equal(wait->key.what, WHAT_GIL);
}

static void weigh_ranks(struct group *group, const struct results *results)
{
    double *held = memory_new(results->ranks->count, sizeof *held);
    array_each (wait, results->waits)
        if (wait->key.kind == group->key.kind && wait->key.place.function == group->key.function &&
            is_told_here(wait))
            array_each (rank, &wait->held_by_rank)
                held[rank->rank] += rank->seconds;
    struct hold_up hold_up = hold_up_of(results, held);
    group->held = hold_up.seconds;
    group->gain = hold_up.gain;
    group->late_rank = hold_up.late_rank;
    free(held);
}

static struct map group_waits(const struct results *results, const struct diagnosis_output *out)
{
    struct map groups = MAP_OF(struct group);
    array_each (wait, results->waits) {
        if (!is_told_here(wait) || !wait->held_by_rank.count)
            continue;
        struct group *group =
            map_add(&groups, &(struct group_key){wait->key.place.function, wait->key.kind}, NULL);
        if (!group->longest || wait->counted_seconds > group->longest->counted_seconds)
            group->longest = wait;
        group->seconds += wait->counted_seconds;
        group->held += wait->held_seconds;
        group->shared += wait->shared_seconds;
        group->sync_seconds += call_syncs(wait->key.what) ? wait->counted_seconds : 0;
        group->small_seconds += wait->small_seconds;
    }
    map_each (struct group, group, &groups) {
        bool may_matter = is_notable(out, group->held);
        group->held = 0;
        if (may_matter)
            weigh_ranks(group, results);
    }
    return groups;
}

/* Holders are not kept by lock. The foremost is named if it and this share of all waiting for locks
 * are too large not to overlap. */
static bool add_holders(struct diagnosis_output *out, struct finding *finding, struct buffer *text,
                        const placed_list *holders, double share)
{
    double all = 0;
    array_each (holder, holders)
        all += holder->amount;
    if (!holders->count || !holders->items->place.function ||
        share + holders->items->amount / all < 1 + LEAST_OVERLAP)
        return false;
    add_place(text, " while another thread is in ", holders->items->place);
    add_evidence(out, finding,
                 "while they wait, `%s` takes %.0f%% of the time of the threads that hold a lock",
                 holders->items->place.function, 100 * holders->items->amount / all);
    return true;
}

void diagnose_locks(const struct results *results, struct diagnosis_output *out)
{
    struct map groups = group_waits(results, out);
    double all_seconds = 0;
    map_each (struct group, group, &groups)
        all_seconds += group->key.kind == WAIT_LOCK ? group->seconds : 0;
    map_each (struct group, group, &groups) {
        bool spins = text_equal(group->longest->key.what, WHAT_SPIN_LOCK);
        if (group->key.kind != WAIT_LOCK || (spins && group->longest->threads < 2))
            continue;
        /* Time in the kernel's part of a lock is work that would go too. */
        double on_cpu = fmax(0, group->seconds - results->waits->blocked[PART_LOCK]) /
                        cpus_of_rank(results),
               most = fmin(group->gain, idle_capacity(results, out) + on_cpu);
        if (!is_notable(out, most))
            continue;
        struct finding finding = {"lock", .cause = "lock-contention",
                                  .place = group->longest->key.place};
        struct buffer text = {0};
        buffer_printf(&text, "Threads wait %s for a lock in ", show_seconds(group->seconds).text);
        place_add_text(&text, finding.place);
        add_evidence(out, &finding, "in %s some thread waits there",
                     share_of_run(out, group->held));
        bool is_named = add_holders(out, &finding, &text, &results->waits->lock_holders,
                                    group->seconds / all_seconds);
        buffer_printf(&text, "; %s, or give each thread data of its own",
                      is_named ? "do that work outside the lock"
                               : "take the lock less often or for less long");
        add_promise(out, finding, &text,
                    (struct interval){0.7 * fmin(most, group->shared), 1.2 * most + on_cpu});
        out->has_explained[PART_LOCK] = true;
    }
    map_free(&groups);
}

void diagnose_barriers(const struct results *results, struct diagnosis_output *out)
{
    struct map groups = group_waits(results, out);
    /* While one thread is without a CPU the others wait for it, however even their work. */
    double preempted = results->neighbours->behind[TAKER_OTHERS].held_seconds;
    map_each (struct group, group, &groups) {
        double gain =
            fmin(fmin(group->shared, group->gain), idle_capacity(results, out)) - preempted;
        if (!wait_is_at_barrier(group->longest) || !is_notable(out, gain) ||
            !is_work_uneven(out, gain))
            continue;
        struct finding finding = {REGIME_IMBALANCE, .cause = "thread-imbalance",
                                  .place = group->longest->key.place};
        struct buffer text = {0};
        buffer_printf(&text, "Threads wait %s at a barrier in ", show_seconds(group->seconds).text);
        place_add_text(&text, finding.place);
        buffer_add_text(&text, "; give each as much work as the others between two barriers");
        add_evidence(out, &finding, "in %s some thread waits there",
                     share_of_run(out, group->held));
        add_promise(out, finding, &text, (struct interval){0.6 * gain, 1.25 * gain});
    }
    map_free(&groups);
}

/* What is said of a stall, and what share of it a cure is expected to gain. */
struct remedy {
    const char *cause, *doing, *advice;
    struct interval gain;
};

static struct remedy remedy_for(const struct group *group)
{
    const struct interval all = {0.8, 1.1}, most = {0.7, 1.25}, some = {0.5, 1};
    switch (group->key.kind) {
    case WAIT_SLEEP:
        return (struct remedy){"sleep", "sleeps", "wait for the event itself, or sleep less", all};
    case WAIT_IO:
        if (group->sync_seconds >= MOST_OF * group->seconds)
            return (struct remedy){"file-sync", "waits for data to reach the disk",
                                   "sync less often, or in a thread of its own", most};
        if (group->small_seconds >= MOST_OF * (group->seconds - group->sync_seconds))
            return (struct remedy){
                "small-io", "reads or writes in small pieces",
                "flush less often or buffer more, so that a call moves a MiB or so", most};
        return (struct remedy){
            "slow-io", "waits for files",
            "move less data, use fewer files or a faster file system, or overlap it with work",
            some};
    case WAIT_PIPE:
        return (struct remedy){NULL, "waits for a pipe or a terminal",
                               "speed up what is at its other end, or work meanwhile"};
    case WAIT_NETWORK:
        if (text_equal(group->longest->key.what, WHAT_EVENT_LOOP))
            return (struct remedy){NULL, "has all its coroutines waiting",
                                   "start more of them at once, as with asyncio.gather"};
        return (struct remedy){NULL, "waits for a socket or an event",
                               "ask less often, or work meanwhile"};
    case WAIT_CHILD:
        return (struct remedy){NULL, "waits for a child", "see what the child waits for"};
    case WAIT_GPU:
        return (struct remedy){NULL, "waits for a GPU",
                               "the GPU sets the pace there, so speed up its work or overlap it"};
    default:
        return (struct remedy){NULL, "is blocked",
                               "no thread was seen to run then, so look at what would wake it"};
    }
}

static void add_file(struct diagnosis_output *out, struct finding *finding, struct buffer *text,
                     const struct wait *wait, const file_list *files)
{
    const struct file_use *file = wait->path ? file_named(files, wait->path) : NULL;
    double calls = wait->calls > 0 ? wait->calls
                   : file          ? file->reads + file->writes
                                   : 0,
           bytes = wait->calls > 0 ? wait->bytes
                   : file          ? file_bytes(file)
                                   : 0;
    if (wait->key.what)
        buffer_printf(text, ", most of all in `%s`", wait->key.what);
    if (wait->path)
        buffer_printf(text, " on `%s`", path_base(wait->path));
    if (!(calls > 0 && bytes > 0))
        return;
    add_evidence(out, finding, "%s reads and writes move %s, which is %s each",
                 show_count(calls).text, show_bytes(bytes).text, show_bytes(bytes / calls).text);
    if (text_equal(finding->cause, "small-io"))
        buffer_printf(text, ", with %s calls of %s", show_count(calls).text,
                      show_bytes(bytes / calls).text);
}

static void report_stall(const struct results *results, struct diagnosis_output *out,
                         const struct group *group)
{
    const struct wait *wait = group->longest;
    struct remedy remedy = remedy_for(group);
    bool is_late = group->late_rank != NO_ROW;
    struct finding finding = {is_late                      ? REGIME_IMBALANCE
                              : group->key.kind == WAIT_IO ? "io"
                                                           : "off-cpu",
                              .cost_seconds = group->gain, .cause = remedy.cause,
                              .place = wait->key.place};
    struct buffer text = {0};
    if (is_late)
        buffer_printf(&text, "Load imbalance: rank %" PRId64 " is late, as ", group->late_rank);
    if (wait->key.place.function)
        place_add_text(&text, finding.place);
    else
        buffer_add_text(&text, is_late ? "it" : "The job");
    buffer_printf(&text, " %s for %s", remedy.doing, share_of_run(out, group->held));
    add_evidence(out, &finding,
                 "threads wait %s there, and for %s no other work goes on that would hide it",
                 show_seconds(group->seconds).text, show_seconds(group->held).text);
    if (wait->key.what)
        add_evidence(out, &finding, "%s of that is in `%s`",
                     show_seconds(wait->counted_seconds).text, wait->key.what);
    if (group->key.kind == WAIT_IO)
        add_file(out, &finding, &text, wait, results->files);
    buffer_printf(&text, "; %s", remedy.advice);
    if (fmin(group->sync_seconds, group->small_seconds) >= LESSER_CAUSE_SHARE * group->seconds)
        buffer_printf(&text, ", and %s too",
                      text_equal(remedy.cause, "file-sync") ? "gather the small writes"
                                                            : "sync less often");
    if (is_late)
        out->late_rank = group->late_rank;
    out->has_explained[wait->key.part] = true;
    /* A cure for syncing may leave the writes as they are, and the other way round. */
    double sure = fmax(group->sync_seconds, group->seconds - group->sync_seconds) / group->seconds;
    finding.leads = !remedy.cause;
    if (remedy.cause)
        add_promise(out, finding, &text,
                    (struct interval){remedy.gain.low * sure * group->gain,
                                      remedy.gain.high * group->gain});
    else
        add_advice(out, finding, &text, out->wall_seconds);
}

void diagnose_blocking(const struct results *results, struct diagnosis_output *out)
{
    const double least_unexplained_share = 0.2;
    struct map groups = group_waits(results, out);
    map_each (struct group, group, &groups)
        if (group->key.kind != WAIT_LOCK && !wait_is_at_barrier(group->longest) &&
            is_notable(out, group->gain) &&
            (remedy_for(group).cause ||
             group->gain >= least_unexplained_share * out->wall_seconds.value))
            report_stall(results, out, group);
    map_free(&groups);
}
