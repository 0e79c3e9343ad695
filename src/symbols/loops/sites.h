/* The instructions of a walk that touch memory, and the accesses that they make together. */
#ifndef FIRN_SYMBOLS_LOOPS_SITES_H
#define FIRN_SYMBOLS_LOOPS_SITES_H

#include "base/map.h"
#include "wire/accesses.h"

enum {
    ADDRESSES_OF_SITE = 9,
    MOST_ACCESSES = 32,
};

struct site {
    uint64_t key;                          /* the instruction's address */
    uint64_t addresses[ADDRESSES_OF_SITE]; /* the first that are known */
    int64_t known, count;
    int64_t whole_known, whole_count; /* when the last pass ended */
    int64_t bytes, lanes; /* a gather has several, and only the first one's addresses are known */
    bool is_written, is_atomic, is_awaited;
    bool is_doubtful; /* its first address rests on memory that was read late, or on a guess */
};

struct access {
    struct access_facts facts;
    bool is_doubtful;
};

/* Returns how many there are. Reads of a fixed address are left out. */
size_t sites_group(const struct map *sites, struct access accesses[MOST_ACCESSES]);

#endif
