/* The CPython interpreter in a process, seen from outside. Nothing is ever written to it. */
#ifndef FIRN_PYTHON_INTERPRETER_H
#define FIRN_PYTHON_INTERPRETER_H

#include "base/array.h"
#include "python/codes.h"
#include "python/exports.h"

/* Python's record of one thread. With subinterpreters, a thread has one in each. */
struct python_thread {
    uint64_t address, interpreter;
    uint64_t handle; /* its pthread_t */
    pid_t id;        /* in the process's own PID namespace */
};

struct interpreter {
    struct python_layout layout;
    struct exported runtime, evaluator;
    struct codes codes;
    struct remote *remote;
    ARRAY(struct python_thread) threads;
    int64_t list_at_ns; /* from when the threads may be listed again */
};

/* What a search has met. */
struct python_sighting {
    uint32_t version; /* as in PY_VERSION_HEX; 0 if it is unknown */
    enum python_obstacle obstacle;
};

/* Searches the process of a thread. NULL if it has no interpreter now, or none that can be read. */
struct interpreter *interpreter_find(pid_t tid, struct python_sighting *sighting);
void interpreter_free(struct interpreter *interpreter); /* accepts NULL */

/* After remote_begin. NULL if Python does not know the thread. Valid until the next call. */
const struct python_thread *interpreter_thread(struct interpreter *interpreter, pid_t inner_tid);
/* The thread's innermost frame, or 0. Sets `record` for the versions that have one. */
uint64_t interpreter_top_frame(struct interpreter *interpreter, const struct python_thread *thread,
                               uint64_t *record);

/* The GIL is the only futex in the runtime's own state. */
static inline bool interpreter_has_gil_at(const struct interpreter *interpreter, uint64_t futex)
{
    return futex - interpreter->runtime.address < interpreter->runtime.size;
}

#endif
