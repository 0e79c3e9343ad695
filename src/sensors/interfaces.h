/* Which of the kernel's network interfaces to count, so that each byte counts once. */
#ifndef FIRN_SENSORS_INTERFACES_H
#define FIRN_SENSORS_INTERFACES_H

#include "sensors/readings.h"

struct interface {
    char name[16];
    enum interface_kind {
        INTERFACE_CARD,
        INTERFACE_REPEAT,  /* a physical card whose bytes other counters hold too */
        INTERFACE_VIRTUAL, /* a bond, a bridge, a VLAN or a tunnel */
    } kind;
};

/* A zeroed one is empty. */
struct interfaces {
    ARRAY(struct interface) known; /* those of the last reading, in order */
    unsigned readings;
};

/* `text` is that of /proc/net/dev, and is cut up. */
void interfaces_read(struct interfaces *all, char *text, struct readings *out);

#endif
