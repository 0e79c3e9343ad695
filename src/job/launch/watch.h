/* The measuring of one process: its agent, and what firn itself adds to the journal. */
#ifndef FIRN_JOB_LAUNCH_WATCH_H
#define FIRN_JOB_LAUNCH_WATCH_H

#include "job/launch/program.h"
#include "job/settings.h"
#include "process/helper.h"
#include "process/rank.h"
#include "run/run.h"
#include "wire/agent_link.h"

struct watch {
    struct run *run; /* which takes the degradations */
    const struct settings *settings;
    const struct rank_identity *identity; /* NULL in a serial run */
    const char *command;
    struct program program;
    const char *step; /* of a rank that a script has launched: the launch's name */
    bool follows_launches;
    bool is_lean; /* there is no room for the sensors' threads */

    struct agent_orders orders;
    struct helper agent, sensors;
    struct buffer environment; /* NUL-ended settings that the application needs */
    int64_t launch_ns;
    size_t degradations_told; /* how many of the run's are known to the manifest or the journal */
};

/* Attaches to the held application, with the best sampler that works. */
void watch_start(struct watch *watch, pid_t pid);
/* The same for a process that runs already. It fails if no sampler works. */
int watch_attach(struct watch *watch, pid_t pid, struct error *err);
void watch_note_launch(struct watch *watch);
/* Ends what watch_attach began, and tells what the process has used meanwhile. */
struct ending watch_detach(struct watch *watch);
/* Records the ending and closes the journal. The agent holds the binaries until watch_free. */
void watch_finish(struct watch *watch, const struct ending *ending,
                  const struct accounts *accounts);
void watch_free(struct watch *watch);

#endif
