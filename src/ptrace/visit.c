#include "ptrace/visit.h"

#include <sched.h>

#include "ptrace/interpreters.h"
#include "ptrace/sample.h"
#include "ptrace/thread_state.h"

enum {
    COMPANY_ROUNDS = 16 /* for which a thread counts as one that another may wait for */
};

bool visit_is_attached(const struct sampler *sampler, pid_t tid)
{
    array_each (listed, &sampler->attached)
        if (*listed == tid)
            return true;
    return false;
}

static void note_attached(struct sampler *sampler, pid_t tid)
{
    if (!visit_is_attached(sampler, tid))
        *array_push(&sampler->attached) = tid;
}

static void follow_renumbering(struct sampler *sampler, const struct thread *thread)
{
    struct thread *leader = tasks_thread(&sampler->tasks, thread->pid);
    if (!leader || leader == thread)
        return;
    stop_reconcile(&leader->stop);
    if (leader->stop.phase != STOP_NONE)
        note_attached(sampler, leader->key);
}

void visit_serve_stops(struct sampler *sampler)
{
    pid_list *attached = &sampler->attached;
    for (size_t i = 0; i < attached->count;) {
        struct thread *thread = tasks_thread(&sampler->tasks, attached->items[i]);
        enum stop_news news =
            thread->stop.phase ? stop_poll(&thread->stop, sampler->child) : STOP_NO_NEWS;
        if (news == STOP_REACHED && thread->visit.is_for_floats)
            sample_take_floats(sampler, thread);
        else if (news == STOP_REACHED)
            sample_take(sampler, thread);
        else if (news == STOP_RENUMBERED)
            follow_renumbering(sampler, thread);
        if (thread->stop.phase == STOP_NONE)
            attached->items[i] = attached->items[--attached->count];
        else
            i++;
    }
}

static bool has_attached_thread(const struct sampler *sampler, pid_t pid)
{
    array_each (tid, &sampler->attached)
        if (tasks_thread(&sampler->tasks, *tid)->pid == pid)
            return true;
    return false;
}

static void note_company(struct sampler *sampler, pid_t stopped)
{
    if (sampler->is_rank || (sampler->last_stopped && sampler->last_stopped != stopped))
        sampler->company_until_round = sampler->round + COMPANY_ROUNDS;
    sampler->last_stopped = stopped;
}

/* A request also fails when a SIGCHLD interrupts it, so serve the pending stops and ask again. */
static bool request_stop(struct sampler *sampler, struct thread *thread)
{
    for (size_t attempts = sampler->attached.count + 2; attempts > 0; attempts--) {
        visit_serve_stops(sampler);
        bool has_sibling = has_attached_thread(sampler, thread->pid);
        if (thread->stop.phase != STOP_NONE) /* an exec has just given us this one */
            return true;
        if (stop_request(&thread->stop, has_sibling)) {
            note_attached(sampler, thread->key);
            note_company(sampler, thread->key);
            sampler->budget.stops++;
            return true;
        }
        follow_renumbering(sampler, thread); /* it may have been in an exec */
        if (!has_sibling)
            break;
    }
    return false;
}

static void observe(struct sampler *sampler, struct thread *thread, const struct schedstat *now,
                    bool has_run)
{
    if (sampler->observer.mailbox)
        observer_look(&sampler->observer, thread, now, has_run);
}

void visit_without_stop(struct sampler *sampler, struct thread *thread)
{
    struct schedstat now;
    if (sampler->observer.mailbox && schedstat_read(thread->schedstat_fd, &now)) {
        thread_refresh(thread);
        thread->stride = 1;
        observe(sampler, thread, &now, true);
    }
}

/* Beside perf events, a stop only tells the Python frames, and which calls and page faults the
 * kernel's time goes to. */
static bool wants_stop(const struct sampler *sampler, const struct thread *thread)
{
    return sampler->is_timer ||
           (sampler->may_stop &&
            (thread->runs_python || observer_wants_stop(&sampler->observer, thread)));
}

