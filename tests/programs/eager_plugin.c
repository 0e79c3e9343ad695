/* A library whose constructor waits for a thread, and a program that loads it. The loader's lock is
 * held meanwhile, so a wrapper that asks the loader for anything hangs. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <sys/prctl.h>

#include "burn.h"

#ifdef PLUGIN
static void *introduce_itself(void *unused)
{
    prctl(PR_SET_NAME, "worker");
    ppoll(NULL, 0, &(struct timespec){0}, NULL);
    return unused;
}

__attribute__((constructor)) static void start_worker(void)
{
    pthread_t worker;
    REQUIRE(pthread_create(&worker, NULL, introduce_itself, NULL) == 0);
    pthread_join(worker, NULL);
}
#else
int main(void)
{
    return !dlopen("./plugin.so", RTLD_NOW);
}
#endif
