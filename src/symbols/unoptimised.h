/* Tells code that was compiled without optimisation from its instructions, since only some
 * compilers record their flags. */
#ifndef FIRN_SYMBOLS_UNOPTIMISED_H
#define FIRN_SYMBOLS_UNOPTIMISED_H

#include "symbols/binary.h"

/* False for any other architecture than x86-64. */
bool looks_unoptimised(const struct binary *binary, struct extent function);

#endif
