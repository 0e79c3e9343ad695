#include "run/ceilings.h"

#include <math.h>

#include "run/fields.h"

const char *const ceiling_keys[CEILING_COUNT] = {
    [CEILING_DOUBLE] = "flops_dp", [CEILING_SINGLE] = "flops_sp", [CEILING_DRAM] = "dram_bandwidth",
    [CEILING_L3] = "l3_bandwidth", [CEILING_L2] = "l2_bandwidth", [CEILING_L1] = "l1_bandwidth",
};

const char *const ceiling_labels[CEILING_COUNT] = {
    [CEILING_DOUBLE] = "double precision",
    [CEILING_SINGLE] = "single precision",
    [CEILING_DRAM] = "DRAM",
    [CEILING_L3] = "L3",
    [CEILING_L2] = "L2",
    [CEILING_L1] = "L1",
};

static const struct field method_fields[] = {
    FIELD(ceiling, reason),
    FIELD(ceiling, kernel),
    FIELD(ceiling, threads),
    FIELD(ceiling, working_set_bytes),
    {0},
};

struct quantity ceiling_quantity(const struct ceiling *row, enum ceiling_kind kind)
{
    const struct ceiling *ceiling = &row[kind];
    enum unit unit = kind >= CEILING_DRAM ? UNIT_BYTE_RATE : UNIT_FLOP_RATE;
    if (!(ceiling->value > 0))
        return quantity_unavailable(ceiling_keys[kind], unit,
                                    ceiling->reason ? ceiling->reason : "it was not recorded");
    return quantity_doubt(quantity_measured(ceiling_keys[kind], ceiling->value, unit),
                          ceiling->reason);
}

struct quantity ceiling_for(const struct ceilings *ceilings, enum ceiling_kind kind, double cores)
{
    struct quantity one = ceiling_quantity(ceilings->core, kind),
                    all = ceiling_quantity(ceilings->allocation, kind);
    if (cores <= 1 || !quantity_known(one))
        return cores <= 1 ? one : all;
    return quantity_from(one.name, fmin(one.value * cores, all.value), one.unit, one, all);
}

static void put_row(json_t *object, const struct ceiling *row)
{
    for (enum ceiling_kind kind = 0; kind < CEILING_COUNT; kind++) {
        quantity_put(object, ceiling_keys[kind], ceiling_quantity(row, kind));
        if (row[kind].kernel)
            fields_put(json_object_get(object, ceiling_keys[kind]), method_fields, &row[kind]);
    }
}

void ceilings_put(json_t *object, const struct ceilings *ceilings)
{
    put_row(json_put_object(object, "ceilings"), ceilings->allocation);
    put_row(json_put_object(object, "core_ceilings"), ceilings->core);
}

static void get_row(const json_t *object, struct ceiling *row, struct pool *strings)
{
    for (enum ceiling_kind kind = 0; kind < CEILING_COUNT; kind++) {
        const json_t *json = json_object_get(object, ceiling_keys[kind]);
        row[kind] = (struct ceiling){.value = json_get_number(json, "value")};
        fields_get(json, method_fields, &row[kind], strings);
    }
}

void ceilings_get(const json_t *object, struct ceilings *ceilings, struct pool *strings)
{
    get_row(json_object_get(object, "ceilings"), ceilings->allocation, strings);
    get_row(json_object_get(object, "core_ceilings"), ceilings->core, strings);
}
