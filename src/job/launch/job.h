/* The sequence of a run: check, launch, wait, finish. Whatever fails inside firn, the application
 * runs exactly once and its status is the one returned. */
#ifndef FIRN_JOB_LAUNCH_JOB_H
#define FIRN_JOB_LAUNCH_JOB_H

#include "job/settings.h"
#include "run/run.h"

enum {
    EXIT_STRICT = 121
};

struct job_request {
    const struct settings *settings;
    char *const *argv;
    const char *output;   /* the run directory; NULL for a new one under runs_dir */
    const char *lead_run; /* set in a rank that a firn around the launcher has started: its run */
    const char *step;     /* in such a rank, the name of a script's launch; or NULL */

    void (*calibrating)(void);    /* called before a new machine is measured; may be NULL */
    void (*measuring_link)(void); /* called before a ping-pong; may be NULL */
    /* Called before the launch, with the degradations known by then. The first `told` of them
     * have been announced by another firn of the job. */
    void (*announce)(const struct run *run, size_t told, const struct settings *settings);
    /* Called after the command has ended, in a process of its own. `stored` tells whether the run
     * is on disk. */
    void (*present)(struct run *run, const struct settings *settings, bool stored);
    /* Called instead where another node's firn ends later, and will present the run. */
    void (*left_to_others)(const struct run *run, const struct settings *settings);
    /* Called instead in a rank that has failed while others run: the launcher may now kill them. */
    void (*left_early)(const struct run *run, const struct settings *settings);
};

struct job_outcome {
    int exit_status;
    int signal; /* not 0: the application died by it, and so should firn */
};

/* Leaves a message in err, or "" if there is nothing to tell. */
struct job_outcome job_run(const struct job_request *request, struct error *err);

#endif
