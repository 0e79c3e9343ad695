/* Jumps whose target is not known beforehand. They go through a table of landings, by the target's
 * lowest bits, and raise a signal if it has none. */
#ifndef FIRN_INJECT_COUNT_TRANSIT_H
#define FIRN_INJECT_COUNT_TRANSIT_H

#include "inject/count/discover.h"

/* The arena's first code, which raises the signal. */
void transit_write_exit(struct arena *arena, int trap_signal, const void *info);
/* Translates an indirect jump or call, or a return. */
void transit_begin(struct arena *arena, const struct step *step);

bool landings_prepare(void);
void landings_unmap(void);
void landings_clear(void);
void landing_add(struct arena *arena, struct block *block);
/* Makes jumps to this address miss the table; 0 ends that. */
void landing_withhold(uint64_t address);

#endif
