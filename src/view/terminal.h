/* Text for a terminal: wrapped, coloured where that is wanted, and never steered by users' bytes.
 */
#ifndef FIRN_VIEW_TERMINAL_H
#define FIRN_VIEW_TERMINAL_H

#include <stdbool.h>

#include "base/buffer.h"

enum style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_ACCENT,
    STYLE_WARNING,
};

struct terminal {
    struct buffer text;
    bool colour;
    size_t width;  /* 0: lines are not wrapped */
    size_t column; /* where the next character goes */
};

/* Colour and wrapping only if fd is a terminal; obeys NO_COLOR. */
struct terminal terminal_for(int fd);
/* Writes the text to fd and frees it. -1 and errno on failure. */
int terminal_flush(struct terminal *terminal, int fd);

void terminal_put(struct terminal *terminal, enum style style, const char *format, ...)
    PRINTF_LIKE(3);
/* Exactly `width` columns: padded, or cut with an ellipsis. */
void terminal_cell(struct terminal *terminal, enum style style, size_t width, const char *text);
/* Wraps under the present column, and ends the line. What stands between backticks is bold. */
void terminal_paragraph(struct terminal *terminal, const char *format, ...) PRINTF_LIKE(2);
void terminal_end_line(struct terminal *terminal);

#endif
