/* A run with a trace of MPI or a GPU timeline, as the input of a simulation. */
#ifndef FIRN_JOB_SIMULATE_REPLAYING_H
#define FIRN_JOB_SIMULATE_REPLAYING_H

#include "comm/gpu/replay.h"
#include "comm/trace_set.h"
#include "comm/traced.h"
#include "job/settings.h"
#include "job/simulate/faster.h"
#include "sim/settings.h"

/* A zeroed one stands for Chakra traces. */
struct replaying {
    struct run run;
    struct traced traced;
    struct gpu_replay timeline;
    struct measured_link link;
    bool is_link_given; /* and not the run's own */
    speed_up_list speed_ups;
    int64_t ranks; /* to simulate; 0 for the job's own */
    bool has_mapping;
};

/* Loads `given` if it is a run, and sets what MPI and a measured link imply. The user's own
 * settings follow. `link_path` may be NULL. */
int replaying_load(struct replaying *replaying, const char *given, const char *link_path,
                   const struct settings *user, struct sim_settings *settings, struct error *err);
/* Call it once all settings are known. */
int replaying_find_traces(struct replaying *replaying, const char *given,
                          struct sim_settings *settings, struct trace_set *traces,
                          struct error *err);
/* Puts the measurement beside the prediction. */
void replaying_tabulate(const struct replaying *replaying, const struct sim_settings *settings,
                        struct run *simulated);
PRINTF_LIKE(3)
void replaying_note(struct run *simulated, const char *kind, const char *format, ...);
void replaying_free(struct replaying *replaying);

#endif
