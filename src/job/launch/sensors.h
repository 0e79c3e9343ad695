/* The reading of a node's sensors during a run. The first rank of each node sees to it. */
#ifndef FIRN_JOB_LAUNCH_SENSORS_H
#define FIRN_JOB_LAUNCH_SENSORS_H

#include "job/settings.h"
#include "process/helper.h"
#include "run/run.h"

/* Adds to the application's environment what `firn annotate` needs. */
void sensors_name_run(const struct run *run, struct buffer *environment);
/* Returns at once. A failure is a degradation of the run. */
void sensors_start(struct helper *sensors, struct run *run, const struct settings *settings,
                   bool is_large_job);
/* These do nothing unless they have started. */
void sensors_await_first(struct helper *sensors, struct run *run);
void sensors_ask_for_last(const struct helper *sensors);
void sensors_await_last(const struct helper *sensors, struct run *run);
/* Once all ranks have ended: records the annotations that came too late for the sensors. */
void sensors_gather_marks(struct run *run);

#endif
