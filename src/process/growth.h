/* By how much the kernel's accounts of a running process and its descendants have grown since a
 * first reading. No wait tells their end, so one that is gone counts as it was last read. */
#ifndef FIRN_PROCESS_GROWTH_H
#define FIRN_PROCESS_GROWTH_H

#include "process/accounts.h"

struct growth;

/* Takes the first reading. */
struct growth *growth_begin(pid_t root);
void growth_free(struct growth *growth); /* accepts NULL */
/* Takes another. Resident memory is a level, and is given as it was when last there was any. */
struct accounts growth_read(struct growth *growth);
/* From the first reading to the last. */
struct usage growth_usage(const struct growth *growth);

#endif
