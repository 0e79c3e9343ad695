#include "ptrace/sampler.h"

#include <math.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "process/descriptors.h"
#include "process/procfs.h"
#include "ptrace/affinity.h"
#include "ptrace/budget.h"
#include "ptrace/interpreters.h"
#include "ptrace/observer.h"
#include "ptrace/rota.h"
#include "ptrace/schedule.h"
#include "ptrace/tasks.h"
#include "ptrace/thread_state.h"
#include "ptrace/wakeup.h"
#include "ptrace/weights.h"

/* From the preemption of a thread to our first instruction on its CPU. */
#define LEAST_SWITCH_NS 30000
#define MOST_SWITCH_NS 200000
#define PROMPT_STOP_NS 250000
#define CONTENTION_NS 700000 /* of waiting between two looks; firn and its agent cause less */
#define WATCHING_NS (50 * NS_PER_MS)   /* between two looks for new threads, outside the window */
#define STOPPING_NS 500000             /* a thread that takes longer to stop is in a long call */
#define FLOATS_GAP_NS (20 * NS_PER_MS) /* between two stops for a floating-point state */
#define SETTLING_NS (200 * NS_PER_MS)
enum {
    CALM_ROUNDS = 128, /* after so many with nothing new to see, rounds are longer: */
    CALM_STRETCH = 4,
    STILL_ROUNDS =
        160, /* after so many in which nothing ran, all threads get an idle one's looks */
    MOST_MISSED_PERIODS = 64,
    CONTENDED_ROUNDS = 32,
    COMPANY_ROUNDS = 16,    /* for which a thread counts as one that another may wait for */
    CLEAN_FLOATS_GAPS = 12, /* for which a thread that has met no denormal is left alone */
    FREE_RESTARTS = 3,
    LOOKS_PER_SERVING = 8, /* a stopped thread waits for no more looks at others */
    WATCHING_REST = 500,   /* the pause after watching, as a multiple of its cost */
};

struct sampler {
    pid_t child;
    struct mailbox *mailbox; /* which sets the pace: the timer's, or else that of the states */
    bool is_timer, may_read, may_stop, is_rank;
    struct tasks tasks;
    struct rota rota;
    struct observer observer;
    pid_list attached;
    struct schedule schedule;
    struct wakeups wakeups;
    int64_t round, due_ns, period_ns;
    int64_t calm_stretch; /* a factor of period_ns */
    int64_t ran_in_round; /* the last in which a thread ran */
    int64_t covered_ns;   /* the end of the time for which the rounds so far stand */
    pid_t last_stopped;
    int64_t company_until_round, floats_due_ns;
    struct budget budget;
    struct affinity affinity;
    bool is_watching; /* it takes no samples now */
};

static struct thread *attached_thread(const struct sampler *sampler, const pid_t *tid)
{
    return map_find(&sampler->tasks.threads, tid);
}

/* A thread that had waited for a CPU since before the round was not spending CPU time. The one that
 * we displaced began to wait when we woke. */
static bool was_on_cpu(const struct thread *thread, const struct schedstat *now)
{
    return now->waiting_ns - thread->seen.waiting_ns <= now_ns() - thread->visit.start_ns;
}

/* What is read of a thread while it stands. */
struct sample {
    struct note cpu;    /* for the timer; or else for its Python frames or floating-point state */
    struct note kernel; /* if it is of the kind NOTE_STATE */
};

/* Perf events do not tell the vector registers, which show denormal operands. */
static bool is_due_for_floats(const struct sampler *sampler, const struct thread *thread)
{
    int64_t now = now_ns();
    return sampler->mailbox->wants_floats && now >= sampler->floats_due_ns &&
           now >= thread->floats_due_ns;
}

static void plan_floats(struct sampler *sampler, struct thread *thread, bool may_be_denormal)
{
    int64_t now = now_ns(), gap_ns = FLOATS_GAP_NS * sampler->mailbox->thinning;
    sampler->floats_due_ns = now + gap_ns;
    thread->floats_due_ns = now + gap_ns * (may_be_denormal ? 2 : CLEAN_FLOATS_GAPS);
}

