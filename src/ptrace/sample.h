/* Reads a thread while it stands, lets it go, and posts what was read. */
#ifndef FIRN_PTRACE_SAMPLE_H
#define FIRN_PTRACE_SAMPLE_H

#include "ptrace/state.h"

void sample_take(struct sampler *sampler, struct thread *thread);
/* Of a thread that is still in the call at which it last stood. */
void sample_repeat(struct sampler *sampler, struct thread *thread);

/* Perf events do not tell the vector registers, which show denormal operands. */
bool sample_wants_floats(const struct sampler *sampler, const struct thread *thread);
void sample_plan_floats(struct sampler *sampler, struct thread *thread, bool may_be_denormal);
void sample_take_floats(struct sampler *sampler, struct thread *thread);

void sample_note_contention(struct thread *thread, const struct schedstat *before,
                            const struct schedstat *after);

#endif
