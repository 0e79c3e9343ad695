/* What the exporters' metrics mean: the device that each measures, the values that it can take, and
 * its other names. */
#ifndef FIRN_TELEMETRY_CATALOG_H
#define FIRN_TELEMETRY_CATALOG_H

#include "telemetry/counter.h"
#include "telemetry/source.h"

enum metric_kind {
    KIND_LEVEL,
    KIND_STATE, /* a code or a flag: of two readings at one time, the higher counts */
    KIND_COUNTER,
};

/* What a GPU's reading is, given those of its MIG instances. */
enum slicing {
    SLICES_REPEAT, /* each instance reports the whole GPU's value */
    SLICES_ADD_UP,
    SLICES_AVERAGE, /* by their sizes */
    SLICES_READ_0,  /* not measured under MIG, though some exporters give 0 */
};

enum {
    MOST_PARTS = 3
};

struct metric_facts {
    const char *patterns;
    enum metric_kind kind;
    double least, most; /* of a level or a state */
    struct counter_nature counter;
    bool is_of_gpu;
    enum slicing slicing;
    /* The labels that tell real parts of a device apart. All others only repeat or split series. */
    const char *parts[MOST_PARTS];
    double series_per_node; /* roughly, where there are many */
};

/* For a metric that firn does not know, any value is valid, and all labels tell series apart. */
const struct metric_facts *metric_facts(const char *metric);
bool metric_is_known(const struct metric_facts *facts);
/* Whether an exporter writes this in place of a value that it could not read. */
static inline bool value_is_sentinel(double value)
{
    /* DCGM has four codes for each of its types: blank, not found, not supported, not permitted. */
    static const double dcgm_int32 = 0x7ffffff0, dcgm_double = 0x1p47;
    static const double dcgm_int64 = 9.2e18; /* VictoriaMetrics rounds its last digits */
    /* All bits set. InfiniBand's 32-bit counters stop there, and count four bytes each. */
    static const double full_uint32 = 0xffffffff;
    if (value < dcgm_int32)
        return false;
    return value <= dcgm_int32 + 3 || (value >= dcgm_double && value <= dcgm_double + 3) ||
           value == full_uint32 || value == 4 * full_uint32 || value >= dcgm_int64;
}

struct synonym {
    const char *metric, *name;
    double scale;        /* into the metric's unit */
    bool may_be_percent; /* it may be in percent though named a ratio; the scale is then 1 */
};

/* The metric's name in later releases of its exporter, or NULL. */
const struct synonym *metric_synonym(const char *metric);
/* Whether the source has the metric, under its own name or its synonym. */
bool source_offers(const struct source *source, const char *metric);

#endif