static void read_registers(struct sampler *sampler, struct thread *thread,
                           const struct python_stack *python, struct note *note)
{
    struct float_state floats = {0};
    uint64_t registers[REGISTER_COUNT];
    registers_to_dwarf(&thread->stop.registers, registers);
    bool wants_floats = sampler->is_timer || !python || is_due_for_floats(sampler, thread);
    if (wants_floats)
        floats_get(thread->key, &floats);
    if ((sampler->is_timer || python || floats.may_be_denormal) &&
        thread_copy_stack(thread, python, registers, sampler->mailbox, note))
        sampler->mailbox->payloads[note->payload].floats = floats;
    if (wants_floats)
        plan_floats(sampler, thread, floats.may_be_denormal);
}

static struct sample read_sample(struct sampler *sampler, struct thread *thread, bool counts)
{
    struct sample sample = {{NOTE_SAMPLE, NO_PAYLOAD, thread->pid, thread->key,
                             .is_late = thread->visit.is_late, .time_ns = now_ns()}};
    const struct python_stack *python =
        counts ? thread_python_stack(&sampler->tasks, thread) : NULL;
    if (counts && (sampler->is_timer || python || is_due_for_floats(sampler, thread)))
        read_registers(sampler, thread, python, &sample.cpu);
    if (sampler->observer.mailbox && (counts || syscall_was_interrupted(&thread->stop.registers)))
        sample.kernel = observer_see_stop(&sampler->observer, thread, python);
    sample.cpu.state = sample.kernel.state;
    return sample;
}

static void post_sample(struct sampler *sampler, struct thread *thread, struct sample sample,
                        const struct schedstat *now)
{
    struct mailbox *mailbox = sampler->mailbox;
    struct process *process = map_find(&sampler->tasks.processes, &thread->pid);
    tasks_tell_mappings(&sampler->tasks, thread, sample.cpu.pc, sample.cpu.time_ns);
    if (process)
        sample.cpu.weight_ns = sample.kernel.weight_ns =
            weigh_sample(thread, process, now, mailbox->period_ns * mailbox->thinning);
    thread->sampled_in_round = sampler->round;
    if (sampler->is_timer)
        sample_post(mailbox, &sample.cpu);
    else if (sample.cpu.payload != NO_PAYLOAD)
        note_post(mailbox, &sample.cpu);
    if (sample.kernel.kind == NOTE_STATE)
        note_post(sampler->observer.mailbox, &sample.kernel);
}

/* A call that loses its work when it starts again, as a large fork does on old kernels, must get
 * the time to finish. */
static void note_restart(const struct sampler *sampler, struct thread *thread, bool restarts)
{
    thread->restarts = restarts ? thread->restarts + 1 : 0;
    if (thread->restarts > FREE_RESTARTS)
        thread->resting_until_round =
            sampler->round + (thread->restarts - FREE_RESTARTS) * thread->restarts;
}

static void note_contention(struct thread *thread, const struct schedstat *before,
                            const struct schedstat *after)
{
    if (after->waiting_ns - before->waiting_ns > CONTENTION_NS)
        thread->contended_rounds = CONTENDED_ROUNDS;
}

static void take_floats(struct sampler *sampler, struct thread *thread)
{
    struct note note = {NOTE_SAMPLE, NO_PAYLOAD, thread->pid, thread->key, .time_ns = now_ns()};
    if (syscall_was_interrupted(&thread->stop.registers))
        observer_see_stop(&sampler->observer, thread, NULL);
    else
        read_registers(sampler, thread, NULL, &note);
    stop_release(&thread->stop);
    if (note.payload != NO_PAYLOAD)
        note_post(sampler->mailbox, &note);
}

/* Where firn loses its CPU to the thread in the middle of a round, it gets it back when the thread
 * next asks the scheduler, as for its CPU time. The thread has then chosen the moment. */
static bool has_chosen_moment(const struct thread *thread, int64_t met_ns)
{
    int64_t call = syscall_at_stop(&thread->stop.registers).number;
    return !thread->visit.is_from_afar && met_ns - thread->visit.start_ns > PROMPT_STOP_NS &&
           (call == SYS_clock_gettime || call == SYS_getrusage || call == SYS_times);
}

