/* Processes that exec, end, stop, signal and trace each other while they are sampled. Each mode
 * checks its own expectations. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

static void *spin_for_ever(void *unused)
{
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL); // NOLINT(cert-pos47-c)
    for (;;)
        SPIN(1000);
    return unused;
}

static void *exec_next(void *left)
{
    char fewer[24];
    snprintf(fewer, sizeof fewer, "%ld", (long)left - 1);
    BURN(0.003);
    REQUIRE(execl("/proc/self/exe", "restless", "exec-from-thread", fewer, NULL) == 0);
    return NULL;
}

static void exec_from_thread(char **arguments)
{
    long left = *arguments ? strtol(*arguments, NULL, 10) : 15;
    if (!left)
        return;
    REQUIRE(pthread_create(&(pthread_t){0}, NULL, spin_for_ever, NULL) == 0);
    REQUIRE(pthread_create(&(pthread_t){0}, NULL, exec_next, (void *)left) == 0);
    spin_for_ever(NULL);
}

static void *outlive_main(void *unused)
{
    BURN(0.1);
    puts("outlived");
    return unused;
}

static void leave_main(char **arguments)
{
    REQUIRE(pthread_create(&(pthread_t){0}, NULL, outlive_main, arguments) == 0);
    BURN(0.02);
    pthread_exit(NULL);
}

static volatile int refusals = -1;

/* After a first success, which may have to wait for a stop that was under way, each attempt must
 * succeed. Where ptrace is refused, none does. */
static int inspect(void *subject)
{
    pid_t pid = (pid_t)(long)subject;
    int successes = 0, failures = 0;
    for (int i = 0; i < 500; i++) {
        usleep(i ? 100 : 50000);
        if (ptrace(PTRACE_ATTACH, pid, NULL, NULL) < 0) {
            failures += successes > 0;
            continue;
        }
        int status;
        while (waitpid(pid, &status, __WALL) == pid && WSTOPSIG(status) != SIGSTOP)
            ptrace(PTRACE_CONT, pid, NULL, (long)WSTOPSIG(status));
        successes += ptrace(PTRACE_DETACH, pid, NULL, NULL) == 0;
    }
    refusals = failures;
    return 0;
}

/* As LeakSanitizer and crash reporters do it: from a clone that shares the memory. */
static void be_inspected(char **arguments)
{
    (void)arguments;
    static char stack[65536];
    REQUIRE(clone(inspect, stack + sizeof stack, CLONE_VM, (void *)(long)getpid()) > 0);
    while (refusals < 0)
        SPIN(1000);
    REQUIRE(refusals == 0);
}

static void cancel_threads(char **arguments)
{
    for (int i = 0; i < 15; i++) {
        pthread_t thread;
        void *result;
        REQUIRE(pthread_create(&thread, NULL, spin_for_ever, arguments) == 0);
        usleep(9000);
        REQUIRE(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
        REQUIRE(result == PTHREAD_CANCELED);
    }
}

static pid_t start_busy_child(void)
{
    pid_t child = fork();
    if (child == 0)
        spin_for_ever(NULL);
    return child;
}

static void stop_and_continue(char **arguments)
{
    (void)arguments;
    int status;
    pid_t child = start_busy_child();
    for (int i = 0; i < 60; i++) {
        usleep(1500);
        REQUIRE(kill(child, SIGSTOP) == 0 && waitpid(child, &status, WUNTRACED) == child);
        REQUIRE(WIFSTOPPED(status) && WSTOPSIG(status) == SIGSTOP);
        REQUIRE(kill(child, SIGCONT) == 0 && waitpid(child, &status, WCONTINUED) == child);
        REQUIRE(WIFCONTINUED(status));
    }
    REQUIRE(kill(child, SIGTERM) == 0 && waitpid(child, &status, 0) == child && status == SIGTERM);
}

static void reap_children(char **arguments)
{
    (void)arguments;
    for (int i = 0, status; i < 12; i++) {
        pid_t doomed = start_busy_child(), leaving = fork();
        if (leaving == 0) {
            BURN(0.008);
            _exit(i);
        }
        REQUIRE(waitpid(leaving, &status, 0) == leaving && status == W_EXITCODE(i, 0));
        REQUIRE(kill(doomed, SIGKILL) == 0 && wait(&status) == doomed && status == SIGKILL);
    }
}

static volatile int next_value;

static void take_value(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    if (info->si_code != SI_QUEUE || info->si_value.sival_int != next_value++)
        _exit(99);
}

static void queue_signals(char **arguments)
{
    (void)arguments;
    sigaction(SIGRTMIN, &(struct sigaction){.sa_sigaction = take_value, .sa_flags = SA_SIGINFO},
              NULL);
    int sent = 0;
    FOR_CPU_SECONDS (0.15) {
        REQUIRE(sigqueue(getpid(), SIGRTMIN, (union sigval){sent++}) == 0);
        REQUIRE(next_value == sent);
        SPIN(2000);
    }
}

static sigjmp_buf back;

static void jump_back(int number)
{
    siglongjmp(back, number);
}

static void jump_out_of_handlers(char **arguments)
{
    static volatile int jumps;
    signal(SIGALRM, jump_back);
    sigsetjmp(back, 1);
    if (jumps++ < 400) {
        ualarm(300, 0);
        spin_for_ever(arguments);
    }
}

/* The child shares our memory, but not our mask. */
static void mask_in_vfork(char **arguments)
{
    (void)arguments;
    sigset_t mask;
    sigfillset(&mask);
    for (int i = 0; i < 10; i++) {
        BURN(0.005);
        if (vfork() == 0) { // NOLINT(clang-analyzer-security.insecureAPI.vfork)
            sigprocmask(SIG_SETMASK, &mask, NULL); // NOLINT(clang-analyzer-unix.Vfork)
            _exit(0);
        }
        wait(NULL);
    }
    REQUIRE(sigprocmask(SIG_BLOCK, NULL, &mask) == 0 && !sigismember(&mask, SIGURG));
}

/* As a debugger starts its subject. Where ptrace is refused, all fail alike. */
static void trace_children(char **arguments)
{
    (void)arguments;
    int refused = 0;
    for (int i = 0, status; i < 100; i++) {
        pid_t child = fork();
        if (child == 0)
            _exit(ptrace(PTRACE_TRACEME, 0, NULL, NULL) < 0);
        REQUIRE(waitpid(child, &status, 0) == child);
        refused += status != 0;
        SPIN(500000);
    }
    REQUIRE(refused == 0 || refused == 100);
}

/* privileged PROGRAM: execs a set-user-ID copy of this program, many times. */
static void exec_privileged(char **arguments)
{
    for (int i = 0, status; i < 100; i++) {
        pid_t child = fork();
        if (child == 0) {
            BURN(0.007);
            execl(*arguments, "restless", "have-privileges", "two words", NULL);
        }
        REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    }
}

static void have_privileges(char **arguments)
{
    REQUIRE(geteuid() != getuid() && strcmp(*arguments, "two words") == 0 && getenv("PATH"));
}

static const struct mode modes[] = {
    {"exec-from-thread", exec_from_thread},
    {"leave-main", leave_main},
    {"inspected", be_inspected},
    {"cancel", cancel_threads},
    {"stop-and-continue", stop_and_continue},
    {"reap", reap_children},
    {"queue-signals", queue_signals},
    {"jump", jump_out_of_handlers},
    {"vfork", mask_in_vfork},
    {"trace-children", trace_children},
    {"privileged", exec_privileged},
    {"have-privileges", have_privileges},
};

MAIN_WITH(modes)
