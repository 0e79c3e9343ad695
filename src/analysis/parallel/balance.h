/* The balance of the ranks' useful times: the POP efficiencies. */
#ifndef FIRN_ANALYSIS_PARALLEL_BALANCE_H
#define FIRN_ANALYSIS_PARALLEL_BALANCE_H

#include "analysis/parallel/ranks.h"

struct balance {
    bool is_of_timeline;               /* which has diagnoses of its own */
    double setup_seconds;              /* of the busiest rank, as far as they lie in the span */
    int64_t busiest_rank, idlest_rank; /* NO_ROW if the imbalance is unavailable */
    struct quantity span_seconds, mean_seconds, imbalance, gain_seconds;
    struct quantity load_balance, communication_efficiency, parallel_efficiency;
    const char *text; /* NULL for one process */
};

struct balance balance_of(const struct profile *profile, const rank_list *ranks,
                          struct pool *strings);
/* Whether the busiest rank holds the others up by enough to speak of. */
bool has_late_rank(const struct balance *balance);

#endif
