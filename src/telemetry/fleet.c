#include "telemetry/fleet.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "base/text.h"

#define DIGITS "0123456789"
#define LOOPBACK "localhost localhost.* 127.* [[]::1]"
enum {
    MOST_NAMES = 3
};

/* The most telling first: in Kubernetes the host name may be that of the exporter's pod. */
const char *const node_name_labels[] = {"node",     "kubernetes_node", "nodename", "node_name",
                                        "Hostname", "hostname",        NULL};

struct alias {
    const char *key; /* pooled, in lower case */
    struct node *node;
    bool is_guess; /* an address, or a name without its domain: other nodes may share it */
};

/* What a series calls its node. */
struct names {
    const char *shown;
    const char *own[MOST_NAMES]; /* each belongs to that node alone */
    size_t count;
    const char *address; /* that it was scraped at, without the port; may be NULL */
    bool is_lenient;
};

void fleet_init(struct fleet *fleet, struct source *source)
{
    *fleet = (struct fleet){source, .aliases = MAP_OF(struct alias)};
}

static void free_node(struct node *node)
{
    array_each (gpu, &node->gpus) {
        array_free(&(*gpu)->lent);
        array_free(&(*gpu)->held);
        array_free(&(*gpu)->watched);
        array_free(&(*gpu)->slices);
        free(*gpu);
    }
    array_free(&node->gpus);
    array_free(&node->reported);
    array_free(&node->held);
    array_free(&node->lowest_layers);
    free(node);
}

void fleet_free(struct fleet *fleet)
{
    array_each (node, &fleet->nodes)
        free_node(*node);
    array_free(&fleet->nodes);
    array_free(&fleet->hosts);
    array_free(&fleet->generic_names);
    map_free(&fleet->aliases);
}

const char *series_card(const struct series *series)
{
    const char *card = series_label(series, "card");
    return card ? card : series_label(series, "gpu");
}

const char *series_slice(const struct series *series)
{
    return series_label(series, "GPU_I_ID");
}

const char *series_uuid(const struct series *series)
{
    const char *uuid = series_label(series, "uuid");
    if (!uuid || strncasecmp(uuid, "GPU-", strlen("GPU-")) != 0)
        return NULL;
    const char *rest = uuid + strlen("GPU-");
    rest += strspn(rest, "0-");
    return strlen(rest) <= 2 && !rest[strspn(rest, DIGITS)] ? NULL : uuid;
}

static const char *without_port(struct pool *strings, const char *name)
{
    const char *colon = strrchr(name, ':');
    bool has_port = colon && colon[1] && !colon[1 + strspn(colon + 1, DIGITS)] &&
                    (colon == strchr(name, ':') || colon[-1] == ']');
    return has_port ? pool_add_bytes(strings, name, (size_t)(colon - name)) : name;
}

static bool is_address(const char *name)
{
    return !name[strspn(name, DIGITS ".:")] || *name == '[';
}

static const char *without_domain(struct pool *strings, const char *name)
{
    return is_address(name) || !strchr(name, '.')
               ? name
               : pool_add_bytes(strings, name, strcspn(name, "."));
}

static const char *in_lower_case(struct pool *strings, const char *name)
{
    struct buffer lower = {0};
    for (const char *at = name; *at; at++)
        buffer_add_byte(&lower, (unsigned)tolower((unsigned char)*at));
    return pool_take(strings, &lower);
}

static void add_name(const struct fleet *fleet, struct names *names, const char *name)
{
    const char *key =
        in_lower_case(&fleet->source->strings, without_port(&fleet->source->strings, name));
    if (!names->count || (names->count < MOST_NAMES - 1 && key != names->own[names->count - 1]))
        names->own[names->count++] = key;
    names->shown = names->shown ? names->shown : name;
}

/* The first series that gave a host name with a GPU's index, or with its UUID. */
struct slot {
    struct slot_key {
        const char *host, *gpu; /* pooled */
    } key;
    const char *uuid, *address;
};

struct host_name {
    const char *key; /* pooled */
    bool has_clash;  /* two addresses have different GPUs at one index */
    bool has_moved;  /* one GPU has been at two addresses, so an exporter has only moved */
};

static struct slot first_in_slot(struct map *slots, struct slot slot)
{
    struct slot *first = map_add(slots, &slot.key, NULL);
    return *first = first->uuid ? *first : slot;
}

