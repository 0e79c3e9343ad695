/* Which threads a round looks at: all that have run lately, and the idle ones in turn. A round so
 * costs no more for a crowd of idle threads than for a few. While those that seem idle do work, as
 * in a pool that hands its tasks round, it is alert, and treats a crowd like a few. */
#ifndef FIRN_PTRACE_ROTA_H
#define FIRN_PTRACE_ROTA_H

#include "ptrace/tasks.h"

enum {
    IDLE_STRIDE = 8 /* among few threads, an idle one is looked at once in so many periods */
};

/* A zeroed one is new. */
struct rota {
    pid_list due;   /* in this round */
    size_t cursor;  /* in the map of threads */
    double turns;   /* that the idle ones have not had yet */
    int64_t stride; /* for how many rounds a look at an idle thread stands */
    int64_t audit_at_ns, alert_until_ns;
};

/* Fills `due` for a round that stands for so many periods. */
void rota_choose(struct rota *rota, struct tasks *tasks, double periods);
/* Call it when the thread's accounts have been read, before its idle rounds are counted. */
void rota_note_look(struct tasks *tasks, struct thread *thread);
void rota_free(struct rota *rota);

#endif
