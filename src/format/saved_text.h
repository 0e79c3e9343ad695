/* Text as editors and spreadsheets save it: UTF-8, or UTF-16 with a byte-order mark. */
#ifndef FIRN_FORMAT_SAVED_TEXT_H
#define FIRN_FORMAT_SAVED_TEXT_H

#include "base/buffer.h"
#include "base/error.h"

/* A file's text as UTF-8, without a byte-order mark, in lines that end in LF or CRLF. It is mapped
 * if it already has that form. A zeroed one is empty. */
struct saved_text {
    const char *start, *end;
    void *mapping;
    size_t mapped_bytes;
    struct buffer converted;
};

int saved_text_open(struct saved_text *text, const char *path, size_t limit_bytes,
                    struct error *err);
/* Like saved_text_open, for bytes in memory, which it borrows. */
int saved_text_over(struct saved_text *text, const char *bytes, size_t size, struct error *err);
/* Fails unless this part is valid UTF-8. For the parts whose text a reader keeps: a comment or a
 * title in another encoding does no harm. */
int saved_text_check(const struct saved_text *text, const char *from, const char *until,
                     struct error *err);
/* Gives back the pages read so far. They return when needed. */
void saved_text_shed(const struct saved_text *text);
void saved_text_close(struct saved_text *text);
/* The number of the line that holds `at`, from 1. */
size_t saved_text_line(const struct saved_text *text, const char *at);

#endif
