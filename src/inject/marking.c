#include "inject/marking.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "inject/preload.h"

enum {
    FIELD_NAME = 2, /* of /proc/PID/stat, as proc(5) numbers them */
    FIELD_STACK_START = 28,
};

static int32_t own_pid;
static uint64_t own_stack_start;

/* The ID of a thread's CPU clock holds the thread's ID, and the C library knows it by heart. */
static int32_t own_tid(void)
{
    clockid_t clock = 0;
    pthread_getcpuclockid(pthread_self(), &clock);
    return ~(clock >> 3);
}

static uint64_t stack_start_in(const char *stat)
{
    const char *at = strrchr(stat, ')');
    for (int field = FIELD_NAME; at && field < FIELD_STACK_START; field++)
        at = strchr(at + 1, ' ');
    return at ? strtoull(at, NULL, 10) : 0;
}

struct markers *marking_open(void)
{
    struct markers *markers = shared_attach(MARKERS_VARIABLE, sizeof *markers);
    if (!markers)
        return NULL;
    static char stat[1024];
    read_raw("/proc/self/stat", stat, sizeof stat);
    own_pid = (int32_t)strtol(stat, NULL, 10);
    read_raw("/proc/thread-self/stat", stat, sizeof stat);
    own_stack_start = stack_start_in(stat);
    if (strtol(stat, NULL, 10) == own_tid())
        return markers;
    markers_note_loss(markers, LOSS_NAMESPACE);
    unmap_raw(markers, sizeof *markers);
    return NULL;
}

void marking_note_fork(void)
{
    own_pid = own_tid();
}

struct lane_owner marking_owner(enum marker_scope scope)
{
    int32_t tid = scope == SCOPE_THREAD ? own_tid() : scope == SCOPE_MAIN_THREAD ? own_pid : 0;
    return (struct lane_owner){tid == own_pid ? SCOPE_MAIN_THREAD : scope, own_pid, tid,
                               own_stack_start};
}
