/* The times in which a rank is inside a phase. Short spans that share a row fill only a part of its
 * time, so each window has a density. */
#ifndef FIRN_ANALYSIS_PROFILE_WINDOWS_H
#define FIRN_ANALYSIS_PROFILE_WINDOWS_H

#include "run/pivot.h"

struct window_edge {
    int64_t time_ns;
    double density;   /* from here to the next edge, from 0 to 1 */
    double before_ns; /* the time inside, up to here */
};

/* In order of time. A zeroed one is never inside. */
typedef ARRAY(struct window_edge) window_list;

/* Takes spans in any order, which may overlap. Call windows_finish after the last. */
void windows_add(window_list *windows, const struct span_row *span);
/* For one that is filled wholly. */
void windows_add_times(window_list *windows, int64_t start_ns, int64_t end_ns);
void windows_finish(window_list *windows);

/* The time inside, between two moments. */
double windows_overlap_ns(const window_list *windows, int64_t start_ns, int64_t end_ns);
/* The first and the last moment inside, among those from *start_ns to *end_ns. False if none is. */
bool windows_clip(const window_list *windows, int64_t *start_ns, int64_t *end_ns);

#endif
