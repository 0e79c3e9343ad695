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
    /* The time of its last sample, if only the node's other GPUs reported after the job; else 0. */
    double gone_since;
    span_list lent; /* when it carried another job's ID, or had lost this job's */
    /* If the GPU's own series carry the job's ID, its other series count only during `held`. */
    bool carries_id;
    span_list held;
    span_list watched; /* `held` and a scrape more, for errors: they begin and end jobs */
    text_list slices;  /* its MIG instances, if the marks name any */
};

struct node {
    const char *name;
    ARRAY(struct gpu *) gpus; /* other jobs' too */
    bool has_marked_gpus;     /* if not, all its GPUs are the job's */
    span_list reported;       /* the times of its marks, split at gaps */
    span_list held;           /* when it was the job's */
    text_list lowest_layers;  /* the kinds of link and the disks on which others may be stacked */
};

struct fleet {
    struct source *source;      /* borrowed */
    bool ignores_uuids;         /* over years, GPUs move between nodes */
    ARRAY(struct node *) nodes; /* owned */
    struct map aliases;
    text_list hosts;         /* that the series' `instance` labels may name */
    bool lacks_instances;    /* some series have no such label */
    text_list generic_names; /* host names that several nodes give, as containers do */
};

void fleet_init(struct fleet *fleet, struct source *source);
void fleet_free(struct fleet *fleet);
/* Finds the generic names among the series that the source is known to have. Call it first. */
void fleet_screen_names(struct fleet *fleet);
/* Makes the series' node known. That may show two nodes to be one, so add them all before keeping
 * any pointer to a node. */
struct node *fleet_add_node(struct fleet *fleet, const struct series *series);
/* Adds the nodes of all the series that the source is known to have. */
void fleet_add_all(struct fleet *fleet);
/* If the series gives one name of a known node, the node is known by its other names too. */
void fleet_learn_names(struct fleet *fleet, const struct series *series);
/* NULL if it is not known. */
struct node *fleet_find_node(const struct fleet *fleet, const struct series *series);
/* The GPU of a series of that node; NULL if it names none. */
struct gpu *fleet_gpu(struct fleet *fleet, struct node *node, const struct series *series);

/* The index that a series gives its GPU, and its MIG instance; or NULL. */
const char *series_card(const struct series *series);
const char *series_slice(const struct series *series);
/* NULL if the UUID is missing, or is a placeholder, as in an anonymised export. */
const char *series_uuid(const struct series *series);
/* The labels in which exporters and Kubernetes give a node's own name. It ends with NULL. */
extern const char *const node_name_labels[];

static inline bool gpu_is_of_job(const struct gpu *gpu)
{
    return gpu->is_marked || gpu->is_heard;
}

#endif
