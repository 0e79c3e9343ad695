/* manifest.json: what was run, where, how it ended and what firn lacked. It is written before the
 * launch, again when the application ends, and a last time once the pivot is on disk. */
#ifndef FIRN_RUN_MANIFEST_H
#define FIRN_RUN_MANIFEST_H

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"
#include "base/pool.h"
#include "format/json.h"
#include "run/degradation.h"
#include "run/link.h"
#include "run/machine.h"

#define RUN_FORMAT 2
#define MANIFEST_FILE "manifest.json"

struct provenance {
    const char *firn_version, *kernel, *user;
    const char *directory, *executable;
    const char *repository, *commit;
    const char *tree_state; /* "clean" or "modified" */
    const char *mpi;        /* the library's name and version, once the tables are built */
};

/* How the job was started. A serial run has no launcher. */
struct launch {
    const char *launcher;
    bool is_inside; /* firn ran once for each rank, and none saw the launcher's end */
    bool is_traced;
    double held_seconds; /* how long the ranks waited for a calibration, or a script for firn */
    const char *job_key; /* by which the ranks found each other */
    const char *mpi_adapters;    /* directories of adapters built for the site's MPI, or NULL */
    const char *adapter_failure; /* why one could not be built, or NULL */
    int64_t steps;               /* the launches of a script; 0 if the command was none */
    double script_began;         /* in seconds since 1970, where the command may be such a script */
    int64_t attached_pid;        /* of a process that was running before firn, or 0 */
};

/* From the kernel's accounting of the application and the children that it waited for. That of an
 * attached run covers the time of the attach, and has no exit code. */
struct ending {
    bool seen;
    bool is_detached; /* firn let go of a process that went on */
    int64_t exit_code;
    int64_t signal; /* that ended the application, or 0 */
    double wall_seconds, user_seconds, system_seconds;
    int64_t peak_rss_bytes;
};

struct thresholds {
    double floor_samples; /* below this a function is not ranked */
    double coverage;      /* a number that rests on less than this share is estimated */
    double lost;          /* a larger share of lost samples is a degradation */
    double imbalance;     /* busiest thread over the mean */
    double latency;       /* under this share of its envelope, a hotspot is latency-bound */
};

extern const struct thresholds default_thresholds;

/* An effective setting, and the layer that set it. */
struct recorded_setting {
    const char *key, *value, *origin;
};

struct manifest {
    int64_t format; /* of the stored tables; 0 for a run that is not stored yet */
    const char *name;
    const char *started;   /* ISO 8601, UTC */
    const char *birthmark; /* identifies the directory of the recording; see run_is_native */
    ARRAY(const char *) command;
    bool keeps_source;
    bool simulated;
    bool imported; /* from another profiler's traces, so it has no journals */
    struct machine machine;
    struct ceilings ceilings;
    struct provenance provenance;
    struct launch launch;
    struct measured_link link;
    struct ending ending;
    struct thresholds thresholds;
    ARRAY(struct recorded_setting) settings;
    ARRAY(struct degradation) degradations;
    ARRAY(const char *) tables; /* those in pivot/; none until it is complete */
};

json_t *manifest_to_json(const struct manifest *manifest);
int manifest_write(const struct manifest *manifest, const char *directory, struct error *err);
int manifest_read(struct manifest *manifest, const char *directory, struct pool *strings,
                  struct error *err);
/* Whether the directory looks like a run. */
bool manifest_exists(const char *directory);
/* Why the run's degradations make such figures estimates, or NULL. */
const char *manifest_doubt(const struct manifest *manifest, enum figures figures);
void manifest_free(struct manifest *manifest);

#endif
