/* What the frames from a thread's first function down to one frame say about the time spent there:
 * on which of the user's lines, in which OpenMP region, and in which runtime, to what end. */
#ifndef FIRN_ANALYSIS_PROFILE_CONTEXTS_H
#define FIRN_ANALYSIS_PROFILE_CONTEXTS_H

#include "analysis/profile/places.h"
#include "analysis/profile/runtimes.h"

/* Whose work a Python thread does. */
enum python_part {
    PYTHON_NONE, /* no Python frame has called it */
    PYTHON_INTERPRETER,
    PYTHON_NATIVE,
    PYTHON_GIL, /* no context has this one: the thread's state tells it */
    PYTHON_GARBAGE,
    PYTHON_IMPORTS,
    PYTHON_PARTS,
};

enum process_role {
    PROCESS_MAIN,
    PROCESS_WORKER,
    PROCESS_LOADER, /* a worker of PyTorch's DataLoader */
};

enum loading {
    LOADING_NONE,
    LOADING_AWAITED, /* the next batch of a DataLoader */
    LOADING_FETCHED, /* the thread makes a batch itself */
};

struct python_context {
    int32_t line; /* the innermost location in the user's Python; without one, in any; or NO_ROW */
    uint8_t part, role, loading;
    bool is_joining;       /* the other ranks, as in MPI_Init */
    bool is_in_event_loop; /* of asyncio, and in none of the user's coroutines */
    bool has_users_line;
    bool is_at_users_line; /* only the C library lies below it */
};

struct context {
    /* The innermost location on one of the user's lines; without one, outside the runtimes; or
     * NO_ROW. */
    int32_t site;
    int32_t region; /* the function that an OpenMP runtime has called, or NO_ROW */
    int32_t entry;  /* the outermost function that is the user's, or NO_ROW */
    enum runtime runtime;
    enum purpose purpose;
    bool site_has_line;
    bool is_in_pool; /* the thread's first function belongs to an OpenMP runtime */
    struct python_context python;
};

#define NO_CONTEXT ((struct context){NO_ROW, NO_ROW, NO_ROW, .python.line = NO_ROW})

static inline bool context_is_at_lock(struct context context)
{
    return context.purpose == PURPOSE_LOCK || context.purpose == PURPOSE_SPIN_LOCK;
}

/* One for each frame. The caller frees them. */
struct context *contexts_of(const struct pivot *pivot);

#endif
