/* The library behind --count-flops. A thread's CPU-time timer opens a window in the counted copy,
 * and a wall-clock timer closes it. The latter interrupts no sleep, as a system call ends the
 * window. */
#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "inject/count/anchor.h"
#include "inject/count/copy_lock.h"
#include "inject/count/decoder.h"
#include "inject/count/handlers.h"
#include "inject/host/host.h"

#define MEAN_GAP_NS INT64_C(10000000)
#define LONGEST_CALL_NS INT64_C(200000000)
#define NOMINAL_CYCLES_PER_NS 3.0
#define TRAP_FLAG 0x100
#define ARCH_SHADOW_STACK_STATUS 0x5005
enum {
    MOST_TRAPS_PER_WINDOW = 4, /* with more, the code is still being copied */
    WINDOWS_TO_HALF_PACE = 150,
    /* The pause after an episode, as a multiple of its length. All threads share it, as they may
     * wait for each other. */
    REST_PER_EPISODE = 6,
};

static PER_THREAD struct {
    struct timer opener, closer;
    pid_t tid;
    int64_t accounted_cpu_ns; /* the CPU time that windows stand for so far */
} self;

/* These belong to the thread that holds the copy's lock. */
static struct stay {
    bool is_call;
    int64_t start_ns, start_cpu_ns, stands_for_ns, faults_before, traps;
    uint64_t return_address, stack_pointer;
} stay;
static struct episode episode;

static _Atomic int64_t windows, rest_until_ns[2];
static _Atomic double added_share;

/* Episodes grow rarer as the run goes on, where the copy is slow, and where a delay holds up
 * others. */
static double stretch(void)
{
    double by_cost =
        added_share < 0.1 && !mailbox->has_peers ? 0.4 + 8 * added_share : 1 + 2 * added_share;
    return (1 + (double)windows / WINDOWS_TO_HALF_PACE) * by_cost * (1 + mailbox->has_peers);
}

static int64_t page_faults(void)
{
    struct rusage usage = {0};
    raw_syscall(SYS_getrusage, RUSAGE_THREAD, &usage);
    return usage.ru_minflt + usage.ru_majflt;
}

/* The agent has gone, or --duration is over. */
static bool is_finished(void)
{
    return mailbox->closed || window_is_over(mailbox_window(mailbox), time_on(CLOCK_MONOTONIC));
}

static bool take_lock(const ucontext_t *context, bool is_call)
{
    bool is_single_stepping = context->uc_mcontext.gregs[REG_EFL] & TRAP_FLAG;
    return self.closer.exists && !is_single_stepping && !mailbox->closed &&
           time_on(CLOCK_MONOTONIC) >= rest_until_ns[is_call] && copy_lock_try();
}

static bool begin_stay(ucontext_t *context, struct stay facts, int64_t limit_ns)
{
    if (!copy_enter(context)) {
        copy_lock_release();
        return false;
    }
    report_pieces();
    handlers_hold_cancellation(context);
    copy_trap_returns_to(facts.return_address);
    stay = facts;
    stay.faults_before = page_faults();
    stay.start_ns = time_on(CLOCK_MONOTONIC);
    timer_arm(&self.closer, limit_ns, 0);
    stay.start_cpu_ns = time_on(CLOCK_THREAD_CPUTIME_ID);
    return true;
}

static void post(const struct function_counts *functions, size_t count)
{
    struct note note = {.kind = NOTE_EPISODE,
                        .pid = reported_pid,
                        .tid = self.tid,
                        .time_ns = time_on(CLOCK_MONOTONIC)};
    struct payload *payload = payload_claim(mailbox, &note);
    if (!payload)
        return;
    double added_ns = 0;
    for (episode.count = 0; episode.count < count; episode.count++) {
        const struct function_counts *function = &functions[episode.count];
        episode.functions[episode.count] =
            (struct counted_function){function->address, function->counts};
        added_ns += (double)function->counts.added_cycles / NOMINAL_CYCLES_PER_NS;
    }
    size_t size = offsetof(struct episode, functions) + count * sizeof *episode.functions;
    memcpy(payload->bytes, &episode, size);
    payload->size = size;
    note_post(mailbox, &note);
    double share = added_ns / ((double)episode.facts.duration_ns + 1);
    added_share = 0.9 * added_share + 0.1 * (share < 1 ? share : 1);
}

