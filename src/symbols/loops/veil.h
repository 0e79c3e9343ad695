/* An address may tell of the application's data, as an index into a table does. This takes from it
 * what no analysis needs: a page tells the footprint, and sharing only needs to know which lines
 * and which bytes are the same. */
#ifndef FIRN_SYMBOLS_LOOPS_VEIL_H
#define FIRN_SYMBOLS_LOOPS_VEIL_H

#include "wire/accesses.h"

/* Random orders, which are never stored. */
struct veil {
    uint8_t lines[PAGE_BYTES / LINE_BYTES], bytes[LINE_BYTES];
};

struct veil veil_new(void);
struct access_facts veil_cover(const struct veil *veil, struct access_facts access);

#endif
