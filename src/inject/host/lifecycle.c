/* Follows the application through its start, threads, forks, unloaded libraries and exit. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <threads.h>

#include "inject/host/host.h"

#define PATIENCE_NS INT64_C(300000000)

/* What a new thread needs to know. From a fixed pool, as a first free() in a thread would give it
 * a malloc arena that it might never have had. */
struct handover {
    _Atomic bool taken;
    bool blocks_signal;
    void *(*start)(void *);
    void *argument;
};

struct mailbox *mailbox;
static void *next_pthread_create, *next_thrd_create, *next_dlclose;
pid_t reported_pid;
static pid_t hosted_pid;
static _Atomic bool is_present;
static _Atomic int visitors;
_Atomic int64_t announced_ns;
static pthread_key_t exit_hook;
static struct handover handovers[256];
static PER_THREAD sigset_t mask_before_fork;
static PER_THREAD bool is_masked_for_fork;

void *next_symbol(const struct next_symbol *wanted)
{
    void *symbol = __atomic_load_n(wanted->cache, __ATOMIC_RELAXED);
    if (!symbol) {
        symbol = dlsym(RTLD_NEXT, wanted->name);
        __atomic_store_n(wanted->cache, symbol, __ATOMIC_RELAXED);
    }
    return symbol;
}

static void find_next_symbols(void)
{
    extern struct next_symbol first[] __asm__("__start_firn_next")
        __attribute__((visibility("hidden")));
    extern struct next_symbol end[] __asm__("__stop_firn_next")
        __attribute__((visibility("hidden")));
    for (const struct next_symbol *wanted = first; wanted < end; wanted++)
        if (!next_symbol(wanted))
            dlerror(); /* clears the error, which the application would take for its own */
}

bool host_is_present(void)
{
    return is_present;
}

bool in_hosted_process(void)
{
    return is_present && raw_syscall(SYS_getpid) == hosted_pid;
}

bool host_enter(void)
{
    visitors++;
    if (is_present)
        return true;
    visitors--;
    return false;
}

void host_leave(void)
{
    visitors--;
}

static void tell_guest(void (*hook)(void))
{
    int saved_errno = errno;
    if (hook && host_enter()) {
        if (in_hosted_process())
            hook();
        host_leave();
    }
    errno = saved_errno;
}

static void announce(enum note_kind kind, pid_t parent_pid)
{
    int64_t now = time_on(CLOCK_MONOTONIC);
    announced_ns = now;
    note_post(mailbox, &(struct note){kind, NO_PAYLOAD, .pid = reported_pid,
                                      .parent_pid = parent_pid, .time_ns = now});
}

void report_obstacle(enum obstacle obstacle)
{
    static _Atomic unsigned reported;
    if (!(atomic_fetch_or(&reported, 1U << obstacle) >> obstacle & 1))
        note_post(mailbox, &(struct note){NOTE_OBSTACLE, NO_PAYLOAD, .obstacle = obstacle});
}

void host_withdraw(enum obstacle obstacle)
{
    if (!in_hosted_process())
        return;
    tell_guest(guest.before_unload);
    if (!atomic_exchange(&is_present, false))
        return;
    int saved_errno = errno;
    report_obstacle(obstacle);
    for (int64_t end_ns = time_on(CLOCK_MONOTONIC) + PATIENCE_NS;
         visitors && time_on(CLOCK_MONOTONIC) < end_ns;)
        raw_syscall(SYS_sched_yield);
    timers_delete_all();
    signal_give_back();
    stack_close();
    if (!visitors && guest.unmap)
        guest.unmap();
    if (!visitors)
        unmap_raw(mailbox, sizeof *mailbox);
    errno = saved_errno;
}

/* Older kernels restart a fork that a signal interrupts, and a large one would never finish. */
static void before_fork(void)
{
    sigset_t ours;
    sigemptyset(&ours);
    sigaddset(&ours, OUR_SIGNAL);
    is_masked_for_fork = is_present;
    if (is_masked_for_fork)
        signal_set_raw_mask(SIG_BLOCK, &ours, &mask_before_fork);
    tell_guest(guest.before_fork_or_exit);
}

static void after_fork(void)
{
    if (is_masked_for_fork)
        signal_set_raw_mask(SIG_SETMASK, &mask_before_fork, NULL);
}

static void after_fork_in_child(void)
{
    int saved_errno = errno;
    visitors = 0;
    if (is_present) {
        pid_t parent_pid = reported_pid;
        hosted_pid = (pid_t)raw_syscall(SYS_getpid);
        reported_pid = own_status().pid;
        memset(handovers, 0, sizeof handovers);
        timers_forget();
        announce(NOTE_FORK, parent_pid);
        guest.begin_child();
        if (stack_open())
            guest.begin_thread();
    }
    after_fork();
    errno = saved_errno;
}

