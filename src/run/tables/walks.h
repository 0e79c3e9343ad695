/* Evidence of how loops touch memory. */
#ifndef FIRN_RUN_TABLES_WALKS_H
#define FIRN_RUN_TABLES_WALKS_H

#include "wire/accesses.h"

struct walk_row {
    int64_t id, location, track, bucket, phase, spacing_ns;
    struct walk_facts facts;
};

struct access_row {
    int64_t walk;
    struct access_facts facts;
};

#endif
