/* How a function was compiled, as far as its compiler has recorded that. */
#ifndef FIRN_ANALYSIS_FINDINGS_BUILD_FLAGS_H
#define FIRN_ANALYSIS_FINDINGS_BUILD_FLAGS_H

#include <stdbool.h>

#include "base/pool.h"

struct build_flags {
    bool are_known; /* else the rest is zeroed, but for the compiler */
    bool is_gnu, is_clang, is_fortran;
    char level; /* what follows -O: 0 to 3, g, s, z, or f for fast */
    bool names_cpu, reorders_sums, ignores_errno, forbids_vectors;
    bool obeys_simd, has_vector_library, has_lto;
    const char *checks; /* a flag that adds checks at run time, or NULL */
    const char *text;   /* the flags that matter for speed, as "-O3 -march=znver3" */
};

/* From DW_AT_producer, which may be NULL. */
struct build_flags build_flags_of(const char *producer, struct pool *strings);

#endif
