/* Sets of numbers as people write them: "0-3,7". */
#ifndef FIRN_BASE_RANGES_H
#define FIRN_BASE_RANGES_H

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

/* A zeroed one is empty. */
struct ranges {
    int64_t count, shown;
    int64_t first, last; /* of the range in hand */
    struct buffer text;
};

/* In rising order. */
void ranges_add(struct ranges *ranges, int64_t number);
/* "rank 3" or "ranks 0-2, 7", with the later ranges of a long list only counted. Nothing may be
 * added afterwards. */
const char *ranges_phrase(struct ranges *ranges, const char *noun);
void ranges_free(struct ranges *ranges);

/* Sets chosen[n] for each n of the text below `limit`. Fails if the text is malformed, or if a
 * range begins at `limit` or later. With `chosen` NULL it only checks. */
int ranges_parse(const char *text, bool *chosen, size_t limit, struct error *err);

#endif
