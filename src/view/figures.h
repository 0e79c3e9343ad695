/* Quantities as the summaries show them: an estimate has a ~ before it. */
#ifndef FIRN_VIEW_FIGURES_H
#define FIRN_VIEW_FIGURES_H

#include "base/file.h"
#include "base/units.h"
#include "run/quantity.h"

static inline const char *estimate_mark(struct quantity quantity)
{
    return quantity.quality == QUALITY_ESTIMATED ? "~" : "";
}

/* Empty if it is unavailable. */
static inline struct path show_quantity(struct quantity quantity)
{
    return quantity_known(quantity)
               ? path_of("%s%s", estimate_mark(quantity),
                         show_in_unit(quantity.value, unit_name(quantity.unit)).text)
               : (struct path){""};
}

#endif
