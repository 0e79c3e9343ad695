/* Makes calls that the preloaded libraries stand in for, on any C library, and prints a line.
 * With -DAS_MPI it is a library in place of MPI, and with -DAS_PLUGIN the one that calls it. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

int MPI_Barrier(int communicator);

#ifdef AS_MPI
int MPI_Barrier(int communicator)
{
    return communicator + 1;
}
#elif defined(AS_PLUGIN)
int call_mpi(void);
APART int call_mpi(void)
{
    return MPI_Barrier(41);
}
#else
static volatile sig_atomic_t arrivals;

static void on_signal(int number)
{
    arrivals += number == SIGURG;
}

static void *work(void *result)
{
    BURN(0.1);
    return result;
}

int main(void)
{
    pthread_t thread;
    void *result = NULL;
    REQUIRE(pthread_create(&thread, NULL, work, &thread) == 0);
    REQUIRE(pthread_join(thread, &result) == 0 && result == &thread);

    sigset_t none;
    sigemptyset(&none);
    REQUIRE(signal(SIGURG, on_signal) != SIG_ERR && sigprocmask(SIG_SETMASK, &none, NULL) == 0);
    REQUIRE(raise(SIGURG) == 0 && arrivals == 1);
    REQUIRE(ppoll(NULL, 0, &(struct timespec){0, 1000}, &none) == 0);

    struct rlimit limit = {0, 0};
    REQUIRE(setrlimit(RLIMIT_CORE, &limit) == 0 && prlimit(0, RLIMIT_CORE, NULL, &limit) == 0);
    REQUIRE(prctl(PR_SET_NAME, "renamed") == 0 && syscall(SYS_getpid) == getpid());

    int status = 0;
    if (fork() == 0)
        _exit(7);
    REQUIRE(wait(&status) > 0 && WEXITSTATUS(status) == 7);
    void *plugin = dlopen("./plugin.so", RTLD_NOW | RTLD_LOCAL);
    int (*call_mpi)(void) = (int (*)(void))dlsym(plugin, "call_mpi");
    REQUIRE(call_mpi() == 42 && dlclose(plugin) == 0);
    puts("all calls came through");
    return 0;
}
#endif
