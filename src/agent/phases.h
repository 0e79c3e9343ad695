/* Which phases are open for each thread, as of the event in hand. Each phase that ends becomes a
 * span. One that outlasts a phase around it goes on in another node of the tree, as a further
 * piece. */
#ifndef FIRN_AGENT_PHASES_H
#define FIRN_AGENT_PHASES_H

#include "agent/event.h"
#include "agent/phase_tree.h"
#include "agent/spans.h"

/* Borrows both. */
struct phases *phases_new(struct phase_tree *tree, struct spans *spans);
void phases_free(struct phases *phases);

void phases_apply(struct phases *phases, int32_t pid, struct phase_change change, int64_t time_ns);
/* Whether a sample has met the thread in a Python import. */
void phases_note_imports(struct phases *phases, int32_t pid, int32_t tid, bool is_importing,
                         int64_t time_ns);
/* The journal's number for the phases that hold this thread now. */
int32_t phases_of_thread(struct phases *phases, int32_t pid, int32_t tid);

/* Adds a piece of each span that has been open for a while, so that a killed run has it. */
void phases_write_open(struct phases *phases, int64_t time_ns);
void phases_end_process(struct phases *phases, int32_t pid, int64_t time_ns);
void phases_end_all(struct phases *phases, int64_t time_ns);

#endif
