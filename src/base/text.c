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

const char *text_after_bom(const char *text)
{
    return text_starts_with(text, "\uFEFF") ? text + strlen("\uFEFF") : text;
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
