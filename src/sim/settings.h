/* What a simulation is told, from all its sources. docs/reference.md lists the keys. */
#ifndef FIRN_SIM_SETTINGS_H
#define FIRN_SIM_SETTINGS_H

#include "base/array.h"
#include "base/file.h"
#include "base/pool.h"
#include "comm/collective.h"

enum {
    MOST_DIMENSIONS = 8
};

enum shape {
    SHAPE_SWITCH,
    SHAPE_RING,
    SHAPE_FULL,
    SHAPE_TORUS,
    SHAPE_FAT_TREE,
    SHAPE_RAIL,
};

/* One of a network's dimensions: a switch, a ring or a full mesh. */
struct dimension {
    enum shape shape;
    int64_t extent;
    double bandwidth;
    int64_t latency_ps;
};

/* How one kind of collective is to be run. */
struct choice {
    const struct algorithm *algorithm; /* NULL for `auto` */
    /* From an ASTRA-sim system file. The last entry also serves any further dimensions: each by
     * itself, or with `spans_the_rest` all as one. */
    const struct algorithm *by_dimension[MOST_DIMENSIONS];
    int dimensions;
    bool spans_the_rest;
};

/* Something in the input that firn does not model, and that would change the result. */
struct unmodelled {
    const char *text;
    unsigned collectives; /* a bit for each kind that it affects; 0 if it always matters */
};

struct sim_settings {
    struct choice choices[COLLECTIVE_COUNT];
    const char *switch_reduction, *optimization;
    int64_t splits, active_chunks;
    bool serializes, synchronizes, starts_with_last, replays_only;
    const char *family;
    bool scales, has_roofline;
    double scale, peak_tflops, memory_rate;
    int64_t files, eager_bytes, most_warnings, logical_group;
    bool uses_mapping, aborts_on_warning, compresses;
    int64_t start_ps, warm_up_ps, run_ps, cool_down_ps;

    bool profiles, counts_devices, counts_scale_up;
    int64_t profile_ps, beacon_ps, device_ps;
    const char *long_flows;
    int64_t most_transfers, most_record_bytes;

    int64_t gpus_per_node, scale_up_ps, scale_up_header, scale_up_payload;
    double scale_up_bandwidth;

    const char *topology, *card, *torus, *slow_links, *slow_ranks;
    double bandwidth, tolerance, oversubscription, core_oversubscription;
    int64_t latency_ps, header, payload, servers, tiers, rack_servers, pod_racks, seed;
    ARRAY(struct dimension) dimensions; /* from a network file */

    struct given_setting {
        const char *text, *origin; /* the origin is NULL for a default */
    } * given;
    ARRAY(const char *) notices;
    ARRAY(struct unmodelled) unmodelled;
    struct pool strings;
};

struct sim_key {
    const char *name, *standard, *meaning;
    enum {
        KEY_FLAG,
        KEY_WHOLE,
        KEY_REAL,
        KEY_BYTES,
        KEY_TIME,
        KEY_RATE,
        KEY_TEXT,
        KEY_ALGORITHM,
    } type;
    size_t offset;
    double least, most;
    const char *choices; /* separated by spaces; NULL for any text */
};

/* Ends with a key that has no name. The settings' `given` has an entry for each key. */
extern const struct sim_key sim_keys[];

void sim_settings_init(struct sim_settings *settings);
void sim_settings_free(struct sim_settings *settings);
/* Errors begin with the origin. */
int sim_settings_set(struct sim_settings *settings, const char *name, const char *text,
                     const char *origin, struct error *err);
/* A TOML file. Keys may stand in tables of any name. */
int sim_settings_load(struct sim_settings *settings, const char *path, struct error *err);
bool sim_settings_has(const struct sim_settings *settings, const char *name);
/* NULL for a default. */
const char *sim_settings_origin(const struct sim_settings *settings, const char *name);
/* Reads "NAME=FACTOR, ..." an item at a time. 1 for an item, 0 at the end. */
int sim_next_slowdown(const char **list, struct path *name, double *factor, struct error *err);

static inline double sim_scale(const struct sim_settings *settings)
{
    return settings->scales ? settings->scale : 1;
}

#endif
