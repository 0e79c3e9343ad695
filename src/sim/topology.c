#include "sim/topology.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "comm/picoseconds.h"
#include "comm/trace_set.h"

static const char *const device_kind_names[] = {"server", "switch", "rack",
                                                "fabric", "spine",  "scale-up"};
static const char *const shape_names[] = {"switch", "ring", "full", "torus", "fat-tree", "rail"};

struct shown device_name(device whole)
{
    struct shown name;
    snprintf(name.text, sizeof name.text, "%s-%u", device_kind_names[device_kind(whole)],
             device_index(whole));
    return name;
}

int32_t dimension_ports(const struct dimension *dimension)
{
    int32_t others = (int32_t)dimension->extent - 1;
    return dimension->shape == SHAPE_FULL   ? others
           : dimension->shape == SHAPE_RING ? (others > 2 ? 2 : others)
                                            : 1;
}

int32_t topology_ports(const struct topology *topology)
{
    int32_t ports = 0;
    for (size_t i = 0; i < topology->dimension_count; i++)
        ports += dimension_ports(&topology->dimensions[i]);
    return ports;
}

double topology_slowdown(struct topology *topology, const struct cable *cable)
{
    double factor = 1;
    array_each (slow, &topology->slow_links) {
        bool touches = cable->from == slow->one || cable->to == slow->one;
        if (touches && (cable->from == slow->other || cable->to == slow->other)) {
            factor = fmax(factor, slow->factor);
            slow->was_met = true;
        }
    }
    return factor;
}

static void add_dimension(struct topology *topology, const struct sim_settings *settings,
                          enum shape shape, int64_t extent)
{
    topology->dimensions[topology->dimension_count++] =
        (struct dimension){shape, extent, settings->bandwidth, settings->latency_ps};
}

/* Ignores floating-point noise, as in 42 / 1.4. */
static double rounded_up(double count)
{
    return ceil(count - 1e-9);
}

static void shape_cube(struct topology *topology, const struct sim_settings *settings,
                       int64_t servers)
{
    for (int left = 3; left > 0; left--) {
        int64_t extent = (int64_t)rounded_up(pow((double)servers, 1.0 / left));
        while (servers % extent)
            extent++;
        if (extent > 1 || left == 3)
            add_dimension(topology, settings, SHAPE_RING, extent);
        servers /= extent;
    }
}

static int shape_torus(struct topology *topology, const struct sim_settings *settings,
                       struct error *err)
{
    char *end;
    for (const char *at = settings->torus; *at; at = end + (*end == 'x')) {
        long extent = strtol(at, &end, 10);
        if (extent < 1 || extent > MOST_RANKS || topology->dimension_count == MOST_DIMENSIONS)
            return error_set(err, "TorusShape: '%s' is not up to %d extents such as 8x4x4",
                             settings->torus, MOST_DIMENSIONS);
        add_dimension(topology, settings, SHAPE_RING, extent);
    }
    return 0;
}

/* If the oversubscription gives a fractional number of uplinks, it is rounded up and each is
 * slower. */
static void shape_tree(struct topology *topology, const struct sim_settings *settings,
                       uint32_t rails)
{
    double rack_links = (double)settings->rack_servers / settings->oversubscription,
           fabric_links = (double)settings->pod_racks / settings->core_oversubscription,
           rack_bandwidth = settings->bandwidth * rack_links / rounded_up(rack_links);
    topology->tree = (struct fat_tree){
        .rack_servers = (uint32_t)settings->rack_servers,
        .pod_racks = settings->tiers == 3 ? (uint32_t)settings->pod_racks : 0,
        .rack_uplinks = (uint32_t)rounded_up(rack_links),
        .fabric_uplinks = (uint32_t)rounded_up(fabric_links),
        .rack_bandwidth = rack_bandwidth,
        .fabric_bandwidth = rack_bandwidth * fabric_links / rounded_up(fabric_links),
        .seed = (uint64_t)settings->seed,
        .rails = rails,
        .spreads = !text_equal(settings->card, "roce"),
    };
}

static int choose_shape(struct topology *topology, const struct sim_settings *settings,
                        const struct placement *placement, struct error *err)
{
    int64_t servers = settings->servers ? settings->servers : placement->servers;
    if (settings->dimensions.count && !sim_settings_has(settings, "Topology")) {
        array_each (given, &settings->dimensions)
            topology->dimensions[topology->dimension_count++] = (struct dimension){
                given->shape, given->extent,
                sim_settings_has(settings, "Bandwidth") ? settings->bandwidth : given->bandwidth,
                sim_settings_has(settings, "Latency") ? settings->latency_ps : given->latency_ps};
        return 0;
    }
    if (settings->dimensions.count)
        return error_set(err, "both a network file and a topology are given; drop one");
    enum shape shape =
        (enum shape)text_find(settings->topology, shape_names, COUNT_OF(shape_names));
    if (shape == SHAPE_TORUS && *settings->torus)
        return shape_torus(topology, settings, err);
    if (shape == SHAPE_TORUS)
        shape_cube(topology, settings, servers);
    else
        add_dimension(topology, settings, shape, servers);
    if (shape == SHAPE_RAIL && !placement->node_size)
        return error_set(err, "a rail-optimised fabric has a rail for each GPU of a node; give "
                              "--gpus-per-node");
    if (shape >= SHAPE_FAT_TREE)
        shape_tree(topology, settings, shape == SHAPE_RAIL ? placement->node_size : 1);
    return 0;
}