void fleet_screen_names(struct fleet *fleet)
{
    struct map slots = MAP_OF(struct slot), names = MAP_OF(struct host_name);
    map_each (struct known_series, known, &fleet->source->all_series) {
        const char *uuid = series_uuid(known->series),
                   *instance = uuid ? series_label(known->series, "instance") : NULL;
        if (!instance)
            continue;
        const char *host = series_label(known->series, "hostname"),
                   *address = without_port(&fleet->source->strings, instance);
        struct slot by_index = first_in_slot(
                        &slots, (struct slot){{host, series_card(known->series)}, uuid, address}),
                    by_uuid = first_in_slot(&slots, (struct slot){{host, uuid}, uuid, address});
        struct host_name *name = map_add(&names, &host, NULL);
        name->has_clash |= by_index.uuid != uuid && by_index.address != address;
        name->has_moved |= by_uuid.address != address;
    }
    map_each (struct host_name, name, &names)
        if (name->has_clash && !name->has_moved)
            text_list_add(&fleet->generic_names, name->key);
    map_free(&slots);
    map_free(&names);
}

static bool is_generic(const struct fleet *fleet, const char *name)
{
    return text_starts_with(name, "localhost") ||
           text_find(name, fleet->generic_names.items, fleet->generic_names.count) >= 0;
}

static struct names names_of(const struct fleet *fleet, const struct series *series)
{
    struct names names = {0};
    const char *instance = series_label(series, "instance"), *uuid = series_uuid(series);
    bool is_scraped = text_matches_any(series->metric, SCRAPED_METRICS);
    names.address = instance ? without_port(&fleet->source->strings, instance) : NULL;
    /* Omnistat's instance is the node's name as it stands. A `node` that is a number is NUMA's. */
    for (const char *const *label = node_name_labels; *label && (is_scraped || !instance);
         label++) {
        const char *name = series_label(series, *label);
        if (name && name[strspn(name, DIGITS)] && !(instance && is_generic(fleet, name)))
            add_name(fleet, &names, name);
    }
    if (!names.count)
        add_name(fleet, &names, !instance ? "unknown" : is_scraped ? names.address : instance);
    /* Several nodes may be reached through ports of one machine. */
    if (instance && !is_scraped && text_matches_any(names.address, LOOPBACK))
        names.own[0] = instance;
    if (uuid && !fleet->ignores_uuids)
        names.own[names.count++] = in_lower_case(&fleet->source->strings, uuid);
    /* node_exporter may be reached over another network than the rest. A server, though, also holds
     * other nodes whose names begin alike. */
    names.is_lenient =
        text_starts_with(series->metric, "node_") && !source_is_server(fleet->source);
    return names;
}

/* A name with a domain may be that of a node which is known without. Leniently, it may also be that
 * of one which is known with another domain. */
static struct node *look_up(const struct fleet *fleet, const char *name, bool is_lenient)
{
    const struct alias *alias = map_find(&fleet->aliases, &name);
    if (alias)
        return alias->node;
    alias =
        map_find(&fleet->aliases, &(const char *){without_domain(&fleet->source->strings, name)});
    return alias && (is_lenient || !alias->is_guess) ? alias->node : NULL;
}

/* One exporter may serve several hosts, so an address counts only where nothing else is said. */
static struct node *find(const struct fleet *fleet, const struct names *names)
{
    struct node *node = NULL;
    for (size_t i = 0; i < names->count && !node; i++)
        node = look_up(fleet, names->own[i], names->is_lenient);
    return node;
}

static void add_alias(struct fleet *fleet, struct node *node, const char *name, bool is_guess)
{
    struct alias *alias = map_add(&fleet->aliases, &name, NULL);
    if (!alias->node || (alias->is_guess && !is_guess))
        *alias = (struct alias){name, node, is_guess};
}

static void add_names(struct fleet *fleet, struct node *node, const struct names *names)
{
    for (size_t i = 0; i < names->count; i++) {
        add_alias(fleet, node, names->own[i], false);
        add_alias(fleet, node, without_domain(&fleet->source->strings, names->own[i]), true);
    }
    text_list_add(&fleet->hosts,
                  without_domain(&fleet->source->strings,
                                 without_port(&fleet->source->strings, names->shown)));
    fleet->lacks_instances |= !names->address;
    if (!names->address)
        return;
    const char *address = in_lower_case(&fleet->source->strings, names->address);
    add_alias(fleet, node, address, true);
    add_alias(fleet, node, without_domain(&fleet->source->strings, address), true);
    text_list_add(&fleet->hosts, without_domain(&fleet->source->strings, names->address));
}

