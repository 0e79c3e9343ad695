#include "inject/count/anchor.h"

#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/mman.h>

#include "inject/count/regions.h"
#include "inject/host/host.h"

#define SLOWEST_HIT_NS 10000 /* in a virtual machine */
#define FASTEST_HIT_NS 2500  /* a faster one is taken as this */
#define BRIEF_CALL_NS 2000000
#define TRIAL_NS 20000000
#define LEAST_COUNTED_GAP_NS 20000000
#define MOST_DELAY_SHARE 0.05
#define MEMORY_PER_WINDOW 0.9
enum {
    CALLS_PER_COUNTED = 16,
    FIRST_CALLS = 3,    /* few, so that a function that is called too often is soon dropped */
    HITS_PER_CALL = 40, /* the time of so many must pass between two calls */
    TIMED_HITS = 8,
    MOST_PASSES_IN_LINE = 32,
    MOST_ABSENCES = 12, /* windows in a row that do arithmetic elsewhere */
    LEAST_SHARE_INVERSE = 10,
    MOST_INSTRUCTIONS_PER_FLOP = 50,
    REMEMBERED_FAILURES = 16,
    MOST_BREAKPOINTS = 512,
    PAGE_BYTES = 4096,
};

struct anchor {
    uint64_t address;
    void *breakpoint; /* one of `pages`; its mapping keeps it alive without a descriptor */
    int fd;           /* closed by now, but the breakpoint's signal still names it */
    int64_t period, armed_cpu_ns, absences;
    bool has_moved;      /* from a function that it calls */
    bool is_on_trial;    /* and is not yet known to be called again itself */
    int64_t call_ns;     /* from one to the next */
    int64_t calls, seen; /* since the last counted call */
};

static PER_THREAD struct anchor anchor;
static PER_THREAD uint64_t failures[REMEMBERED_FAILURES];
static PER_THREAD size_t failure_count;
static PER_THREAD double recent_ns, recent_delay_ns;

/* Pages of our own: any other may be a hole that the application means to fill. */
static char (*pages)[PAGE_BYTES];
static _Atomic bool page_is_taken[MOST_BREAKPOINTS];

static void *take_page(void)
{
    for (size_t i = 0; i < MOST_BREAKPOINTS; i++)
        if (!atomic_exchange(&page_is_taken[i], true))
            return pages[i];
    return NULL;
}

static void blank(void *first, size_t count)
{
    map_raw(first, count * PAGE_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1);
    for (size_t i = (size_t)((char *)first - pages[0]) / PAGE_BYTES; count--; i++)
        page_is_taken[i] = false;
}

static void disarm(void)
{
    if (anchor.breakpoint)
        blank(anchor.breakpoint, 1);
    anchor.breakpoint = NULL;
}

void anchor_drop(void)
{
    disarm();
    anchor.address = 0;
}

bool anchors_prepare(void)
{
    pages = map_table(MOST_BREAKPOINTS * sizeof *pages);
    return pages;
}

void anchors_unmap(void)
{
    if (pages)
        unmap_raw(pages, MOST_BREAKPOINTS * sizeof *pages);
    pages = NULL;
}

void anchor_forget(void)
{
    blank(pages, MOST_BREAKPOINTS); /* the kernel has left holes */
    anchor = (struct anchor){0};
}

void anchor_fail(void)
{
    failures[failure_count++ % REMEMBERED_FAILURES] = anchor.address;
    anchor_drop();
}

static int open_breakpoint(uint64_t address, int64_t period)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_BREAKPOINT,
        .size = sizeof attr,
        .bp_type = HW_BREAKPOINT_X,
        .bp_addr = address,
        .bp_len = sizeof(long),
        .sample_period = (uint64_t)period,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    return mailbox->allows_perf
               ? (int)raw_syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC)
               : -1;
}

__attribute__((noinline)) static void be_hit(void)
{
    __asm__ volatile("");
}

