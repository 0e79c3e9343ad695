#include "run/link.h"

#include <math.h>

#include "base/text.h"
#include "base/units.h"

#define MOST_SECONDS 1e6
#define MOST_MEMORY_SECONDS 2e-6

static const char *const keys[] = {"seconds", "both_ways_seconds"};

int64_t link_size(int index)
{
    return index ? INT64_C(1) << 2 * index : 0;
}

static struct link_point point_at(const struct measured_link *link, int index)
{
    return (struct link_point){link_size(index),
                               {link->seconds[ONE_WAY][index], link->seconds[BOTH_WAYS][index]}};
}

double link_seconds(const struct measured_link *link, enum ways ways, double bytes)
{
    int above = 1;
    while (above < LINK_SIZES && (double)link_size(above) < bytes)
        above++;
    struct link_point low = point_at(link, above - 1);
    if (above == LINK_SIZES)
        return low.seconds[ways] * bytes / (double)low.bytes;
    struct link_point high = point_at(link, above);
    for (const struct link_point *side = link->jump; side < link->jump + 2; side++) {
        if (side->bytes <= low.bytes || side->bytes >= high.bytes)
            continue;
        if ((double)side->bytes < bytes)
            low = *side;
        else
            high = *side;
    }
    double part = (bytes - (double)low.bytes) / (double)(high.bytes - low.bytes);
    return low.seconds[ways] + part * (high.seconds[ways] - low.seconds[ways]);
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
    return path_of("%s and %s, %s%s", show_seconds(link->seconds[ONE_WAY][0]).text,
                   show_bit_rate(link_bandwidth(link)).text,
                   link->is_shared_memory ? "within one node, so most likely in shared memory"
                                          : "between two nodes",
                   link->reason ? path_of("; the ping-pong was disturbed, as %s", link->reason).text
                                : "");
}

static void push_point(json_t *array, struct link_point point)
{
    json_push(array, json_pack("{sIsfsf}", "bytes", (json_int_t)point.bytes, keys[ONE_WAY],
                               point.seconds[ONE_WAY], keys[BOTH_WAYS], point.seconds[BOTH_WAYS]));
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
    json_put_text(json, "quality",
                  link->quality == QUALITY_UNAVAILABLE ? NULL : quality_name(link->quality));
    json_put_text(json, "reason", link->reason);
    json_put_number(json, "send_seconds",
                    link->calls.send_seconds > 0 ? link->calls.send_seconds : NAN);
    json_put_number(json, "receive_seconds",
                    link->calls.receive_seconds > 0 ? link->calls.receive_seconds : NAN);
    json_t *sizes = json_put_array(json, "sizes"), *jump = json_put_array(json, "jump");
    for (int i = 0; i < LINK_SIZES; i++)
        push_point(sizes, point_at(link, i));
    for (int side = 0; side < 2 && link->jump[side].bytes; side++)
        push_point(jump, link->jump[side]);
    return json;
}

/* False unless its times are sound. */
static bool get_point(const json_t *json, const char *key, int index, struct link_point *point)
{
    const json_t *item = json_array_get(json_object_get(json, key), (size_t)index);
    bool is_sound = true;
    point->bytes = json_get_int(item, "bytes");
    for (enum ways ways = ONE_WAY; ways <= BOTH_WAYS; ways++) {
        point->seconds[ways] = json_get_number(item, keys[ways]);
        is_sound &= point->seconds[ways] > 1e-12 && point->seconds[ways] < MOST_SECONDS;
    }
    return is_sound;
}

static bool get_call_time(const json_t *json, const char *key, double *seconds)
{
    *seconds = json_get_number(json, key);
    return *seconds >= 0 && *seconds < MOST_SECONDS;
}

static void get_quality(struct measured_link *link, const json_t *json, struct pool *strings)
{
    const char *quality = json_get_text(json, "quality"), *reason = json_get_text(json, "reason");
    if (text_equal(quality, quality_name(QUALITY_MEASURED))) {
        link->quality = QUALITY_MEASURED;
    } else if (quality) {
        link->quality = QUALITY_ESTIMATED;
        link->reason = pool_add(strings, reason ? reason : "its result says");
    }
}

void link_from_json(struct measured_link *link, const json_t *json, struct pool *strings)
{
    *link = (struct measured_link){true, json_get_bool(json, "shared_memory"),
                                   pool_add(strings, json_get_text(json, "measured"))};
    for (int i = 0; i < LINK_SIZES; i++) {
        struct link_point point;
        link->is_known &= get_point(json, "sizes", i, &point) && point.bytes == link_size(i);
        link->seconds[ONE_WAY][i] = point.seconds[ONE_WAY];
        link->seconds[BOTH_WAYS][i] = point.seconds[BOTH_WAYS];
    }
    for (int side = 0; side < 2 && json_array_size(json_object_get(json, "jump")); side++)
        link->is_known &= get_point(json, "jump", side, &link->jump[side]);
    link->is_known &= get_call_time(json, "send_seconds", &link->calls.send_seconds) &&
                      get_call_time(json, "receive_seconds", &link->calls.receive_seconds);
    get_quality(link, json, strings);
}
