/* What one sensor has read at one time. A value that could not be read is left out. */
#ifndef FIRN_SENSORS_READINGS_H
#define FIRN_SENSORS_READINGS_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/array.h"
#include "base/pool.h"
#include "sensors/metrics.h"

struct reading {
    enum metric metric;
    const char *labels; /* as in format/labels.h; "" for none */
    double value;
};

enum gpu_vendor {
    VENDOR_NVIDIA,
    VENDOR_AMD,
    VENDOR_COUNT,
};

struct seen_gpu {
    enum gpu_vendor vendor;
    const char *id, *uuid;
};

typedef ARRAY(struct seen_gpu) gpu_list;

struct gpu_use {
    const char *gpu; /* its ID */
    pid_t pid;
};

enum {
    FILTER_COUNT = 2
};

/* Which GPUs a process may use: lists of indices or UUIDs, separated by commas. Any may be NULL. */
struct gpu_visibility {
    const char *of_node; /* the scheduler's, among all the node's GPUs */
    /* The runtime's. Each selects from what the one before has left. */
    const char *filters[FILTER_COUNT];
};

/* Any text but the job's ID may be NULL. */
struct job_process {
    pid_t pid;
    uid_t uid;
    const char *jobid, *user, *partition, *nodes, *rank;
    struct gpu_visibility visibility[VENDOR_COUNT];
};

/* A zeroed one is empty. */
struct readings {
    int64_t wall_ns;
    ARRAY(struct reading) values;
    gpu_list gpus; /* in the order of the PCI bus */
    /* The same GPUs or their partitions, as CUDA or ROCm would number them for us. */
    gpu_list devices;
    ARRAY(struct gpu_use) uses;
    ARRAY(struct job_process) processes;
    struct pool strings;
};

/* Passes over NaN, which is what a reading that has failed gives. */
void readings_add(struct readings *readings, enum metric metric, const char *labels, double value);
/* `words` alternates names and values. */
const char *readings_join_labels(struct readings *readings, const char *const *words, size_t count);
#define readings_labels(readings, ...)                            \
    readings_join_labels(readings, (const char *[]){__VA_ARGS__}, \
                         sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))
void readings_add_gpu_memory(struct readings *readings, const char *labels, double used,
                             double size);
/* Each is a share of the time. */
void readings_add_throttling(struct readings *readings, const char *gpu, double power,
                             double thermal, double hardware);
void readings_free(struct readings *readings);

#endif
