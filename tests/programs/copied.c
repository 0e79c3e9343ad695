/* Programs that would notice a careless copy of their code. Each prints what it has computed. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "burn.h"

/* 2 FLOPs a turn. */
APART static double work(long turns)
{
    __asm__ volatile(".skip 64, 0x90"); /* keeps the loop out of the entry's cache line */
    double value = 1;
    for (long turn = 0; turn < turns; turn++)
        value = value * 0.999 + 0.5;
    return value;
}

static double work_in_calls(int calls)
{
    double sum = 0;
    while (calls--)
        sum += work(500000);
    return sum;
}

static volatile long strangers, signals;
static sigjmp_buf recovery;

static void look_around(int number, siginfo_t *info, void *context)
{
    void *frames[32], *pc = (void *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    Dl_info place;
    int depth = backtrace(frames, 32);
    strangers += !dladdr(pc, &place) || depth < 5 || frames[depth - 1] == pc ||
                 (number == SIGFPE && info->si_addr != pc);
    signals++;
    if (number == SIGFPE)
        siglongjmp(recovery, 1);
}

static void handle(int number, void (*handler)(int, siginfo_t *, void *))
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO}, seen;
    void *frame;
    backtrace(&frame, 1); /* loads the unwinder */
    REQUIRE(sigaction(number, &action, NULL) == 0 && sigaction(number, NULL, &seen) == 0);
    REQUIRE(seen.sa_sigaction == handler);
}

static void own_handlers(char **arguments)
{
    (void)arguments;
    handle(SIGALRM, look_around);
    handle(SIGFPE, look_around);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 1300}, {0, 1300}}, NULL);
    double sum = work_in_calls(150);
    while (signals < 150) /* on a fast CPU too; lost alarms end in the test's time-out */
        work(500000);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    static volatile int faults, zero;
    sigsetjmp(recovery, 1);
    if (++faults < 600) {
        work(100000);
        zero = faults / zero; // NOLINT(clang-analyzer-core.DivideZero)
    }
    printf("%.17g, %d faults, %ld strangers\n", sum, faults, strangers);
}

static char *guarded_page;

static void open_page(int number, siginfo_t *info, void *context)
{
    look_around(number, info, context);
    REQUIRE(info->si_addr == guarded_page &&
            mprotect(guarded_page, 1, PROT_READ | PROT_WRITE) == 0);
}

/* As a garbage collector does: the instruction that faulted runs again. */
static void mended_faults(char **arguments)
{
    (void)arguments;
    guarded_page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    handle(SIGSEGV, open_page);
    double sum = 0;
    for (int i = 0; i < 1000; i++) {
        mprotect(guarded_page, 1, PROT_NONE);
        sum += work(100000);
        *(volatile double *)(void *)guarded_page += sum;
    }
    printf("%.17g, %ld faults, %ld strangers\n", *(double *)(void *)guarded_page, signals,
           strangers);
}

int patched(void);
__asm__(".pushsection .text\n.balign 4096\npatched: mov $0, %eax; ret\n.balign 4096\n.popsection");

