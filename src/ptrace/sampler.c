#include "ptrace/sampler.h"

#include <math.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "process/descriptors.h"
#include "ptrace/interpreters.h"
#include "ptrace/visit.h"

#define MOST_SWITCH_NS 200000
#define WATCHING_NS (50 * NS_PER_MS) /* between two looks for new threads, outside the window */
#define STOPPING_NS 500000           /* a thread that takes longer to stop is in a long call */
#define SETTLING_NS (200 * NS_PER_MS)
enum {
    CALM_ROUNDS = 128, /* after so many with nothing new to see, rounds are longer: */
    CALM_STRETCH = 4,
    STILL_ROUNDS = 160, /* after so many without a run, all threads get an idle one's looks */
    MOST_MISSED_PERIODS = 64,
    LOOKS_PER_SERVING = 8, /* a stopped thread waits for no more looks at others */
    WATCHING_REST = 500,   /* the pause after watching, as a multiple of its cost */
};

static void forget(struct sampler *sampler, struct thread *thread)
{
    if (sampler->observer.mailbox)
        observer_take_leave(&sampler->observer, thread, false);
    thread_leave_python(thread, sampler->mailbox);
    tasks_forget(&sampler->tasks, thread);
}

static bool awaits_stop(const struct sampler *sampler)
{
    array_each (tid, &sampler->attached)
        if (tasks_thread(&sampler->tasks, *tid)->stop.phase == STOP_REQUESTED)
            return true;
    return false;
}

static void reconcile_stops(struct sampler *sampler)
{
    array_each (tid, &sampler->attached)
        stop_reconcile(&tasks_thread(&sampler->tasks, *tid)->stop);
}

/* Waits a moment for the threads that are still attached. */
static void settle(struct sampler *sampler, bool awaits_transfers, int64_t most_ns)
{
    int64_t end_ns = now_ns() + most_ns;
    for (visit_serve_stops(sampler);
         (awaits_transfers ? sampler->attached.count > 0 : awaits_stop(sampler)) &&
         now_ns() < end_ns;
         visit_serve_stops(sampler))
        signals_await_child(end_ns);
}

static void run_round(struct sampler *sampler)
{
    struct tasks *tasks = &sampler->tasks;
    struct visit round = {now_ns(), sampler->schedule.period_start_ns - sampler->covered_ns};
    enum wakeup wakeup = wakeup_judge(&sampler->wakeups, round.start_ns - sampler->due_ns);
    if (wakeup == WAKEUP_LATE)
        return;
    round.start_ns -= (int64_t)fmax(
        LEAST_SWITCH_NS, fmin((double)(round.start_ns - sampler->due_ns), MOST_SWITCH_NS));
    round.is_late = wakeup == WAKEUP_USUALLY_LATE;
    /* What ran while firn was stopped, or passed a signal on, is unknown. */
    if (round.period_ns > MOST_MISSED_PERIODS * sampler->period_ns)
        round.period_ns = MOST_MISSED_PERIODS * sampler->period_ns;
    sampler->covered_ns = sampler->schedule.period_start_ns;
    sampler->round++;
    sampler->budget.rounds++;
    tasks_discover(tasks);
    observer_begin_round(&sampler->observer, round.period_ns);
    rota_choose(&sampler->rota, tasks, (double)sampler->calm_stretch);
    for (size_t i = sampler->rota.due.count; i-- > 0;) {
        struct thread *thread = tasks_thread(tasks, sampler->rota.due.items[i]);
        if (!visit_thread(sampler, thread, round) && !visit_is_attached(sampler, thread->key))
            forget(sampler, thread);
        if (i && i % LOOKS_PER_SERVING == 0)
            visit_serve_stops(sampler);
    }
    if (observer_will_read_files(&sampler->observer)) /* no thread should stand meanwhile */
        settle(sampler, false, STOPPING_NS);
    observer_end_round(&sampler->observer);
}

/* A process that has ended but was not waited for still tells its last figures. */
static void observe_last(struct sampler *sampler)
{
    if (!sampler->observer.mailbox || sampler->is_watching)
        return;
    observer_begin_round(&sampler->observer, 0);
    map_each (struct thread, thread, &sampler->tasks.threads)
        if (!thread->observed.blocked_since_ns || thread->key == thread->pid)
            visit_without_stop(sampler, thread);
    map_each (struct thread, thread, &sampler->tasks.threads)
        observer_take_leave(&sampler->observer, thread, true);
    observer_end_round(&sampler->observer);
}

/* The timer needs its pace while any thread runs. The accounts keep for any length of time. */
static int64_t choose_stretch(const struct sampler *sampler)
{
    int64_t still_rounds = sampler->round - sampler->ran_in_round,
            calm_rounds = sampler->is_timer ? still_rounds : sampler->observer.calm_rounds;
    if (now_ns() < sampler->rota.alert_until_ns)
        return 1;
    return still_rounds > STILL_ROUNDS ? IDLE_STRIDE : calm_rounds > CALM_ROUNDS ? CALM_STRETCH : 1;
}

