/* Small operations on C strings. */
#ifndef FIRN_BASE_TEXT_H
#define FIRN_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>

#include "base/buffer.h"

/* Accepts NULL, which equals only NULL. */
bool text_equal(const char *a, const char *b);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* The text without the byte-order mark that some editors put before UTF-8. */
const char *text_after_bom(const char *text);
/* Whether text matches one of the space-separated shell patterns. */
bool text_matches_any(const char *text, const char *patterns);
/* The position of text among names, or -1. */
int text_find(const char *text, const char *const *names, size_t count);
/* Edits that turn a into b, ignoring case. */
size_t text_distance(const char *a, const char *b);

/* Appends one word of a command line, quoted if a shell would need that. */
void text_add_shell_word(struct buffer *out, const char *word);
void text_add_hex(struct buffer *out, const void *bytes, size_t size);

#endif
