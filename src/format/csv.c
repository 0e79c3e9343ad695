#include "format/csv.h"

#include <string.h>

static bool is_blank(char character, char separator)
{
    return (character == ' ' || character == '\r' || character == '\t') && character != separator;
}

static struct csv_cell trimmed(const char *start, const char *end, char separator)
{
    while (start < end && is_blank(*start, separator))
        start++;
    while (end > start && is_blank(end[-1], separator))
        end--;
    return (struct csv_cell){start, (size_t)(end - start)};
}

/* The quote that closes the one at `at`; the end if there is none. */
static const char *closing_quote(const char *at, const char *end)
{
    while ((at = memchr(at + 1, '"', (size_t)(end - at - 1))) && at + 1 < end && at[1] == '"')
        at++;
    return at ? at : end;
}

struct csv_cell csv_next(struct csv_cursor *cursor)
{
    const char *start = cursor->at, *end = cursor->end, *closing = NULL;
    char separator = cursor->separator;
    while (start < end && is_blank(*start, separator))
        start++;
    const char *at = start;
    if (at < end && *at == '"')
        at = closing = closing_quote(at, end);
    while (at < end && *at != separator && *at != '\n')
        at++;
    cursor->in_quotes = closing == end;
    cursor->row_ended = at == end || *at == '\n';
    cursor->at = at + (at < end);
    return closing ? trimmed(start + 1, closing, '\0') : trimmed(start, at, separator);
}

enum {
    BLOCK_BYTES = 64
};

/* The number of separators in a block; SIZE_MAX if it has a quote or a line's end. Compilers
 * vectorise this. */
static size_t separators_in_plain_block(const char *block, char separator)
{
    unsigned char count = 0, special = 0;
    for (int i = 0; i < BLOCK_BYTES; i++) {
        count = (unsigned char)(count + (block[i] == separator));
        special |= (unsigned char)((block[i] == '"') | (block[i] == '\n'));
    }
    return special ? SIZE_MAX : count;
}

size_t csv_skip(struct csv_cursor *cursor, size_t count)
{
    size_t skipped = 0;
    const char *from = cursor->at;
    for (size_t more;
         !cursor->row_ended && cursor->end - cursor->at > BLOCK_BYTES &&
         (more = separators_in_plain_block(cursor->at, cursor->separator)) < count - skipped;
         cursor->at += BLOCK_BYTES)
        skipped += more;
    while (cursor->at > from && cursor->at[-1] != cursor->separator)
        cursor->at--;
    for (; skipped < count && !cursor->row_ended; skipped++)
        csv_next(cursor);
    return skipped;
}

const char *csv_cell_text(struct csv_cell cell, struct buffer *out)
{
    buffer_truncate(out, 0);
    for (size_t i = 0; i < cell.size; i++) {
        buffer_add(out, cell.text + i, 1);
        i += cell.text[i] == '"' && i + 1 < cell.size && cell.text[i + 1] == '"';
    }
    return buffer_text(out);
}

void csv_add_cell(struct buffer *out, const char *text)
{
    const char *quote = strpbrk(text, ",\"\r\n") ? "\"" : "";
    buffer_printf(out, "%s%s", quote, *text && strchr("=+-@\t\r", *text) ? "'" : "");
    for (; *text; text++)
        buffer_add(out, *text == '"' ? "\"\"" : text, *text == '"' ? 2 : 1);
    buffer_add_text(out, quote);
}
