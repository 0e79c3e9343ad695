/* The limits of a machine: for one core, and for the whole allocation. */
#ifndef FIRN_RUN_CEILINGS_H
#define FIRN_RUN_CEILINGS_H

#include "base/pool.h"
#include "run/quantity.h"

enum ceiling_kind {
    CEILING_DOUBLE,
    CEILING_SINGLE,
    CEILING_DRAM, /* the bandwidths rise from here */
    CEILING_L3,
    CEILING_L2,
    CEILING_L1,
    CEILING_COUNT,
};

struct ceiling {
    double value;       /* flop/s or byte/s; 0 when unavailable */
    const char *reason; /* why it is unavailable or an estimate; NULL when measured */
    const char *kernel; /* what measured it; NULL when theoretical */
    int64_t threads, working_set_bytes;
};

struct ceilings {
    struct ceiling core[CEILING_COUNT], allocation[CEILING_COUNT];
};

/* "flops_dp", "dram_bandwidth" and so on. */
extern const char *const ceiling_keys[CEILING_COUNT];
/* "double precision", "DRAM" and so on. */
extern const char *const ceiling_labels[CEILING_COUNT];

struct quantity ceiling_quantity(const struct ceiling *row, enum ceiling_kind kind);
/* For so many cores: they add up until they meet the limit of what they share. */
struct quantity ceiling_for(const struct ceilings *ceilings, enum ceiling_kind kind, double cores);
/* Adds "ceilings" and "core_ceilings", of quantities that also tell how they were measured. */
void ceilings_put(json_t *object, const struct ceilings *ceilings);
void ceilings_get(const json_t *object, struct ceilings *ceilings, struct pool *strings);

#endif
