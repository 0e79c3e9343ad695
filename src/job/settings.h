/* What the user has asked for, once all layers of configuration are applied. */
#ifndef FIRN_JOB_SETTINGS_H
#define FIRN_JOB_SETTINGS_H

#include "run/manifest.h"
#include "symbols/sources.h"

struct settings {
    const char *name; /* NULL: after the application */
    const char *runs_dir;
    const char *sampler; /* "auto", "perf" or "timer" */
    double frequency_hz, thin_after_seconds;
    double delay_seconds, duration_seconds; /* a duration of 0 lasts to the end */
    bool frequency_is_requested;
    double rank_threshold, most_events;
    const char *events;      /* comma-separated, or NULL */
    double interval_seconds; /* 0: by the length of the run */
    bool keeps_source, samples_registers, samples_waits, counts_flops, counts_mpi, traces,
        calibrates, strict, quiet;
    const char *git, *mpicc;
    bool follows_launches, reads_sensors, reads_nvtx, traces_gpu;
    double most_gpu_records;
    const char *push_url, *ca_file; /* may be NULL */
    double push_buffer_mib, monitor_seconds;
    struct thresholds thresholds;
    ARRAY(struct path_rule) source_map; /* later rules win */

    const char *repository; /* the root above the working directory, or NULL */
    ARRAY(struct recorded_setting) effective;
    struct pool strings;
};

#endif
