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
    double gone_since; /* its last sample, if only its neighbours went on after the job; else 0 */
    span_list lent;    /* in which it carried another job's ID, or had lost this one's */
    /* Where the GPU's own series carry the ID, those without it are the job's only so far: */
    bool carries_id;
    span_list held;
    span_list watched; /* for errors: a scrape longer, as they begin and end jobs */
    text_list slices;  /* its MIG instances, if the marks name any */
};

struct node {
    const char *name;
    ARRAY(struct gpu *) gpus; /* other jobs' too */
    bool has_marked_gpus;     /* else all are the job's */
    span_list reported;       /* the times of its marks, apart where there is a gap */
    span_list held;           /* in which it was the job's */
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
/* Those of all the series that a source is known to have. */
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
/* NULL also if it is a placeholder, as in an export that was made anonymous. */
const char *series_uuid(const struct series *series);
/* The labels in which exporters and Kubernetes give a node's own name. It ends with NULL. */
extern const char *const node_name_labels[];

static inline bool gpu_is_of_job(const struct gpu *gpu)
{
    return gpu->is_marked || gpu->is_heard;
}

#endif
