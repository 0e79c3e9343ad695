/* Symbols as their programmers would write them: C++, Rust, Fortran and OpenMP regions. */
#ifndef FIRN_SYMBOLS_DEMANGLE_H
#define FIRN_SYMBOLS_DEMANGLE_H

#include "base/pool.h"

/* The name of an OpenMP region whose symbol does not tell which function holds it. */
#define ANONYMOUS_REGION "[OpenMP region]"

#define REGION_SUFFIX " [OpenMP]"

/* Short: no parameters, no symbol version, no suffix of a compiler's clone. */
const char *demangle_name(struct pool *pool, const char *symbol);
/* Whole: what tells overloads and clones apart. */
const char *demangle_signature(struct pool *pool, const char *symbol);

/* The name of an OpenMP region inside the function host_name. */
const char *region_name(struct pool *pool, const char *host_name);

#endif
