#include "ptrace/observer.h"

#include <math.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "process/cpu_mask.h"
#include "ptrace/interpreters.h"

/* Two of the kernel's ticks of system time within about a second. One may fall anywhere. */
#define NOTABLE_KERNEL_NS (15 * NS_PER_MS)
#define LONGEST_TICK_NS (10 * NS_PER_MS)
#define NEWBORN_NS 200000 /* of CPU time; what it has read so far is counted later */
#define KERNEL_MEMORY_NS NS_PER_S
enum {
    CORRECTING_LOOKS = 4, /* blocked time catches up with the accounts over this many */
    MOST_OWED_PERIODS = 64,
    LAZINESS = 8, /* in a crowd, a wait is posted after this part of the time that it has lasted */
};

void observer_init(struct observer *observer, struct mailbox *mailbox, struct tasks *tasks,
                   bool reads_calls)
{
    *observer = (struct observer){mailbox, tasks, paths_new(mailbox), reads_calls, now_ns()};
}

void observer_free(struct observer *observer)
{
    paths_free(&observer->paths);
    array_free(&observer->blocked);
}

void observer_begin_round(struct observer *observer, int64_t period_ns)
{
    int64_t now = now_ns();
    observer->elapsed_ns = now - observer->now_ns;
    observer->now_ns = now;
    observer->period_ns = period_ns;
    observer->saw_runner = false;
    observer->calm_rounds++;
}

static struct note note_for(const struct observer *observer, const struct thread *thread,
                            enum note_kind kind, struct state state)
{
    return (struct note){
        kind, NO_PAYLOAD, thread->pid, thread->key, .time_ns = observer->now_ns, .state = state};
}

static void post_amount(const struct observer *observer, const struct thread *thread,
                        struct state state, int64_t amount)
{
    struct note note = note_for(observer, thread, NOTE_STATE, state);
    note.weight = amount;
    if (amount > 0)
        note_post(observer->mailbox, &note);
}

static void post_cpu_times(const struct observer *observer, const struct thread *thread,
                           int64_t ran_ns, int64_t queued_ns)
{
    struct state state = {STATE_RUNNING, .cpu = (int16_t)thread->cpu};
    post_amount(observer, thread, state, ran_ns);
    state.kind = STATE_RUNNABLE;
    if (queued_ns > 0) {
        struct cpu_mask allowed = cpu_mask_of(thread->key);
        state.allowed_cpus = (int16_t)cpu_mask_count(&allowed);
    }
    post_amount(observer, thread, state, queued_ns);
}

static struct traffic *traffic_of(const struct observer *observer, const struct thread *thread)
{
    struct process *process = tasks_process(observer->tasks, thread->pid);
    return process ? &process->traffic : NULL;
}

/* Returns whether the thread has read or written since the last time. */
static bool count_io(const struct observer *observer, struct thread *thread)
{
    struct io_counts before = thread->observed.io, *now = &thread->observed.io;
    struct traffic *traffic = traffic_of(observer, thread);
    if (!traffic || (thread->io_fd < 0 && thread->observed.accounts.cpu_ns < NEWBORN_NS) ||
        !thread_read_io(thread, now))
        return false;
    traffic_add(traffic, thread->key, &before, now);
    return memcmp(&before, now, sizeof before) != 0;
}

static void count_reservations(const struct observer *observer, const struct thread *thread)
{
    struct process *process = tasks_process(observer->tasks, thread->pid);
    if (!process || thread->virtual_bytes <= process->most_virtual_bytes)
        return;
    if (process->most_virtual_bytes)
        post_amount(observer, thread, (struct state){STATE_RESERVED},
                    thread->virtual_bytes - process->most_virtual_bytes);
    process->most_virtual_bytes = thread->virtual_bytes;
}

static void count_kernel_work(const struct observer *observer, struct thread *thread)
{
    struct observed *observed = &thread->observed;
    int64_t faults = thread->faults - observed->faults;
    post_amount(observer, thread, (struct state){STATE_PAGE_FAULTS}, faults);
    count_reservations(observer, thread);
    if (count_io(observer, thread) || faults > 0)
        observed->worked_ns = observer->now_ns;
    observed->has_faulted = faults > 0;
    observed->faults = thread->faults;
    observed->kernel_ns *= exp((double)(observed->looked_ns - observer->now_ns) / KERNEL_MEMORY_NS);
    observed->kernel_ns += (double)(thread->system_ticks - observed->system_ticks) *
                           (double)NS_PER_S / (double)sysconf(_SC_CLK_TCK);
    observed->system_ticks = thread->system_ticks;
}

bool observer_wants_stop(const struct observer *observer, const struct thread *thread)
{
    return thread->observed.kernel_ns > NOTABLE_KERNEL_NS &&
           observer->now_ns - thread->observed.worked_ns < KERNEL_MEMORY_NS;
}

