/* Source lines and inline frames from DWARF. Addresses are resolved in one batch, so that each
 * compilation unit that holds one is walked once, and the others not at all. */
#ifndef FIRN_SYMBOLS_DEBUG_INFO_H
#define FIRN_SYMBOLS_DEBUG_INFO_H

#include <stdint.h>

#include "base/array.h"
#include "base/pool.h"
#include "symbols/binary.h"

struct source_file {
    const char *path; /* NULL when unknown */
    const char *md5;  /* hexadecimal, or NULL */
};

/* A function that an address executes in, inlined or not. */
struct inline_scope {
    const char *name;
    struct source_file declared_in, file;
    int declared_line;
    /* The address's line in the innermost scope; in outer ones, the line of the inlined call. */
    int line;
};

struct place {
    uint64_t address;
    const char *producer;              /* the compiler of its unit, or NULL */
    ARRAY(struct inline_scope) scopes; /* the physical function first; empty when DWARF is silent */
};

/* 1 when the binary holds DWARF, 0 when not, -1 when it does but libdw cannot read it. */
int debug_info_check(const struct binary *binary, struct error *err);
/* Fills the scopes of places, which are sorted by address. */
int debug_info_resolve(const struct binary *binary, struct place *places, size_t count,
                       struct pool *strings, struct error *err);

#endif
