/* Brings the tables of an earlier format up to date as they are loaded. The files stay as they are.
 * A column that was added since reads as -1 if it names a row, and else as 0. */
#ifndef FIRN_RUN_MIGRATE_H
#define FIRN_RUN_MIGRATE_H

#include "base/map.h"
#include "run/run.h"
#include "run/schema.h"

/* The conversion of one table. */
struct migration {
    struct pivot *pivot;
    const struct table_schema *old; /* how the table was stored */
    struct map threads;
};

/* False if that format stored the table as today. */
bool migration_begin(struct migration *migration, struct run *run,
                     const struct table_schema *table);
/* Appends rows of the old table to today's. */
void migration_convert(struct migration *migration, const struct rows *rows);
void migration_end(struct migration *migration);
/* Once all tables are loaded. */
void migration_finish(struct run *run);

#endif