static struct state describe(struct observer *observer, struct thread *thread,
                             const struct call *call)
{
    struct state state = call_describe(call, thread->key, &observer->paths);
    struct traffic *traffic = traffic_of(observer, thread);
    if (thread_waits_for_gil(observer->tasks, thread, call))
        state.object = OBJECT_GIL;
    if (traffic && call_direction(call) != DIRECTIONS)
        traffic_note_sample(traffic, call_direction(call), &state, observer->now_ns);
    return state;
}

/* Whether the thread has stayed in its call while we read its stack. */
static bool has_stood_still(const struct thread *thread)
{
    const struct call *call = &thread->observed.call;
    struct schedstat after;
    struct call again;
    return (schedstat_read(thread->schedstat_fd, &after) &&
            after.timeslices == thread->observed.accounts.timeslices) ||
           (call_of_blocked(thread->pid, thread->key, &again) && again.sp == call->sp &&
            again.pc == call->pc);
}

/* If the stack may have changed meanwhile, a sound one from the same depth stands for it. */
static void copy_blocked_stack(struct observer *observer, struct thread *thread, struct note *note)
{
    struct observed *observed = &thread->observed;
    const struct call *call = &observed->call;
    uint64_t registers[REGISTER_COUNT] = {[REGISTER_SP] = call->sp, [REGISTER_PC] = call->pc};
    const struct python_stack *python = thread_python_stack(observer->tasks, thread);
    bool is_copied = thread_copy_stack(thread, python, registers, observer->mailbox, note);
    bool is_sound = is_copied && has_stood_still(thread);
    bool has_stand_in = observed->told_sp == call->sp && observed->told_pc == call->pc;
    observed->is_told = is_copied || has_stand_in;
    if (has_stand_in && !is_sound) {
        if (is_copied)
            payload_give_back(observer->mailbox, note);
        note->kind = NOTE_STILL;
    } else if (is_copied) {
        tasks_tell_mappings(observer->tasks, thread, call->pc, note->time_ns);
        observed->told_sp = is_sound ? call->sp : 0;
        observed->told_pc = call->pc;
    }
}

static void note_holder(struct observer *observer, const struct thread *waiter)
{
    pid_t owner = call_mutex_owner(&waiter->observed.call, waiter->key);
    struct thread *holder = tasks_thread(observer->tasks, owner);
    if (!holder || holder->pid != waiter->pid || holder->observed.held_ns == observer->now_ns)
        return;
    holder->observed.held_ns = observer->now_ns;
    struct note note =
        note_for(observer, holder, NOTE_HOLDER, (struct state){STATE_RUNNING, .holds_lock = true});
    note_post(observer->mailbox, &note);
}

static void add_blocked_time(struct observer *observer, struct thread *thread, int64_t amount_ns,
                             bool is_new)
{
    struct observed *observed = &thread->observed;
    if (amount_ns <= 0)
        return;
    struct blocked_time *blocked = array_push(&observer->blocked);
    *blocked = (struct blocked_time){
        note_for(observer, thread, observed->is_told ? NOTE_STILL : NOTE_STATE, observed->wait),
        is_new ? observer->now_ns - observer->elapsed_ns : observed->posted_ns,
        is_new ? observer->stalled_ns : observed->stalled_ns,
    };
    blocked->note.weight = amount_ns;
    observed->owed_ns -= amount_ns;
    observed->posted_ns = observer->now_ns;
}

static struct note *last_note(const struct observer *observer)
{
    return &observer->blocked.items[observer->blocked.count - 1].note;
}

/* A stack that cannot be copied now is at a later look. */
static void tell_stack(struct observer *observer, struct thread *thread)
{
    struct observed *observed = &thread->observed;
    if (!observed->is_told && observer->reads_calls && observed->call.pc)
        copy_blocked_stack(observer, thread, last_note(observer));
}

/* A look stands for a period, whatever came before it. A slow correction keeps the sum at the time
 * that the scheduler's accounts leave, which are exact while the thread is blocked. */
static int64_t corrected(const struct observer *observer, struct observed *observed,
                         int64_t fair_ns)
{
    double most = (double)(MOST_OWED_PERIODS * observer->period_ns),
           excess = fmax(-most, fmin((double)(observed->owed_ns - fair_ns), most));
    observed->owed_ns = fair_ns + (int64_t)excess;
    return 1 + fair_ns + (int64_t)fmax(excess / CORRECTING_LOOKS, -(double)fair_ns);
}

/* Asks once more for its call. */
static bool runs_again(struct thread *thread, struct call *call)
{
    if (call_of_blocked(thread->pid, thread->key, call))
        return false;
    thread_refresh(thread);
    return thread->letter == 'R';
}

