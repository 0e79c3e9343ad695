/* The time of a job's Python processes, by whose work it is, by line and by process. It is their
 * CPU time, and the time in which their working threads wait for the GIL. */
#ifndef FIRN_ANALYSIS_PYTHON_TIME_H
#define FIRN_ANALYSIS_PYTHON_TIME_H

#include "analysis/profile/accounting.h"
#include "analysis/waits/threads.h"

/* With all that it has called, down to the next of the user's Python functions. */
struct python_line {
    int64_t key;      /* its location */
    int64_t function; /* its row */
    struct source_place place;
    const char *text; /* NULL if the run does not have it */
    double seconds, parts[PYTHON_PARTS];
};

struct python_process {
    int64_t key[2]; /* its rank and its ID */
    enum process_role role;
    double cpu_seconds;
    struct source_place busiest; /* the line with most of that */
    double busiest_seconds;
};

struct python_time {
    double seconds; /* 0 for a job without Python */
    struct python_share {
        const char *key, *label;
        struct quantity seconds, share;
    } parts[PYTHON_PARTS];                  /* but for PYTHON_NONE */
    ARRAY(struct python_line) lines;        /* by falling time */
    ARRAY(struct python_process) processes; /* by rank, role and ID */
};

extern const char *const process_role_names[];

struct python_time python_time_of(const struct profile *profile,
                                  const struct accounting *accounting, const struct states *states,
                                  const struct threads *threads);
void python_time_free(struct python_time *time);

#endif