static void patch_itself(char **arguments)
{
    (void)arguments;
    volatile char *code = (volatile char *)(uintptr_t)patched;
    long sum = 0;
    for (long i = 0; i < 20000000; i++)
        sum += patched();
    REQUIRE(mprotect((void *)code, 1, PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
    for (long i = 0; i < 2000; i++) {
        code[1] = (char)(i % 2);
        for (int again = 0; again < 20000; again++)
            sum += patched();
    }
    printf("%ld\n", sum);
}

/* Kernels that differ in one instruction are generated, sealed and freed at one address. */
static void generate_kernels(char **arguments)
{
    (void)arguments;
    /* 0: addsd %xmm1, %xmm0; sub $1, %rdi; jne 0; ret */
    char kernel[] = "\xf2\x0f\x58\xc1\x48\x83\xef\x01\x75\xf6\xc3", *code = NULL;
    double sum = 0;
    for (int i = 0; i < 40; i++) {
        code = mmap(code, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        kernel[2] = i % 2 ? '\x5c' : '\x58'; /* subsd */
        memcpy(code, kernel, sizeof kernel);
        REQUIRE(mprotect(code, 4096, PROT_READ | PROT_EXEC) == 0);
        sum = ((double (*)(long, double, double))(uintptr_t)code)(10000000, sum, i);
        munmap(code, 4096);
    }
    printf("%.17g\n", sum);
}

static void write_constant(char *code, int value)
{
    code[0] = '\xb8'; /* mov $VALUE, %eax; ret */
    code[5] = '\xc3';
    memcpy(code + 1, &value, sizeof value);
    __builtin___clear_cache(code, code + 6);
}

static char *map_constant(char *at, int value, bool is_sealed)
{
    at = mmap(at, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
              MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED : 0), -1, 0);
    REQUIRE(at != MAP_FAILED);
    write_constant(at, value);
    REQUIRE(!is_sealed || mprotect(at, 4096, PROT_READ | PROT_EXEC) == 0);
    return at;
}

static long sum_of_calls(const char *code, long calls)
{
    long sum = 0;
    while (calls--)
        sum += ((int (*)(void))(uintptr_t)code)();
    return sum;
}

/* Sealed code gives way to the same bytes, which are then patched without a system call. */
static void unseal(char **arguments)
{
    (void)arguments;
    char *code = map_constant(NULL, 1, true);
    long sum = sum_of_calls(code, 40000000);
    map_constant(code, 1, false);
    for (int i = 0; i < 10000; i++) {
        sum += sum_of_calls(code, 5000);
        write_constant(code, 2);
        sum += sum_of_calls(code, 1);
        write_constant(code, 1);
    }
    printf("%ld\n", sum);
}

/* The libraries differ in one constant, and take turns at one address. */
static void swap_libraries(char **paths)
{
    double sum = 0;
    for (int i = 0; i < 16; i++) {
        void *library = dlopen(paths[i % 2], RTLD_NOW);
        REQUIRE(library);
        sum += ((double (*)(long))(uintptr_t)dlsym(library, "plugin"))(8000000);
        dlclose(library);
    }
    printf("%.17g\n", sum);
}

#ifdef STEP
double plugin(long turns)
{
    double sum = 0;
    for (long turn = 0; turn < turns; turn++)
        sum += (double)(turn ^ STEP);
    return sum + (double)(turns * STEP);
}
#endif

/* Enough that the calls before an anchor is chosen, which are only estimated, weigh little. */
enum {
    CALLS_IN_TURN = 600
};

static void *work_in_thread(void *result)
{
    *(double *)result = work_in_calls(CALLS_IN_TURN);
    return NULL;
}

/* 3,600 million FLOPs. */
static void threads_and_children(char **arguments)
{
    (void)arguments;
    double results[3];
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        REQUIRE(pthread_create(&threads[i], NULL, work_in_thread, &results[i]) == 0);
    work_in_calls(CALLS_IN_TURN);
    pid_t child = fork();
    work_in_thread(&results[2]);
    if (!child)
        _exit(work_in_calls(CALLS_IN_TURN) != results[2]);
    int status;
    waitpid(child, &status, 0);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    printf("%.17g %.17g %.17g %d, next descriptor %d\n", results[0], results[1], results[2], status,
           dup(1));
}

/* 3,000 million FLOPs. */
static void work_in_team(char **arguments)
{
    (void)arguments;
    double sum = 0;
    for (int step = 0; step < 250; step++) {
#pragma omp parallel for reduction(+ : sum)
        for (int i = 0; i < 12; i++)
            sum += work(500000);
    }
    printf("%.10g\n", sum);
}

static void count_cleanup(void *count)
{
    ++*(int *)count;
}

/* A function of its own: the compiler provides for cleanups at calls only. */
APART static void work_until_cancelled(int *count)
{
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL); // NOLINT(cert-pos47-c)
    ++*(volatile int *)count;
    while (work(1000) > 0)
        __asm__ volatile("");
}

static void *work_for_ever(void *count)
{
    pthread_cleanup_push(count_cleanup, count);
    work_until_cancelled(count);
    pthread_cleanup_pop(0);
    return NULL;
}

static void cancel_threads(char **arguments)
{
    (void)arguments;
    int count = 0;
    for (int i = 0; i < 40; i++) {
        pthread_t thread;
        REQUIRE(pthread_create(&thread, NULL, work_for_ever, &count) == 0);
        usleep(6000 + 137 * (unsigned)i);
        while (*(volatile int *)&count % 2 == 0)
            usleep(100);
        pthread_cancel(thread);
        pthread_join(thread, NULL);
    }
    printf("%d\n", count);
}

static int read_variables(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (const ElfW(Phdr) *at = object->dlpi_phdr; at < object->dlpi_phdr + object->dlpi_phnum;
         at++)
        for (size_t into = 0; at->p_type == PT_LOAD && at->p_flags & PF_W && into < at->p_memsz;
             into += 4096)
            (void)*(const volatile char *)(object->dlpi_addr + at->p_vaddr + into);
    return 0;
}

/* As a garbage collector or a leak checker does. */
static void scan_for_roots(char **arguments)
{
    (void)arguments;
    double sum = work_in_calls(150);
    pid_t child = fork();
    dl_iterate_phdr(read_variables, NULL);
    if (!child)
        _exit(0);
    int status;
    waitpid(child, &status, 0);
    printf("%.17g %d\n", sum, status);
}

/* As Go's runtime does. */
static void raw_handler(char **arguments)
{
    (void)arguments;
    uint64_t action[4] = {(uint64_t)look_around};
    REQUIRE(syscall(SYS_rt_sigaction, SIGUSR1, action, NULL, 8) == 0);
    printf("%.17g\n", work_in_calls(400));
}

static void long_doubles(char **arguments)
{
    (void)arguments;
    volatile long double value = 1;
    for (long turn = 0; turn < 30000000; turn++)
        value = value * 0.999L + 0.5L;
    printf("%.17Lg\n", value);
}

APART static void store_across_lines(long turns)
{
    typedef double pair __attribute__((vector_size(16), aligned(8)));
    static _Alignas(64) double lines[16];
    for (long turn = 0; turn < turns; turn++)
        *(volatile pair *)&lines[7] = (pair){1, 2};
}

/* Its stores begin once `work` has become the anchor. */
static void split_stores(char **arguments)
{
    (void)arguments;
    double sum = work_in_calls(100);
    for (int i = 0; i < 600; i++) {
        sum += work(500000);
        store_across_lines(300000);
    }
    printf("%.17g\n", sum);
}

static const struct mode modes[] = {
    {"handlers", own_handlers},
    {"faults", mended_faults},
    {"patch", patch_itself},
    {"libraries", swap_libraries},
    {"threads", threads_and_children},
    {"team", work_in_team},
    {"cancel", cancel_threads},
    {"raw-handler", raw_handler},
    {"x87", long_doubles},
    {"roots", scan_for_roots},
    {"split-stores", split_stores},
    {"generated", generate_kernels},
    {"unsealed", unseal},
};

MAIN_WITH(modes)