/* A wait that is over before we can ask for its call is taken to be like the last, if that was
 * short too. Else short waits would go unseen. */
static void begin_wait(struct observer *observer, struct thread *thread, struct call call)
{
    struct observed *observed = &thread->observed;
    bool is_over =
        observer->reads_calls && !call.pc && (observed->was_short || runs_again(thread, &call));
    if (is_over && !observed->was_short)
        return;
    if (!is_over) {
        if (call.number == SYS_restart_syscall && call.pc == observed->interrupted.pc)
            call.number = observed->interrupted.number;
        observed->call = call;
        observed->is_told = false;
    }
    observed->blocked_since_ns = observer->now_ns;
    observer->calm_rounds = 0;
    observed->was_short = true;
    add_blocked_time(observer, thread,
                     corrected(observer, observed, observer->period_ns + observed->head_start_ns),
                     true);
    if (is_over)
        return;
    tell_stack(observer, thread);
    observed->wait =
        call.pc && thread->letter != 'T' ? describe(observer, thread, &call) : (struct state){0};
    observed->wait.kind = STATE_BLOCKED;
    last_note(observer)->state = observed->wait;
}

static bool may_stay_untold(const struct observer *observer, const struct thread *thread)
{
    const struct observed *observed = &thread->observed;
    return tasks_are_crowd(observer->tasks) && thread->key != thread->pid && observed->is_told &&
           observed->wait.object != OBJECT_FILE && observed->wait.object != OBJECT_MUTEX &&
           observer->now_ns - observed->posted_ns <
               (observer->now_ns - observed->blocked_since_ns) / LAZINESS;
}

static void go_on_waiting(struct observer *observer, struct thread *thread)
{
    struct observed *observed = &thread->observed;
    observed->was_short = false;
    if (may_stay_untold(observer, thread))
        return;
    add_blocked_time(observer, thread,
                     corrected(observer, observed, observer->now_ns - observed->posted_ns), false);
    tell_stack(observer, thread);
}

/* A thread that is seldom looked at has spent most of the time since in its old wait. */
static void end_wait(struct observer *observer, struct thread *thread)
{
    struct observed *observed = &thread->observed;
    int64_t unseen_ns =
        observer->now_ns - observer->elapsed_ns - observed->head_start_ns - observed->posted_ns;
    int64_t amount_ns = unseen_ns < observed->owed_ns ? unseen_ns : observed->owed_ns;
    add_blocked_time(observer, thread, amount_ns, false);
    if (amount_ns > 0) /* before the stack of the next wait replaces this one's */
        last_note(observer)->time_ns -= 2;
    observed->blocked_since_ns = 0;
}

static void follow_wait(struct observer *observer, struct thread *thread, bool is_blocked,
                        bool has_woken)
{
    struct observed *observed = &thread->observed;
    struct call call = {0};
    if (observed->blocked_since_ns && is_blocked && !has_woken) {
        go_on_waiting(observer, thread);
    } else {
        if (is_blocked && observer->reads_calls)
            call_of_blocked(thread->pid, thread->key, &call);
        if (observed->blocked_since_ns)
            end_wait(observer, thread);
        if (is_blocked)
            begin_wait(observer, thread, call);
    }
    if (observed->blocked_since_ns && observed->call.number == SYS_futex)
        observed->worked_ns = observer->now_ns;
    if (observed->blocked_since_ns && observed->wait.object == OBJECT_MUTEX)
        note_holder(observer, thread);
}

/* The accounts of a thread that has only run leave some time too: they lag by a tick, which a later
 * look makes good, and a hypervisor may have taken the CPU, which is no wait of the thread's. */
static void owe(const struct observer *observer, struct observed *observed, int64_t left_ns,
                bool has_only_run)
{
    int64_t room_ns = LONGEST_TICK_NS + observer->period_ns - observed->lag_ns;
    left_ns = has_only_run && left_ns > room_ns ? (room_ns > 0 ? room_ns : 0) : left_ns;
    observed->lag_ns = has_only_run ? observed->lag_ns + left_ns : 0;
    observed->owed_ns += left_ns;
}

