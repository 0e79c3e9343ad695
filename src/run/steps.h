/* The names of a script's launches, and of their files. A step is called after its program and its
 * number, as in "solver-2". */
#ifndef FIRN_RUN_STEPS_H
#define FIRN_RUN_STEPS_H

#include "run/run.h"

/* 0 for NULL: no step. */
int64_t step_number(const char *name);
/* A writer's name in that step. Such names sort by step, and after the script's own. */
struct path step_file(int64_t number, const char *writer);
struct path step_trace_path(const struct run *run, int64_t number, int64_t rank);

#endif
