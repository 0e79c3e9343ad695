/* What firn lacked in a run. The names are part of the public interface. */
#ifndef FIRN_RUN_DEGRADATION_H
#define FIRN_RUN_DEGRADATION_H

enum degradation_kind {
    DEGRADED_PERF_UNAVAILABLE,
    DEGRADED_PERF_LIMITED,
    DEGRADED_SAMPLING_UNAVAILABLE,
    DEGRADED_SAMPLING_INCOMPLETE,
    DEGRADED_PYTHON_UNKNOWN,
    DEGRADED_PYTHON_UNREAD,
    DEGRADED_PROCESS_LIMIT,
    DEGRADED_COUNTERS_DROPPED,
    DEGRADED_FLOPS_UNCOUNTED,
    DEGRADED_LAUNCH_NOT_UNDERSTOOD,
    DEGRADED_LAUNCH_MISSED,
    DEGRADED_COUNTING_UNAVAILABLE,
    DEGRADED_COUNTING_INCOMPLETE,
    DEGRADED_DIRECTORY_NOT_SHARED,
    DEGRADED_MPI_UNAVAILABLE,
    DEGRADED_MPI_PARTIAL,
    DEGRADED_MPI_WORLDS_APART,
    DEGRADED_TRACE_INCOMPLETE,
    DEGRADED_GPU_TRACE_UNAVAILABLE,
    DEGRADED_GPU_TRACE_INCOMPLETE,
    DEGRADED_PHASES_INCOMPLETE,
    DEGRADED_LINK_UNMEASURED,
    DEGRADED_SENSORS_STOPPED,
    DEGRADED_PUSH_FAILED,
    DEGRADED_CALIBRATION_FAILED,
    DEGRADED_SAMPLES_LOST,
    DEGRADED_COLLECTOR_DIED,
    DEGRADED_RECORDING_STOPPED,
    DEGRADED_RUN_REMOVED,
    DEGRADED_CHILDREN_OUTLIVED,
    DEGRADED_MODULE_CHANGED,
    DEGRADED_DEBUG_INFO_UNREADABLE,
    DEGRADED_NAMES_WITHHELD,
    DEGRADED_OUTPUT_MOVED,
    DEGRADED_REPORT_UNAVAILABLE,
    DEGRADED_RUN_INCOMPLETE,
    DEGRADED_RUN_DAMAGED,
    DEGRADED_RANKS_MISSING, /* this and the rest are a simulation's */
    DEGRADED_GROUPS_SILENT,
    DEGRADED_NOT_MODELLED,
    DEGRADED_LINK_DISTURBED,
    DEGRADED_LONG_FLOWS_APPROXIMATE,
    DEGRADATION_KIND_COUNT,
};

/* The kinds of figure that a degradation may falsify. */
enum figures {
    FIGURES_CPU_TIME = 1,
    FIGURES_SAMPLES = 2,
    FIGURES_MPI = 4,
};

struct degradation {
    const char *name, *reason, *remedy;
    const char *announced; /* the reason that this process has printed at the launch; not stored */
};

/* Borrows the reason. */
struct degradation degradation_of(enum degradation_kind kind, const char *reason);
/* DEGRADATION_KIND_COUNT for a name that this firn does not know. */
enum degradation_kind degradation_named(const char *name);
/* A short reason to doubt such figures in a run with that degradation, or NULL. */
const char *degradation_doubt(enum degradation_kind kind, enum figures figures);

#endif
