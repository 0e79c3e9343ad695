/* Carries transfers, over the topology or within a scale-up group, and tells what becomes of them.
 */
#ifndef FIRN_SIM_NETWORK_H
#define FIRN_SIM_NETWORK_H

#include "sim/placement.h"
#include "sim/sharing.h"
#include "sim/topology.h"
#include "sim/transfer.h"

struct known_link {
    struct {
        device from, to;
    } key;
    struct link *link;
    double share; /* this cable's part of the link's capacity; below 1 in a bundle */
};

struct network {
    const struct sim_settings *settings;
    const struct placement *placement;
    struct topology *topology;
    int64_t now_ps, held_until_ps;
    struct event_queue events;
    struct sharing sharing;
    struct map links; /* in the order of their first use */
    struct map queues, turns;
    struct layer layers[DEVICE_KIND_COUNT]; /* by the higher of a link's two devices */
    struct slab messages, link_slab;
    struct route route;
    link_list hops;
    struct last_path *last_paths; /* by the sending server */
    struct coflows *coflows;
    double unsure_ps; /* how far long flows may have moved the times */
};

/* Borrows its arguments. */
struct network *network_open(const struct sim_settings *settings, const struct placement *placement,
                             struct topology *topology);
void network_close(struct network *network); /* accepts NULL */

/* The transfer starts at the network's current time. */
void network_send(struct network *network, const struct transfer *transfer);
/* When the next thing happens, or NEVER. */
int64_t network_next(struct network *network);
/* Advances to `time_ps`, which must not be past network_next, and appends what happens then. */
void network_advance(struct network *network, int64_t time_ps, notice_list *notices);
/* Ends every flow where it stands, so that the links' statistics are complete. */
void network_halt(struct network *network, int64_t time_ps);

enum device_kind link_layer(const struct known_link *known);

#endif
