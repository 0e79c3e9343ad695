#include "telemetry/stacking.h"

#include "base/memory.h"
#include "base/text.h"

#define NETDEV "node_network_*"
#define ANY_NETWORK NETDEV " omnistat_network_* firn_network_*"
#define DISKS "node_disk_*"
#define ALWAYS ""
#define IPOIB "ib[0-9]* ib[opPs][0-9]*"

struct layer {
    const char *metrics, *label, *values;
    const char *is;        /* the name under which others stand on this layer; or NULL */
    const char *stands_on; /* it does not count if this layer reports; or ALWAYS; or NULL */
};

/* The first that matches counts. */
/* clang-format off */
static const struct layer layers[] = {
    {"node_infiniband_*", "device", "*", .is = "infiniband"},
    {"omnistat_network_*", "device_class", "infiniband", .is = "infiniband"},
    {"omnistat_network_*", "device_class", "cxi", .is = "slingshot"},
    {"firn_network_*", "port", "*", .is = "infiniband"},
    {NETDEV " omnistat_network_*", "device",
     "lo *.* *@* veth* vnet* vlan* macv* ipvl* dummy* ifb* docker* podman* br[0-9-]* virbr* vmbr* cbr[0-9]* "
     "tun* tap* wg* tailscale* gre* erspan* sit[0-9]* ip6* vxlan* genev* cni* cali* cilium* lxc* flannel* "
     "kube-* nodelocaldns weave datapath antrea-* ovs-* ovn-* eni[0-9a-f][0-9a-f][0-9a-f][0-9a-f]* gke* azv*",
     .stands_on = ALWAYS},
    {ANY_NETWORK, "device", IPOIB, .stands_on = "infiniband"},
    {"omnistat_network_*", "device", "hsn[0-9]*", .stands_on = "slingshot"},
    {NETDEV " omnistat_network_*", "device", "bond* team*", .stands_on = "ethernet"},
    {NETDEV " omnistat_network_*", "device", "*", .is = "ethernet"},
    {DISKS, "device",
     "dm-* md* bcache* drbd* zd[0-9]* loop* ram* zram* rbd* nbd* [shv]d*[0-9] xvd*[0-9] nvme*p[0-9]* mmcblk*p[0-9]*",
     .stands_on = ALWAYS},
    {"node_rapl_*", "path", "*mmio*", .stands_on = ALWAYS},
};
/* clang-format on */

static const char *value_of(const struct series *series, const char *label)
{
    const char *value = series_label(series, label);
    /* Omnistat calls the label "interface". */
    return !value && text_equal(label, "device") ? series_label(series, "interface") : value;
}

static const struct layer *layer_of(const struct series *series)
{
    for (const struct layer *layer = layers; layer < layers + COUNT_OF(layers); layer++) {
        const char *value = value_of(series, layer->label);
        if (value && text_matches_any(series->metric, layer->metrics) &&
            text_matches_any(value, layer->values))
            return layer;
    }
    return NULL;
}

/* nvme0c1n1 is a path to nvme0n1. All kernels count on the paths, and later ones on both. */
static const char *namespace_of_path(const char *disk, struct pool *strings)
{
    if (!text_matches_any(disk, "nvme[0-9]*c[0-9]*n[0-9]*"))
        return NULL;
    const char *controller = strchr(disk, 'c');
    return pool_printf(strings, "%.*s%s", (int)(controller - disk), disk, strchr(controller, 'n'));
}

static const char *disk_of(const struct series *series)
{
    return text_starts_with(series->metric, "node_disk_") ? series_label(series, "device") : NULL;
}

void stacking_note(struct node *node, const struct series *series, struct pool *strings)
{
    const struct layer *layer = layer_of(series);
    const char *disk = disk_of(series);
    text_list_add(&node->lowest_layers, layer  ? layer->is
                                        : disk ? namespace_of_path(disk, strings)
                                               : NULL);
}

bool stacking_repeats(const struct node *node, const struct series *series)
{
    const struct layer *layer = layer_of(series);
    const char *below = layer ? layer->stands_on : disk_of(series);
    return below &&
           (!*below || text_find(below, node->lowest_layers.items, node->lowest_layers.count) >= 0);
}
