/* The traffic of RDMA ports: InfiniBand, Omni-Path, RoCE, iWARP and EFA. On Ethernet that is apart
 * from what the card's network interface counts. A reading may ask the card's firmware. */
#include "base/file.h"
#include "base/memory.h"
#include "sensors/files.h"
#include "sensors/sensor.h"

enum {
    MOST_TERMS = 2
};

/* A port that fits several layouts counts the same bytes in each, so only the first is read. */
static const struct layout {
    const char *folder;
    double unit_bytes;
    const char *received[MOST_TERMS], *sent[MOST_TERMS]; /* files to add up */
} layouts[] = {
    /* Broadcom's bnxt_re, and Amazon's efa */
    {"hw_counters", 1, {"rx_bytes"}, {"tx_bytes"}},
    /* AMD's ionic */
    {"hw_counters",
     1,
     {"rx_rdma_ucast_bytes", "rx_rdma_mcast_bytes"},
     {"tx_rdma_ucast_bytes", "tx_rdma_mcast_bytes"}},
    /* Intel's irdma */
    {"hw_counters", 1, {"ip4InOctets", "ip6InOctets"}, {"ip4OutOctets", "ip6OutOctets"}},
    /* InfiniBand's standard */
    {"counters", 4, {"port_rcv_data"}, {"port_xmit_data"}},
};

struct port {
    const char *device, *number, *counters;
    const struct layout *layout;
};

struct infiniband {
    ARRAY(struct port) ports;
    struct pool strings;
};

static void add_port(struct infiniband *all, const char *folder)
{
    struct path device = path_parent(path_parent(folder).text);
    if (files_exist(device.text, "parent")) /* a software device: the interface below it counts */
        return;
    for (const struct layout *layout = layouts; layout < layouts + COUNT_OF(layouts); layout++) {
        struct path counters = path_join(folder, layout->folder);
        if (files_exist(counters.text, *layout->received)) {
            *array_push(&all->ports) =
                (struct port){pool_add(&all->strings, path_base(device.text)), path_base(folder),
                              pool_add(&all->strings, counters.text), layout};
            return;
        }
    }
}

static bool open_ports(void *state, const struct sensor_options *options, struct error *why_not)
{
    (void)options, (void)why_not;
    struct infiniband *all = state;
    file_list folders = files_matching("/sys/class/infiniband/*/ports/*", &all->strings);
    array_each (folder, &folders)
        add_port(all, *folder);
    array_free(&folders);
    return all->ports.count;
}

/* A card may lack the later files, but one that fails to answer spoils the sum. */
static double bytes_in(const struct port *port, const char *const files[MOST_TERMS])
{
    double sum = files_number(port->counters, files[0]);
    for (size_t i = 1; i < MOST_TERMS && files[i]; i++)
        sum += files_exist(port->counters, files[i]) ? files_number(port->counters, files[i]) : 0;
    return sum * port->layout->unit_bytes;
}

static void read_ports(void *state, struct readings *out)
{
    array_each (port, &((struct infiniband *)state)->ports) {
        const char *labels = readings_labels(out, "device", port->device, "port", port->number);
        readings_add(out, METRIC_NETWORK_RECEIVED, labels, bytes_in(port, port->layout->received));
        readings_add(out, METRIC_NETWORK_SENT, labels, bytes_in(port, port->layout->sent));
    }
}

const struct sensor infiniband_sensor = {"infiniband", sizeof(struct infiniband), open_ports,
                                         read_ports};
