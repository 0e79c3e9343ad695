/* Programs with a past, for firn attach. Each makes the file "ready" once that past is over. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

enum {
    PAST_PAGES = 20000,
    PRESENT_PAGES = 2000
};

static void tell(const char *file)
{
    REQUIRE(close(creat(file, 0666)) == 0);
}

static void await(const char *file)
{
    while (access(file, F_OK) < 0)
        usleep(20000);
}

static pthread_t start(void *(*body)(void *))
{
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 17);
    REQUIRE(pthread_create(&thread, &small, body, NULL) == 0);
    return thread;
}

/* A page fault and a written byte for each page. */
static void use_pages(size_t count)
{
    size_t page = (size_t)getpagesize();
    int null = open("/dev/null", O_WRONLY);
    char *memory =
        mmap(NULL, count * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(memory != MAP_FAILED);
    madvise(memory, count * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < count; i++)
        memory[i * page] = 1;
    REQUIRE(write(null, memory, count) == (ssize_t)count);
    munmap(memory, count * page);
    close(null);
}

APART static void past(void)
{
    use_pages(PAST_PAGES);
    BURN(0.3);
}

#define WORKER(name)                      \
    APART static void *name(void *unused) \
    {                                     \
        await("go");                      \
        BURN(0.25);                       \
        return unused;                    \
    }
WORKER(old_thread)
WORKER(old_child)
WORKER(new_thread)
WORKER(new_child)

/* After "go", four workers burn a second in all. One old child is waited for, and the accounts of
 * another are discarded. */
static void family(char **arguments)
{
    (void)arguments;
    pid_t waited = fork();
    if (waited == 0) {
        past();
        tell("first");
        _exit(old_child(NULL) != NULL);
    }
    if (fork() == 0) {
        past();
        tell("second");
        await("leave");
        _exit(0);
    }
    pthread_t old = start(old_thread);
    past();
    await("first");
    await("second");
    tell("ready");
    await("go");
    use_pages(PRESENT_PAGES);
    pthread_join(old, NULL);
    pthread_join(start(new_thread), NULL);
    REQUIRE(waitpid(waited, NULL, 0) == waited);
    if (fork() == 0)
        _exit(new_child(NULL) != NULL);
    REQUIRE(wait(NULL) > 0);
    signal(SIGCHLD, SIG_IGN);
    tell("leave");
    REQUIRE(wait(NULL) < 0);
    tell("done");
    await("end");
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

APART static void *work(void *unused)
{
    BURN(0.05);
    tell("ready");
    while (access("end", F_OK) < 0)
        BURN(0.02);
    exit(7);
    return unused;
}

/* crowd IDLE_THREADS: the last thread works until "end". The main one leaves first. */
static void crowd(char **arguments)
{
    for (long left = strtol(arguments[0], NULL, 10); left > 0; left--)
        start(idle);
    start(work);
    pthread_exit(NULL);
}

static const struct mode modes[] = {{"family", family}, {"crowd", crowd}};
MAIN_WITH(modes)
