/* The walks of a run, each with its accesses. */
#ifndef FIRN_ANALYSIS_LOOPS_WALKS_H
#define FIRN_ANALYSIS_LOOPS_WALKS_H

#include "run/pivot.h"

struct walked {
    const struct walk_row *row;
    struct {
        const struct access_row *items; /* borrowed from the table */
        size_t count;
    } accesses;
    const struct walked *previous; /* that of the thread's sample before, or NULL */
};

typedef ARRAY(const struct walked *) walk_list;

/* One for each row of the table. The caller frees the array. */
struct walked *walks_of(const struct pivot *pivot);
/* NULL if the walk has no access at that site. */
const struct access_facts *access_at(const struct walked *walked, int64_t site);

#endif
