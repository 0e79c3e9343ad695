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

static void go(struct route *route, device *at, device next, double bandwidth, int64_t latency_ps)
{
    *array_push(&route->cables) = (struct cable){*at, next, bandwidth};
    route->latency_ps += latency_ps;
    *at = next;
}

struct cable cable_in_bundle(const struct cable *bundle, uint32_t index)
{
    uint64_t width = cable_width(bundle);
    return (struct cable){bundle->from + (uint32_t)(index * (uint64_t)bundle->from_count / width),
                          bundle->to + (uint32_t)(index * (uint64_t)bundle->to_count / width),
                          bundle->bandwidth};
}

/* `count` consecutive switches. A route takes one, or all if the cards spread their packets. */
struct tier {
    device first;
    uint32_t count;
    double bandwidth; /* of the links that lead there */
};

static uint32_t rack_of(const struct fat_tree *tree, uint32_t server)
{
    return tree->rails == 1
               ? server / tree->rack_servers
               : server / tree->rails / tree->rack_servers * tree->rails + server % tree->rails;
}

static void route_in_tree(const struct topology *topology, uint32_t from, uint32_t to,
                          struct route *route)
{
    const struct fat_tree *tree = &topology->tree;
    const struct dimension *edge = topology->dimensions;
    uint64_t key[] = {from, to, tree->seed}, hash = tree->spreads ? 0 : hash_bytes(key, sizeof key);
    uint32_t rack = rack_of(tree, from), far_rack = rack_of(tree, to),
             pod = tree->pod_racks ? rack / tree->pod_racks : 0,
             far_pod = tree->pod_racks ? far_rack / tree->pod_racks : 0,
             planes = tree->rack_uplinks, plane = (uint32_t)(hash % planes);
    enum device_kind above = tree->pod_racks ? DEVICE_FABRIC : DEVICE_SPINE;
    struct tier tiers[6], *end = tiers;
    *end++ = (struct tier){device_of(DEVICE_RACK, rack), 1, edge->bandwidth};
    if (rack != far_rack)
        *end++ =
            (struct tier){device_of(above, pod * planes + plane), planes, tree->rack_bandwidth};
    if (pod != far_pod) {
        uint32_t spine =
            plane * tree->fabric_uplinks + (uint32_t)(hash >> 32) % tree->fabric_uplinks;
        *end++ = (struct tier){device_of(DEVICE_SPINE, spine), planes * tree->fabric_uplinks,
                               tree->fabric_bandwidth};
        *end++ = (struct tier){device_of(above, far_pod * planes + plane), planes,
                               tree->fabric_bandwidth};
    }
    if (rack != far_rack)
        *end++ = (struct tier){device_of(DEVICE_RACK, far_rack), 1, tree->rack_bandwidth};
    *end++ = (struct tier){to, 1, edge->bandwidth};
    device at = from;
    for (const struct tier *tier = tiers; tier < end; tier++) {
        go(route, &at, tier->first, tier->bandwidth, edge->latency_ps);
        if (tree->spreads) {
            struct cable *bundle = &route->cables.items[route->cables.count - 1];
            bundle->from_count = tier > tiers ? tier[-1].count : 1;
            bundle->to_count = tier->count;
        }
    }
}

/* One dimension after another; the first varies fastest in a server's number. */
static void route_by_dimensions(const struct topology *topology, device at, uint32_t to,
                                struct route *route)
{
    uint32_t stride = 1, switches = 0;
    for (const struct dimension *dimension = topology->dimensions; at != to; dimension++) {
        uint32_t extent = (uint32_t)dimension->extent, place = at / stride % extent,
                 goal = to / stride % extent, base = at - place * stride,
                 forwards = goal >= place ? goal - place : goal + extent - place,
                 step = 2 * forwards <= extent ? 1 : extent - 1;
        if (place != goal && dimension->shape == SHAPE_SWITCH)
            go(route, &at,
               device_of(DEVICE_SWITCH, switches + base / stride / extent * stride + base % stride),
               dimension->bandwidth, dimension->latency_ps);
        while (place != goal) {
            place = dimension->shape == SHAPE_RING ? (place + step) % extent : goal;
            go(route, &at, base + place * stride, dimension->bandwidth, dimension->latency_ps);
        }
        switches += dimension->shape == SHAPE_SWITCH ? topology->servers / extent : 0;
        stride *= extent;
    }
}

void topology_route(const struct topology *topology, uint32_t from, uint32_t to,
                    struct route *route)
{
    route->cables.count = 0;
    route->latency_ps = 0;
    if (from != to)
        (topology->tree.rack_servers ? route_in_tree : route_by_dimensions)(topology, from, to,
                                                                            route);
}

int64_t topology_latency_ps(const struct topology *topology, uint32_t from, uint32_t to,
                            struct route *scratch)
{
    if (topology->tree.rack_servers) {
        topology_route(topology, from, to, scratch);
        return scratch->latency_ps;
    }
    int64_t latency_ps = 0;
    for (const struct dimension *dimension = topology->dimensions; from != to; dimension++) {
        uint32_t extent = (uint32_t)dimension->extent,
                 forwards = (to % extent + extent - from % extent) % extent,
                 hops = dimension->shape == SHAPE_SWITCH ? 2
                        : dimension->shape == SHAPE_FULL ? 1
                        : 2 * forwards <= extent         ? forwards
                                                         : extent - forwards;
        latency_ps += forwards ? hops * dimension->latency_ps : 0;
        from /= extent;
        to /= extent;
    }
    return latency_ps;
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
    topology->tree = (struct fat_tree){(uint32_t)settings->rack_servers,
                                       settings->tiers == 3 ? (uint32_t)settings->pod_racks : 0,
                                       (uint32_t)rounded_up(rack_links),
                                       (uint32_t)rounded_up(fabric_links),
                                       rack_bandwidth,
                                       rack_bandwidth * fabric_links / rounded_up(fabric_links),
                                       (uint64_t)settings->seed,
                                       rails,
                                       !text_equal(settings->card, "roce")};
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