/* By what a hit costs on this machine. */
static int64_t least_ns_per_call(void)
{
    static _Atomic int64_t known_ns;
    int64_t hit_ns = known_ns;
    int fd = hit_ns ? -1 : open_breakpoint((uint64_t)be_hit, 0);
    if (fd >= 0) {
        be_hit();
        hit_ns = -time_on(CLOCK_MONOTONIC);
        for (int i = 0; i < TIMED_HITS; i++)
            be_hit();
        hit_ns = (hit_ns + time_on(CLOCK_MONOTONIC)) / TIMED_HITS;
        raw_syscall(SYS_close, fd);
        hit_ns = hit_ns > FASTEST_HIT_NS ? hit_ns : FASTEST_HIT_NS;
    }
    hit_ns = hit_ns && hit_ns < SLOWEST_HIT_NS ? hit_ns : SLOWEST_HIT_NS;
    known_ns = hit_ns;
    return HITS_PER_CALL * hit_ns;
}

static bool is_far_apart(int64_t spacing_ns)
{
    return spacing_ns >= HITS_PER_CALL * SLOWEST_HIT_NS || spacing_ns >= least_ns_per_call();
}

static void arm(int64_t period)
{
    int fd = open_breakpoint(anchor.address, period);
    struct f_owner_ex owner = {F_OWNER_TID, (pid_t)raw_syscall(SYS_gettid)};
    void *mapping = MAP_FAILED;
    anchor.breakpoint = take_page();
    if (fd >= 0 && anchor.breakpoint && raw_syscall(SYS_fcntl, fd, F_SETSIG, OUR_SIGNAL) == 0 &&
        raw_syscall(SYS_fcntl, fd, F_SETOWN_EX, &owner) == 0 &&
        raw_syscall(SYS_fcntl, fd, F_SETFL, O_ASYNC) == 0)
        mapping = map_raw(anchor.breakpoint, PAGE_BYTES, PROT_READ, MAP_SHARED | MAP_FIXED, fd);
    if (fd >= 0)
        raw_syscall(SYS_close, fd);
    if (mapping == MAP_FAILED) {
        anchor_fail();
        return;
    }

    anchor.fd = fd;
    anchor.period = period;
    anchor.armed_cpu_ns = time_on(CLOCK_THREAD_CPUTIME_ID);
}

static bool has_failed(uint64_t address)
{
    for (size_t i = 0; i < REMEMBERED_FAILURES; i++)
        if (failures[i] == address)
            return true;
    return false;
}

/* On AMD's cores, all code in a breakpoint's cache line runs up to six times slower. */
static bool is_crowded(uint64_t address)
{
    return !__builtin_cpu_is("intel") && copy_passes_around(address) > MOST_PASSES_IN_LINE;
}

/* See stores.h. */
static bool has_costly_stores(void)
{
    return __builtin_cpu_is("intel") && recent_delay_ns > MOST_DELAY_SHARE * recent_ns;
}

static void note_stores(const struct function_counts *functions, size_t count, int64_t window_ns)
{
    recent_ns = MEMORY_PER_WINDOW * recent_ns + (double)window_ns;
    recent_delay_ns *= MEMORY_PER_WINDOW;
    for (size_t i = 0; i < count; i++) {
        struct store_delay delay = functions[i].store_delay;
        recent_delay_ns += delay.in_loops_ns + (delay.elsewhere_ns > 0 ? delay.elsewhere_ns : 0);
    }
}

static const struct function_counts *find_anchor(const struct function_counts *functions,
                                                 size_t count)
{
    for (size_t i = 0; i < count && anchor.address; i++)
        if (functions[i].entry == anchor.address)
            return &functions[i];
    return NULL;
}

/* Timing a hit takes a while, so that waits for a function whose fate hangs on it. */
static bool is_seldom_entered(const struct function_counts *function)
{
    int64_t spacing_ns = WINDOW_LENGTH_NS / (function->entries ? function->entries : 1);
    return spacing_ns >= HITS_PER_CALL * FASTEST_HIT_NS && is_far_apart(spacing_ns);
}

/* The busiest function that is seldom entered, in a window that does arithmetic; or 0. */
static uint64_t best_candidate(const struct function_counts *functions, size_t count)
{
    const struct function_counts *best = NULL;
    int64_t instructions = 0, flops = 0;
    for (const struct function_counts *function = functions; function < functions + count;
         function++) {
        instructions += function->counts.instructions;
        flops += counts_flops(&function->counts);
        if (function->entry && !has_failed(function->entry) &&
            (!best || function->counts.instructions > best->counts.instructions) &&
            is_seldom_entered(function) && !is_crowded(function->entry))
            best = function;
    }
    return best && best->counts.instructions * LEAST_SHARE_INVERSE > instructions &&
                   flops * MOST_INSTRUCTIONS_PER_FLOP > instructions
               ? best->entry
               : 0;
}

