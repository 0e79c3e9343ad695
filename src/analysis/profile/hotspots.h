/* The functions at or above the statistical floor, and their shares. */
#ifndef FIRN_ANALYSIS_PROFILE_HOTSPOTS_H
#define FIRN_ANALYSIS_PROFILE_HOTSPOTS_H

#include "analysis/profile/callers.h"
#include "analysis/profile/lines.h"
#include "analysis/profile/teams.h"
#include "base/statistics.h"

struct hotspot {
    const struct function_row *function;
    size_t index; /* its place among the hotspots */
    const char *id, *module;
    const char *label;  /* its name, with its file or module if it has a namesake */
    const char *remedy; /* what would raise its resolution; NULL at `line` */
    bool is_python, is_inside_mpi, is_inside_openmp;
    double samples;
    struct quantity seconds, share;
    struct interval share_interval;
    struct team team;
    struct call_context calls;
    struct source_profile source;
    const char *source_reason; /* why there is no source text; else NULL */
};

struct function_group {
    int64_t functions;
    double samples;
    struct quantity seconds, share;
};

struct hotspots {
    struct hotspot *items; /* by falling share */
    size_t count;
    const int64_t *index_of_function;
    struct function_group others;     /* the functions with too few samples to be ranked */
    struct function_group inside_mpi; /* the sum of the hotspots that lie inside MPI */
    struct function_group inside_openmp;
};

/* Borrows the profile. */
struct hotspots hotspots_find(const struct profile *profile, const struct accounting *accounting,
                              struct pool *strings);
void hotspots_free(struct hotspots *hotspots);
/* NULL for NO_ROW and for a function under the floor. */
const struct hotspot *hotspot_of(const struct hotspots *hotspots, int64_t function);

#endif
