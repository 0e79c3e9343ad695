/* One brief stop of a thread. firn attaches for each and detaches at once, so that between two of
 * them the application takes its signals, forks and execs as if nobody watched. */
#ifndef FIRN_PTRACE_STOP_H
#define FIRN_PTRACE_STOP_H

#include <stdbool.h>
#include <sys/types.h>

#include "ptrace/transfer.h"

enum stop_phase {
    STOP_NONE,
    STOP_REQUESTED,
    STOP_STANDING,
    STOP_TRANSFERRING, /* it runs the rest of a transfer that the stop cut short */
};

struct stop {
    pid_t tid;
    enum stop_phase phase;
    int signal; /* that it was about to take, or 0 */
    registers_t registers;
    struct transfer transfer;
    bool holds_back_timer;
};

/* False if the thread is gone, or may not be traced. Set `has_attached_sibling` if another thread
 * of its process is attached: a SIGCHLD then also makes the request fail. */
bool stop_request(struct stop *stop, bool has_attached_sibling);

enum stop_news {
    STOP_NO_NEWS,
    STOP_REACHED,    /* it stands, with its registers read; call stop_release */
    STOP_RENUMBERED, /* an exec has given the thread the ID of its process; see stop_reconcile */
};

/* Never waits. A child of ours that has ended is left for its parent's wait. */
enum stop_news stop_poll(struct stop *stop, pid_t own_child);
/* Lets the thread go on as if it had not been stopped. */
void stop_release(struct stop *stop);
/* An exec gives the ID of a process to the thread that calls it, and removes the others without a
 * word. This asks the kernel whether we are attached to whichever thread has the ID now. */
void stop_reconcile(struct stop *stop);
/* Asks a transfer to end with what it has moved. */
void stop_hurry(struct stop *stop);

#endif
