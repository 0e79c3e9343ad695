/* What a ping-pong between two ranks has measured. */
#ifndef FIRN_RUN_LINK_H
#define FIRN_RUN_LINK_H

#include "base/file.h"
#include "base/pool.h"
#include "run/quantity.h"

enum {
    LINK_SIZES = 12 /* an empty message, and then from 4 bytes to 4 MiB */
};

enum ways {
    ONE_WAY,
    BOTH_WAYS, /* at once */
};

/* What a rank itself spends on an empty message. Zero in the results of release 0.1.0. */
struct call_times {
    double send_seconds, receive_seconds;
};

struct link_point {
    int64_t bytes;
    double seconds[BOTH_WAYS + 1];
};

/* A zeroed one was not measured. */
struct measured_link {
    bool is_known, is_shared_memory;
    const char *measured; /* when; ISO 8601 */
    double seconds[BOTH_WAYS + 1][LINK_SIZES];
    struct link_point jump[2]; /* on both sides of the steepest rise; zeroed if not sought */
    struct call_times calls;
    /* Estimated if the ping-pong was disturbed; unavailable if nothing watched for disturbance. */
    enum quality quality;
    const char *reason; /* what disturbed the ping-pong, or NULL */
};

int64_t link_size(int index);
/* For a message of any size. */
double link_seconds(const struct measured_link *link, enum ways ways, double bytes);
/* Of the largest messages, in bytes a second. */
double link_bandwidth(const struct measured_link *link);
/* Whether ranks copy to each other. Within one node they may also use TCP or a network card. */
bool link_is_memory(const struct measured_link *link);
/* "3.1 us and 98 Gb/s, between two nodes", and what disturbed the ping-pong. */
struct path link_describe(const struct measured_link *link);

/* null for one that is not known. */
json_t *link_to_json(const struct measured_link *link);
/* Leaves it unknown unless the document is sound. */
void link_from_json(struct measured_link *link, const json_t *json, struct pool *strings);

#endif
