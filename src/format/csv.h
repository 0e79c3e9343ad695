/* CSV text in place. Cells are slices of it, so that a reader can come back to any of them. */
#ifndef FIRN_FORMAT_CSV_H
#define FIRN_FORMAT_CSV_H

#include <stdbool.h>

#include "base/buffer.h"

/* Without blanks and quotes around it; quotes within are still doubled. */
struct csv_cell {
    const char *text;
    size_t size;
};

struct csv_cursor {
    const char *at, *end;
    char separator;
    bool row_ended; /* by the last cell read */
    bool in_quotes; /* the last cell's quote was never closed, so it took the rest of the text */
};

struct csv_cell csv_next(struct csv_cursor *cursor);
/* Passes over up to `count` cells of the row in hand, and returns how many there were. */
size_t csv_skip(struct csv_cursor *cursor, size_t count);
/* Replaces `out` with the cell's text, and returns that. */
const char *csv_cell_text(struct csv_cell cell, struct buffer *out);
/* Appends a cell, quoted if need be. An apostrophe keeps a spreadsheet from running one. */
void csv_add_cell(struct buffer *out, const char *text);

#endif
