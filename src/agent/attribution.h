/* Applies the collectors' events in order of time, and so gives each sample its place in the code,
 * its stack and its phase. It counts them until their bucket is written. */
#ifndef FIRN_AGENT_ATTRIBUTION_H
#define FIRN_AGENT_ATTRIBUTION_H

#include "agent/phases.h"
#include "agent/samplers/sampler.h"
#include "agent/spaces.h"

/* Borrows all. */
struct attribution *attribution_new(struct modules *modules, struct phases *phases,
                                    struct journal_writer *journal);
void attribution_free(struct attribution *attribution);

struct apply_rules {
    const struct sampler *sampler; /* NULL in a rank that is only counted */
    int64_t until_ns;              /* later events stay in the queue */
    int64_t keeps_from_ns;         /* earlier samples and episodes are dropped */
    bool may_postpone;             /* a sample may wait for news of the library that it fell into */
    bool walks_loops, keeps_times, counts_flops;
    int64_t launch_ns;
};

/* Returns the time up to which all events are applied. */
int64_t attribution_apply(struct attribution *attribution, struct event_queue *queue,
                          struct apply_rules rules);
/* How many different things the open bucket has counted. */
size_t attribution_size(const struct attribution *attribution);
/* Adds the bucket's record and all that lies in it. Returns how many register pairs it had. */
size_t attribution_write(struct attribution *attribution, struct bucket_record bucket);
/* Whether nearly all CPU time has lately gone to Python's interpreter, beside perf events. */
bool attribution_only_interprets(const struct attribution *attribution);
const struct spaces *attribution_spaces(const struct attribution *attribution);

#endif
