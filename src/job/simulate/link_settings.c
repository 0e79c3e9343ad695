#include "job/simulate/link_settings.h"

#include <math.h>

#include "base/map.h"
#include "comm/traced.h"

struct pair {
    struct pair_key {
        int64_t sender, receiver;
    } key;
    ARRAY(const struct transfer_row *) rows; /* in the order of their starts */
    size_t next;
};

/* Whether a message of like size went the other way meanwhile. Ask in order of a pair's starts. */
static bool is_crossed(const struct map *pairs, const struct transfer_row *row)
{
    struct pair *back = map_find(pairs, &(struct pair_key){row->receiver, row->sender});
    while (back && back->next < back->rows.count &&
           back->rows.items[back->next]->end_ns <= row->start_ns)
        back->next++;
    const struct transfer_row *other =
        back && back->next < back->rows.count ? back->rows.items[back->next] : NULL;
    return other && other->start_ns < row->end_ns && 2 * other->bytes >= row->bytes;
}

double link_fitted_bandwidth(const struct measured_link *link, const struct pivot *pivot)
{
    struct map pairs = MAP_OF(struct pair);
    double bytes = 0, seconds = 0, peak = link_bandwidth(link);
    array_each (row, &pivot->transfers) {
        struct pair *pair = map_add(&pairs, &(struct pair_key){row->sender, row->receiver}, NULL);
        *array_push(&pair->rows) = row;
    }
    array_each (row, &pivot->transfers) {
        if (row->sender == row->receiver)
            continue;
        bytes += (double)row->bytes;
        seconds +=
            link_seconds(link, is_crossed(&pairs, row) ? BOTH_WAYS : ONE_WAY, (double)row->bytes) -
            link->seconds[ONE_WAY][0] * (row->bytes > DEFAULT_EAGER_BYTES ? 2 : 1);
    }
    map_each (struct pair, pair, &pairs)
        array_free(&pair->rows);
    map_free(&pairs);
    return bytes > 0 ? bytes / fmax(seconds, bytes / peak / 4) : peak;
}

int link_set_latency(struct sim_settings *settings, double seconds, const char *origin,
                     struct error *err)
{
    return sim_settings_set(settings, "Latency", path_of("%.4gus", 1e6 * seconds).text, origin,
                            err);
}

int link_set_bandwidth(struct sim_settings *settings, double bytes_per_second, const char *origin,
                       struct error *err)
{
    struct path rate = path_of("%.4gGb/s", 8e-9 * bytes_per_second);
    return sim_settings_set(settings, "Bandwidth", rate.text, origin, err);
}