/* So that a node's name does not hang on the order in which a source delivers. */
static const char *plainer(const char *a, const char *b)
{
    int order = COMPARE(is_address(a), is_address(b));
    order = order ? order : COMPARE(strlen(a), strlen(b));
    return (order ? order : strcmp(a, b)) <= 0 ? a : b;
}

static void absorb(struct fleet *fleet, struct node *node, struct node *twin)
{
    map_each (struct alias, alias, &fleet->aliases)
        alias->node = alias->node == twin ? node : alias->node;
    array_each (entry, &fleet->nodes)
        if (*entry == twin)
            *entry = fleet->nodes.items[--fleet->nodes.count];
    node->name = plainer(node->name, twin->name);
    free_node(twin);
}

struct node *fleet_add_node(struct fleet *fleet, const struct series *series)
{
    struct names names = names_of(fleet, series);
    /* node_exporter is added last, and goes by what others have called its node. */
    bool is_guest = text_starts_with(series->metric, "node_");
    struct node *node = NULL;
    for (size_t i = 0; i < names.count; i++) {
        struct node *known = look_up(fleet, names.own[i], names.is_lenient);
        if (node && known && known != node)
            absorb(fleet, node, known);
        node = node ? node : known;
    }
    if (!node) {
        node = *array_push(&fleet->nodes) = memory_new(1, sizeof *node);
        node->name = names.shown;
    }
    if (!is_guest)
        node->name = plainer(node->name, names.shown);
    add_names(fleet, node, &names);
    return node;
}

static void add_nodes_of(struct fleet *fleet, const char *metrics)
{
    map_each (struct known_series, known, &fleet->source->all_series)
        if (text_matches_any(known->series->metric, metrics) &&
            (series_label(known->series, "instance") || series_label(known->series, "hostname")))
            fleet_add_node(fleet, known->series);
}

/* node_exporter's series come late, so that they join nodes that other exporters have named. A
 * user's own column makes a node only if there is no other. */
void fleet_add_all(struct fleet *fleet)
{
    add_nodes_of(fleet, COLLECTOR_METRICS);
    add_nodes_of(fleet, "node_uname_info");
    add_nodes_of(fleet, "node_*");
    if (!fleet->nodes.count)
        add_nodes_of(fleet, "*");
}

void fleet_learn_names(struct fleet *fleet, const struct series *series)
{
    struct names names = names_of(fleet, series);
    struct node *node = find(fleet, &names);
    /* The user may have named a node by its address. */
    const struct alias *alias =
        !node && names.address ? map_find(&fleet->aliases, &names.address) : NULL;
    node = alias && !alias->is_guess ? alias->node : node;
    if (node)
        add_names(fleet, node, &names);
}

struct node *fleet_find_node(const struct fleet *fleet, const struct series *series)
{
    struct names names = names_of(fleet, series);
    return find(fleet, &names);
}

/* A UUID outranks an index, which changes when a GPU falls off the bus, and inside a container. */
struct gpu *fleet_gpu(struct fleet *fleet, struct node *node, const struct series *series)
{
    const char *card = series_card(series), *uuid = series_uuid(series);
    struct gpu *by_uuid = NULL, *by_index = NULL;
    if (!card && !uuid)
        return NULL;
    array_each (gpu, &node->gpus) {
        by_uuid = uuid && (*gpu)->uuid && strcasecmp(uuid, (*gpu)->uuid) == 0 ? *gpu : by_uuid;
        by_index = text_equal(card, (*gpu)->name) ? *gpu : by_index;
    }
    struct gpu *gpu = by_uuid ? by_uuid : by_index && !(uuid && by_index->uuid) ? by_index : NULL;
    if (!gpu) {
        gpu = *array_push(&node->gpus) = memory_new(1, sizeof *gpu);
        gpu->node = node;
        gpu->name = !card      ? uuid
                    : by_index ? pool_printf(&fleet->source->strings, "%s (%s)", card, uuid)
                               : card;
    }
    gpu->uuid = gpu->uuid ? gpu->uuid : uuid;
    gpu->model = gpu->model ? gpu->model : series_label(series, "modelName");
    gpu->driver = gpu->driver ? gpu->driver : series_label(series, "DCGM_FI_DRIVER_VERSION");
    gpu->driver = gpu->driver ? gpu->driver : series_label(series, "DCGM_FI_SYSTEM_DRIVER_VERSION");
    return gpu;
}
