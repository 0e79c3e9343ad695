/* Iterations per second from pairs of register samples, or a refusal. A loop's counter, or the
 * address of a stream across rows, tells how far it got between two close samples. Many loops make
 * that reading lie, so every guard must hold. */
#ifndef FIRN_ANALYSIS_ROOFLINE_LOOP_RATE_H
#define FIRN_ANALYSIS_ROOFLINE_LOOP_RATE_H

#include <stdbool.h>

#include "run/pivot.h"

struct loop_rate {
    const char *refusal;          /* NULL when there is a rate */
    double iterations_per_second; /* of one thread, while it is in the loop */
    bool across_rows;             /* the rate is over the time in the enclosing loop instead */
    size_t pairs;
};

/* Whether a refusal is that for sweeps that end between two samples. */
bool refusal_is_for_short_sweeps(const char *refusal);
/* `pairs` are those whose first sample fell into `loop`. */
struct loop_rate rate_from_registers(const struct loop_row *loop, const struct pair_row *pairs,
                                     size_t count, int64_t interrupt_ns);
/* The same, from the table of pairs. */
struct loop_rate rate_of_loop(const struct pivot *pivot, const struct loop_row *loop,
                              int64_t interrupt_ns);

#endif
