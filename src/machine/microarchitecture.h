/* What firn knows of each kind of core: its peak per cycle, and the events that count its work. */
#ifndef FIRN_MACHINE_MICROARCHITECTURE_H
#define FIRN_MACHINE_MICROARCHITECTURE_H

#include <stdbool.h>
#include <stdint.h>

#include "decode/work.h"

enum {
    MAX_WORK_EVENTS = 16
};

struct work_event {
    const char *name; /* the vendor's */
    uint64_t config;  /* raw: on x86, umask << 8 | event */
    const char *work;
    int64_t weight;       /* FLOPs or bytes for each count; negative to subtract */
    const char *caveat;   /* why its count is only an estimate, or NULL */
    bool scales_with_sve; /* the weight is for each 128 bits of SVE vector */
};

struct microarchitecture {
    const char *name, *vendor;
    int family;
    struct {
        int first, last;
    } models[4];
    int double_flops_per_cycle;         /* single precision has twice that */
    const struct work_event *events[3]; /* lists, each ended by an event without a name */
};

/* NULL for an unknown CPU. On Arm the vendor is the implementer, and the model the part. */
const struct microarchitecture *microarchitecture_of(const char *vendor, int64_t family,
                                                     int64_t model);
const struct microarchitecture *microarchitecture_named(const char *name);

#endif
