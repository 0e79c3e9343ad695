/* Which code is not the user's own, and what it does on their behalf. */
#ifndef FIRN_ANALYSIS_PROFILE_RUNTIMES_H
#define FIRN_ANALYSIS_PROFILE_RUNTIMES_H

#include <stdbool.h>

#include "base/statistics.h"
#include "run/pivot.h"

enum time_part {
    PART_COMPUTE,
    PART_MPI,
    PART_OPENMP_WAIT,
    PART_IO,
    PART_KERNEL,
    PART_UNSAMPLED,
    PART_OFF_CPU,
    PART_LOCK,
    PART_CPU_WAIT,
    PART_COUNT,
};

/* The runtimes in which threads wait for each other, or for a device. */
enum runtime {
    RUNTIME_NONE,
    RUNTIME_MPI,
    RUNTIME_MPI_IO,
    RUNTIME_OPENMP,
    RUNTIME_GPU,
};

/* Why a function of a library may wait for another thread. */
enum purpose {
    PURPOSE_NONE,
    PURPOSE_LOCK,
    PURPOSE_SPIN_LOCK,
    PURPOSE_JOIN,
    PURPOSE_BARRIER,
    PURPOSE_SIGNAL, /* a condition variable or a semaphore */
};

struct library_activity {
    const char *label;
    enum time_part part;
    const char *modules, *functions; /* patterns; a frame matches either */
    const char *advice;
    const char *cause;     /* or NULL */
    struct interval saved; /* the share of its time that the advice saves; zeroed if unsure */
};

/* It is the one for all that no other names. */
bool activity_is_unknown(const struct library_activity *activity);
bool is_system_header(const char *file);
/* Whether the function belongs to the system or a runtime, not to the user's program. */
bool is_runtime(const struct pivot *pivot, int64_t function);
bool is_inside_mpi(const struct module_row *module);
enum runtime runtime_of(const struct pivot *pivot, int64_t function);
/* By the name of a function alone. */
enum runtime runtime_named(const char *name);
enum purpose purpose_of(const char *name);
/* NULL for the user's own function. All are rows of one array, and of the frames between the user's
 * code and a sample, the one with the earliest row names the activity. */
const struct library_activity *activity_of(const struct pivot *pivot, int64_t function);

#endif