static void take_sample(struct sampler *sampler, struct thread *thread)
{
    struct schedstat now = thread->seen;
    int64_t met_ns = now_ns();
    bool restarts = syscall_was_interrupted(&thread->stop.registers);
    bool counts =
        schedstat_read(thread->schedstat_fd, &now) && was_on_cpu(thread, &now) && !restarts;
    if (counts && has_chosen_moment(thread, met_ns)) {
        thread->passed_over_ns += thread->visit.period_ns;
        counts = false;
    }
    struct sample sample = read_sample(sampler, thread, counts);
    stop_release(&thread->stop);
    /* The accounts leave this time over, but it is no wait of the thread's own. */
    int64_t stood_ns = now_ns() - met_ns + LEAST_SWITCH_NS;
    thread->observed.owed_ns -= stood_ns;
    sampler->budget.python_stood_ns += thread->runs_python ? stood_ns : 0;

    note_restart(sampler, thread, restarts);
    if (counts || restarts)
        affinity_note_stop(thread, thread->visit.is_from_afar,
                           syscall_is_returning(&thread->stop.registers) ||
                               sample.kernel.kind == NOTE_STATE);
    if (affinity_is_needed(thread)) { /* it may have woken on another CPU */
        int cpu = thread->cpu;
        thread_state(&sampler->tasks, thread);
        /* Perf events tell how long it is in the kernel, so those stops may be biased. */
        if (!sampler->is_timer && thread->cpu != cpu)
            affinity_give_up(thread);
    }
    if (counts)
        post_sample(sampler, thread, sample, &now);
    note_contention(thread, &thread->seen, &now);
    thread->seen = now;
}

static bool is_listed(const struct sampler *sampler, pid_t tid)
{
    array_each (listed, &sampler->attached)
        if (*listed == tid)
            return true;
    return false;
}

static void note_attached(struct sampler *sampler, pid_t tid)
{
    if (!is_listed(sampler, tid))
        *array_push(&sampler->attached) = tid;
}

static void follow_renumbering(struct sampler *sampler, const struct thread *thread)
{
    struct thread *leader = map_find(&sampler->tasks.threads, &thread->pid);
    if (!leader || leader == thread)
        return;
    stop_reconcile(&leader->stop);
    if (leader->stop.phase != STOP_NONE)
        note_attached(sampler, leader->key);
}

