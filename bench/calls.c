/* calls writes|locks|idle: prints the seconds of a million small writes or uncontended locks, or
 * keeps 1,000 threads idle for ten seconds. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    CALLS = 1000000,
    IDLE_THREADS = 1000,
    IDLE_SECONDS = 10,
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void *park(void *unused)
{
    for (;;)
        pause();
    return unused;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    int fd = open("calls.dat", O_CREAT | O_WRONLY | O_TRUNC, 0644);
    /* With a second thread, glibc's locks are atomic. */
    for (int i = 0; i < (strcmp(mode, "idle") == 0 ? IDLE_THREADS : 1); i++)
        if (pthread_create(&(pthread_t){0}, NULL, park, NULL) != 0)
            return 1;
    double start = now();
    if (strcmp(mode, "idle") == 0) {
        sleep(IDLE_SECONDS);
    } else if (strcmp(mode, "writes") == 0) {
        for (long i = 0; i < CALLS; i++)
            if (write(fd, &i, sizeof i) < 0)
                return 1;
    } else {
        for (long i = 0; i < CALLS; i++) {
            pthread_mutex_lock(&mutex);
            pthread_mutex_unlock(&mutex);
        }
    }
    printf("%.6f\n", now() - start);
    return 0;
}
