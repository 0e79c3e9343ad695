/* The rounds of a simulation. The first shard moves the network to the next time at which anything
 * happens; each shard that has notices or is due then does its part, and answers with new
 * transfers. */
#ifndef FIRN_SIM_ROUNDS_H
#define FIRN_SIM_ROUNDS_H

#include "sim/simulation.h"

struct sim_ending {
    int64_t time_ps;
    int64_t stop_ps; /* the records go on until then */
    bool is_stopped; /* by RunTime */
    bool is_unsure;  /* long flows may have changed the result */
};

/* Plays this shard's part in all rounds. Every shard gets the same ending. The first also gets the
 * simulation's `outcome`, unless the run could not go on. */
struct sim_ending rounds_play(struct simulation *simulation);

#endif
