/* Serves /metrics from the caller's own loop. libmicrohttpd is loaded when one is opened. */
#ifndef FIRN_MONITOR_ENDPOINT_H
#define FIRN_MONITOR_ENDPOINT_H

#include "base/buffer.h"

struct endpoint_page {
    void (*write)(struct buffer *out, void *context);
    void *context;
};

/* `address` is HOST:PORT, [IPV6]:PORT, :PORT or PORT; the host is 127.0.0.1 unless it is given. It
 * lasts as long as the process. */
struct endpoint *endpoint_open(const char *address, struct endpoint_page page, struct error *err);
/* As it is bound: "127.0.0.1:9816". */
const char *endpoint_address(const struct endpoint *endpoint);
/* Call endpoint_serve when this descriptor is readable, and at the latest after the time that its
 * last call returned. */
int endpoint_fd(const struct endpoint *endpoint);
int endpoint_serve(struct endpoint *endpoint); /* milliseconds */

#endif
