/* A counter's true growth, from readings that may dip, spike, step back, wrap or start again. A
 * reading that does not fit the counter's pace waits until a few later ones tell what it was. */
#ifndef FIRN_TELEMETRY_COUNTER_H
#define FIRN_TELEMETRY_COUNTER_H

#include <stdint.h>

#include "telemetry/spans.h"

struct sample {
    double time, value;
};

struct counter_nature {
    double most_per_second;
    bool is_steady;     /* it counts a flow, such as energy, so its rate can fill a short gap */
    bool is_since_boot; /* it is not likely to be 0 */
    bool never_rests;   /* if it stands still, its sensor has failed */
    bool is_rare;       /* it counts errors */
    bool wraps;         /* as RAPL does */
    bool may_be_sum;    /* a sum over processes, which falls when one ends */
};

/* Gets each step in order of time. The growth is NaN if it cannot be known. */
struct step_sink {
    void (*take)(struct span step, double growth, void *context);
    void *context;
};

struct counter_total {
    double growth;
    double estimated; /* the part of `growth` that was filled in from the counter's pace */
    double doubtful;  /* how far `growth` may be off, where readings contradict each other */
    int64_t resets, dropped;
    struct span span;    /* from the first good reading to the last */
    span_list unknown;   /* the parts of `span` whose growth is missing */
    double frozen_since; /* since when a `never_rests` counter has stood still to the end; else 0 */
    struct span filled;  /* `span` with the ends that have been filled in */
    double first_rate, last_rate; /* per second, at the ends; 0 unless `is_steady` */
};

enum {
    COUNTER_LOOKAHEAD = 8
};

/* Set the first two members, and zero the rest. */
struct counter {
    struct counter_nature nature;
    double longest_estimate; /* in seconds */
    struct counter_total total;

    int64_t kept;
    struct sample last;
    double fastest; /* the highest rate so far, per second */
    double last_growth_time;
    double recent_growth, recent_seconds;
    struct sample fork; /* the last reading before a leap, in case the counter returns to it */
    double growth_at_fork, estimated_at_fork, doubtful_at_fork;
    bool is_astray; /* nothing explains that leap */
    struct held_sample {
        struct sample sample;
        int64_t repeats; /* a run of zeros is held as its first and its last */
    } held[COUNTER_LOOKAHEAD];
    size_t held_count;
};

void counter_add(struct counter *counter, double time, double value, struct step_sink sink);
/* Decides on the readings that are still held. The next reading starts afresh: growth until then
 * counts neither as seen nor as missing. */
void counter_pause(struct counter *counter, struct step_sink sink);
/* After the last pause: fills in what the counter would have gained between each end of its
 * readings and that end of `span`, if that is at most `longest` seconds. */
void counter_total_extend(struct counter_total *total, struct span span, double longest);

#endif
