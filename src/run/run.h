/* A run in memory, and its files. It holds facts and no conclusions. A zeroed run is empty. */
#ifndef FIRN_RUN_RUN_H
#define FIRN_RUN_RUN_H

#include "base/file.h"
#include "run/manifest.h"
#include "run/pivot.h"

struct run {
    struct path directory;
    struct manifest manifest;
    struct pivot pivot;
    struct pool strings; /* owns every string of the manifest and the pivot */
};

/* Reads the manifest. */
int run_open(struct run *run, const char *directory, struct error *err);
/* Reads and checks the tables that the manifest lists, and brings those of an earlier format up to
 * date in memory. On failure the pivot is empty. */
int run_load_pivot(struct run *run, struct error *err);
/* Writes the tables, and then the manifest that lists them. */
int run_save(struct run *run, struct error *err);
void run_free(struct run *run);

#define COLLECT_DIRECTORY "collect"
#define JOURNAL_SUFFIX ".journal"
#define SENSORS_SUFFIX ".sensors"

/* Where the collectors write, and a file there. */
struct path run_collect_directory(const struct run *run);
struct path run_collect_path(const struct run *run, const char *name);
/* `writer` is a rank's number, or names the node whose ranks share the file. */
struct path run_journal_path(const struct run *run, const char *writer);
/* The journal of this node's sensors. */
struct path run_sensors_path(const struct run *run);
typedef ARRAY(const char *) path_list;
/* The paths of all journals of one kind, in order. The caller frees the array. */
path_list run_journals(struct run *run, const char *suffix);

static inline bool run_is_parallel(const struct run *run)
{
    return run->manifest.launch.launcher;
}

static inline bool run_is_attached(const struct run *run)
{
    return run->manifest.launch.attached_pid;
}

/* Records a degradation; further reasons for one kind join the first. */
void run_degrade(struct run *run, enum degradation_kind kind, const char *format, ...)
    PRINTF_LIKE(3);
/* For a cause that the usual remedy would not cure. An empty remedy is the usual one. */
void run_degrade_with_remedy(struct run *run, enum degradation_kind kind, const char *remedy,
                             const char *format, ...) PRINTF_LIKE(4);
bool run_is_degraded(const struct run *run, enum degradation_kind kind);
void run_forget_degradation(struct run *run, enum degradation_kind kind);

#endif
