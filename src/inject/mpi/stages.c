/* The opening and closing of MPI, by MPI_Init or by sessions, which may overlap and follow each
 * other. */
#include <ctype.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "inject/mpi/layer.h"

enum {
    MOST_SESSIONS = 16,
    MOST_VERSION_BYTES = 8192, /* the largest MPI_MAX_LIBRARY_VERSION_STRING */
};

const struct adapter *_Atomic adapter;
struct world world;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic bool was_opened;
static _Atomic int open_count;
static const struct adapter *fitting;
static word sessions[MOST_SESSIONS]; /* the open ones, and 0 for a free place */

/* The first clause of the text, such as "MPICH Version:   5.0.2", with single spaces. */
static void note_library(void)
{
    static char text[MOST_VERSION_BYTES];
    int length;
    int (*get_version)(char *, int *) = library_symbol("PMPI_Get_library_version", NULL).address;
    if (!get_version || get_version(text, &length) != 0)
        return;
    char *to = stats->library, *end = to + sizeof stats->library - 1;
    for (const char *at = text; *at && !strchr(",\n", *at) && to < end; at++)
        if (!isspace((unsigned char)*at) || !isspace((unsigned char)at[1]))
            *to++ = isspace((unsigned char)*at) ? ' ' : *at;
}

static void replace_session(word old, word new)
{
    word any = 0;
    for (word *session = sessions; session < sessions + MOST_SESSIONS; session++) {
        if (*session == old) {
            *session = new;
            break;
        }
    }
    for (word *session = sessions; session < sessions + MOST_SESSIONS; session++)
        any = any ? any : *session;
    adapter->use_session(any);
}

/* `call` is NULL if it was not seen. */
static void note_opening(const struct call *call)
{
    bool is_session = call && call->function->session;
    if (!was_opened) {
        fitting = library_adapter();
        note_library();
        imports_check_rivals();
        stats->opened_at = cpu_ticks();
    }
    if (!call)
        stats_complain("MPI_Init went past firn, so the work before the first call is missing");
    stats->closed_at = 0;
    adapter = fitting;
    if (adapter && is_session)
        replace_session(0, call_session(call));
    if (open_count++ > 0 || !adapter) {
        concurrent = true;
    } else if (adapter->open(&world)) {
        stats->world_rank = world.member.rank;
        stats->world_size = world.member.size;
        concurrent = world.concurrent;
    } else {
        adapter = fitting = NULL;
        stats_complain("MPI does not tell its world, so bytes and peers are unknown");
    }
    was_opened = true;
}

bool stage_is_edge(const struct function *function)
{
    return function->stage == STAGE_OPENS ? !was_opened
                                          : function->stage == STAGE_CLOSES && open_count <= 1;
}

void stage_open(const struct call *call)
{
    int saved_errno = errno;
    pthread_mutex_lock(&lock);
    if (call || !was_opened)
        note_opening(call);
    pthread_mutex_unlock(&lock);
    errno = saved_errno;
}

void stage_assume_open(void)
{
    if (!was_opened)
        stage_open(NULL);
}

void stage_close(const struct call *call)
{
    pthread_mutex_lock(&lock);
    if (adapter && call->function->session && call_output(call, call->function->session))
        replace_session(call_session(call), 0);
    open_count -= open_count > 0;
    pthread_mutex_unlock(&lock);
}
