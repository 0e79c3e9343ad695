/* A number that says how far it can be trusted. Build quantities with these functions only: they
 * see to it that a derived one lists its inputs and is no better than the worst of them, and that
 * an unavailable one has a reason and no value. Strings are borrowed. */
#ifndef FIRN_RUN_QUANTITY_H
#define FIRN_RUN_QUANTITY_H

#include <stdbool.h>
#include <stddef.h>

#include "format/json.h"

enum quality {
    QUALITY_UNAVAILABLE, /* first, so that a zeroed quantity claims nothing */
    QUALITY_ESTIMATED,
    QUALITY_MEASURED,
};

enum unit {
    UNIT_RATIO,
    UNIT_SECONDS,
    UNIT_BYTES,
    UNIT_FLOPS,
    UNIT_FLOP_RATE,
    UNIT_BYTE_RATE,
    UNIT_FLOPS_PER_BYTE,
    UNIT_COUNT,
    UNIT_COUNT_RATE,
    UNIT_JOULES,
};

enum {
    MAX_LINEAGE = 8
};

struct quantity {
    const char *name; /* how it appears in the lineage of others */
    double value;     /* NaN when unavailable */
    enum unit unit;
    enum quality quality;
    const char *reason;               /* NULL when measured */
    const char *lineage[MAX_LINEAGE]; /* NULL after the last */
};

struct quantity quantity_measured(const char *name, double value, enum unit unit);
struct quantity quantity_unavailable(const char *name, enum unit unit, const char *reason);
/* `value` was computed from the inputs. One that is not finite makes the result unavailable. */
struct quantity quantity_derive(const char *name, double value, enum unit unit,
                                const struct quantity *inputs, size_t input_count);
#define quantity_from(name, value, unit, ...)                                  \
    quantity_derive(name, value, unit, (const struct quantity[]){__VA_ARGS__}, \
                    sizeof((const struct quantity[]){__VA_ARGS__}) / sizeof(struct quantity))
struct quantity quantity_ratio(const char *name, enum unit unit, struct quantity over,
                               struct quantity under);
/* Lowers a measured quantity to estimated. Does nothing when reason is NULL. */
struct quantity quantity_doubt(struct quantity quantity, const char *reason);

bool quantity_known(struct quantity quantity);
/* For sums, in which an unavailable part is left out. */
double quantity_or_zero(struct quantity quantity);
const char *quality_name(enum quality quality);
const char *unit_name(enum unit unit);
void quantity_put(json_t *object, const char *key, struct quantity quantity);

#endif
