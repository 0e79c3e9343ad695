/* What the code of a loop's hottest path says about its speed. Cycles are those of one pass, with
 * all data in L1 and every branch predicted. */
#ifndef FIRN_DECODE_BOUNDS_H
#define FIRN_DECODE_BOUNDS_H

#include <stdint.h>

/* These names are stored in runs. */
#define CHAIN_REDUCTION "reduction"   /* a sum or the like, which could be taken in any order */
#define CHAIN_RECURRENCE "recurrence" /* each step needs the one before */
#define CHAIN_POINTERS "pointers"     /* each load gives the next one's address */

struct bounds {
    double issue_cycles, memory_cycles, arithmetic_cycles, divider_cycles;
    double chain_cycles; /* of the longest chain of dependence that it carries round */
    const char *chain;   /* NULL if it carries only counters and integer sums */
    int64_t chain_operations, chain_divides;
    int64_t has_recurrence;                           /* any of its chains is no reduction */
    int64_t divides, integer_divides, fixed_divisors; /* the first has roots too */
    int64_t multiplies;
    int64_t streams, indirect_accesses; /* instructions whose address moves evenly, and otherwise */
    int64_t vector_bits, is_avx;
    int64_t branches, exits; /* that stay in the loop, and that leave it */
    int64_t calls, rare_calls;
    int64_t nesting; /* an enum nesting */
};

enum nesting {
    NESTING_NONE,
    NESTING_INNER, /* in a loop that makes no calls */
    NESTING_OUTER, /* it holds another loop */
};

#endif
