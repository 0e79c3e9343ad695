/* A job's place in a source: its nodes, when each was its own, and which of their GPUs. */
#ifndef FIRN_TELEMETRY_SCOPE_H
#define FIRN_TELEMETRY_SCOPE_H

#include "telemetry/fleet.h"

/* A silence of more intervals is a gap. */
#define GAP_STEPS 3

struct scope {
    struct source *source;
    const char *jobid;
    const char *user, *partition, *version; /* NULL if unknown */
    const char *phase; /* the phase that the scope has been narrowed to, or NULL */
    double start, end;
    double seconds; /* from start to end; for a phase, while it held */
    double margin;  /* seconds around the job to watch for errors; 0 if the user set the bounds */
    double interval, push_interval; /* 0 if unknown */
    int64_t expected_nodes;
    bool names_gpus;    /* the source tells which GPUs were the job's */
    bool has_seen_id;   /* on any series of a GPU */
    bool is_from_firn;  /* firn's sensors see all of a node's GPUs, or say why not */
    struct fleet fleet; /* its nodes are in order of name */
    /* Where readings.c holds samples. It is kept between fetches, as fresh pages are slow. */
    double *store;
    size_t store_size;
};

void scope_init(struct scope *scope, struct source *source, const char *jobid);
void scope_free(struct scope *scope);
/* Narrows the scope to the times of a phase. */
void scope_narrow(struct scope *scope, const char *phase, const span_list *spans);
/* The longest silence that is no gap, for something that is sampled every `step` seconds or so. */
double scope_gap(const struct scope *scope, double step);
/* Selects a metric on the job's nodes. */
struct series_query scope_query(const struct scope *scope, const char *metric, struct span span);

/* Where a series belongs. */
struct series_place {
    struct node *node; /* NULL if it is none of the job's */
    struct gpu *gpu;   /* NULL if it is of no one GPU */
    bool is_foreign;   /* on the job's node, but of another job or of a GPU that is not the job's */
    const span_list *held; /* the times at which its samples are the job's */
};

struct series_place scope_place(struct scope *scope, const struct series *series,
                                bool may_be_of_gpu);

typedef void series_visitor(struct series_place place, const struct samples *samples,
                            void *context);

/* Delivers the job's samples of a metric as the source has them: series by series, and unchecked.
 * For figures, see readings.h. */
void scope_fetch_raw(struct scope *scope, const char *metric, series_visitor *visit, void *context);

#endif
