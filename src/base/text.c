#include "base/text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

bool text_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

bool text_matches_any(const char *text, const char *patterns)
{
    while (*patterns) {
        char pattern[128];
        size_t length = strcspn(patterns, " ");
        *(char *)mempcpy(pattern, patterns, length < sizeof pattern ? length : 0) = '\0';
        if (fnmatch(pattern, text, 0) == 0)
            return true;
        patterns += length + (patterns[length] == ' ');
    }
    return false;
}

int text_find(const char *text, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (text_equal(text, names[i]))
            return (int)i;
    return -1;
}

size_t text_distance(const char *a, const char *b)
{
    size_t b_length = strlen(b);
    size_t *row = memory_new(b_length + 1, sizeof *row);
    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= b_length; j++) {
            size_t replace = diagonal + (tolower((uint8_t)*a) != tolower((uint8_t)b[j - 1]));
            size_t insert = (row[j] < row[j - 1] ? row[j] : row[j - 1]) + 1;
            diagonal = row[j];
            row[j] = replace < insert ? replace : insert;
        }
    }
    size_t distance = row[b_length];
    free(row);
    return distance;
}

size_t text_width(const char *text)
{
    size_t width = 0;
    for (; *text; text++)
        width += ((uint8_t)*text & 0xc0) != 0x80;
    return width;
}

/* The length of the well-formed UTF-8 sequence that starts here, or 0. */
static size_t decode_utf8(const char *text, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
    *code = bytes[0];
    if (*code < 0x80)
        return 1;
    if (*code < 0xc0 || *code >= 0xf8)
        return 0;
    size_t length = 2U + (*code >= 0xe0) + (*code >= 0xf0);
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = *code >= 0xd800 && *code < 0xe000;
    return *code < least[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

void text_add_utf8(struct buffer *out, const char *text)
{
    while (*text) {
        uint32_t code;
        size_t length = decode_utf8(text, &code);
        if (length)
            buffer_add(out, text, length);
        else
            buffer_add_text(out, "\uFFFD");
        text += length ? length : 1;
    }
}

static bool steers_terminal(uint32_t code)
{
    bool reorders_text = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || reorders_text;
}

void text_add_printable(struct buffer *out, const char *text)
{
    while (*text) {
        uint32_t code;
        size_t length = decode_utf8(text, &code);
        if (length && !steers_terminal(code)) {
            buffer_add(out, text, length);
            text += length;
        } else {
            buffer_printf(out, "\\x%02x", (uint8_t)*text++);
        }
    }
}

void text_add_shell_word(struct buffer *out, const char *word)
{
    bool plain = *word != '\0';
    for (const char *at = word; *at; at++)
        plain &= isalnum((uint8_t)*at) || strchr("_-+=.,/:@%", *at);
    if (plain) {
        buffer_add_text(out, word);
        return;
    }
    buffer_add_byte(out, '\'');
    for (; *word; word++) {
        if (*word == '\'')
            buffer_add_text(out, "'\\''");
        else
            buffer_add(out, word, 1);
    }
    buffer_add_byte(out, '\'');
}

void text_add_hex(struct buffer *out, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        buffer_printf(out, "%02x", ((const uint8_t *)bytes)[i]);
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
