/* One look at a thread in a round, and the stops that follow from it. */
#ifndef FIRN_PTRACE_VISIT_H
#define FIRN_PTRACE_VISIT_H

#include "ptrace/state.h"

/* False if the thread is gone. */
bool visit_thread(struct sampler *sampler, struct thread *thread, struct visit round);
/* It may not be stopped now, or has been asked to and is in a call that cannot be interrupted. */
void visit_without_stop(struct sampler *sampler, struct thread *thread);

/* Samples and releases the attached threads that have come to a stop. */
void visit_serve_stops(struct sampler *sampler);
bool visit_is_attached(const struct sampler *sampler, pid_t tid);

#endif
