#include "format/json_scan.h"

#include <ctype.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>

enum {
    SPACE = 1,
    ENDS_WORD = 2,
    ENDS_RUN = 4, /* of a string's plain characters */
    NESTS = 8,
};

static const uint8_t classes[256] = {
    [0] = ENDS_WORD | ENDS_RUN | NESTS,
    [' '] = SPACE,
    ['\t'] = SPACE,
    ['\r'] = SPACE,
    ['\n'] = SPACE | ENDS_WORD,
    [','] = ENDS_WORD,
    ['"'] = ENDS_WORD | ENDS_RUN | NESTS,
    ['\\'] = ENDS_RUN,
    ['['] = ENDS_WORD | NESTS,
    ['{'] = ENDS_WORD | NESTS,
    [']'] = ENDS_WORD | NESTS,
    ['}'] = ENDS_WORD | NESTS,
};

static const char *find_class(const char *at, unsigned class)
{
    while (!(classes[(uint8_t)*at] & class))
        at++;
    return at;
}

inline char json_scan_peek(struct json_scan *scan)
{
    const char *at = scan->at;
    while (classes[(uint8_t)*at] & SPACE)
        at++;
    scan->at = at;
    return *at;
}

inline bool json_scan_take(struct json_scan *scan, char wanted)
{
    bool is_there = !scan->expected && json_scan_peek(scan) == wanted;
    scan->at += is_there;
    return is_there;
}

void json_scan_fail(struct json_scan *scan, const char *expected)
{
    scan->expected = scan->expected ? scan->expected : expected;
}

/* From an opening quote to the closing one, or to a NUL. */
static inline const char *find_string_end(const char *at)
{
    for (at = find_class(at + 1, ENDS_RUN); *at == '\\'; at = find_class(at, ENDS_RUN))
        at += at[1] ? 2 : 1;
    return at;
}

/* From an opening bracket or brace to the closing one, or to a NUL. */
static const char *find_nest_end(const char *at)
{
    for (size_t depth = 0;; at = find_class(at + 1, NESTS)) {
        if (*at == '"')
            at = find_string_end(at);
        else if (*at == '[' || *at == '{')
            depth++;
        else if (*at && --depth == 0)
            return at;
        if (!*at)
            return at;
    }
}

struct json_slice json_scan_value(struct json_scan *scan)
{
    if (scan->expected)
        return (struct json_slice){0};
    char first = json_scan_peek(scan);
    const char *start = scan->at;
    bool is_word = first != '"' && first != '[' && first != '{';
    scan->at = is_word        ? find_class(start, ENDS_WORD)
               : first == '"' ? find_string_end(start)
                              : find_nest_end(start);
    if (!*scan->at || (is_word && scan->at == start)) {
        json_scan_fail(scan, "a value");
        return (struct json_slice){0};
    }
    scan->at += !is_word;
    const char *end = scan->at;
    while (classes[(uint8_t)end[-1]] & SPACE)
        end--;
    return (struct json_slice){start, (size_t)(end - start)};
}

bool json_scan_member(struct json_scan *scan, struct json_slice *key)
{
    json_scan_take(scan, ',');
    if (json_scan_take(scan, '}'))
        return false;
    const char *start = scan->at;
    if (!scan->expected && *start == '"')
        scan->at = find_string_end(start);
    if (!json_scan_take(scan, '"'))
        json_scan_fail(scan, "a key or a closing brace");
    *key = (struct json_slice){start, (size_t)(scan->at - start)};
    if (!json_scan_take(scan, ':'))
        json_scan_fail(scan, "a colon");
    return !scan->expected;
}

bool json_scan_item(struct json_scan *scan)
{
    json_scan_take(scan, ',');
    return !json_scan_take(scan, ']') && !scan->expected;
}

const char *json_slice_text(struct json_slice value, struct buffer *out)
{
    size_t quote = value.size && *value.at == '"';
    json_t *unescaped = quote && memchr(value.at, '\\', value.size)
                            ? json_loadb(value.at, value.size, JSON_DECODE_ANY, NULL)
                            : NULL;
    buffer_truncate(out, 0);
    if (unescaped)
        buffer_add_text(out, json_string_value(unescaped));
    else if (value.size)
        buffer_add(out, value.at + quote, value.size - 2 * quote);
    json_decref(unescaped);
    return buffer_text(out);
}

static bool add_digit(int64_t *number, int digit)
{
    return !__builtin_mul_overflow(*number, 10, number) &&
           !__builtin_add_overflow(*number, digit, number);
}

static bool read_with_exponent(const char *start, const char *end, int decimals, int64_t *number)
{
    char *stop;
    long double value = strtold(start, &stop) * powl(10, decimals);
    bool fits = stop == end && fabsl(value) < 0x1p63L;
    *number = fits ? llroundl(value) : 0;
    return fits;
}

bool json_slice_fixed(struct json_slice value, int decimals, int64_t *number)
{
    if (!value.size)
        return false;
    size_t quote = *value.at == '"';
    const char *start = value.at + quote, *end = value.at + value.size - quote,
               *at = start + (*start == '-');
    int64_t sum = 0;
    bool fits = isdigit((unsigned char)*at);
    while (*at >= '0' && *at <= '9')
        fits &= add_digit(&sum, *at++ - '0');
    at += *at == '.';
    for (int i = 0; i < decimals; i++)
        fits &= add_digit(&sum, *at >= '0' && *at <= '9' ? *at++ - '0' : 0);
    if (*at >= '5' && *at <= '9')
        fits &= !__builtin_add_overflow(sum, 1, &sum);
    while (*at >= '0' && *at <= '9')
        at++;
    if (fits && at < end)
        return read_with_exponent(start, end, decimals, number);
    *number = *start == '-' ? -sum : sum;
    return fits;
}