static void serve_stops(struct sampler *sampler)
{
    pid_list *attached = &sampler->attached;
    for (size_t i = 0; i < attached->count;) {
        struct thread *thread = attached_thread(sampler, &attached->items[i]);
        enum stop_news news =
            thread->stop.phase ? stop_poll(&thread->stop, sampler->child) : STOP_NO_NEWS;
        if (news == STOP_REACHED && thread->visit.is_for_floats)
            take_floats(sampler, thread);
        else if (news == STOP_REACHED)
            take_sample(sampler, thread);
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
        if (attached_thread(sampler, tid)->pid == pid)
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
        serve_stops(sampler);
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

/* It may not be stopped now, or has been asked to and is in a call that cannot be interrupted. */
static void observe_only(struct sampler *sampler, struct thread *thread)
{
    struct schedstat now;
    if (sampler->observer.mailbox && schedstat_read(thread->schedstat_fd, &now)) {
        thread_is_runnable(thread);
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
        thread_is_runnable(thread);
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

/* False if the thread is gone. */
static bool visit(struct sampler *sampler, struct thread *thread, struct visit round)
{
    if (thread->stop.phase == STOP_REQUESTED || sampler->round < thread->resting_until_round) {
        observe_only(sampler, thread);
        return true;
    }
    struct schedstat before = thread->seen;
    if (!schedstat_read(thread->schedstat_fd, &thread->seen))
        return false;
    rota_note_look(&sampler->tasks, thread);
    bool has_run = thread->was_passed_over || thread->seen.timeslices != before.timeslices ||
                   thread->seen.cpu_ns != before.cpu_ns;
    thread->contended_rounds -= has_run && thread->contended_rounds > 0;
    note_contention(thread, &before, &thread->seen);
    sampler->ran_in_round = has_run ? sampler->round : sampler->ran_in_round;
    thread->idle_rounds = has_run ? 0 : thread->idle_rounds + 1;
    enum thread_state state = has_run ? thread_state(&sampler->tasks, thread) : THREAD_NOT_RUNNING;
    thread->untouchable_rounds += state == THREAD_LEAVE_ALONE;
    thread->was_passed_over = state != THREAD_NOT_RUNNING;
    thread->stride = thread->was_idle ? sampler->rota.stride : 1;
    follow_python(sampler, thread, has_run);
    observe(sampler, thread, &thread->seen, has_run);
    if (!wants_stop(sampler, thread)) {
        thread->sampled_cpu_ns = thread->untouchable_rounds = thread->pinned_samples = 0;
        if (state == THREAD_RUNNING && sampler->may_stop && is_due_for_floats(sampler, thread)) {
            thread->visit = (struct visit){round.start_ns, .is_for_floats = true};
            plan_floats(sampler, thread, false);
            request_stop(sampler, thread);
        }
        return true;
    }
    thread->visit = round;
    thread->visit.period_ns *= thread->stride;
    thread->visit.is_from_afar = thread->cpu != sched_getcpu();
    if (affinity_is_needed(thread) && sampler->affinity.cpu >= 0) {
        if (thread->visit.is_from_afar)
            return true;
        thread->visit.period_ns *= sampler->affinity.cpu_count;
    }
    if (state != THREAD_RUNNING)
        return true;
    bool may_be_waiting =
        thread->contended_rounds || thread->sampled_in_round != sampler->round - 1;
    bool is_transferring = thread->stop.phase == STOP_TRANSFERRING;
    if ((may_be_waiting || is_transferring) &&
        thread_was_waiting(&sampler->tasks, thread, round.start_ns))
        thread->was_passed_over = false;
    else if (is_transferring) /* it is still in the call at which it last stood */
        post_sample(sampler, thread, read_sample(sampler, thread, true), &thread->seen);
    else
        thread->was_passed_over = !request_stop(sampler, thread);
    return true;
}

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
        if (attached_thread(sampler, tid)->stop.phase == STOP_REQUESTED)
            return true;
    return false;
}

/* Waits a moment for the threads that are still attached. */
static void settle(struct sampler *sampler, bool awaits_transfers, int64_t most_ns)
{
    int64_t end_ns = now_ns() + most_ns;
    for (serve_stops(sampler);
         (awaits_transfers ? sampler->attached.count > 0 : awaits_stop(sampler)) &&
         now_ns() < end_ns;
         serve_stops(sampler))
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
        struct thread *thread = map_find(&tasks->threads, &sampler->rota.due.items[i]);
        if (!visit(sampler, thread, round) && !is_listed(sampler, thread->key))
            forget(sampler, thread);
        if (i && i % LOOKS_PER_SERVING == 0)
            serve_stops(sampler);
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
            observe_only(sampler, thread);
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
        array_each (tid, &sampler->attached)
            stop_reconcile(&attached_thread(sampler, tid)->stop);
    serve_stops(sampler);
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
    array_each (tid, &sampler->attached)
        stop_reconcile(&attached_thread(sampler, tid)->stop);
    serve_stops(sampler);
    int64_t spent_ns = -clock_ns(CLOCK_THREAD_CPUTIME_ID);
    tasks_discover(tasks);
    tasks->fresh.count = 0;
    for (size_t i = tasks->threads.count; i-- > 0;) {
        struct thread *thread = (struct thread *)tasks->threads.entries + i;
        if (!is_listed(sampler, thread->key) &&
            !schedstat_read(thread->schedstat_fd, &thread->seen))
            tasks_forget(tasks, thread);
    }
    spent_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID);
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
        stop_hurry(&attached_thread(sampler, tid)->stop);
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
        serve_stops(&sampler);
        if (target) {
            target_take_signal(target, number);
        } else if (number && number != SIGCHLD) {
            settle(&sampler, false, SETTLING_NS); /* passing a signal on takes a while */
            signals_relay(&info, child, witnesses);
        }
        if (now_ns() >= sampler.due_ns)
            do_what_is_due(&sampler);
    }
    let_go(&sampler);
}