/* The context is back in the original. A call counts only if it has returned. */
static void end_stay(ucontext_t *context, int64_t cpu_ns, bool has_returned)
{
    timer_arm(&self.closer, 0, 0);
    episode.anchor = 0;
    episode.facts = (struct episode_facts){cpu_ns - stay.start_cpu_ns, stay.stands_for_ns,
                                           page_faults() - stay.faults_before};
    handlers_release_cancellation(context);
    copy_trap_returns_to(0);
    size_t count;
    const struct function_counts *functions = copy_harvest(&count);
    if (stay.is_call && !has_returned) {
        anchor_fail();
    } else if (stay.is_call) {
        if (anchor_note_call(functions, count, &episode, stretch(), stay.return_address))
            post(functions, count);
    } else if (stay.traps > MOST_TRAPS_PER_WINDOW) {
        self.accounted_cpu_ns -= stay.stands_for_ns;
    } else {
        windows++;
        copy_observe_stores(context);
        anchor_note_window(functions, count, &episode);
        post(functions, count);
    }
    rest_until_ns[stay.is_call] =
        time_on(CLOCK_MONOTONIC) +
        (int64_t)((double)(REST_PER_EPISODE * episode.facts.duration_ns) * stretch());
    copy_lock_release();
}

static void evict(ucontext_t *context)
{
    int64_t cpu_ns = time_on(CLOCK_THREAD_CPUTIME_ID);
    copy_leave(context);
    end_stay(context, cpu_ns, false);
}

static void on_trap(ucontext_t *context)
{
    int64_t cpu_ns = time_on(CLOCK_THREAD_CPUTIME_ID), faults = page_faults();
    copy_leave(context);
    bool has_returned = stay.is_call &&
                        register_from_context(context, REGISTER_PC) == stay.return_address &&
                        register_from_context(context, REGISTER_SP) > stay.stack_pointer;
    bool goes_on = !has_returned && copy_resume(context);
    report_pieces();
    stay.faults_before += page_faults() - faults;
    if (!goes_on) {
        end_stay(context, cpu_ns, has_returned);
        return;
    }
    stay.traps++;
    stay.start_cpu_ns += time_on(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
}

static void arm_opener(void)
{
    int64_t mean_ns = (int64_t)(MEAN_GAP_NS * stretch());
    timer_arm(&self.opener, mean_ns / 2 + random_below(mean_ns), 0);
}

/* Time in the kernel is signalled on the way out, and holds no arithmetic. */
static bool follows_system_call(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_RCX] == context->uc_mcontext.gregs[REG_RIP];
}

static void open_window(ucontext_t *context)
{
    if (!window_holds(mailbox_window(mailbox), time_on(CLOCK_MONOTONIC))) {
        self.accounted_cpu_ns = time_on(CLOCK_THREAD_CPUTIME_ID);
        return;
    }
    if (!take_lock(context, false))
        return;
    int64_t cpu_ns = time_on(CLOCK_THREAD_CPUTIME_ID);
    struct stay window = {.stands_for_ns = cpu_ns - self.accounted_cpu_ns};
    self.accounted_cpu_ns = cpu_ns;
    if (follows_system_call(context))
        copy_lock_release();
    else
        begin_stay(context, window, WINDOW_LENGTH_NS);
}

static void count_call(ucontext_t *context)
{
    if (!anchor_is_at_call(context))
        return;
    if (is_finished()) {
        anchor_drop();
        return;
    }
    if (!take_lock(context, true)) {
        anchor_postpone();
        return;
    }
    struct stay call = {.is_call = true,
                        .stack_pointer = register_from_context(context, REGISTER_SP)};
    call.return_address = *(const uint64_t *)call.stack_pointer;
    if (!begin_stay(context, call, LONGEST_CALL_NS))
        anchor_fail();
}

