/* Keeps the sampler's own CPU time small by stretching its period, whatever the number of threads
 * and the speed of the machine. */
#ifndef FIRN_PTRACE_BUDGET_H
#define FIRN_PTRACE_BUDGET_H

#include "wire/mailbox.h"

struct budget {
    double stretch;        /* of the period; at least 1 */
    int64_t rounds, stops; /* since the last review; the sampler counts them */
    int64_t start_ns, reviewed_ns, reviewed_cpu_ns;
    int64_t python_stood_ns; /* for which stops have held Python's threads since then */
};

struct budget budget_start(void);
/* Adjusts `stretch` to the cost since the last review. False if it is too soon for another. */
bool budget_review(struct budget *budget, const struct mailbox *mailbox, int64_t now_ns);

#endif
