#include "run/quantity.h"

#include <math.h>

#include "base/text.h"

static const char *const quality_names[] = {
    [QUALITY_UNAVAILABLE] = "unavailable",
    [QUALITY_ESTIMATED] = "estimated",
    [QUALITY_MEASURED] = "measured",
};

static const char *const unit_names[] = {
    [UNIT_RATIO] = "ratio",
    [UNIT_SECONDS] = "s",
    [UNIT_BYTES] = "byte",
    [UNIT_FLOPS] = "flop",
    [UNIT_FLOP_RATE] = "flop/s",
    [UNIT_BYTE_RATE] = "byte/s",
    [UNIT_FLOPS_PER_BYTE] = "flop/byte",
    [UNIT_COUNT] = "count",
    [UNIT_COUNT_RATE] = "count/s",
    [UNIT_JOULES] = "J",
};

struct quantity quantity_unavailable(const char *name, enum unit unit, const char *reason)
{
    return (struct quantity){.name = name, .value = NAN, .unit = unit, .reason = reason};
}

struct quantity quantity_measured(const char *name, double value, enum unit unit)
{
    if (!isfinite(value))
        return quantity_unavailable(name, unit, "there is nothing to divide by");
    return (struct quantity){
        .name = name, .value = value, .unit = unit, .quality = QUALITY_MEASURED};
}

static void add_to_lineage(struct quantity *quantity, const char *name)
{
    for (size_t i = 0; i < MAX_LINEAGE && !text_equal(quantity->lineage[i], name); i++) {
        if (!quantity->lineage[i]) {
            quantity->lineage[i] = name;
            return;
        }
    }
}

struct quantity quantity_derive(const char *name, double value, enum unit unit,
                                const struct quantity *inputs, size_t input_count)
{
    struct quantity result = quantity_measured(name, value, unit);
    /* Backwards, so that among equals the first gives the reason. */
    for (size_t i = input_count; i-- > 0;) {
        if (inputs[i].quality <= result.quality) {
            result.quality = inputs[i].quality;
            result.reason = inputs[i].reason;
        }
    }
    for (size_t i = 0; i < input_count; i++)
        add_to_lineage(&result, inputs[i].name);
    if (!quantity_known(result))
        result.value = NAN;
    return result;
}

struct quantity quantity_ratio(const char *name, enum unit unit, struct quantity over,
                               struct quantity under)
{
    return quantity_from(name, under.value != 0 ? over.value / under.value : NAN, unit, over,
                         under);
}

struct quantity quantity_doubt(struct quantity quantity, const char *reason)
{
    if (reason && quantity.quality == QUALITY_MEASURED) {
        quantity.quality = QUALITY_ESTIMATED;
        quantity.reason = reason;
    }
    return quantity;
}

bool quantity_known(struct quantity quantity)
{
    return quantity.quality != QUALITY_UNAVAILABLE;
}

double quantity_or_zero(struct quantity quantity)
{
    return quantity_known(quantity) ? quantity.value : 0;
}

const char *quality_name(enum quality quality)
{
    return quality_names[quality];
}

const char *unit_name(enum unit unit)
{
    return unit_names[unit];
}

void quantity_put(json_t *object, const char *key, struct quantity quantity)
{
    json_t *json = json_put_object(object, key);
    json_put_number(json, "value", quantity_known(quantity) ? quantity.value : NAN);
    json_put_text(json, "unit", unit_name(quantity.unit));
    json_put_text(json, "quality", quality_names[quantity.quality]);
    json_put_text(json, "reason", quantity.reason);
    json_t *lineage = json_put_array(json, "lineage");
    for (size_t i = 0; i < MAX_LINEAGE && quantity.lineage[i]; i++)
        json_push(lineage, json_text(quantity.lineage[i]));
}
