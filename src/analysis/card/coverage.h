/* When each device should have reported, and when it did, for each row and each check. */
#ifndef FIRN_ANALYSIS_CARD_COVERAGE_H
#define FIRN_ANALYSIS_CARD_COVERAGE_H

#include "analysis/card/rows.h"

struct device {
    const struct node *node;
    const struct gpu *gpu; /* NULL for the node itself */
};

static inline struct device device_of(const struct channel *channel)
{
    return (struct device){channel->node, channel->gpu};
}

/* When a device reported, over all rows. A node's presence includes that of its GPUs. */
struct presence {
    struct device key;
    struct span heard;
    struct span host_heard; /* of a node, without its GPUs */
    double gap;
    span_list covered;
    span_list expected; /* of a node only */
    span_list silent;   /* expected, and not covered */

    /* Of a node. */
    span_list gpus_covered;
    bool is_told;        /* the collector reports its number of GPUs */
    int64_t gpus;        /* the job's GPUs that are known */
    int64_t unseen_gpus; /* those that it should have besides */
};

/* One channel of a row or a check. */
struct entry {
    struct device device;
    span_list covered; /* by samples */
    span_list counted; /* by a counter's known growth */
    double gap;
    double rate; /* NaN for a counter with nothing but bad readings */
};

struct coverage_row {
    const struct row_spec *spec; /* NULL for a check */
    bool is_of_gpus, is_counter;
    ARRAY(struct entry) entries;
    ARRAY(struct absence {
        struct device device;
        struct span span;
    }) absences;
};

struct coverage_table {
    struct card *card;
    ARRAY(struct coverage_row) rows; /* one for each of the card's coverages */
    struct map presences;
    struct span job; /* from the first sample of all to the last */
};

void coverage_table_init(struct coverage_table *table, struct card *card);
void coverage_table_free(struct coverage_table *table);
/* Returns the index of its coverage in the card. */
size_t coverage_table_add(struct coverage_table *table, const char *label,
                          const struct row_spec *spec, const summary_list *summaries);
struct presence *presence_of(struct coverage_table *table, struct device device);
/* After the rows, and once the unseen GPUs are counted: settles what is expected of each device,
 * and fills in the card's coverages. */
void coverage_table_settle(struct coverage_table *table);
/* Lists the gaps in the card. */
void coverage_table_list_gaps(struct coverage_table *table);

#endif
