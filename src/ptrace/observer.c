#include "ptrace/observer.h"

#include <math.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

/* Two of the kernel's ticks of system time within about a second. One may fall anywhere. */
#define NOTABLE_KERNEL_NS (15 * NS_PER_MS)
#define KERNEL_MEMORY_NS NS_PER_S
enum {
    CORRECTING_LOOKS = 8, /* blocked time catches up with the accounts over this many */
    MOST_OWED_PERIODS = 16,
    CROWD = 32,     /* in a rank of more threads, a parked one is told of ever more rarely: */
    LAZINESS = 8,   /* after this part of the time that it has been blocked */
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
}

static struct note note_for(const struct observer *observer, const struct thread *thread,
                            enum note_kind kind, struct state state)
{
    return (struct note){kind, NO_PAYLOAD, thread->pid, thread->key, .time_ns = observer->now_ns,
                         .state = state, .count = 1};
}

static void post_amount(const struct observer *observer, const struct thread *thread,
                        struct state state, int64_t amount)
{
    struct note note = note_for(observer, thread, NOTE_STATE, state);
    note.weight_ns = amount;
    note.count = state.kind == STATE_PAGE_FAULTS ? amount : 1;
    if (amount > 0)
        note_post(observer->mailbox, &note);
}

static void post_cpu_times(const struct observer *observer, const struct thread *thread,
                           int64_t ran_ns, int64_t queued_ns)
{
    cpu_set_t allowed[8];
    struct state state = {STATE_RUNNING, .cpu = (int16_t)thread->cpu};
    post_amount(observer, thread, state, ran_ns);
    state.kind = STATE_RUNNABLE;
    if (queued_ns > 0 && sched_getaffinity(thread->key, sizeof allowed, allowed) == 0)
        state.allowed_cpus = (int16_t)CPU_COUNT_S(sizeof allowed, allowed);
    post_amount(observer, thread, state, queued_ns);
}

static struct traffic *traffic_of(const struct observer *observer, const struct thread *thread)
{
    struct process *process = map_find(&observer->tasks->processes, &thread->pid);
    return process ? &process->traffic : NULL;
}

/* Returns whether the thread has read or written since the last time. */
static bool count_io(const struct observer *observer, struct thread *thread)
{
    struct io_counts before = thread->observed.io, *now = &thread->observed.io;
    struct traffic *traffic = traffic_of(observer, thread);
    if (!traffic || !io_counts_read(thread->io_fd, now))
        return false;
    traffic_add(traffic, thread->key, &before, now);
    return memcmp(&before, now, sizeof before) != 0;
}

static void count_kernel_work(const struct observer *observer, struct thread *thread)
{
    struct observed *observed = &thread->observed;
    int64_t faults = thread->faults - observed->faults;
    post_amount(observer, thread, (struct state){STATE_PAGE_FAULTS}, faults);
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
    if (traffic && call_direction(call) != DIRECTIONS)
        traffic_note_sample(traffic, call_direction(call), &state, observer->now_ns);
    return state;
}

/* The stack is only the call's if the thread has not woken while we read it. */
static bool copy_blocked_stack(struct observer *observer, struct thread *thread, struct note *note)
{
    const struct call *call = &thread->observed.call;
    uint64_t registers[REGISTER_COUNT] = {[REGISTER_SP] = call->sp, [REGISTER_PC] = call->pc};
    if (!thread_copy_stack(thread, registers, observer->mailbox, note))
        return false;
    struct schedstat after;
    if (!schedstat_read(thread->schedstat_fd, &after) ||
        after.timeslices != thread->observed.accounts.timeslices)
        observer->mailbox->payloads[note->payload].size = 0;
    tasks_tell_mappings(observer->tasks, thread, call->pc, note->time_ns);
    return true;
}

static void note_holder(struct observer *observer, const struct thread *waiter)
{
    pid_t owner = call_mutex_owner(&waiter->observed.call, waiter->key);
    struct thread *holder = map_find(&observer->tasks->threads, &owner);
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
    blocked->note.weight_ns = amount_ns;
    observed->owed_ns -= amount_ns;
    observed->posted_ns = observer->now_ns;
}

/* A stack for which the mailbox has no room now is copied at a later look. */
static void tell_stack(struct observer *observer, struct thread *thread)
{
    struct observed *observed = &thread->observed;
    if (!observed->is_told && observer->reads_calls && observed->call.pc)
        observed->is_told = copy_blocked_stack(
            observer, thread, &observer->blocked.items[observer->blocked.count - 1].note);
    if (observed->wait.object == OBJECT_MUTEX) {
        observed->worked_ns = observer->now_ns;
        note_holder(observer, thread);
    }
}

/* A look stands for a period, whatever came before it. A slow correction keeps the sum at the time
 * that the scheduler's accounts leave, which are exact while the thread is blocked. */
static int64_t corrected(const struct observer *observer, struct observed *observed, int64_t fair_ns)
{
    double most = (double)(MOST_OWED_PERIODS * observer->period_ns),
           excess = fmax(-most, fmin((double)(observed->owed_ns - fair_ns), most));
    observed->owed_ns = fair_ns + (int64_t)excess;
    return 1 + fair_ns + (int64_t)fmax(excess / CORRECTING_LOOKS, -(double)fair_ns);
}

