/* What the application's file tells of the libraries that may be preloaded into it. */
#ifndef FIRN_JOB_LAUNCH_PROGRAM_H
#define FIRN_JOB_LAUNCH_PROGRAM_H

#include <stdbool.h>

/* All are false for a script. */
struct program {
    bool is_static, links_mpi, links_sanitizer;
    bool probes_for_mpi; /* and would take the layer's wrappers for one */
};

struct program program_inspect(const char *path);

#endif
