/* nd-stats: the counters of each port. The first shard has the network, and so all the rows. */
#include <math.h>

#include "sim/records/writing.h"

#define NO_SUBTIER UINT32_MAX

struct traffic {
    double bytes, packets, capacity;
};

struct port {
    struct port_key {
        device own, far;
    } key;
    uint32_t number;      /* among its device's ports, in the order of first use */
    double told_bytes[2]; /* reported so far: out, in */
};

static const struct {
    const char *type;
    int tier;
} kinds[DEVICE_KIND_COUNT] = {
    {"Nic", 3}, {"Switch", 2}, {"Switch", 2}, {"Switch", 1}, {"Switch", 0}};

static struct port *port_of(struct records *records, device own, device far)
{
    struct port *port = map_find(&records->ports, &(struct port_key){own, far});
    if (port)
        return port;
    /* The entry from a device to itself counts that device's ports. */
    uint32_t number =
        device_kind(far) == DEVICE_SCALE_UP
            ? 0
            : ((struct port *)map_add(&records->ports, &(struct port_key){own, own}, NULL))
                  ->number++;
    port = map_add(&records->ports, &(struct port_key){own, far}, NULL);
    port->number = number;
    return port;
}

void open_devices(struct records *records)
{
    const struct simulation *simulation = records->simulation;
    const struct sim_settings *settings = simulation->settings;
    records->ports = MAP_OF(struct port);
    if (!settings->counts_devices && !settings->counts_scale_up)
        return;
    records->device_ticker = (struct ticker){"NDStatsReportInterval", settings->device_ps};
    records->devices = record_file_open(
        records, "nd-stats", "csv",
        "time_utc,sim_time_sec,component_name,nd_name,component_type,ifid,uldl,node_id,tier,"
        "subtier,total_packets_tx,total_packets_rx,total_bytes_tx_GB,total_bytes_rx_GB,"
        "interval_bytes_tx_MB,interval_bytes_rx_MB,tx_rate_Gbps,rx_rate_Gbps,tx_link_percent_util,"
        "rx_link_percent_util,tx_drops,rx_drops");
    for (int32_t rank = 0; settings->counts_scale_up && rank < simulation->placement.ranks;
         rank++) {
        const struct scale_up_group *group = placement_group(&simulation->placement, rank);
        if (group)
            port_of(records, simulation->placement.locations[rank].server,
                    device_of(DEVICE_SCALE_UP, device_index((uint32_t)group->key)));
    }
}

static struct traffic traffic_of(const struct network *network, device from, device to,
                                 int64_t time_ps)
{
    const struct known_link *known = map_find(&network->links, &(struct port_key){from, to});
    if (!known)
        return (struct traffic){0};
    const struct link *link = known->link;
    struct traffic traffic = {link->bytes, link->packets};
    array_each (crossing, &link->flows) {
        double moved = flow_progress(crossing->flow, time_ps) * crossing->weight;
        traffic.bytes += crossing->flow->bytes * moved;
        traffic.packets += crossing->flow->packets * moved;
    }
    return (struct traffic){traffic.bytes * known->share, traffic.packets * known->share,
                            link->capacity * known->share};
}

static void add_identity(struct buffer *out, const struct port *port, uint32_t servers)
{
    device own = port->key.own, far = port->key.far;
    enum device_kind kind = device_kind(own);
    if (device_kind(far) == DEVICE_SCALE_UP) {
        buffer_printf(out, ",%s,ChakraScaleUpNetDevice,ChakraScaleUpNic,0,ul,%u,5,%u",
                      device_name(own).text, 2 * own, NO_SUBTIER);
        return;
    }
    uint64_t node =
        kind == DEVICE_SERVER
            ? 2 * own + 1
            : 2 * (uint64_t)servers + (uint64_t)device_index(own) * DEVICE_KIND_COUNT + kind;
    buffer_printf(out, ",%s,to-%s,%s,%u,%s,%ju,%d,%u", device_name(own).text, device_name(far).text,
                  kinds[kind].type, port->number, device_kind(far) < kind ? "dl" : "ul",
                  (uintmax_t)node, kinds[kind].tier, NO_SUBTIER);
}

static void write_port(struct records *records, struct port *port, int64_t time_ps)
{
    const struct simulation *simulation = records->simulation;
    struct buffer *out = &records->devices.text;
    struct traffic directions[] = {
        traffic_of(simulation->network, port->key.own, port->key.far, time_ps),
        traffic_of(simulation->network, port->key.far, port->key.own, time_ps)};
    double interval_ps = (double)records->device_ticker.interval_ps, bytes[2], percent[2];
    for (int direction = 0; direction < 2; direction++) {
        bytes[direction] = fmax(0, directions[direction].bytes - port->told_bytes[direction]);
        percent[direction] = bytes[direction] > 0 ? 100 * bytes[direction] / interval_ps /
                                                        directions[direction].capacity
                                                  : 0;
        port->told_bytes[direction] = directions[direction].bytes;
    }
    buffer_printf(out, "%s,", records->stamp.text);
    add_seconds(out, records_ns(records, time_ps));
    add_identity(out, port, simulation->topology.servers);
    buffer_printf(out, ",%.0f,%.0f,%.9f,%.9f,%.6f,%.6f,%.6f,%.6f,%.4f,%.4f,0,0\n",
                  floor(directions[0].packets), floor(directions[1].packets),
                  directions[0].bytes / 1e9, directions[1].bytes / 1e9, bytes[0] / 1e6,
                  bytes[1] / 1e6, 8000 * bytes[0] / interval_ps, 8000 * bytes[1] / interval_ps,
                  percent[0], percent[1]);
    record_file_settle(records, &records->devices);
}

void records_sample_devices(struct records *records, int64_t time_ps)
{
    const struct simulation *simulation = records->simulation;
    while (ticker_ticks(records, &records->device_ticker, time_ps)) {
        map_each (struct known_link, known, &simulation->network->links) {
            if (simulation->settings->counts_devices && link_layer(known) != DEVICE_SCALE_UP) {
                port_of(records, known->key.from, known->key.to);
                port_of(records, known->key.to, known->key.from);
            }
        }
        map_each (struct port, port, &records->ports)
            if (port->key.own != port->key.far)
                write_port(records, port, records->device_ticker.last_ps);
    }
}
