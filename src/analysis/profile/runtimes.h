/* Which code is not the user's own, and what it does on their behalf. */
#ifndef FIRN_ANALYSIS_PROFILE_RUNTIMES_H
#define FIRN_ANALYSIS_PROFILE_RUNTIMES_H

#include <stdbool.h>

#include "base/statistics.h"
#include "base/text.h"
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
    PART_COLLECTIVE, /* of gloo or NCCL */
    PART_INPUT,
    PART_COUNT,
};

static inline bool is_communication(int64_t part)
{
    return part == PART_MPI || part == PART_COLLECTIVE;
}

/* The runtimes in which threads wait for each other, or for a device. */
enum runtime {
    RUNTIME_NONE,
    RUNTIME_MPI,
    RUNTIME_MPI_IO,
    RUNTIME_OPENMP,
    RUNTIME_GPU,
    RUNTIME_C10D, /* PyTorch's collectives, with gloo */
    RUNTIME_NCCL,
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

static inline bool is_collective(enum runtime runtime)
{
    return runtime == RUNTIME_C10D || runtime == RUNTIME_NCCL;
}

struct library_activity {
    const char *label;
    enum time_part part;
    const char *modules, *functions; /* patterns; a frame matches either */
    const char *advice;
    const char *cause;     /* or NULL */
    struct interval saved; /* the share of its time that the advice saves; zeroed if unsure */
};

/* What Python and its packages do for the user. No patterns match these. */
extern const struct library_activity importing_modules, collecting_garbage, inside_package,
    inside_interpreter;

static inline bool activity_is_pythons(const struct library_activity *activity)
{
    return !activity->modules;
}

static inline bool is_python(const struct pivot *pivot, int64_t function)
{
    return text_equal(module_of(pivot, function)->kind, KIND_PYTHON);
}

static inline bool is_kernel(const struct pivot *pivot, int64_t function)
{
    return text_equal(module_of(pivot, function)->kind, KIND_KERNEL);
}

static inline const char *function_name_at(const struct pivot *pivot, int64_t location)
{
    return pivot->functions.items[function_at(pivot, location)].name;
}

static inline bool is_mpi_start_or_end(const char *name)
{
    return text_matches_any(name, MPI_OPENING " " MPI_CLOSING);
}

/* Whether it is the C library, the kernel or the like, and so no package of Python's. */
bool is_system(const struct pivot *pivot, int64_t function);
/* Whether it is "in standard libraries", which takes all that no other activity matches. */
bool activity_is_unknown(const struct library_activity *activity);
bool is_system_header(const char *file);
/* Whether the function belongs to the system, a runtime or a Python package, not to the user's
 * program. */
bool is_runtime(const struct pivot *pivot, int64_t function);
bool is_inside_mpi(const struct module_row *module);
enum runtime runtime_of(const struct pivot *pivot, int64_t function);
/* By the name of a function alone. */
enum runtime runtime_named(const char *name);
bool is_mpi_io(const char *name);
enum purpose purpose_of(const char *name);
/* NULL for the user's own function. All but Python's are rows of one array, and of the frames
 * between the user's code and a sample, the one with the earliest row names the activity. */
const struct library_activity *activity_of(const struct pivot *pivot, int64_t function);
/* That of each function. In a stripped libc, memcpy and its kin have no names, so theirs follows
 * from the name that was called. The caller frees the array. */
const struct library_activity **activities_of(const struct pivot *pivot);

#endif
