/* stalls MODE [cured] [SCALE]: a program that loses time for one cause, or the same work without
 * that cause. It prints, as JSON, for how long its threads have waited by their own clocks. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdbool.h>
#include <unistd.h>

#include "burn.h"

/* As an optimising compiler leaves it: a last call becomes a jump. */
#define OWN_FRAME __attribute__((noinline))

static bool is_cured;
static int steps = 100;
static _Atomic long waited_us;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static void *volatile kept;

#define TIMED(statement)                                                  \
    do {                                                                  \
        double start = seconds_on(CLOCK_MONOTONIC);                       \
        statement;                                                        \
        waited_us += (long)(1e6 * (seconds_on(CLOCK_MONOTONIC) - start)); \
    } while (0)

APART static void work(long turns)
{
    SPIN(turns);
}

APART static void prepare(long turns)
{
    SPIN(turns);
}

static void in_threads(int count, void *(*body)(void *))
{
    pthread_t threads[16];
    for (int i = 0; i < count; i++)
        REQUIRE(pthread_create(&threads[i], NULL, body, NULL) == 0);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void in_background(int count, void *(*body)(void *))
{
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 17);
    for (int i = 0; i < count; i++)
        REQUIRE(pthread_create(&(pthread_t){0}, &small, body, NULL) == 0);
}

APART static void *update_table(void *unused)
{
    for (int step = 0; step < 4 * steps; step++) {
        prepare(is_cured ? 2000000 : 400000);
        TIMED(pthread_mutex_lock(&mutex)); /* the contended lock */
        work(is_cured ? 0 : 1600000);
        pthread_mutex_unlock(&mutex);
    }
    return unused;
}

static void lock(char **arguments)
{
    (void)arguments;
    in_threads(2, update_table);
}

/* Whichever thread comes first does all the work. */
APART static void *take_all(void *unused)
{
    static bool is_taken;
    pthread_mutex_lock(&mutex);
    work(is_taken ? 0 : 10000000L * steps);
    is_taken = true;
    pthread_mutex_unlock(&mutex);
    return unused;
}

static void greedy(char **arguments)
{
    (void)arguments;
    in_threads(2, take_all);
}

static pthread_barrier_t barrier;

APART static void *work_by_turns(void *unused)
{
    static _Atomic int started;
    for (int own = started++, step = 0; step < steps; step++) {
        work(is_cured ? 6000000 : step % 2 == own ? 11000000 : 1000000);
        TIMED(pthread_barrier_wait(&barrier)); /* the barrier */
    }
    return unused;
}

static void by_turns(char **arguments)
{
    (void)arguments;
    pthread_barrier_init(&barrier, NULL, 2);
    in_threads(2, work_by_turns);
}

OWN_FRAME static void poll_server(void)
{
    usleep(10000); /* the sleep */
}

static void nap(char **arguments)
{
    (void)arguments;
    for (int step = 0; step < steps; step++) {
        work(5000000);
        if (!is_cured)
            TIMED(poll_server());
    }
}

static void *park(void *unused)
{
    pthread_mutex_lock(&mutex);
    for (;;)
        pthread_cond_wait(&never, &mutex);
    return unused;
}

static void *beat(void *unused)
{
    for (;;)
        usleep(30000);
    return unused;
}

static void *compute(void *unused)
{
    work(10000000L * steps);
    return unused;
}

/* Much waiting, none of which holds anything up. */
static void idle(char **arguments)
{
    (void)arguments;
    in_background(4, park);
    in_background(1, beat);
    in_threads(1, compute);
}

static void nap_among_idlers(char **arguments)
{
    in_background(4, park);
    in_background(1, beat);
    nap(arguments);
}

enum {
    POOL_THREADS = 100
};
static sem_t tasks, done;

static void *take_tasks(void *unused)
{
    while (sem_wait(&tasks) == 0) {
        double start = seconds_on(CLOCK_THREAD_CPUTIME_ID);
        work(4000000);
        waited_us += (long)(1e6 * (seconds_on(CLOCK_THREAD_CPUTIME_ID) - start));
        sem_post(&done);
    }
    return unused;
}