static bool parse_device(const char *text, device *whole)
{
    const char *dash = strrchr(text, '-');
    int kind = dash ? text_find(path_of("%.*s", (int)(dash - text), text).text, device_kind_names,
                                DEVICE_KIND_COUNT)
                    : DEVICE_SERVER;
    char *end;
    const char *digits = dash ? dash + 1 : text;
    unsigned long index = strtoul(digits, &end, 10);
    *whole = device_of((enum device_kind)kind, (uint32_t)index);
    return kind >= 0 && end > digits && !*end && index == device_index((uint32_t)index);
}

static int read_slow_links(struct topology *topology, const char *list, struct error *err)
{
    struct path name;
    struct slow_link slow = {0};
    int result;
    while ((result = sim_next_slowdown(&list, &name, &slow.factor, err)) > 0) {
        char *rest = name.text, *one = strsep(&rest, ":");
        if (!parse_device(one, &slow.one) || !parse_device(rest ? rest : one, &slow.other))
            return error_set(
                err, "name a device or a link as the report does: server-3, or rack-0:spine-1");
        *array_push(&topology->slow_links) = slow;
    }
    return result;
}

static void describe(struct topology *topology, const struct sim_settings *settings,
                     const struct placement *placement)
{
    static const char *const nouns[] = {"a switch", "a ring",     "a full mesh",
                                        "",         "a fat tree", "a rail-optimised fabric"};
    const struct fat_tree *tree = &topology->tree;
    bool is_torus = text_equal(settings->topology, "torus");
    struct buffer text = {0};
    for (size_t i = 0; i < topology->dimension_count; i++) {
        const struct dimension *dimension = &topology->dimensions[i];
        if (is_torus)
            buffer_printf(&text, "%s%" PRId64, i ? "x" : "a torus of ", dimension->extent);
        else
            buffer_printf(&text, "%s%s of %" PRId64, i ? ", by " : "", nouns[dimension->shape],
                          dimension->extent);
        if (tree->rack_servers)
            buffer_printf(&text, " in racks of %u (%g:1)", tree->rack_servers,
                          settings->oversubscription);
        if (tree->pod_racks)
            buffer_printf(&text, " and pods of %u racks (%g:1)", tree->pod_racks,
                          settings->core_oversubscription);
        if (!is_torus || i + 1 == topology->dimension_count)
            buffer_printf(&text, " with links of %s and %s",
                          show_bit_rate(dimension->bandwidth).text,
                          show_seconds((double)dimension->latency_ps / PS_PER_S).text);
    }
    if (tree->spreads)
        buffer_add_text(&text, ", whose cards spread over all routes");
    double slowest = INFINITY, fastest = 0;
    map_each (struct scale_up_group, group, &placement->groups) {
        slowest = fmin(slowest, group->bandwidth);
        fastest = fmax(fastest, group->bandwidth);
    }
    if (placement->groups.count)
        buffer_printf(&text, ", in scale-up groups of %u at %s%s", placement->node_size,
                      show_bit_rate(slowest).text, fastest > slowest ? " or more" : "");
    topology->description = path_of("%s", buffer_text(&text));
    buffer_free(&text);
}

int topology_open(struct topology *topology, const struct sim_settings *settings,
                  const struct placement *placement, struct error *err)
{
    uint32_t least_servers = placement->servers;
    *topology = (struct topology){0};
    if (choose_shape(topology, settings, placement, err) < 0)
        return -1;
    double servers = 1;
    for (size_t i = 0; i < topology->dimension_count; i++)
        servers *= (double)topology->dimensions[i].extent;
    if (servers > MOST_RANKS)
        return error_set(err, "the network has %.0f servers, and the limit is %d", servers,
                         MOST_RANKS);
    if (servers < least_servers)
        return error_set(err, "the network has %.0f servers, and the ranks need %u; make it larger",
                         servers, least_servers);
    topology->servers = (uint32_t)servers;
    describe(topology, settings, placement);
    return read_slow_links(topology, settings->slow_links, err) < 0 ? error_wrap(err, "SlowLinks")
                                                                    : 0;
}

void topology_free(struct topology *topology)
{
    array_free(&topology->slow_links);
}
