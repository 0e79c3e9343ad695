/* Programs with little room: on their stacks, in memory, or in the system calls that they may make.
 * Each mode checks its own expectations. */
#define _GNU_SOURCE
#include <alloca.h>
#include <fenv.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "burn.h"

enum {
    TURNS = 40000000, /* about a tenth of a second */
    PAINT = 0x5a,
};

static volatile double sum;

/* It reads no clock and needs next to no stack. */
APART static void work(long turns)
{
    for (long i = 0; i < turns; i++)
        sum += 0.5;
}

static void require_paint(const volatile char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        REQUIRE(bytes[i] == PAINT);
}

static void work_once(void)
{
    work(TURNS);
}

static void small_coroutine(char **arguments)
{
    (void)arguments;
    static char neighbour_and_stack[32768 + 2048];
    ucontext_t caller, coroutine;
    memset(neighbour_and_stack, PAINT, sizeof neighbour_and_stack);
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = neighbour_and_stack + 32768, .ss_size = 2048};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, work_once, 0);
    REQUIRE(swapcontext(&caller, &coroutine) == 0);
    require_paint(neighbour_and_stack, 32768);
}

static void *work_on_full_stack(void *unused)
{
    pthread_attr_t attributes;
    void *bottom;
    size_t size;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, &bottom, &size);
    volatile char *filler = alloca((size_t)((char *)&size - (char *)bottom) - 512);
    filler[0] = 1;
    work(TURNS);
    return filler[0] ? unused : NULL;
}

static void full_thread_stack(char **arguments)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, (size_t)PTHREAD_STACK_MIN);
    REQUIRE(pthread_create(&thread, &attributes, work_on_full_stack, arguments) == 0);
    pthread_join(thread, NULL);
}

/* What lies below the stack pointer is as the program left it. */
static void below_the_stack(char **arguments)
{
    (void)arguments;
    volatile char *unused = (char *)__builtin_frame_address(0) - 17000;
    for (int i = 0; i < 16000; i++)
        unused[i] = PAINT;
    work(TURNS);
    require_paint(unused, 16000);
}

static stack_t alternate;

/* It holds one signal frame and little more. */
static void set_alternate_stack(size_t spare_bytes)
{
    size_t size = (getauxval(AT_MINSIGSTKSZ) ? getauxval(AT_MINSIGSTKSZ) : 4096) + spare_bytes;
    char *pages = mmap(NULL, 65536 + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(mprotect(pages + 65536, size, PROT_READ | PROT_WRITE) == 0);
    stack_t before, now;
    alternate = (stack_t){.ss_sp = pages + 65536, .ss_size = size};
    REQUIRE(sigaltstack(&alternate, &before) == 0 && before.ss_flags == SS_DISABLE);
    REQUIRE(sigaltstack(NULL, &now) == 0 && now.ss_sp == alternate.ss_sp && now.ss_size == size);
}

static void work_in_handler(int number)
{
    if ((size_t)((char *)&number - (char *)alternate.ss_sp) >= alternate.ss_size)
        _exit(99);
    work(TURNS / 2);
}

static void small_alternate_stack(char **arguments)
{
    (void)arguments;
    set_alternate_stack(512);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = work_in_handler, .sa_flags = SA_ONSTACK},
              NULL);
    raise(SIGUSR1);
    raise(SIGUSR1);
}

static void use_much_stack(int number)
{
    volatile char frame[1 << 20];
    for (size_t i = sizeof frame; i-- > 0;)
        frame[i] = (char)number;
}

/* Without an alternate stack the flag means nothing. With a later one it does. */
static void flag_before_stack(char **arguments)
{
    (void)arguments;
    struct sigaction seen;
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = use_much_stack, .sa_flags = SA_ONSTACK},
              NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = work_in_handler, .sa_flags = SA_ONSTACK},
              NULL);
    REQUIRE(sigaction(SIGUSR2, NULL, &seen) == 0 && seen.sa_flags & SA_ONSTACK);
    raise(SIGUSR2);
    set_alternate_stack(512);
    raise(SIGUSR1);
}

static sigjmp_buf recovery;

static void recover(int number)
{
    siglongjmp(recovery, number);
}

APART static long descend(long depth)
{
    volatile char frame[4096];
    frame[0] = 1;
    work(100000);
    return depth < 0 ? 0 : descend(depth + 1) + frame[0];
}

static void stack_overflow(char **arguments)
{
    (void)arguments;
    REQUIRE(setrlimit(RLIMIT_STACK, &(struct rlimit){1 << 20, 1 << 20}) == 0);
    set_alternate_stack(16384);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = recover, .sa_flags = SA_ONSTACK}, NULL);
    for (volatile int round = 0; round < 2; round++)
        if (sigsetjmp(recovery, 1) == 0)
            descend(0);
}

