/* Marks phases with NVTX, in the way that its first argument names. Each stretch of work has a
 * function of its own, so that a test can tell in which phase each sample belongs. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"
#include "nvtx_calls.h"

#define WORK(name)                         \
    APART static void name(double seconds) \
    {                                      \
        BURN(seconds);                     \
    }

WORK(first)
WORK(second)
WORK(third)
WORK(fourth)
WORK(fifth)

static void run_threads(int count, void *(*start)(void *))
{
    pthread_t threads[64];
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, start, NULL);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void *helper(void *unused)
{
    fourth(0.2);
    nvtxRangePushA("helper");
    fifth(0.2);
    return unused; /* with its range open */
}

static void nested(void)
{
    first(0.2);
    nvtxRangePushA("solve");
    for (int step = 0; step < 100; step++) {
        second(0.002);
        nvtxRangePushA("step");
        nvtxRangePushA("solve");
        nvtxRangePushA("step");
        third(0.002);
        for (int i = 0; i < 3; i++)
            nvtxRangePop();
    }
    run_threads(1, helper);
    nvtxRangePop();
}

static nvtxEventAttributes_t message(int type, const void *text)
{
    return (nvtxEventAttributes_t){.version = 3,
                                   .size = sizeof(nvtxEventAttributes_t),
                                   .messageType = type,
                                   .message.ascii = text};
}

static void *end_range(void *id)
{
    nvtxRangeEnd(*(uint64_t *)id);
    return NULL;
}

static void forms(void)
{
    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    REQUIRE(domain && domain == nvtxDomainCreateW(L"library"));
    nvtxEventAttributes_t narrow = message(1, "narrow"), wide = message(2, L"wide"),
                          known = message(3, nvtxDomainRegisterStringA(domain, "registered")),
                          known_wide = message(3, nvtxDomainRegisterStringW(NULL, L"too"));
    REQUIRE(nvtxRangePushW(L"\u00e4\u20ac\U0001f600") == 0);
    REQUIRE(nvtxDomainRangePushEx(domain, &known) == 0);
    REQUIRE(nvtxRangePushEx(&narrow) == 1);
    REQUIRE(nvtxDomainRangePop(domain) == 0);
    REQUIRE(nvtxDomainRangePop(domain) < 0);
    first(0.2);
    REQUIRE(nvtxDomainRangePop(NULL) == 1);
    REQUIRE(nvtxRangePop() == 0);

    uint64_t early = nvtxRangeStartA("early"), late = nvtxDomainRangeStartEx(domain, &wide);
    REQUIRE(early && late && early != late);
    pthread_t thread;
    pthread_create(&thread, NULL, end_range, &early);
    pthread_join(thread, NULL);
    second(0.2);
    nvtxDomainRangeEnd(domain, late);
    nvtxRangeEnd(nvtxRangeStartEx(&known_wide));
    nvtxRangeEnd(nvtxRangeStartW(L"last"));
}

static void careless(void)
{
    static char huge[1 << 20];
    memset(huge, 'x', sizeof huge - 1);
    nvtxEventAttributes_t empty = {0}, stray = message(3, huge), absent = message(1, NULL);
    REQUIRE(nvtxRangePop() < 0);
    nvtxRangeEnd(0);
    nvtxRangeEnd(12345);
    nvtxRangePushA(NULL);
    nvtxRangePushW(NULL);
    nvtxRangePushA("");
    nvtxRangePushEx(NULL);
    nvtxRangePushEx(&empty);
    nvtxRangePushEx(&stray);
    nvtxRangePushEx(&absent);
    nvtxDomainRangePop((nvtxDomainHandle_t)huge);
    REQUIRE(nvtxRangePushA(huge) == 7);
    nvtxRangePop();
    for (int i = 0; i < 100000; i++)
        nvtxRangePushA("a\xff,\"\n");
    first(0.2);
}

static void repeat(int count, const char *name)
{
    for (int i = 0; i < count; i++) {
        nvtxRangePushA(name);
        nvtxRangePop();
    }
}

