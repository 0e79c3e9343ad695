/* What if some functions of a traced run were faster. */
#ifndef FIRN_JOB_SIMULATE_FASTER_H
#define FIRN_JOB_SIMULATE_FASTER_H

#include "run/run.h"

struct speed_up {
    const char *function;
    double factor;
};

typedef ARRAY(struct speed_up) speed_up_list;

/* From lines of FUNCTION=FACTOR; `lines` may be NULL. */
int speed_ups_parse(speed_up_list *list, const char *lines, struct pool *strings,
                    struct error *err);
/* For each traced call, the time that goes from the computing before it. The caller frees it. */
int64_t *speed_ups_saved_ns(const speed_up_list *list, const struct run *run, struct error *err);
/* As in "`solve` 2 times faster"; NULL for an empty list. */
const char *speed_ups_describe(const speed_up_list *list, struct pool *strings);

#endif
