/* What libdw does not hand out of a DWARF line table: the files' MD5 sums, and rows by sequence.
 * libdw merges the sequences, so that code which the linker discarded overlaps live code. */
#ifndef FIRN_SYMBOLS_LINE_TABLE_H
#define FIRN_SYMBOLS_LINE_TABLE_H

#include <stdint.h>

#include "base/cursor.h"

enum {
    MD5_SIZE = 16
};

struct line_row {
    uint64_t start, end;
    uint64_t file, line;
};

/* Linkers move discarded code to address 0, 1 or -1. */
static inline bool is_discarded(uint64_t start)
{
    return start <= 1 || start >= UINT64_MAX - 1;
}

/* The MD5 sum of the table's nth file, in place. NULL if it has none or the header is malformed. */
const uint8_t *line_table_md5(struct cursor table, uint64_t file_index);
/* Visits the rows of live code, up to the first fault. */
void line_table_walk(struct cursor table, void (*visit)(const struct line_row *row, void *context),
                     void *context);

#endif