static void flood(void)
{
    nvtxRangePushA("flood");
    repeat(3000000, "drop");
    nvtxRangePop();
    nvtxRangePushA("after");
    usleep(1200000);
    first(0.2);
}

static void many_names(void)
{
    nvtxRangePushA("outer");
    for (int i = 0; i < 10000; i++) {
        char name[32];
        snprintf(name, sizeof name, "step %d", i);
        repeat(1, name);
    }
    nvtxRangePushA("one too many");
    first(0.2);
}

static void *short_thread(void *unused)
{
    repeat(20, "task");
    return unused;
}

static void many_threads(void)
{
    for (int round = 0; round < 25; round++)
        run_threads(64, short_thread);
}

static void forks(void)
{
    nvtxRangePushA("parent");
    if (fork() == 0) {
        first(0.2);
        REQUIRE(nvtxRangePop() == 0);
        nvtxRangePushA("child");
        second(0.2);
        _exit(0);
    }
    int status;
    wait(&status);
    REQUIRE(status == 0);
    third(0.2);
    execl("/proc/self/exe", "phases", "successor", (char *)NULL);
}

static void successor(void)
{
    nvtxRangePushA("successor");
    fourth(0.4);
}

/* Any system call but that of its exit would now kill it. */
static void confined(void)
{
    struct {
        uint16_t code;
        uint8_t if_true, if_false;
        uint32_t operand;
    } allow_only_exit[] = {
        {0x20}, {0x15, 0, 1, SYS_exit_group}, {6, 0, 0, 0x7fff0000}, {6, 0, 0, 0x80000000}};
    struct {
        unsigned short count;
        void *steps;
    } filter = {4, allow_only_exit};
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, 2, &filter) == 0);
    repeat(1000, "pushed");
    nvtxRangeEnd(nvtxRangeStartA("started"));
    _exit(0);
}

static void until_told(void)
{
    nvtxRangePushA("long");
    while (access("go", F_OK) < 0)
        first(0.01);
    repeat(300000, "unheard");
}

/* The agent must survive whatever the application leaves in their memory. */
static void scribble(void)
{
    nvtxRangePushA("sound");
    FILE *file = fopen(getenv("FIRN_PHASES"), "r+");
    REQUIRE(file && fseek(file, 0, SEEK_END) == 0);
    size_t size = (size_t)ftell(file);
    unsigned char *memory = mmap(NULL, size, PROT_WRITE, MAP_SHARED, fileno(file), 0);
    for (uint32_t round = 0, noise = 1; round < 4; round++) {
        for (size_t i = 0; i < size; i++)
            memory[i] = (unsigned char)((noise = noise * 1664525 + 1013904223) >> (24 + 2 * round));
        memory[0] = 1;
        repeat(100, "after");
        first(0.15);
    }
}

/* Three stretches by the wall clock, of which the last two run in a child and the middle one in a
 * library that is loaded on the way. */
static void timed(void)
{
    double start = seconds_on(CLOCK_MONOTONIC);
    nvtxRangePushA("all");
    while (seconds_on(CLOCK_MONOTONIC) < start + 0.5)
        first(0.001);
    if (fork() != 0) {
        wait(NULL);
        return;
    }
    void (*loaded)(double) = (void (*)(double))dlsym(dlopen("./loaded.so", RTLD_NOW), "loaded");
    while (seconds_on(CLOCK_MONOTONIC) < start + 2.5)
        loaded(0.001);
    while (seconds_on(CLOCK_MONOTONIC) < start + 3)
        third(0.001);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {
        {"nested", nested},         {"forms", forms},         {"careless", careless},
        {"flood", flood},           {"names", many_names},    {"threads", many_threads},
        {"forks", forks},           {"successor", successor}, {"confined", confined},
        {"until-told", until_told}, {"scribble", scribble},   {"timed", timed},
    };
    nvtxInitialize(NULL);
    for (size_t i = 0; argc > 1 && i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(argv[1], modes[i].name) == 0) {
            modes[i].run();
            return 0;
        }
    }
    return 2;
}
