#include "base/ranges.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    MOST_TEXT_BYTES = 120
};

static void close_range(struct ranges *ranges)
{
    if (!ranges->count || ranges->text.size > MOST_TEXT_BYTES)
        return;
    buffer_add_item(&ranges->text, "%" PRId64, ranges->first);
    if (ranges->last > ranges->first)
        buffer_printf(&ranges->text, "-%" PRId64, ranges->last);
    ranges->shown = ranges->count;
}

void ranges_add(struct ranges *ranges, int64_t number)
{
    if (!ranges->count || number != ranges->last + 1) {
        close_range(ranges);
        ranges->first = number;
    }
    ranges->last = number;
    ranges->count++;
}

const char *ranges_phrase(struct ranges *ranges, const char *noun)
{
    struct buffer phrase = {0};
    close_range(ranges);
    buffer_printf(&phrase, "%s%s %s", noun, ranges->count == 1 ? "" : "s",
                  buffer_text(&ranges->text));
    if (ranges->shown < ranges->count)
        buffer_printf(&phrase, " and %" PRId64 " more", ranges->count - ranges->shown);
    buffer_free(&ranges->text);
    ranges->text = phrase;
    return phrase.data;
}

void ranges_free(struct ranges *ranges)
{
    buffer_free(&ranges->text);
}

int ranges_parse(const char *text, bool *chosen, size_t limit, struct error *err)
{
    for (const char *at = text;; at++) {
        char *end;
        at += *at == ' ';
        uint64_t first = strtoull(at, &end, 10), last = first;
        if (*end == '-' && isdigit((unsigned char)end[1]))
            last = strtoull(end + 1, &end, 10);
        if (!isdigit((unsigned char)*at) || last < first || (*end && *end != ','))
            return error_set(err, "'%s' is not a list such as 0-3,7", text);
        if (first >= limit)
            return error_set(err, "%" PRIu64 " is not among 0-%zu", first, limit - 1);
        for (uint64_t number = first; chosen && number <= last && number < limit; number++)
            chosen[number] = true;
        at = end;
        if (!*at)
            return 0;
    }
}