/* Python's lines need a steady pace, and the user's own if they have named one. */
static void follow_python(struct sampler *sampler, struct thread *thread, bool has_run)
{
    struct mailbox *mailbox = sampler->mailbox;
    if (!sampler->may_read || (!has_run && thread->image))
        return;
    if (!has_run) /* it has been blocked since before firn came */
        thread_refresh(thread);
    thread_follow_python(&sampler->tasks, thread, mailbox);
    sampler->observer.paths.has_python |= thread->runs_python;
    if (!thread->runs_python || !sampler->may_stop)
        return;
    sampler->observer.calm_rounds = 0;
    if (mailbox->python_period_ns) {
        mailbox->period_ns = mailbox->python_period_ns;
        mailbox->period_is_requested = true;
    }
}

/* Learns what the thread has done since its accounts were as `before`. */
static enum thread_state take_stock(struct sampler *sampler, struct thread *thread,
                                    const struct schedstat *before)
{
    rota_note_look(&sampler->tasks, thread);
    bool has_run = thread->was_passed_over || thread->seen.timeslices != before->timeslices ||
                   thread->seen.cpu_ns != before->cpu_ns;
    thread->contended_rounds -= has_run && thread->contended_rounds > 0;
    sample_note_contention(thread, before, &thread->seen);
    sampler->ran_in_round = has_run ? sampler->round : sampler->ran_in_round;
    thread->idle_rounds = has_run ? 0 : thread->idle_rounds + 1;
    enum thread_state state = has_run ? thread_state(&sampler->tasks, thread) : THREAD_NOT_RUNNING;
    thread->untouchable_rounds += state == THREAD_LEAVE_ALONE;
    thread->was_passed_over = state != THREAD_NOT_RUNNING;
    thread->stride = thread->was_idle ? sampler->rota.stride : 1;
    follow_python(sampler, thread, has_run);
    observe(sampler, thread, &thread->seen, has_run);
    return state;
}

static void stop_only_for_floats(struct sampler *sampler, struct thread *thread,
                                 enum thread_state state, struct visit round)
{
    thread->sampled_cpu_ns = thread->untouchable_rounds = thread->pinned_samples = 0;
    if (state != THREAD_RUNNING || !sampler->may_stop || !sample_wants_floats(sampler, thread))
        return;
    thread->visit = (struct visit){round.start_ns, .is_for_floats = true};
    sample_plan_floats(sampler, thread, false);
    request_stop(sampler, thread);
}

static void sample_if_running(struct sampler *sampler, struct thread *thread,
                              enum thread_state state, struct visit round)
{
    thread->visit = round;
    thread->visit.period_ns *= thread->stride;
    thread->visit.is_from_afar = thread->cpu != sched_getcpu();
    if (affinity_is_needed(thread) && sampler->affinity.cpu >= 0) {
        if (thread->visit.is_from_afar)
            return;
        thread->visit.period_ns *= sampler->affinity.cpu_count;
    }
    if (state != THREAD_RUNNING)
        return;
    bool may_be_waiting =
        thread->contended_rounds || thread->sampled_in_round != sampler->round - 1;
    bool is_transferring = thread->stop.phase == STOP_TRANSFERRING;
    if ((may_be_waiting || is_transferring) &&
        thread_was_waiting(thread, sampler->tasks.own_sched_fd, round.start_ns))
        thread->was_passed_over = false;
    else if (is_transferring)
        sample_repeat(sampler, thread);
    else
        thread->was_passed_over = !request_stop(sampler, thread);
}

bool visit_thread(struct sampler *sampler, struct thread *thread, struct visit round)
{
    if (thread->stop.phase == STOP_REQUESTED || sampler->round < thread->resting_until_round) {
        visit_without_stop(sampler, thread);
        return true;
    }
    struct schedstat before = thread->seen;
    if (!schedstat_read(thread->schedstat_fd, &thread->seen))
        return false;
    enum thread_state state = take_stock(sampler, thread, &before);
    if (wants_stop(sampler, thread))
        sample_if_running(sampler, thread, state, round);
    else
        stop_only_for_floats(sampler, thread, state, round);
    return true;
}
