/* The time in each library, and the numerical libraries that are known to be slow or fast. */
#ifndef FIRN_ANALYSIS_PROFILE_LIBRARIES_H
#define FIRN_ANALYSIS_PROFILE_LIBRARIES_H

#include "analysis/profile/accounting.h"
#include "base/statistics.h"

struct library_time {
    const char *name; /* of its module; the program itself is one too */
    struct quantity seconds, share;
};

/* By falling time. */
typedef ARRAY(struct library_time) library_list;

library_list libraries_of(const struct profile *profile, const struct accounting *accounting);

struct known_library {
    const char *name;
    const char *modules, *functions; /* patterns; a function matches either */
    struct interval saved;           /* the share of its time that the advice saves */
    const char *advice, *evidence;
};

/* NULL for any other function. */
const struct known_library *known_library_of(const struct pivot *pivot, int64_t function);

#endif
