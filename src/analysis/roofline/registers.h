/* FLOPs and bytes of a hotspot from its decoded loops, and from the pace at which register samples
 * saw them advance. */
#ifndef FIRN_ANALYSIS_ROOFLINE_REGISTERS_H
#define FIRN_ANALYSIS_ROOFLINE_REGISTERS_H

#include "analysis/roofline/counted.h"

/* A hotspot, and what is needed to count its work. */
struct work_subject {
    const struct profile *profile;
    const struct hotspot *hotspot;
    const struct loop_row *loop; /* its hottest, or NULL */
    struct pool *strings;
};

struct quantity loop_intensity(const struct work_subject *subject);
struct counted count_by_registers(const struct work_subject *subject);

#endif
