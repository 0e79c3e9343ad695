/* Sends readings to VictoriaMetrics from a thread of its own. While the server is away they wait,
 * and the oldest give way when the buffer is full. It lasts until its process ends by _exit. */
#ifndef FIRN_MONITOR_PUSH_H
#define FIRN_MONITOR_PUSH_H

#include "format/http.h"
#include "monitor/node.h"

struct push_options {
    struct http_options server;
    const char *host;
    const char *jobid; /* for every series; NULL for a monitor */
    size_t buffer_bytes;
};

struct push_state {
    int64_t waiting, dropped; /* samples */
    struct error failure;     /* of the last request; "" if it went well */
};

/* The options for a server, with the credentials from the environment. */
struct http_options push_server(const char *url, const char *ca_file);
struct push *push_open(const struct push_options *options, struct error *err);
/* These never wait for the server, and accept NULL. */
void push_add(struct push *push, const struct readings *readings);
/* Adds the batches that are new since the last call. */
void push_add_node(struct push *push, const struct node_view *node);
struct push_state push_state(struct push *push);
/* Tries at once to send what waits, and gives that a few seconds. */
struct push_state push_drain(struct push *push);

#endif
