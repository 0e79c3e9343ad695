/* The sequence of a simulation, in each of its processes. */
#ifndef FIRN_JOB_SIMULATE_SIMULATE_H
#define FIRN_JOB_SIMULATE_SIMULATE_H

#include "job/settings.h"
#include "job/simulate/replaying.h"
#include "sim/simulation.h"

/* Joins the other shards, if a launcher has started several processes. */
int shards_join(struct shards *shards, const struct settings *settings, struct error *err);
void shards_leave(const struct shards *shards);

struct simulation_order {
    const struct settings *settings;
    const char *directory; /* NULL for a new one under runs_dir */
    bool writes_records;
    char *const *command;
    const struct replaying *replaying;

    struct sim_settings *model;   /* the simulation's own settings */
    const char *swept, *swept_by; /* a key and its option, or NULL */
    ARRAY(const char *) values;   /* of that key, all valid */
};

/* In the first shard it leaves the simulation's run saved. */
int simulate(struct simulation *simulation, const struct simulation_order *order,
             struct error *err);

#endif