/* One short task at a time goes round a crowd. The main thread waits for their CPU time. */
static void pool(char **arguments)
{
    (void)arguments;
    REQUIRE(sem_init(&tasks, 0, 0) == 0 && sem_init(&done, 0, 0) == 0);
    in_background(POOL_THREADS, take_tasks);
    usleep(200000);
    for (int step = 0; step < 4 * steps; step++) {
        sem_post(&tasks);
        sem_wait(&done);
    }
}

APART static void *await_input(void *unused)
{
    int fd = open("fifo", O_RDWR);
    work(2000000);
    REQUIRE(read(fd, &(char){0}, 1) == 1);
    return unused;
}

/* Each of many threads reads a byte from the named pipe `fifo`. */
static void starved(char **arguments)
{
    (void)arguments;
    in_threads(16, await_input);
}

static int create(const char *name)
{
    int fd = open(name, O_CREAT | O_RDWR | O_TRUNC, 0644);
    REQUIRE(fd >= 0);
    return fd;
}

APART static void write_records(int fd)
{
    static const char records[8 * 10000];
    size_t size = is_cured ? sizeof records : 8;
    for (size_t at = 0; at < sizeof records; at += size)
        REQUIRE(write(fd, records + at, size) == (ssize_t)size); /* the small write */
}

static void small_writes(char **arguments)
{
    (void)arguments;
    int fd = create("records.dat");
    for (int step = 0; step < steps; step++) {
        work(4000000);
        TIMED(write_records(fd));
    }
}

OWN_FRAME static void commit(int fd)
{
    fsync(fd); /* the sync */
}

static void syncs(char **arguments)
{
    (void)arguments;
    int fd = create("journal.dat");
    for (int step = 0; step < 40 * steps; step++) {
        work(100000);
        TIMED(REQUIRE(write(fd, &step, sizeof step) > 0); if (!is_cured) commit(fd));
    }
}

/* Known amounts through three files and a pipe: in order, at offsets, and through stdio. */
static void files(char **arguments)
{
    (void)arguments;
    static char block[1 << 16];
    int in_order = create("in order.dat"), at_offsets = create("offsets.dat"), ends[2];
    FILE *text = fopen("text.txt", "w");
    REQUIRE(text && pipe(ends) == 0);
    for (int step = 0; step < 10 * steps; step++) {
        REQUIRE(write(in_order, block, sizeof block) > 0);
        work(200000);
    }
    for (int step = 0; step < 4000 * steps; step++)
        REQUIRE(pwrite(at_offsets, block, 100, step % 1000 * 100L) == 100);
    for (int step = 0; step < 1000 * steps; step++)
        REQUIRE(write(ends[1], block, 500) == 500 && read(ends[0], block, 500) == 500);
    for (int step = 0; step < 10000 * steps; step++)
        fprintf(text, "%9d\n", step);
    fclose(text);
    lseek(in_order, 0, SEEK_SET);
    while (read(in_order, block, sizeof block / 4) > 0)
        work(20000);
}

APART static void advance(void)
{
    enum {
        COUNT = 5000000
    };
    double *temporary = is_cured && kept ? kept : malloc(COUNT * sizeof(double));
    for (int i = 0; i < COUNT; i++)
        temporary[i] = i; /* the first touch */
    kept = temporary;
    if (!is_cured)
        free(temporary);
}

static void churn(char **arguments)
{
    (void)arguments;
    for (int step = 0; step < steps / 2; step++) {
        work(5000000);
        advance();
    }
}

OWN_FRAME static void save_history(size_t size)
{
    if (is_cured)
        free(kept);
    memset(kept = malloc(size), 1, size); /* the growth */
}

static void leak(char **arguments)
{
    (void)arguments;
    for (int step = 0; step < 4 * steps; step++) {
        work(3000000);
        save_history(2 << 20);
    }
}

/* It grows as steadily, but into one array. */
static void fill(char **arguments)
{
    (void)arguments;
    const size_t size = 1 << 20;
    char *array = kept = malloc(2 * (size_t)steps * size);
    for (size_t step = 0; step < 2 * (size_t)steps; step++) {
        work(5000000);
        memset(array + step * size, 1, size);
    }
}

