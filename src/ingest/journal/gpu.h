/* What the journals hold of `firn run --gpu`. It is held back, as names may follow their uses. */
#ifndef FIRN_INGEST_JOURNAL_GPU_H
#define FIRN_INGEST_JOURNAL_GPU_H

#include "ingest/activities.h"
#include "wire/records.h"

struct journal_device {
    struct device_key {
        int64_t rank, pid, device;
    } key;
    const char *uuid;
    int64_t model; /* its name */
};

struct journal_total {
    int64_t rank;
    struct kernel_total_record record; /* with the rank's time */
};

/* Make it with gpu_journals_new. */
struct gpu_journals {
    struct map names, devices;
    ARRAY(struct loose_trace) ranks; /* the activities' names are places in `names` */
    ARRAY(struct journal_total) totals;
    bool is_cut;
};

struct gpu_journals gpu_journals_new(void);
/* Passes over the types that are not its own. `launch_ns` is the rank's time at this launch. */
bool gpu_journals_add(struct gpu_journals *journals, struct run *run, int64_t rank,
                      int64_t launch_ns, const struct record *record);
/* Once the ranks are aligned and the sensors are read: fills the tables, and frees the journals. */
void gpu_journals_finish(struct gpu_journals *journals, struct run *run);

/* The demangled text of a name. */
const char *gpu_journals_name(struct gpu_journals *journals, int64_t name);
/* A step of gpu_journals_finish: the totals as series for the job card. */
void gpu_add_kernel_series(struct gpu_journals *journals, struct run *run);

#endif
