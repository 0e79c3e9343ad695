/* One shard's part in a simulation. All shards make the same calls, and fail together. */
#ifndef FIRN_SIM_SIMULATION_H
#define FIRN_SIM_SIMULATION_H

#include "comm/trace_set.h"
#include "run/run.h"
#include "sim/network.h"
#include "sim/replay.h"
#include "sim/shards.h"

struct simulation {
    /* The caller sets the members up to `show_progress`, and zeroes the rest. */
    const struct sim_settings *settings;
    const struct shards *shards;
    struct trace_set traces;
    const char *mapping_path, *groups_path; /* may be NULL */
    struct run *run;                        /* gets the tables, in the first shard */
    const char *records_near;               /* where records are to go, or NULL */
    bool is_exact;                          /* no long flows: records need every transfer */
    void (*show_progress)(double share, const char *doing);

    struct pool strings;
    struct placement placement;
    struct topology topology;
    struct planner planner;
    struct registry registry;
    struct replay replay;
    struct network *network; /* in the first shard */
    struct records *records;
    double totals[TALLY_COUNT]; /* of the whole run */
    bool can_be_exact;          /* a rerun without long flows is within the limits */
    bool is_short;              /* such a rerun is short enough to be worth the wait */
    const char *outcome;        /* in the first shard */
};

/* Reads and checks all input. Its warnings are in the run even if it fails. */
int simulation_prepare(struct simulation *simulation, struct error *err);
/* `records` is a directory, or NULL for none. */
int simulation_run(struct simulation *simulation, const char *records, const char *name,
                   struct error *err);
void simulation_free(struct simulation *simulation);

/* Brings the shards' results into the run's tables. */
void simulation_tabulate(struct simulation *simulation, int64_t until_ps);
/* The collectives, by their groups' names and then by their numbers. The caller frees the array. */
typedef ARRAY(struct collective_row) collective_rows;
collective_rows simulation_collectives(struct simulation *simulation,
                                       const struct registry *registry);
void simulation_note(struct simulation *simulation, const char *kind, const char *format, ...)
    PRINTF_LIKE(3);
/* A notice that lowers the result's quality. */
void simulation_doubt(struct simulation *simulation, enum degradation_kind doubt,
                      const char *format, ...) PRINTF_LIKE(3);

/* Parts of the preparation. The first two need the registry of the whole run, which the first shard
 * has. */
void doubt_input(struct simulation *simulation, const struct registry *all, const json_t *groups);
void doubt_islands(struct simulation *simulation, const struct registry *all);
/* Adds up the totals, chooses long flows or not, and refuses a run that is past the limits. */
int forecast(struct simulation *simulation, struct error *err);

#endif
