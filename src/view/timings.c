#include "view/timings.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/units.h"

enum {
    MOST_SHOWN = 5,
    MOST_IN_JSON = 500,
};

static struct path name_of(const struct collective_row *row)
{
    struct shown size = show_bytes((double)row->bytes);
    if (!row->members)
        return path_of("up to %s", size.text);
    return path_of("%s (%s), %s, %" PRId64 " rank%s", row->type, row->algorithm, size.text,
                   row->members, row->members == 1 ? "" : "s");
}

void write_timings(struct document *document, const char *title, const timing_list *timings)
{
    if (!timings->count)
        return;
    add_section(document, "%s", title);
    struct doc_table *table = add_table(document, "|count|mean|p99|mean / ideal", 1);
    for (size_t i = 0; i < timings->count && i < MOST_SHOWN; i++) {
        const struct timing *timing = &timings->items[i];
        add_row(
            table, name_of(&timing->sample).text, show_count((double)timing->count).text,
            show_seconds(timing->ns[TIMING_MEAN] / NS_PER_S).text,
            show_seconds(timing->ns[TIMING_P99] / NS_PER_S).text,
            timing->sample.ideal_ns > 0
                ? path_of("%s×", show_count(timing->ns[TIMING_MEAN] / timing->sample.ideal_ns).text)
                      .text
                : "-");
    }
    table->all_rows = timings->count;
}

json_t *timings_json(const timing_list *timings)
{
    json_t *list = json_array();
    for (size_t at = 0; at < timings->count && at < MOST_IN_JSON; at++) {
        const struct timing *timing = &timings->items[at];
        const struct collective_row *row = &timing->sample;
        json_t *json = json_push_object(list);
        if (row->members) {
            json_put_text(json, "type", row->type);
            json_put_text(json, "algorithm", row->algorithm);
            json_put_int(json, "members", row->members);
        }
        json_put_int(json, "bytes", row->bytes);
        json_put_int(json, "count", timing->count);
        json_put_number(json, "seconds", timing_seconds(timing));
        for (int i = 0; i < TIMING_COUNT; i++)
            json_put_number(json, path_of("%s_seconds", timing_names[i]).text,
                            timing->ns[i] / NS_PER_S);
        json_put_number(json, "ideal_seconds", row->ideal_ns > 0 ? row->ideal_ns / NS_PER_S : NAN);
        json_put_number(json, "ideal_ratio", timing->ns[TIMING_MEAN] / row->ideal_ns);
    }
    return list;
}
