#include "agent/spans.h"

#include <stdlib.h>

#include "base/map.h"
#include "base/memory.h"

enum {
    FEW_REPEATS = 3, /* up to so many repeats in a bucket keep their own rows */
    SPARE_ROWS = 64, /* the most rows that this may add to a bucket */
};

struct repeats {
    struct repeats_key {
        int64_t pid, tid, phase;
        const char *kind, *name;
    } key;
    struct span_record sum, first[FEW_REPEATS];
    size_t count;
};

struct spans {
    struct journal_writer *journal;
    int64_t origin_ns, separate_left;
    struct map repeats;
};

struct spans *spans_new(struct journal_writer *journal, int64_t separate)
{
    struct spans *spans = memory_new(1, sizeof *spans);
    *spans = (struct spans){journal, .separate_left = separate, .repeats = MAP_OF(struct repeats)};
    return spans;
}

void spans_free(struct spans *spans)
{
    map_free(&spans->repeats);
    free(spans);
}

void spans_set_origin(struct spans *spans, int64_t origin_ns)
{
    spans->origin_ns = origin_ns;
}

static void write_row(const struct spans *spans, const struct span_record *span)
{
    journal_add(spans->journal, &(struct record){.type = RECORD_SPAN, .span = *span});
}

static int64_t later(int64_t a_ns, int64_t b_ns)
{
    return a_ns > b_ns ? a_ns : b_ns;
}

void spans_add(struct spans *spans, struct span_record span)
{
    span.start_ns = later(0, span.start_ns - spans->origin_ns);
    span.end_ns = later(span.start_ns, span.end_ns - spans->origin_ns);
    span.inside_ns = span.end_ns - span.start_ns;
    if (spans->separate_left > 0) {
        spans->separate_left--;
        write_row(spans, &span);
        return;
    }
    struct repeats_key key = {span.pid, span.tid, span.phase, span.kind, span.name};
    struct repeats *repeats = map_add(&spans->repeats, &key, NULL);
    struct span_record *sum = &repeats->sum;
    if (repeats->count < FEW_REPEATS)
        repeats->first[repeats->count] = span;
    if (repeats->count++ == 0) {
        *sum = span;
        return;
    }
    sum->start_ns = span.start_ns < sum->start_ns ? span.start_ns : sum->start_ns;
    sum->end_ns = later(sum->end_ns, span.end_ns);
    sum->count += span.count;
    sum->inside_ns += span.inside_ns;
}

void spans_write(struct spans *spans)
{
    size_t spare = SPARE_ROWS;
    map_each (struct repeats, repeats, &spans->repeats) {
        if (repeats->count > FEW_REPEATS || repeats->count - 1 > spare) {
            write_row(spans, &repeats->sum);
            continue;
        }
        spare -= repeats->count - 1;
        for (size_t i = 0; i < repeats->count; i++)
            write_row(spans, &repeats->first[i]);
    }
    map_clear(&spans->repeats);
}
