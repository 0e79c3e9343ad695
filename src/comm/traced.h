/* A traced run as Chakra traces: the time between two calls is a computation, and a call that waits
 * joins what it has waited for. */
#ifndef FIRN_COMM_TRACED_H
#define FIRN_COMM_TRACED_H

#include "base/array.h"
#include "base/buffer.h"
#include "run/run.h"

/* Smaller messages go at once. A larger one waits until its receiver is in a call that waits, as
 * most MPIs move it only then. */
#define DEFAULT_EAGER_BYTES 16384

enum unfaithful {
    UNFAITHFUL_KEPT,
    UNFAITHFUL_POLLING,
    UNFAITHFUL_GUESSED,
    UNFAITHFUL_UNEVEN,
    UNFAITHFUL_THREADS,
    UNFAITHFUL_COUNT,
};

struct traced {
    const struct run *run;
    int64_t eager_bytes;
    int64_t opened_ns;            /* the first return from MPI_Init */
    int64_t closed_ns;            /* the last call of MPI_Finalize */
    struct call_times call_times; /* of the link that it is replayed on; zero unless set */
    double link_scale;            /* the run's transfer times over its ping-pong's; at most 1 */
    /* For each call, the time that goes from the computing before it; or NULL. It is owned. */
    int64_t *saved_ns;
    double calls;
    struct unfaithful_calls {
        double count, ns;
    } unfaithful[UNFAITHFUL_COUNT];

    ARRAY(struct traced_step) steps; /* in the order of their calls */
    size_t *first_calls;   /* each rank's first call, and the end of the last rank's calls */
    uint8_t *roles;        /* an `enum role` for each call */
    int64_t *asking_calls; /* of each transfer: the call that gives its go-ahead, or NO_ROW */
    ARRAY(struct traced_arrival) arrivals; /* by collective, and then by time */
};

/* For each kind: what the calls are, and how the replay treats them. */
extern const char *const unfaithful_texts[UNFAITHFUL_COUNT];

int traced_need_calls(const struct run *run, struct error *err);
/* Borrows the run. Fails unless it has a whole trace. */
int traced_open(struct traced *traced, const struct run *run, int64_t eager_bytes,
                struct error *err);
void traced_close(struct traced *traced);
/* Replaces `trace`. */
void traced_write(const struct traced *traced, int32_t rank, struct buffer *trace);
/* From the first return from MPI_Init to the last call of MPI_Finalize; 0 without both. */
int64_t traced_span(const struct pivot *pivot, int64_t *opened_ns);

#endif