static void on_thread_exit(void *unused)
{
    (void)unused;
    if (!host_enter())
        return;
    guest.end_thread();
    stack_close();
    host_leave();
}

static void begin_thread(bool blocks_signal)
{
    if (!host_enter())
        return;
    pthread_setspecific(exit_hook, &exit_hook);
    signal_open_thread(blocks_signal);
    if (stack_open())
        guest.begin_thread();
    host_leave();
}

/* Until the test for a seccomp filter, makes only system calls that the loader makes too. */
static bool may_move_in(void)
{
    struct own_status status = own_status(); /* of the agent's /proc, as the mailbox has opened */
    reported_pid = status.pid;
    if (status.seccomp_level != mailbox->seccomp_level)
        report_obstacle(OBSTACLE_SECCOMP);
    else if (memory_is_restricted())
        report_obstacle(OBSTACLE_MEMORY_LIMIT);
    else
        return !mailbox->closed;
    return false;
}

static void begin_process(void)
{
    int saved_errno = errno;
    find_next_symbols();
    mailbox = shared_attach(guest.mailbox_variable, sizeof *mailbox);
    bool moves_in = mailbox && may_move_in();
    if (moves_in)
        announce(NOTE_EXEC, 0);
    if (moves_in && guest.begin_process() && pthread_key_create(&exit_hook, on_thread_exit) == 0 &&
        signal_take_over()) {
        hosted_pid = (pid_t)raw_syscall(SYS_getpid);
        pthread_atfork(before_fork, after_fork, after_fork_in_child);
        is_present = true;
        begin_thread(false);
    } else if (mailbox) {
        unmap_raw(mailbox, sizeof *mailbox);
    }
    errno = saved_errno;
}

/* Also called from the wrappers: other libraries start threads before our constructor runs. */
static bool host_start_once(void)
{
    static atomic_flag has_begun = ATOMIC_FLAG_INIT; /* pthread_once would make a system call */
    if (!atomic_flag_test_and_set(&has_begun))
        begin_process();
    return is_present;
}

__attribute__((constructor)) static void on_load(void)
{
    host_start_once();
}

__attribute__((destructor)) static void on_process_exit(void)
{
    tell_guest(guest.before_fork_or_exit);
}

static void *run_thread(void *pointer)
{
    struct handover *handover = pointer;
    void *(*start)(void *) = handover->start;
    void *argument = handover->argument;
    begin_thread(handover->blocks_signal);
    handover->taken = false;
    return start(argument); /* a tail call: no frame of ours stays on the stack */
}

static struct handover *hand_over(void *(*start)(void *), void *argument)
{
    struct handover *handover = handovers;
    while (atomic_exchange(&handover->taken, true)) {
        if (++handover == handovers + COUNT_OF(handovers)) {
            handover = handovers;
            sched_yield(); /* each one is returned as its thread starts */
        }
    }
    handover->blocks_signal = signal_blocked_by_application();
    handover->start = start;
    handover->argument = argument;
    return handover;
}

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                            void *(*start)(void *), void *argument)
{
    if (!host_start_once())
        return NEXT(pthread_create)(thread, attributes, start, argument);
    struct handover *handover = hand_over(start, argument);
    int failure = NEXT(pthread_create)(thread, attributes, run_thread, handover);
    if (failure)
        handover->taken = false;
    return failure;
}

/* C11's threads bypass pthread_create. Both kinds of start function return in one register. */
EXPORTED int thrd_create(thrd_t *thread, thrd_start_t start, void *argument)
{
    typedef void (*any_function)(void);
    if (!host_start_once())
        return NEXT(thrd_create)(thread, start, argument);
    struct handover *handover = hand_over((void *(*)(void *))(any_function)start, argument);
    int result = NEXT(thrd_create)(thread, (thrd_start_t)(any_function)run_thread, handover);
    if (result != thrd_success)
        handover->taken = false;
    return result;
}

static void before_unload(void)
{
    guest.before_unload();
    mailbox->unloads++;
}

static void after_unload(void)
{
    announce(NOTE_UNLOAD, 0);
    guest.after_unload();
}

/* dlopen is left alone: it searches by the address of its caller. */
EXPORTED int dlclose(void *library)
{
    tell_guest(before_unload);
    int result = NEXT(dlclose)(library);
    tell_guest(after_unload);
    return result;
}