static bool is_overdue(void)
{
    return time_on(CLOCK_MONOTONIC) - stay.start_ns >=
           (stay.is_call ? LONGEST_CALL_NS : WINDOW_LENGTH_NS);
}

/* Signals merge and come late, so what to do follows from the thread's state. */
static bool takes_signal(const siginfo_t *info, ucontext_t *context)
{
    bool opens = timer_sent(&self.opener, info), is_at_anchor = anchor_sent(info);
    bool is_ours = opens || is_at_anchor || timer_sent(&self.closer, info) || copy_sent(info);
    if (opens && !is_finished())
        arm_opener();
    if (!copy_lock_is_mine()) {
        if (!is_ours || !stack_check(context))
            return is_ours;
        if (opens)
            open_window(context);
        else if (is_at_anchor)
            count_call(context);
    } else if (copy_holds(context)) {
        if (is_at_anchor)
            anchor_drop();
        if (copy_is_trapped(context))
            on_trap(context);
        if (copy_lock_is_mine() && (!is_ours || is_overdue()))
            evict(context);
    }
    return is_ours;
}

static void begin_thread(void)
{
    self.tid = (pid_t)raw_syscall(SYS_gettid);
    timer_open(&self.opener, CLOCK_THREAD_CPUTIME_ID);
    timer_open(&self.closer, CLOCK_MONOTONIC);
    self.accounted_cpu_ns = time_on(CLOCK_THREAD_CPUTIME_ID);
    timer_arm(&self.opener, 1 + random_below(MEAN_GAP_NS), 0);
}

static void end_thread(void)
{
    timer_close(&self.opener);
    timer_close(&self.closer);
    anchor_drop();
}

#pragma weak gnu_get_libc_version /* or musl would refuse the library */

/* The decoder and the translator call these in the handler. A sanitizer's versions take locks. */
static bool libc_is_replaced(void)
{
    static const char *const used[] = {"memcpy", "memset", "memchr", "strncmp"};
    Dl_info libc = {0}, found;
    dladdr(gnu_get_libc_version(), &libc);
    for (size_t i = 0; i < COUNT_OF(used); i++) {
        const ElfW(Sym) *symbol = NULL; /* undefined, for a program's own stub of a function */
        if (dladdr1(dlsym(RTLD_DEFAULT, used[i]), &found, (void **)&symbol, RTLD_DL_SYMENT) &&
            found.dli_fbase != libc.dli_fbase && !(symbol && symbol->st_shndx == SHN_UNDEF))
            return true;
    }
    return false;
}

static void unmap(void)
{
    anchors_unmap();
    if (copy_lock_is_free())
        copy_unmap();
}

static bool begin_process(void)
{
    uint64_t shadow_stack = 0;
    syscall(SYS_arch_prctl, ARCH_SHADOW_STACK_STATUS, &shadow_stack);
    handlers_prepare(evict);
    if (shadow_stack)
        report_obstacle(OBSTACLE_SHADOW_STACK);
    else if (libc_is_replaced())
        report_obstacle(OBSTACLE_REPLACED_LIBC);
    else if (!decoder_load())
        report_obstacle(OBSTACLE_NO_DECODER);
    else if (!anchors_prepare() || !copy_prepare(OUR_SIGNAL))
        report_obstacle(OBSTACLE_NO_MEMORY);
    else
        return true;
    unmap();
    return false;
}

static void begin_child(void)
{
    self.opener.exists = self.closer.exists = false;
    copy_lock_reset();
    anchor_forget();
}

const struct guest guest = {
    .mailbox_variable = COUNTS_VARIABLE,
    .begin_thread = begin_thread,
    .end_thread = end_thread,
    .takes_signal = takes_signal,
    .begin_process = begin_process,
    .begin_child = begin_child,
    .before_unload = copy_lock_suspend,
    .after_unload = copy_lock_resume,
    .unmap = unmap,
};
