/* What a traced call costs its rank on any network: its time, less its waiting for other ranks, and
 * less what the ping-pong says that the link took. */
#ifndef FIRN_COMM_TRACED_COSTS_H
#define FIRN_COMM_TRACED_COSTS_H

#include "comm/traced_steps.h"

struct call_cost {
    int64_t meanwhile_ns; /* from the call's start, while its messages travel */
    int64_t after_ns;     /* once they have all come and gone */
};

/* Fills in `arrivals` and `link_scale`, once the steps are in order. */
void traced_prepare_costs(struct traced *traced);
/* `steps` are those of the call. */
struct call_cost traced_cost(const struct traced *traced, const struct traced_call_row *call,
                             const struct traced_step *steps, size_t count);

#endif
