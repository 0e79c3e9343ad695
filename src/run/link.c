#include "run/link.h"

#include <math.h>

#include "base/units.h"

#define MOST_MEMORY_SECONDS 2e-6

static const char *const keys[] = {"seconds", "both_ways_seconds"};

int64_t link_size(int index)
{
    return index ? INT64_C(1) << 2 * index : 0;
}

double link_seconds(const struct measured_link *link, enum ways ways, double bytes)
{
    const double *seconds = link->seconds[ways];
    int above = 1;
    while (above < LINK_SIZES && (double)link_size(above) < bytes)
        above++;
    if (above == LINK_SIZES)
        return seconds[above - 1] * bytes / (double)link_size(above - 1);
    double low = (double)link_size(above - 1),
           part = (bytes - low) / ((double)link_size(above) - low);
    return seconds[above - 1] + part * (seconds[above] - seconds[above - 1]);
}

double link_bandwidth(const struct measured_link *link)
{
    return (double)link_size(LINK_SIZES - 1) / link->seconds[ONE_WAY][LINK_SIZES - 1];
}

bool link_is_memory(const struct measured_link *link)
{
    return link->is_known && link->is_shared_memory &&
           link->seconds[ONE_WAY][0] < MOST_MEMORY_SECONDS;
}

struct path link_describe(const struct measured_link *link)
{
    return path_of("%s and %s, %s", show_seconds(link->seconds[ONE_WAY][0]).text,
                   show_bit_rate(link_bandwidth(link)).text,
                   link->is_shared_memory ? "within one node, so most likely in shared memory"
                                          : "between two nodes");
}

json_t *link_to_json(const struct measured_link *link)
{
    if (!link->is_known)
        return json_null();
    json_t *json = json_object();
    json_put_number(json, "latency", link->seconds[ONE_WAY][0]);
    json_put_number(json, "bandwidth", link_bandwidth(link));
    json_put_bool(json, "shared_memory", link->is_shared_memory);
    json_put_text(json, "measured", link->measured);
    json_t *sizes = json_put_array(json, "sizes");
    for (int i = 0; i < LINK_SIZES; i++)
        json_push(sizes, json_pack("{sIsfsf}", "bytes", (json_int_t)link_size(i), keys[ONE_WAY],
                                   link->seconds[ONE_WAY][i], keys[BOTH_WAYS],
                                   link->seconds[BOTH_WAYS][i]));
    return json;
}

void link_from_json(struct measured_link *link, const json_t *json, struct pool *strings)
{
    *link = (struct measured_link){true, json_get_bool(json, "shared_memory"),
                                   pool_add(strings, json_get_text(json, "measured"))};
    for (int i = 0; i < LINK_SIZES; i++) {
        const json_t *size = json_array_get(json_object_get(json, "sizes"), (size_t)i);
        for (enum ways ways = ONE_WAY; ways <= BOTH_WAYS; ways++) {
            double seconds = link->seconds[ways][i] = json_get_number(size, keys[ways]);
            link->is_known &=
                json_get_int(size, "bytes") == link_size(i) && seconds > 1e-12 && seconds < 1e6;
        }
    }
}
