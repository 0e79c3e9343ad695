/* Nodes and GPUs as physical things, each known by all the names that its series give it. */
#ifndef FIRN_TELEMETRY_FLEET_H
#define FIRN_TELEMETRY_FLEET_H

#include "telemetry/source.h"
#include "telemetry/spans.h"

struct gpu {
    struct node *node;
    const char *name;                  /* its index on the node, as it was first seen */
    const char *uuid, *model, *driver; /* NULL if no label tells */
    bool is_marked;                    /* a series names it as the job's */
    bool is_heard;                     /* the job has a sample of it, good or bad */
    span_list lent;                    /* in which it carried another job's ID */
};

struct node {
    const char *name;
    ARRAY(struct gpu *) gpus; /* other jobs' too */
    bool has_marked_gpus;     /* else all are the job's */
    span_list reported;       /* the times of its marks, apart where there is a gap */
    span_list held;           /* in which it was the job's */
    text_list ground;         /* see stacking.h */
};

struct fleet {
    struct pool *strings;       /* borrowed */
    bool ignores_uuids;         /* over years, GPUs move between nodes */
    ARRAY(struct node *) nodes; /* owned */
    struct map aliases;
    text_list hosts;         /* that the series' `instance` labels may name */
    bool has_series_without; /* some have no such label */
};

void fleet_init(struct fleet *fleet, struct pool *strings);
void fleet_free(struct fleet *fleet);
/* Makes the series' node known. That may show two nodes to be one, so add them all before keeping
 * any pointer to a node. */
struct node *fleet_add_node(struct fleet *fleet, const struct series *series);
/* Those of all the series that a source is known to have. */
void fleet_add_all(struct fleet *fleet, const struct source *source);
/* If the series gives one name of a known node, the node is known by its other names too. */
void fleet_learn_names(struct fleet *fleet, const struct series *series);
/* NULL if it is not known. */
struct node *fleet_find_node(const struct fleet *fleet, const struct series *series);
/* The GPU of a series of that node; NULL if it names none. */
struct gpu *fleet_gpu(struct fleet *fleet, struct node *node, const struct series *series);

/* The index that a series gives its GPU, or NULL. */
const char *series_card(const struct series *series);
/* NULL also if it is a placeholder, as in an export that was made anonymous. */
const char *series_uuid(const struct series *series);
/* The labels in which exporters and Kubernetes give a node's own name. It ends with NULL. */
extern const char *const node_name_labels[];

static inline bool gpu_is_of_job(const struct gpu *gpu)
{
    return gpu->is_marked || gpu->is_heard;
}

#endif
