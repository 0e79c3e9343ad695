/* The card's rows, and the metrics of each exporter that fill them. */
#ifndef FIRN_ANALYSIS_CARD_ROWS_H
#define FIRN_ANALYSIS_CARD_ROWS_H

#include "analysis/card/card.h"
#include "analysis/card/channel_summary.h"

/* Exporters that read the same hardware. For each node, only the first that has data fills a
 * row. */
enum exporter {
    EXPORTER_OMNISTAT,
    EXPORTER_DCGM,
    EXPORTER_NODE,
    EXPORTER_FIRN,
    EXPORTER_CRAY, /* by way of firn */
};

enum reading {
    READ_AS_IS,
    READ_SHARE_OF_MEMORY, /* used memory over the sum of DCGM's used, free and reserved */
    READ_NODE_RATE,       /* counters whose rates, summed over a node, are the gauge */
};

/* One metric that fills a row. A GPU takes the first that has it. */
struct feed {
    const char *metric;
    enum exporter exporter;
    double scale; /* 0 means 1 */
    enum reading reading;
    /* Series whose `label` matches the patterns in `left_out` do not count. */
    const char *label, *left_out;
};

static inline double feed_scale(const struct feed *feed)
{
    return feed->scale != 0 ? feed->scale : 1;
}

/* What other steps of the card use a gauge for. */
enum role {
    ROLE_NONE,
    ROLE_UTILIZATION,
    ROLE_POWER, /* cards that read 0 throughout are left out, and samples are pooled */
    ROLE_TEMPERATURE,
    ROLE_MEMORY_TEMPERATURE,
    ROLE_TENSOR_ACTIVITY,
    ROLE_DRAM_ACTIVITY,
    ROLE_CPU_UTILIZATION,
};

enum {
    MAX_FEEDS = 6
};

/* A gauge without feeds is the rate of the counter of the same name, and a counter without is the
 * integral of that gauge. */
struct row_spec {
    struct subject subject;
    struct feed feeds[MAX_FEEDS];
    enum role role;
    int gpu_order;    /* from 1 for a gauge that is listed for each GPU */
    bool is_optional; /* a node may lack the device */
    bool by_process;  /* its channels come and go */
};

/* Each ends with one that has no name. */
extern const struct row_spec gauge_specs[], counter_specs[];
/* The one of that name, or NULL. */
const struct row_spec *spec_named(const struct row_spec *specs, const char *name);

/* Which feed fills a row for each node and each GPU. */
struct claims {
    struct map by_device;
};

struct claims claims_new(void);
/* Passes over a channel that the feed leaves out, or whose device an earlier feed has filled. */
bool claims_admit(struct claims *claims, const struct feed *feed, const struct channel *channel);

#endif
