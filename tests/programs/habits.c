/* Habits of applications that profilers tend to disturb. Each mode checks its own expectations. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "burn.h"

static volatile sig_atomic_t caught;

static void count_signal(int number)
{
    (void)number;
    caught++;
}

APART static void work(double seconds)
{
    BURN(seconds);
}

/* The test looks for samples in these. */
APART static void work_afterwards(double seconds)
{
    BURN(seconds);
}

APART static void work_while_blocked(double seconds)
{
    BURN(seconds);
}

/* Prints the signal mask and dispositions, as the application sees them. */
static void show_signals(char **arguments)
{
    (void)arguments;
    sigset_t mask;
    sigprocmask(SIG_BLOCK, NULL, &mask);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        printf("%d %d %d %d\n", number, sigismember(&mask, number), action.sa_handler == SIG_IGN,
               action.sa_handler == SIG_DFL);
    }
}

static void exec_with_signals_blocked(char **command)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    sigaddset(&set, SIGURG);
    sigaddset(&set, SIGTERM);
    sigprocmask(SIG_BLOCK, &set, NULL);
    signal(SIGCHLD, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    execvp(command[0], command);
}

static void sleep_and_poll(char **arguments)
{
    (void)arguments;
    for (int i = 0; i < 1500; i++) {
        SPIN(150000);
        REQUIRE(nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL) == 0);
        REQUIRE(poll(NULL, 0, i % 16 == 0) == 0);
    }
}

/* Linux's clock of this process, as its ticks count it. ITIMER_PROF runs by it. */
#define PROFILING_CLOCK ((clockid_t)-8)

static void own_profiling_timer(char **arguments)
{
    (void)arguments;
    const double interval = 0.02, start = seconds_on(PROFILING_CLOCK);
    signal(SIGPROF, count_signal);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 20000}, {0, 20000}}, NULL);
    while (seconds_on(PROFILING_CLOCK) - start < 15.5 * interval)
        work(interval / 2);
    REQUIRE(caught >= 14 && caught <= 17);
}

static void own_urgent_signal(char **arguments)
{
    (void)arguments;
    signal(SIGURG, count_signal);
    work(0.2);
    REQUIRE(caught == 0);
    raise(SIGURG);
    REQUIRE(caught == 1);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    work_afterwards(0.2);

    sigset_t all, pending;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    work_while_blocked(0.2);
    REQUIRE(sigpending(&pending) == 0 && !sigismember(&pending, SIGURG));
    kill(getpid(), SIGURG);
    REQUIRE(sigtimedwait(&all, NULL, &(struct timespec){.tv_sec = 5}) == SIGURG);
}

static void fork_huge_heap(char **command)
{
    size_t size = (size_t)512 << 20;
    char *heap = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(heap != MAP_FAILED);
    madvise(heap, size, MADV_NOHUGEPAGE);
    memset(heap, 1, size);
    for (int i = 0; i < 3; i++) {
        pid_t child = fork();
        if (child == 0) {
            work(0.02);
            execve(command[0], command, (char *[]){NULL}); /* nothing of ours follows it there */
        }
        int status;
        REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    }
}

static void close_everything(char **arguments)
{
    (void)arguments;
    for (int fd = 0; fd < 1024; fd++)
        close(fd);
    for (int fd = 0; fd < 64; fd++)
        REQUIRE(open("mine", O_RDWR | O_CREAT | O_APPEND, 0666) == fd);
    REQUIRE(chdir("/") == 0);
    work(0.25);
}

static void coroutine_body(void)
{
    work(0.25);
}

/* Its stack ends at a page that may not be read. */
static void run_coroutine(char **arguments)
{
    (void)arguments;
    size_t size = 65536;
    char *stack = mmap(NULL, 2 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(mprotect(stack, size, PROT_READ | PROT_WRITE) == 0);
    ucontext_t caller, coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, coroutine_body, 0);
    REQUIRE(swapcontext(&caller, &coroutine) == 0);
}

/* An alternate stack is the application's own: it may be tiny, or long since reused. */
static void keep_alternate_stack(char **arguments)
{
    (void)arguments;
    static char stack[65536];
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0);
    work(0.2);
    for (size_t i = 0; i < sizeof stack; i++)
        REQUIRE(((volatile char *)stack)[i] == 0);
}

static void tell_parent(char **arguments)
{
    (void)arguments;
    kill(getppid(), SIGUSR1);
    work(0.3);
}

/* count SIGNAL: says "ready", works on after the signal, prints how many came and exits with 7. */
static void count_arrivals(char **arguments)
{
    signal((int)strtol(arguments[0], NULL, 10), count_signal);
    if (getenv("OWN_GROUP"))
        setpgid(0, 0);
    work(0.2);
    puts("ready");
    fflush(stdout);
    for (int waited = 0; !caught && waited < 1000; waited++)
        poll(NULL, 0, 10);
    work_afterwards(0.3);
    printf("caught %d\n", caught);
    exit(7);
}

static void crash(char **arguments)
{
    work(0.2);
    raise((int)strtol(arguments[0], NULL, 10));
}

/* Prints how a command ended, as its parent learns it. */
static void tell_ending(char **command)
{
    int status;
    pid_t child = fork();
    if (child == 0)
        execvp(command[0], command);
    REQUIRE(waitpid(child, &status, 0) == child);
    printf("signal %d, core %d\n", WIFSIGNALED(status) ? WTERMSIG(status) : 0, !!WCOREDUMP(status));
}

/* As an interactive shell starts a job: in a group of its own, with SIGINT not ignored. */
static void exec_as_job(char **command)
{
    signal(SIGINT, SIG_DFL);
    signal(SIGQUIT, SIG_DFL);
    setpgid(0, 0);
    execvp(command[0], command);
}

static const struct mode modes[] = {
    {"show-signals", show_signals},
    {"block-signals", exec_with_signals_blocked},
    {"sleep", sleep_and_poll},
    {"sigprof", own_profiling_timer},
    {"sigurg", own_urgent_signal},
    {"fork-huge", fork_huge_heap},
    {"close-all", close_everything},
    {"coroutine", run_coroutine},
    {"alternate-stack", keep_alternate_stack},
    {"tell-parent", tell_parent},
    {"count", count_arrivals},
    {"crash", crash},
    {"tell-ending", tell_ending},
    {"job", exec_as_job},
};

MAIN_WITH(modes)
