/* The threads that firn stops for their Python frames, beside perf events. Those events tell well
 * how long such a thread is in the interpreter, but not on which line. So that time is held back,
 * and shared among the stops of the same bucket that have met the thread there. */
#ifndef FIRN_AGENT_PYTHON_THREADS_H
#define FIRN_AGENT_PYTHON_THREADS_H

#include "agent/stack.h"

struct python_threads {
    struct map interpreters; /* by thread */
    struct map pools;
    int64_t held_ns, other_ns; /* all CPU time of the bucket; the caller adds the second */
    bool only_interpret;       /* as of the last bucket that had some */
};

struct python_threads python_threads_new(void);
void python_threads_free(struct python_threads *threads);

void python_threads_add(struct python_threads *threads, int32_t tid,
                        struct interpreter_code interpreter);
void python_threads_remove(struct python_threads *threads, int32_t tid);
/* NULL for a thread that is not among them. */
const struct interpreter_code *python_threads_interpreter(const struct python_threads *threads,
                                                          int32_t tid);

/* A perf sample, and a stop, that has met the thread in the interpreter. */
void python_threads_hold(struct python_threads *threads, struct thread_record thread,
                         struct code_point point, int64_t weight);
void python_threads_claim(struct python_threads *threads, struct thread_record thread,
                          struct code_point point, int64_t weight);
/* At the end of a bucket. */
void python_threads_share_out(struct python_threads *threads, struct tally *tally);

#endif
