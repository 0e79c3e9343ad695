/* NVTX's ranges as phases. Names are those of wire/markers.h; a range without one is no phase. */
#ifndef FIRN_INJECT_NVTX_RANGES_H
#define FIRN_INJECT_NVTX_RANGES_H

#include "wire/markers.h"

enum {
    MOST_DOMAINS = 64, /* each has a stack of its own in every thread; the default one is 0 */
    LEVEL_ERROR = -1,
    LEVEL_UNTRACKED = -2, /* NVTX_NO_PUSH_POP_TRACKING */
};

/* Call it once. NULL if nothing can be marked. */
struct markers *ranges_open(void);

/* These return the range's level in its domain, counted from 0. */
int range_push(uintptr_t domain, uint16_t name);
int range_pop(uintptr_t domain);

/* A range of the whole process, which any thread may end. Its ID is never 0. */
uint64_t range_start(uint16_t name);
void range_end(uint64_t id);

#endif
