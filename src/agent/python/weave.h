/* Makes one stack of a thread's native and Python frames. Python's functions take the place of the
 * interpreter's, so that its time counts for the line that it runs. */
#ifndef FIRN_AGENT_PYTHON_WEAVE_H
#define FIRN_AGENT_PYTHON_WEAVE_H

#include "agent/stack.h"

struct weaver {
    struct modules *modules;
    struct journal_writer *journal;
    struct map declared;    /* the functions that the journal has */
    int32_t finalising_pid; /* a process whose collection has run bytecode, or 0 */
};

/* Borrows both. */
struct weaver weaver_new(struct modules *modules, struct journal_writer *journal);
void weaver_free(struct weaver *weaver);

struct threads_stacks {
    const struct native_stack *native;
    const struct python_stack *python;
    struct interpreter_code interpreter;
    int32_t pid;
    bool is_in_call; /* the C library's frames tell what the thread waits for, and must stay */
};

void weave(struct weaver *weaver, struct threads_stacks stacks, struct woven_stack *woven);

#endif