static void begin_wait(struct observer *observer, struct thread *thread, int64_t fair_ns)
{
    struct observed *observed = &thread->observed;
    struct call call = {0};
    if (observer->reads_calls && !call_of_blocked(thread->pid, thread->key, &call) &&
        thread_is_runnable(thread))
        return;
    if (call.number == SYS_restart_syscall && call.pc == observed->call.pc)
        call.number = observed->call.number; /* which our stop has interrupted */
    observed->call = call;
    observed->wait = call.pc && thread->letter != 'T' ? describe(observer, thread, &call) : (struct state){0};
    observed->wait.kind = STATE_BLOCKED;
    observed->blocked_since_ns = observer->now_ns;
    observed->is_told = false;
    add_blocked_time(observer, thread, corrected(observer, observed, fair_ns), true);
    tell_stack(observer, thread);
}

static bool may_stay_untold(const struct observer *observer, const struct thread *thread)
{
    const struct observed *observed = &thread->observed;
    return observer->tasks->threads.count > CROWD && thread->key != thread->pid && observed->is_told &&
           observed->wait.object != OBJECT_FILE && observed->wait.object != OBJECT_MUTEX &&
           observer->now_ns - observed->posted_ns <
               (observer->now_ns - observed->blocked_since_ns) / LAZINESS;
}

static void go_on_waiting(struct observer *observer, struct thread *thread)
{
    struct observed *observed = &thread->observed;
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
    int64_t unseen_ns = observer->now_ns - observer->elapsed_ns - observed->posted_ns;
    int64_t amount_ns = unseen_ns < observed->owed_ns ? unseen_ns : observed->owed_ns;
    size_t entry = observer->blocked.count;
    add_blocked_time(observer, thread, amount_ns, false);
    if (entry < observer->blocked.count) /* before the stack of the next wait replaces this one's */
        observer->blocked.items[entry].note.time_ns -= 2;
    observed->blocked_since_ns = 0;
}

void observer_look(struct observer *observer, struct thread *thread, const struct schedstat *now,
                   bool has_run)
{
    struct observed *observed = &thread->observed;
    int64_t ran_ns = now->cpu_ns - observed->accounts.cpu_ns,
            queued_ns = now->waiting_ns - observed->accounts.waiting_ns;
    if (observed->looked_ns)
        observed->owed_ns += observer->now_ns - observed->looked_ns - ran_ns - queued_ns;
    post_cpu_times(observer, thread, ran_ns, queued_ns);
    bool is_runnable = has_run && (thread->letter == 'R' || thread->letter == 't');
    bool has_woken = is_runnable || now->timeslices != observed->accounts.timeslices;
    bool is_gone = thread->letter == 'Z' || thread->letter == 'X';
    observed->accounts = *now;
    if (has_run)
        count_kernel_work(observer, thread);
    observed->looked_ns = observer->now_ns;
    observer->saw_runner |= is_runnable;

    if (observed->blocked_since_ns && (has_woken || is_gone))
        end_wait(observer, thread);
    if (observed->blocked_since_ns)
        go_on_waiting(observer, thread);
    else if (!is_runnable && !is_gone)
        begin_wait(observer, thread, observer->period_ns);
}

static void post_blocked_time(const struct observer *observer, const struct blocked_time *blocked)
{
    struct note note = blocked->note;
    struct thread *thread = map_find(&observer->tasks->threads, &note.tid);
    if (thread) {
        thread->observed.stalled_ns = observer->stalled_ns;
        note.state.holds_lock = thread->observed.held_ns == observer->now_ns;
    }
    double alone = (double)(observer->stalled_ns - blocked->stalled_before_ns) /
                   fmax(1, (double)(observer->now_ns - blocked->since_ns));
    int64_t alone_ns = llround(fmin(1, alone) * (double)note.weight_ns),
            parts_ns[] = {note.weight_ns - alone_ns, alone_ns};
    for (uint8_t is_alone = 0; is_alone < 2; is_alone++) {
        note.state.is_alone = is_alone;
        note.weight_ns = parts_ns[is_alone];
        if (!note.weight_ns)
            continue;
        note_post(observer->mailbox, &note);
        note.kind = NOTE_STILL;
        note.payload = NO_PAYLOAD;
        note.time_ns++;
    }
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
    thread_is_runnable(thread);
    thread->observed = (struct observed){thread->seen, .looked_ns = observer->now_ns = now_ns(),
                                         .faults = thread->faults, .system_ticks = thread->system_ticks};
    io_counts_read(thread->io_fd, &thread->observed.io);
}

void observer_take_leave(struct observer *observer, struct thread *thread, bool is_end_of_run)
{
    struct observed *observed = &thread->observed;
    int64_t until_ns = is_end_of_run ? observer->now_ns : observed->looked_ns;
    if (observed->blocked_since_ns)
        add_blocked_time(observer, thread, until_ns - observed->posted_ns, false);
    observed->blocked_since_ns = 0;
    struct traffic *traffic = traffic_of(observer, thread);
    if (traffic && thread->key == thread->pid)
        traffic_settle(traffic, thread->pid, &observer->paths, observer->now_ns, true);
}

struct note observer_see_stop(struct observer *observer, struct thread *thread)
{
    const struct user_regs_struct *registers = &thread->stop.registers;
    struct call call = syscall_at_stop(registers);
    if (call.number != NO_CALL)
        thread->observed.call = call;
    if (syscall_was_interrupted(registers) ||
        (call.number == NO_CALL &&
         !(thread->observed.has_faulted && page_fault_is_returning(thread->key, registers))))
        return (struct note){NOTE_SAMPLE};
    struct note note = note_for(observer, thread, NOTE_STATE, describe(observer, thread, &call));
    uint64_t dwarf[REGISTER_COUNT];
    registers_to_dwarf(registers, dwarf);
    note.state.kind = STATE_IN_KERNEL;
    note.time_ns = now_ns();
    thread_copy_stack(thread, dwarf, observer->mailbox, &note);
    return note;
}