static void *compute_on_first_cpu(void *unused)
{
    cpu_set_t allowed, first;
    size_t cpu = 0;
    sched_getaffinity(0, sizeof allowed, &allowed);
    while (!CPU_ISSET(cpu, &allowed))
        cpu++;
    CPU_ZERO(&first);
    CPU_SET(cpu, &first);
    if (!is_cured)
        sched_setaffinity(0, sizeof first, &first);
    double cpu_seconds = -seconds_on(CLOCK_THREAD_CPUTIME_ID);
    TIMED(work(7000000L * steps));
    waited_us -= (long)(1e6 * (cpu_seconds + seconds_on(CLOCK_THREAD_CPUTIME_ID)));
    return unused;
}

static void bound(char **arguments)
{
    (void)arguments;
    in_threads(2, compute_on_first_cpu);
}

/* For a run beside another job on that CPU. */
static void alone(char **arguments)
{
    (void)arguments;
    is_cured = false;
    compute_on_first_cpu(NULL);
}

#ifdef _OPENMP
#include <omp.h>

/* The team's time in the statement, less what its threads have worked. */
#define IN_TEAM(statement)                                                            \
    do {                                                                              \
        double begun = omp_get_wtime();                                               \
        statement;                                                                    \
        waited_us += (long)(1e6 * omp_get_max_threads() * (omp_get_wtime() - begun)); \
    } while (0)
#define WORKING(statement)                                    \
    do {                                                      \
        double since = omp_get_wtime();                       \
        statement;                                            \
        waited_us -= (long)(1e6 * (omp_get_wtime() - since)); \
    } while (0)

APART static void evenly(void (*part)(long), long turns)
{
#pragma omp parallel for
    for (int i = 0; i < 64; i++)
        WORKING(part(turns / 64));
}

static void serial(char **arguments)
{
    (void)arguments;
    for (int step = 0; step < steps; step++) {
        if (is_cured)
            IN_TEAM(evenly(prepare, 10000000));
        else
            IN_TEAM(WORKING(prepare(10000000)));
        IN_TEAM(evenly(work, 10000000));
    }
}

/* As Fortran's local arrays do, it cuts the stack. */
static void large_frame(char **arguments)
{
    char array[200000];
    kept = array;
    serial(arguments);
    kept = NULL;
}

APART static void triangular(void)
{
#pragma omp parallel for schedule(static, is_cured ? 1 : 32)
    for (long i = 0; i < 64; i++)
        WORKING(work(200 * i * i));
}

static void uneven(char **arguments)
{
    (void)arguments;
    for (int step = 0; step < steps; step++)
        IN_TEAM(triangular());
}

APART static void accumulate(void)
{
#pragma omp parallel for
    for (int i = 0; i < 250; i++) {
        if (is_cured) {
            WORKING(work(60000));
            continue;
        }
#pragma omp critical /* the critical section */
        WORKING(work(60000));
    }
}

static void critical(char **arguments)
{
    (void)arguments;
    for (int step = 0; step < steps; step++)
        IN_TEAM(accumulate());
}

/* libgomp starts new threads for each inner region. */
static void nested(char **arguments)
{
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0)
        uneven(arguments);
}
#endif

static const struct mode modes[] = {
    {"lock", lock},
    {"greedy", greedy},
    {"turns", by_turns},
    {"fill", fill},
    {"nap", nap},
    {"idle", idle},
    {"nap-among-idlers", nap_among_idlers},
    {"pool", pool},
    {"starved", starved},
    {"sync", syncs},
    {"files", files},
    {"small-writes", small_writes},
    {"churn", churn},
    {"leak", leak},
    {"bound", bound},
    {"alone", alone},
#ifdef _OPENMP
    {"serial", serial},
    {"uneven", uneven},
    {"critical", critical},
    {"nested", nested},
    {"large-frame", large_frame},
#endif
};

int main(int argc, char **argv)
{
    for (int i = 2; i < argc; i++) {
        is_cured |= strcmp(argv[i], "cured") == 0;
        steps = strtod(argv[i], NULL) > 0 ? (int)(steps * strtod(argv[i], NULL)) : steps;
    }
    for (size_t i = 0; argc > 1 && i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(argv[1], modes[i].name) == 0) {
            modes[i].run(argv + 2);
            printf("{\"waited\": %.6f}\n", (double)waited_us * 1e-6);
            return 0;
        }
    }
    return 98;
}
