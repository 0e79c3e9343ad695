/* The walks of a run, each with its accesses. */
#ifndef FIRN_ANALYSIS_LOOPS_WALKS_H
#define FIRN_ANALYSIS_LOOPS_WALKS_H

#include "run/pivot.h"

struct walked {
    const struct walk_row *row;
    const struct access_row *accesses;
    size_t access_count;
    const struct walked *previous; /* that of the thread's sample before, or NULL */
};

typedef ARRAY(const struct walked *) walk_list;

#define each_access(access, walked)                            \
    for (const struct access_row *access = (walked)->accesses; \
         access < (walked)->accesses + (walked)->access_count; (access)++)

/* One for each row of the table. The caller frees the array. */
struct walked *walks_of(const struct pivot *pivot);
/* NULL if the walk has no access at that site. */
const struct access_facts *access_at(const struct walked *walked, int64_t site);

#endif
