/* Where the calls of an x86-64 binary go, and the jumps by which its functions pass a call on. */
#ifndef FIRN_SYMBOLS_CALLS_H
#define FIRN_SYMBOLS_CALLS_H

#include "base/array.h"
#include "symbols/binary.h"

/* Where a call or a jump goes. Zeroed if only a register or a variable tells. */
struct destination {
    const char *import; /* the symbol, if it goes through the PLT or the GOT */
    uint64_t function;  /* the start of the binary's own function, which may also be the import */
};

/* A jump out of a function. One through a register may also be a `switch`. */
struct departure {
    uint64_t address;
    struct destination to;
};

struct departures {
    ARRAY(struct departure) jumps;
    bool is_partial; /* not all of the function could be decoded */
};

/* Borrows the binary, as do the names of imports. NULL for another architecture. */
struct calls *calls_open(const struct binary *binary);
void calls_close(struct calls *calls); /* accepts NULL */

/* False if no call ends just before the address. */
bool calls_before(const struct calls *calls, uint64_t return_address, struct destination *to);
/* Decodes each function once. The jumps stay in place until calls_close. */
struct departures calls_departures(struct calls *calls, uint64_t function);
/* Whether the function is surely entered by direct calls alone: nothing takes its address, exports
 * it or jumps to it. This reads the whole binary, and is false for a very large one. */
bool calls_are_only_way_to(const struct calls *calls, uint64_t function);

#endif
