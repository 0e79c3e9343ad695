/* Each hot function's callers and inclusive time, from the call tree. */
#ifndef FIRN_ANALYSIS_PROFILE_CALLERS_H
#define FIRN_ANALYSIS_PROFILE_CALLERS_H

#include "analysis/profile/accounting.h"

struct caller {
    const char *name;
    int64_t function; /* NO_ROW when unknown */
    double seconds;
    struct quantity share; /* of the hotspot */
};

struct call_context {
    struct quantity inclusive_share;
    ARRAY(struct caller) callers; /* by falling share */
};

/* One for each hot function, in their order. The caller frees each one's callers, and the array. */
struct call_context *call_contexts_of(const struct profile *profile,
                                      const struct accounting *accounting, struct pool *strings);

#endif
