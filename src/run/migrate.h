/* Brings the tables of an earlier format up to date as they are loaded. The files stay as they are.
 * A column that was added since reads as -1 if it names a row, and else as 0. */
#ifndef FIRN_RUN_MIGRATE_H
#define FIRN_RUN_MIGRATE_H

#include "run/run.h"
#include "run/schema.h"

/* How that format stored the table, or NULL if as today. */
const struct table_schema *migration_old_table(int64_t format, const struct table_schema *table);
/* Fills today's table from the old one's rows, and frees those. */
void migration_convert(struct pivot *pivot, const struct table_schema *old, struct rows rows);
/* Once all tables are loaded. */
void migration_finish(struct run *run);

#endif
