/* A pull scanner of JSON in memory, for files of gigabytes of which little is wanted. It builds
 * nothing, and passes over a value without judging it: PyTorch writes `inf`, `N/A` and bare control
 * characters into some. A failure is for good, so a reader checks once, after a group of calls. */
#ifndef FIRN_FORMAT_JSON_SCAN_H
#define FIRN_FORMAT_JSON_SCAN_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/buffer.h"

struct json_scan {
    const char *at, *end; /* a NUL must stand at the end */
    const char *expected; /* what should have stood at `at`; NULL unless it has failed */
};

/* A value as it stands in the text, with its quotes or brackets. A zeroed one is absent. */
struct json_slice {
    const char *at;
    size_t size;
};

static inline struct json_scan json_scan_over(struct json_slice value)
{
    return (struct json_scan){value.at ? value.at : "", value.at ? value.at + value.size : NULL};
}

/* Whether it failed only because the text ended, so that more text may help. */
static inline bool json_scan_ran_out(const struct json_scan *scan)
{
    return scan->expected && scan->at >= scan->end;
}

/* The next character that is no space. */
char json_scan_peek(struct json_scan *scan);
/* Passes over that character if it is `wanted`. */
bool json_scan_take(struct json_scan *scan, char wanted);
void json_scan_fail(struct json_scan *scan, const char *expected);
/* Inside an object: moves to the next member's value. False after the closing brace. */
bool json_scan_member(struct json_scan *scan, struct json_slice *key);
/* Inside an array: moves to the next item. False after the closing bracket. */
bool json_scan_item(struct json_scan *scan);
struct json_slice json_scan_value(struct json_scan *scan);

/* Whether it is this string, which must be a literal. */
#define json_slice_is(slice, text) \
    ((slice).size == sizeof(text) + 1 && memcmp((slice).at, "\"" text "\"", sizeof(text) + 1) == 0)
/* Replaces `out` with a string's text, or with any other value as it stands. Returns its data. */
const char *json_slice_text(struct json_slice value, struct buffer *out);
/* A number, bare or quoted, times ten to the power of `decimals`. It is exact where a double would
 * not be. False if it is none, or too large. */
bool json_slice_fixed(struct json_slice value, int decimals, int64_t *number);

#endif
