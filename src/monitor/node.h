/* One node as firn sees it: its sensors' readings, its jobs with their GPUs, and what those jobs
 * say of themselves. Like its sensor pool, it lasts as long as the process. */
#ifndef FIRN_MONITOR_NODE_H
#define FIRN_MONITOR_NODE_H

#include "monitor/marks.h"
#include "sensors/sensor_pool.h"

enum {
    BATCH_COUNT = SENSOR_COUNT + 1
};

struct kept_mark {
    struct mark mark;
    uid_t sender;
};

struct node_view {
    const struct sensor_view *sensors;
    struct readings derived; /* jobs, their phases, and the state of the sensors */
    struct sensor_pool *sensor_pool;
    const struct job_process *only_job; /* in a run; NULL for a monitor */
    ARRAY(struct kept_mark) marks;
    int64_t read_ns;
    bool has_newcomer; /* a sensor has just given its first readings */
};

/* `run` and `only_job` are both NULL, or both borrowed. */
void node_open(struct node_view *node, const char *run, const struct job_process *only_job);
void node_read(struct node_view *node, int64_t patience_ns);
/* Batches 0 to SENSOR_COUNT - 1 are each sensor's latest readings; the last is `derived`. */
const struct readings *node_batch(const struct node_view *node, size_t number);
/* Notes a mark, and adds the readings that it makes at this instant. */
void node_take_mark(struct node_view *node, const struct mark *mark, uid_t sender,
                    struct readings *out);
/* Adds the last value of each figure of merit. */
void node_add_merits(const struct node_view *node, struct readings *out);

#endif
