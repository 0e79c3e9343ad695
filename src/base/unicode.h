/* Users' bytes as Unicode: how wide they are, and the ways in which they are made safe to show.
 * Apart from base/text.h, so that small programs need no libutf8proc. */
#ifndef FIRN_BASE_UNICODE_H
#define FIRN_BASE_UNICODE_H

#include <stddef.h>

#include "base/buffer.h"

/* In a terminal's columns: two for a CJK character, none for a combining mark. */
size_t text_width(const char *text);
/* The size in bytes of the longest start of text that is at most `width` columns wide. */
size_t text_fitting_size(const char *text, size_t width);
/* The size of the longest start of these bytes that is valid UTF-8. */
size_t text_valid_size(const char *bytes, size_t size);

/* Appends text as valid UTF-8: each stray byte becomes U+FFFD. */
void text_add_utf8(struct buffer *out, const char *text);
/* The same for bytes that may hold a NUL. */
void text_add_utf8_bytes(struct buffer *out, const char *bytes, size_t size);
/* Appends text for a terminal: control characters and stray bytes become \xNN. */
void text_add_printable(struct buffer *out, const char *text);
/* Appends at most `width` columns of text. Long names often differ only in their ends, so an
 * ellipsis stands for the middle, unless there is room for little. */
void text_add_abridged(struct buffer *out, const char *text, size_t width);
/* Appends text for HTML or XML, outside any tag. Lines and tabs stay. */
void text_add_markup(struct buffer *out, const char *text);

#endif