void anchor_note_window(const struct function_counts *functions, size_t count,
                        const struct episode *window)
{
    if (anchor.address || !window->facts.faults) /* filling new memory must not delay the anchor */
        note_stores(functions, count, window->facts.duration_ns);
    if (has_costly_stores()) {
        anchor_drop();
        return;
    }
    if (anchor.address &&
        (is_crowded(anchor.address) ||
         (anchor.is_on_trial && time_on(CLOCK_THREAD_CPUTIME_ID) - anchor.armed_cpu_ns > TRIAL_NS)))
        anchor_fail();
    const struct function_counts *own = find_anchor(functions, count);
    if (own) {
        anchor.absences = 0;
        anchor.calls += own->entries; /* the copy has no breakpoint */
        if (!window->facts.faults)
            anchor.seen += (int64_t)((double)own->counts.instructions *
                                     (double)window->facts.stands_for / WINDOW_LENGTH_NS);
        return;
    }
    uint64_t candidate =
        mailbox->allows_perf && !window->facts.faults ? best_candidate(functions, count) : 0;
    if (!candidate || (anchor.address && ++anchor.absences < MOST_ABSENCES))
        return;
    disarm();
    anchor = (struct anchor){candidate};
    arm(FIRST_CALLS);
}

bool anchor_sent(const siginfo_t *info)
{
    return info && anchor.period && info->si_code == POLL_IN && info->si_fd == anchor.fd;
}

bool anchor_is_at_call(const ucontext_t *context)
{
    if (!anchor.breakpoint)
        return false;
    disarm();
    anchor.is_on_trial = false;
    anchor.calls += anchor.period;
    /* The first call may come at once. */
    anchor.call_ns = (time_on(CLOCK_THREAD_CPUTIME_ID) - anchor.armed_cpu_ns) / (anchor.period - 1);
    if (!is_far_apart(anchor.call_ns))
        anchor_fail();
    else if (register_from_context(context, REGISTER_PC) != anchor.address)
        anchor_drop(); /* the signal was blocked, and more calls may have passed */
    return anchor.address;
}

void anchor_postpone(void)
{
    arm(FIRST_CALLS + random_below(CALLS_PER_COUNTED));
}

/* A brief function that leaves its arithmetic to what it calls may share those with its siblings.
 * Its caller covers them all. */
static bool moves_to_caller(const struct function_counts *functions, size_t count,
                            const struct function_counts *own, uint64_t return_address)
{
    int64_t flops = 0;
    struct extent caller;
    for (size_t i = 0; i < count; i++)
        flops += counts_flops(&functions[i].counts);
    if (anchor.has_moved || anchor.call_ns > BRIEF_CALL_NS ||
        2 * counts_flops(&own->counts) > flops || !region_extent(return_address, &caller) ||
        !caller.is_function || has_failed(caller.start) || is_crowded(caller.start))
        return false;
    anchor = (struct anchor){caller.start, .has_moved = true, .is_on_trial = true};
    arm(FIRST_CALLS);
    return true;
}

bool anchor_note_call(const struct function_counts *functions, size_t count, struct episode *call,
                      double stretch, uint64_t return_address)
{
    const struct function_counts *own = find_anchor(functions, count);
    if (!own || own->entries != 1) {
        anchor_fail();
        return false;
    }
    if (moves_to_caller(functions, count, own, return_address))
        return false;
    call->anchor = anchor.address;
    call->facts.stands_for = anchor.calls;
    call->facts.seen = anchor.seen;
    anchor.calls = anchor.seen = 0;
    int64_t by_time = LEAST_COUNTED_GAP_NS / anchor.call_ns,
            mean = (int64_t)((double)(by_time > CALLS_PER_COUNTED ? by_time : CALLS_PER_COUNTED) *
                             stretch);
    arm(mean / 2 + random_below(mean));
    return true;
}