static void plan_round(struct sampler *sampler)
{
    const struct mailbox *mailbox = sampler->mailbox;
    int64_t now = now_ns();
    if (budget_review(&sampler->budget, mailbox, now))
        reconcile_stops(sampler);
    visit_serve_stops(sampler);
    sampler->calm_stretch = choose_stretch(sampler);
    sampler->period_ns =
        (int64_t)((double)(mailbox->period_ns * mailbox->thinning * sampler->calm_stretch) *
                  sampler->budget.stretch);
    sampler->due_ns = schedule_next(&sampler->schedule, sampler->period_ns, now,
                                    sampler->round < sampler->company_until_round);
}

/* Outside the window nothing is stopped, but threads and processes are still followed. */
static void watch_only(struct sampler *sampler)
{
    struct tasks *tasks = &sampler->tasks;
    reconcile_stops(sampler);
    visit_serve_stops(sampler);
    int64_t spent_ns = -thread_cpu_ns();
    tasks_discover(tasks);
    tasks->fresh.count = 0;
    for (size_t i = tasks->threads.count; i-- > 0;) {
        struct thread *thread = (struct thread *)tasks->threads.entries + i;
        if (!visit_is_attached(sampler, thread->key) &&
            !schedstat_read(thread->schedstat_fd, &thread->seen))
            tasks_forget(tasks, thread);
    }
    spent_ns += thread_cpu_ns();
    int64_t now = now_ns(), pause_ns = WATCHING_NS + WATCHING_REST * spent_ns;
    int64_t edge_ns = window_next_edge_ns(mailbox_window(sampler->mailbox), now);
    sampler->due_ns = edge_ns - now < pause_ns ? edge_ns : now + pause_ns;
    sampler->is_watching = true;
}

static void begin_rounds(struct sampler *sampler)
{
    sampler->tasks.walk_at_ns = 0;
    if (sampler->is_watching)
        tasks_discover(&sampler->tasks);
    map_each (struct thread, thread, &sampler->tasks.threads) {
        *array_push(&sampler->tasks.fresh) = thread->key;
        if (sampler->is_watching && schedstat_read(thread->schedstat_fd, &thread->seen) &&
            sampler->observer.mailbox)
            observer_pass_over(&sampler->observer, thread);
    }
    sampler->is_watching = false;
    sampler->schedule.period_start_ns = sampler->covered_ns = now_ns();
    sampler->budget = budget_start();
    plan_round(sampler);
}

static void do_what_is_due(struct sampler *sampler)
{
    if (!window_holds(mailbox_window(sampler->mailbox), now_ns())) {
        observe_last(sampler);
        watch_only(sampler);
    } else if (sampler->is_watching) {
        begin_rounds(sampler);
    } else {
        run_round(sampler);
        plan_round(sampler);
    }
}

static bool has_ended(pid_t child)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)child, &info, WEXITED | WNOHANG | WNOWAIT) < 0 ||
           (info.si_pid && info.si_code != CLD_TRAPPED);
}

static void let_go(struct sampler *sampler)
{
    settle(sampler, true, SETTLING_NS);
    array_each (tid, &sampler->attached)
        stop_hurry(&tasks_thread(&sampler->tasks, *tid)->stop);
    settle(sampler, true, SETTLING_NS);
    observe_last(sampler);
    observer_free(&sampler->observer);
    affinity_restore(&sampler->affinity);
    sampler->tasks.walk_at_ns = 0;
    tasks_discover(&sampler->tasks); /* the agent names those that outlive the command */
    rota_free(&sampler->rota);
    tasks_free(&sampler->tasks);
    wakeups_close(&sampler->wakeups);
    array_free(&sampler->attached);
    signal(SIGCHLD, SIG_DFL);
}

void ptrace_sample_until_exit(const struct sampling_orders *orders, struct witnesses *witnesses)
{
    pid_t child = orders->child;
    struct target *target = orders->target;
    struct sampler sampler = {
        .child = target ? 0 : child, /* a target's end must go on to its own parent */
        .is_watching = target,
        .mailbox = orders->timer ? orders->timer : orders->states,
        .is_timer = orders->timer,
        .may_read = orders->reach >= REACH_STACKS,
        .may_stop = orders->reach == REACH_STOPS,
        .is_rank = orders->is_rank,
        .wakeups = wakeups_open(orders->reach >= REACH_STACKS),
    };
    descriptors_raise_limit();
    affinity_init(&sampler.affinity);
    tasks_init(&sampler.tasks, child, orders->timer, orders->marker);
    if (target)
        tasks_take_baseline(&sampler.tasks);
    observer_init(&sampler.observer, orders->states, &sampler.tasks, sampler.may_read);
    begin_rounds(&sampler);
    for (int64_t pinned_round = 0; target ? !target_is_done(target) : !has_ended(child);) {
        /* A thread that is slow to stop must not tie us to its CPU. */
        if (sampler.round - pinned_round > awaits_stop(&sampler)) {
            affinity_update(&sampler.affinity, &sampler.tasks, &sampler.rota.due);
            pinned_round = sampler.round;
        }
        siginfo_t info;
        int number = signals_await(sampler.due_ns, &info);
        visit_serve_stops(&sampler);
        if (target) {
            target_take_signal(target, number);
        } else if (number && number != SIGCHLD) {
            settle(&sampler, false, SETTLING_NS); /* passing a signal on takes a while */
            signals_relay(&info, child, witnesses);
        }
        if (now_ns() >= sampler.due_ns ||
            (sampler.is_watching && window_holds(mailbox_window(sampler.mailbox), now_ns())))
            do_what_is_due(&sampler);
    }
    let_go(&sampler);
}
