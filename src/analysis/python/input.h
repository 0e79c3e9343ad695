/* How long trainers wait for PyTorch's DataLoader, and what goes into its batches meanwhile. */
#ifndef FIRN_ANALYSIS_PYTHON_INPUT_H
#define FIRN_ANALYSIS_PYTHON_INPUT_H

#include "analysis/waits/threads.h"

/* One function's part in making batches, in one way. */
struct batch_work {
    struct source_place place; /* at its foremost line */
    double seconds;
    enum wait_kind wait;   /* WAIT_KIND_COUNT for CPU time */
    enum python_part part; /* of most of the CPU time */
};

struct input_stall {
    double *by_rank;               /* wall seconds; NULL if no trainer asks for a batch */
    struct source_place place;     /* where they ask */
    double blocked_seconds;        /* of all trainers; the rest is CPU time */
    int64_t workers;               /* of all ranks; 0 if trainers make their batches themselves */
    double work_seconds;           /* of making batches, by whomever */
    ARRAY(struct batch_work) work; /* by falling time */
};

struct input_stall input_stall_of(const struct states *states, const struct threads *threads);
void input_stall_free(struct input_stall *stall);

#endif
