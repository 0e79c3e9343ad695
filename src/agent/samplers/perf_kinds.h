/* Which perf events the sampler opens on each CPU: a fast clock that tells where the time goes, one
 * that copies stacks, and either the PMU's work events or a second clock for pairs of register
 * samples. Each has its own ring, so that a flood in one cannot cost a sample or a mapping. */
#ifndef FIRN_AGENT_SAMPLERS_PERF_KINDS_H
#define FIRN_AGENT_SAMPLERS_PERF_KINDS_H

#include "agent/samplers/perf_events.h"
#include "agent/samplers/sampler.h"

#define SLOW_PERIODS 21 /* of the fast clock, in one of the slow clock */

/* Their numbers among the events' kinds. */
struct perf_kinds {
    int fast_clock, stack_clock, side_band;
    int slow_clock; /* it starts disabled, and writes to the rings of the stacks */
    int second_clock;
    int first_work_event; /* the others follow it, in the order of the sampler's */
    bool has_slow_clock, has_pairs;
};

/* Opens as many as the limits leave room for, at the sampler's period, and tells the sampler what
 * they can see. With `is_enabled` they sample from the application's exec on. */
int perf_kinds_open(struct perf_kinds *kinds, struct perf_events *events, struct sampler *sampler,
                    const struct agent_orders *orders, bool is_enabled, struct error *err);

#endif