/* Any call but these kills the process. A filter can also be made to forbid only those. */
static struct sock_fprog filter_of(const int *calls, size_t count, int allows)
{
    static struct sock_filter rules[64];
    unsigned short length = 0;
    rules[length++] = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0);
    for (size_t i = 0; i < count; i++) {
        rules[length++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i], 0, 1);
        rules[length++] = (struct sock_filter)BPF_STMT(
            BPF_RET | BPF_K, allows ? SECCOMP_RET_ALLOW : SECCOMP_RET_KILL_PROCESS);
    }
    rules[length++] = (struct sock_filter)BPF_STMT(
        BPF_RET | BPF_K, allows ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ALLOW);
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    return (struct sock_fprog){length, rules};
}

static void seccomp_filter(char **arguments)
{
    (void)arguments;
    static const int calls[] = {SYS_exit_group};
    struct sock_fprog filter = filter_of(calls, 1, 1);
    work(TURNS / 4);
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
    work(TURNS);
}

static void *work_for_ever(void *has_begun)
{
    *(volatile int *)has_begun = 1;
    for (;;)
        work(TURNS);
    return NULL;
}

/* As libseccomp does it, for all threads at once. A sleep that was interrupted goes on by another
 * call, which is not allowed. */
static void seccomp_on_threads(char **arguments)
{
    (void)arguments;
    static const int calls[] = {SYS_exit_group, SYS_clock_nanosleep};
    static volatile int has_begun;
    REQUIRE(pthread_create(&(pthread_t){0}, NULL, work_for_ever, (void *)&has_begun) == 0);
    while (!has_begun)
        work(TURNS / 4);
    struct sock_fprog filter = filter_of(calls, 2, 1);
    REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter) == 0);
    for (int i = 0; i < 500; i++) {
        work(10000);
        REQUIRE(nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL) == 0);
    }
}

static void just_work(char **arguments)
{
    (void)arguments;
    work(TURNS);
}

static void seccomp_before_exec(char **arguments)
{
    (void)arguments;
    static const int calls[] = {SYS_timer_create, SYS_sigaltstack,      SYS_rt_sigaction,
                                SYS_getpid,       SYS_process_vm_readv, SYS_readlinkat,
                                SYS_futex,        SYS_clock_gettime};
    struct sock_fprog filter = filter_of(calls, sizeof calls / sizeof *calls, 0);
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
    REQUIRE(execl("/proc/self/exe", "confined", "just-work", NULL) == 0);
}

/* Root may lock any amount, so the size of the address space stands in for the limit. */
static void lock_memory(char **arguments)
{
    (void)arguments;
    struct rlimit limit;
    REQUIRE(getrlimit(RLIMIT_MEMLOCK, &limit) == 0);
    limit.rlim_cur = limit.rlim_max < 8 << 20 ? limit.rlim_max : 8 << 20;
    REQUIRE(setrlimit(RLIMIT_MEMLOCK, &limit) == 0);
    work(TURNS / 4);
    printf("mlockall %d\n", mlockall(MCL_CURRENT | MCL_FUTURE));
    char pages[32] = "";
    REQUIRE(fgets(pages, sizeof pages, fopen("/proc/self/statm", "r")));
    REQUIRE(strtol(pages, NULL, 10) * getpagesize() <= 8 << 20);
    work(TURNS);
}

static void small_address_space(char **arguments)
{
    (void)arguments;
    work(TURNS / 4);
    REQUIRE(setrlimit(RLIMIT_AS, &(struct rlimit){64 << 20, 64 << 20}) == 0);
    void *volatile most = malloc(54 << 20);
    REQUIRE(most);
    work(TURNS);
    free(most);
}

static void no_time_stamps(char **arguments)
{
    (void)arguments;
    prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
    work(TURNS);
    _exit(0);
}

static void floating_point_traps(char **arguments)
{
    (void)arguments;
    fesetround(FE_UPWARD);
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_ALL_EXCEPT);
    work(TURNS);
    REQUIRE(fetestexcept(FE_ALL_EXCEPT) == 0 && fegetround() == FE_UPWARD);
}

static const struct mode modes[] = {
    {"small-coroutine", small_coroutine},
    {"full-thread-stack", full_thread_stack},
    {"below-the-stack", below_the_stack},
    {"small-alternate-stack", small_alternate_stack},
    {"flag-before-stack", flag_before_stack},
    {"stack-overflow", stack_overflow},
    {"seccomp-filter", seccomp_filter},
    {"seccomp-on-threads", seccomp_on_threads},
    {"seccomp-before-exec", seccomp_before_exec},
    {"lock-memory", lock_memory},
    {"small-address-space", small_address_space},
    {"no-time-stamps", no_time_stamps},
    {"floating-point-traps", floating_point_traps},
    {"just-work", just_work},
};

MAIN_WITH(modes)