void observer_look(struct observer *observer, struct thread *thread, const struct schedstat *now,
                   bool has_run)
{
    struct observed *observed = &thread->observed;
    struct schedstat before = observed->accounts;
    int64_t ran_ns = now->cpu_ns - before.cpu_ns, queued_ns = now->waiting_ns - before.waiting_ns;
    bool is_runnable = has_run && (thread->letter == 'R' || thread->letter == 't'),
         is_gone = thread->letter == 'Z' || thread->letter == 'X';
    bool has_only_run =
        is_runnable && !observed->blocked_since_ns && now->timeslices - before.timeslices <= 1;
    if (observed->looked_ns)
        owe(observer, observed, observer->now_ns - observed->looked_ns - ran_ns - queued_ns,
            has_only_run && ran_ns > 0);
    int64_t skipped_ns = (thread->stride - 1) * observer->period_ns - ran_ns - queued_ns;
    observed->head_start_ns = !is_runnable && skipped_ns > 0 ? skipped_ns / 2 : 0;
    observed->accounts = *now;
    observer->saw_runner |= is_runnable;
    /* First, as a wait may last only microseconds. */
    follow_wait(observer, thread, !is_runnable && !is_gone, now->timeslices != before.timeslices);
    post_cpu_times(observer, thread, ran_ns, queued_ns);
    if (has_run)
        count_kernel_work(observer, thread);
    if ((has_run && observed->worked_ns == observer->now_ns) ||
        observed->owed_ns - observed->lag_ns > observer->period_ns)
        observer->calm_rounds = 0;
    observed->looked_ns = observer->now_ns;
}

static void post_blocked_time(const struct observer *observer, const struct blocked_time *blocked)
{
    struct note note = blocked->note;
    struct thread *thread = tasks_thread(observer->tasks, note.tid);
    if (thread) {
        thread->observed.stalled_ns = observer->stalled_ns;
        note.state.holds_lock = thread->observed.held_ns == observer->now_ns;
    }
    double alone = (double)(observer->stalled_ns - blocked->stalled_before_ns) /
                   fmax(1, (double)(observer->now_ns - blocked->since_ns));
    int64_t alone_ns = llround(fmin(1, alone) * (double)note.weight),
            parts_ns[] = {note.weight - alone_ns, alone_ns};
    for (uint8_t is_alone = 0; is_alone < 2; is_alone++) {
        note.state.is_alone = is_alone;
        note.weight = parts_ns[is_alone];
        if (!note.weight)
            continue;
        note_post(observer->mailbox, &note);
        note.kind = note.payload == NO_PAYLOAD ? note.kind : NOTE_STILL;
        note.payload = NO_PAYLOAD;
        note.time_ns++;
    }
}

bool observer_will_read_files(const struct observer *observer)
{
    map_each (struct process, process, &observer->tasks->processes)
        if (traffic_is_due(&process->traffic, observer->now_ns))
            return true;
    return false;
}

void observer_end_round(struct observer *observer)
{
    observer->stalled_ns += observer->saw_runner ? 0 : observer->elapsed_ns;
    array_each (blocked, &observer->blocked)
        post_blocked_time(observer, blocked);
    observer->blocked.count = 0;
    map_each (struct process, process, &observer->tasks->processes)
        traffic_settle(&process->traffic, process->key, &observer->paths, observer->now_ns, false);
}

void observer_pass_over(struct observer *observer, struct thread *thread)
{
    thread_refresh(thread);
    observer->now_ns = now_ns();
    thread->observed =
        (struct observed){thread->seen, .looked_ns = observer->now_ns, .faults = thread->faults,
                          .system_ticks = thread->system_ticks};
    thread_read_io(thread, &thread->observed.io);
}

void observer_take_leave(struct observer *observer, struct thread *thread, bool is_end_of_run)
{
    struct observed *observed = &thread->observed;
    int64_t until_ns = is_end_of_run ? observer->now_ns : observed->looked_ns;
    if (observed->blocked_since_ns)
        add_blocked_time(observer, thread, until_ns - observed->posted_ns, false);
    else if (observed->was_short &&
             until_ns - observed->posted_ns < MOST_OWED_PERIODS * observer->mailbox->period_ns)
        add_blocked_time(observer, thread, observed->owed_ns, false); /* for more of its like */
    observed->blocked_since_ns = 0;
    struct traffic *traffic = traffic_of(observer, thread);
    if (traffic && thread->key == thread->pid)
        traffic_settle(traffic, thread->pid, &observer->paths, observer->now_ns, true);
}

struct note observer_see_stop(struct observer *observer, struct thread *thread,
                              const struct python_stack *python)
{
    const registers_t *registers = &thread->stop.registers;
    struct call call = syscall_at_stop(registers);
    if (syscall_was_interrupted(registers) && call.number != SYS_restart_syscall)
        thread->observed.interrupted = call;
    if (syscall_was_interrupted(registers) ||
        (call.number == NO_CALL &&
         !(thread->observed.has_faulted && page_fault_is_returning(thread->key, registers))))
        return (struct note){NOTE_SAMPLE};
    struct note note = note_for(observer, thread, NOTE_STATE, describe(observer, thread, &call));
    uint64_t dwarf[REGISTER_COUNT];
    registers_to_dwarf(registers, dwarf);
    note.state.kind = STATE_IN_KERNEL;
    note.time_ns = now_ns();
    thread_copy_stack(thread, python, dwarf, observer->mailbox, &note);
    return note;
}
