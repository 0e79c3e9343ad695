/* firn's side of the agent. */
#ifndef FIRN_JOB_LAUNCH_AGENT_CLIENT_H
#define FIRN_JOB_LAUNCH_AGENT_CLIENT_H

#include "process/signals.h"
#include "process/target.h"
#include "wire/agent_link.h"

/* Starts an agent and waits until it watches the held application. Appends to `environment` the
 * NUL-ended settings that the application needs for it. On failure no agent runs. On success err
 * tells which events were dropped, or is "". */
int agent_start(struct helper *agent, struct agent_orders *orders, struct buffer *environment,
                struct error *err);
/* Call it just before the application is released. Times in the journal count from launch_ns,
 * which is on CLOCK_MONOTONIC. */
void agent_note_launch(const struct helper *agent, int64_t launch_ns);
/* Has it close the journal. It holds the application's binaries open until helper_stop.
 * False if it does not answer. */
bool agent_finish(const struct helper *agent, const struct accounts *closing,
                  struct agent_report *report);

/* firn's own part in sampling: the timer, and the states of threads. It passes signals on
 * meanwhile, and leaves the application to be waited for. It returns at once if the agent wants
 * neither. `target` is NULL unless firn has attached to the application. */
void agent_sample_until_exit(const struct agent_orders *orders, const struct buffer *environment,
                             struct witnesses *witnesses, struct target *target);

#endif
