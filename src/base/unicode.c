#include "base/unicode.h"

#include <stdbool.h>
#include <utf8proc.h>

enum {
    STRAY_BYTE = -1
};

struct character {
    int32_t code; /* or STRAY_BYTE */
    size_t size;
};

static struct character character_at(const char *at, const char *end)
{
    int32_t code;
    utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)at, end - at, &code);
    return size > 0 ? (struct character){code, (size_t)size} : (struct character){STRAY_BYTE, 1};
}

/* Takes characters while they fit, and takes their widths off the room. Returns their size. */
static size_t fill(const char *text, size_t *room)
{
    const char *at = text, *end = text + strlen(text);
    while (at < end) {
        struct character next = character_at(at, end);
        size_t width = next.code == STRAY_BYTE ? 1 : (size_t)utf8proc_charwidth(next.code);
        if (width > *room)
            break;
        *room -= width;
        at += next.size;
    }
    return (size_t)(at - text);
}

size_t text_width(const char *text)
{
    size_t room = SIZE_MAX;
    fill(text, &room);
    return SIZE_MAX - room;
}

size_t text_fitting_size(const char *text, size_t width)
{
    return fill(text, &width);
}

size_t text_valid_size(const char *bytes, size_t size)
{
    size_t valid = 0;
    while (valid < size) {
        if ((uint8_t)bytes[valid] < 0x80) { /* whole traces pass here, nearly all in ASCII */
            valid++;
            continue;
        }
        struct character next = character_at(bytes + valid, bytes + size);
        if (next.code == STRAY_BYTE)
            break;
        valid += next.size;
    }
    return valid;
}

void text_add_utf8_bytes(struct buffer *out, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size; done++) {
        size_t valid = text_valid_size(bytes + done, size - done);
        buffer_add(out, bytes + done, valid);
        done += valid;
        if (done < size)
            buffer_add_text(out, "\uFFFD");
    }
}

void text_add_utf8(struct buffer *out, const char *text)
{
    text_add_utf8_bytes(out, text, strlen(text));
}

static bool steers_terminal(int32_t code)
{
    bool reorders_text = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return utf8proc_category(code) == UTF8PROC_CATEGORY_CC || reorders_text;
}

void text_add_printable(struct buffer *out, const char *text)
{
    for (const char *end = text + strlen(text); text < end;) {
        struct character next = character_at(text, end);
        if (next.code != STRAY_BYTE && !steers_terminal(next.code)) {
            buffer_add(out, text, next.size);
            text += next.size;
        } else {
            buffer_printf(out, "\\x%02x", (uint8_t)*text++);
        }
    }
}

void text_add_abridged(struct buffer *out, const char *text, size_t width)
{
    const size_t least_with_an_end = 20;
    size_t whole = text_width(text), end_width = width < least_with_an_end ? 0 : width / 2;
    if (whole <= width) {
        buffer_add_text(out, text);
        return;
    }
    buffer_add(out, text, text_fitting_size(text, width ? width - 1 - end_width : 0));
    buffer_add_text(out, "…");
    /* One column more, in case a wide character lies across the cut. */
    buffer_add_text(out, text + text_fitting_size(text, whole - end_width + 1));
}

void text_add_markup(struct buffer *out, const char *text)
{
    struct buffer valid = {0};
    text_add_utf8(&valid, text);
    for (const char *at = buffer_text(&valid); *at; at++) {
        if (*at == '<' || *at == '&' || *at == '>')
            buffer_add_text(out, *at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;");
        else if ((unsigned char)*at < ' ' && *at != '\n' && *at != '\t')
            buffer_printf(out, "\\x%02x", *at);
        else
            buffer_add(out, at, 1);
    }
    buffer_free(&valid);
}
