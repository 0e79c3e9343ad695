/* Shapes of programs whose time profilers tend to misplace. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

#include "burn.h"

static pthread_barrier_t all_started;

APART static void first(double seconds)
{
    BURN(seconds);
}

APART static void second(double seconds)
{
    BURN(seconds);
}

static void *live_thread(void *unused)
{
    pthread_barrier_wait(&all_started);
    first(0.008);
    return unused;
}

static int passing_thread(void *unused)
{
    second(0.0004);
    return unused != NULL;
}

static int lasting_thread(void *unused)
{
    first(0.2);
    return unused != NULL;
}

static void many_live_threads(char **arguments)
{
    (void)arguments;
    enum {
        COUNT = 400
    };
    pthread_t threads[COUNT];
    pthread_barrier_init(&all_started, NULL, COUNT);
    for (int i = 0; i < COUNT; i++)
        REQUIRE(pthread_create(&threads[i], NULL, live_thread, NULL) == 0);
    for (int i = 0; i < COUNT; i++)
        pthread_join(threads[i], NULL);
}

/* passing-threads COUNT: and then one that lasts. Lists the timers and descriptors that are left.
 */
static void many_passing_threads(char **arguments)
{
    for (long left = strtol(arguments[0], NULL, 10); left >= 0; left--) {
        thrd_t thread;
        REQUIRE(thrd_create(&thread, left ? passing_thread : lasting_thread, NULL) == thrd_success);
        thrd_join(thread, NULL);
    }
    char line[256];
    FILE *timers = fopen("/proc/self/timers", "r");
    while (timers && fgets(line, sizeof line, timers))
        fputs(line, stdout);
    printf("next descriptor %d\n", dup(1));
}

static void many_short_processes(char **arguments)
{
    (void)arguments;
    for (int i = 0; i < 2000; i++) {
        if (fork() == 0) {
            SPIN(100000);
            _exit(0);
        }
        wait(NULL);
    }
}

#define UNTIL(time)                              \
    while (seconds_on(CLOCK_MONOTONIC) < (time)) \
    SPIN(2000)

APART static void early_phase(double end)
{
    UNTIL(end);
}

APART static void late_phase(double end)
{
    UNTIL(end);
}

/* in-step PERIOD SECONDS: 30% and 70% of each period, by the wall clock and without drift. Prints
 * the early phase's share of the CPU time. */
static void in_step(char **arguments)
{
    double period = strtod(arguments[0], NULL), seconds = strtod(arguments[1], NULL),
           start = seconds_on(CLOCK_MONOTONIC);
    double cpu_start = seconds_on(CLOCK_THREAD_CPUTIME_ID), cpu_now = cpu_start, early = 0;
    for (int cycle = 0; cpu_now - cpu_start < seconds; cycle++) {
        early_phase(start + (cycle + 0.3) * period);
        early += seconds_on(CLOCK_THREAD_CPUTIME_ID) - cpu_now;
        late_phase(start + (cycle + 1) * period);
        cpu_now = seconds_on(CLOCK_THREAD_CPUTIME_ID);
    }
    printf("%g\n", early / (cpu_now - cpu_start));
}

static void fork_then_exec(char **command)
{
    first(0.2);
    if (fork() == 0) {
        second(0.2);
        execv(command[0], command);
    }
    wait(NULL);
}

/* plugins ROUNDS SECONDS: a.so runs for SECONDS and b.so for twice that, at one address. */
static void load_in_turn(char **arguments)
{
    void *addresses[2];
    for (long turn = 0; turn < 2 * strtol(arguments[0], NULL, 10); turn++) {
        void *library = dlopen(turn % 2 ? "./b.so" : "./a.so", RTLD_NOW);
        REQUIRE(library);
        addresses[turn % 2] = dlsym(library, turn % 2 ? "in_b" : "in_a");
        long pair = turn / 2; /* of uneven lengths, so that none keeps step with the tick */
        double stretch = 1 + (double)(pair * 7 % 20) / 50;
        ((void (*)(double))addresses[turn % 2])(strtod(arguments[1], NULL) * stretch *
                                                (double)(1 + turn % 2));
        dlclose(library);
        REQUIRE(turn == 0 || addresses[0] == addresses[1]);
    }
}

/* generated [NAME]: runs a loop in anonymous memory, and names it as a JIT runtime would. */
static void run_generated(char **arguments)
{
#ifdef __x86_64__
    static const unsigned char loop[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3}; /* dec, jnz, ret */
#else
    static const unsigned loop[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0}; /* subs, b.ne, ret */
#endif
    char *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, loop, sizeof loop);
    __builtin___clear_cache(code, code + sizeof loop);
    if (arguments[0]) {
        char path[64];
        snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
        FILE *map = fopen(path, "w");
        REQUIRE(map);
        fprintf(map, "%lx %zx %s\n", (unsigned long)code, sizeof loop, arguments[0]);
        fclose(map);
        puts(path);
    }
    FOR_CPU_SECONDS (0.25)
        ((void (*)(long))code)(1000000);
}

APART static void recurse(long depth)
{
    BURN(depth == 0 || depth == 5 ? 0.25 : 0);
    if (depth > 0)
        recurse(depth - 1);
}

static void recursion(char **arguments)
{
    recurse(strtol(arguments[0], NULL, 10));
}

APART static void huge_frame(char **arguments)
{
    volatile char frame[1 << 20];
    frame[0] = (char)!arguments;
    first(0.25 + frame[0]);
}

/* Its caller's frame hangs on a register that must be read back from this one. */
APART static void borrow_frame_pointer(double seconds)
{
#ifdef __x86_64__
    __asm__ volatile("xor %%ebp, %%ebp" ::: "rbp");
#endif
    first(seconds);
}

/* The compiler realigns this frame, and describes it with DWARF expressions. */
APART static void realigned_frame(char **arguments)
{
    _Alignas(256) volatile char aligned[256];
    volatile char *dynamic = __builtin_alloca(arguments[0] ? 32 : 64);
    aligned[0] = dynamic[0] = 0;
    borrow_frame_pointer(0.25 + aligned[0]);
}

APART _Noreturn static void work_and_exit(void)
{
    first(0.25);
    exit(0);
}

/* The call is its last instruction, so the return address lies outside it. */
APART static void last_call(char **arguments)
{
    (void)arguments;
    work_and_exit();
}

static void work_in_handler(int number)
{
    (void)number;
    first(0.25); // NOLINT(bugprone-signal-handler)
}

APART static void interrupted(char **arguments)
{
    (void)arguments;
    signal(SIGUSR1, work_in_handler);
    raise(SIGUSR1);
}

APART static void write_text(char **arguments)
{
    (void)arguments;
    FILE *sink = fopen("/dev/null", "w");
    FOR_CPU_SECONDS (0.8)
        for (int i = 0; i < 1000; i++)
            fprintf(sink, "%.12e\n", i / 7.0);
}

static const struct mode modes[] = {
    {"live-threads", many_live_threads},
    {"passing-threads", many_passing_threads},
    {"short-processes", many_short_processes},
    {"in-step", in_step},
    {"fork-exec", fork_then_exec},
    {"plugins", load_in_turn},
    {"generated", run_generated},
    {"recursion", recursion},
    {"huge-frame", huge_frame},
    {"realigned", realigned_frame},
    {"last-call", last_call},
    {"handler", interrupted},
    {"text", write_text},
};

MAIN_WITH(modes)
