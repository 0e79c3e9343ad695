/* The traces of PyTorch's profiler, of some or all ranks of a job, into a run's tables. */
#ifndef FIRN_INGEST_KINETO_IMPORT_H
#define FIRN_INGEST_KINETO_IMPORT_H

#include "run/run.h"

/* `given` are files or directories, and end with NULL. `ranks` is a list such as "0-3,7", or NULL
 * for all. Fills the tables and the manifest's ending. `passed_over` gets a sentence for each JSON
 * file of a directory that is no trace. */
int kineto_import(struct run *run, char *const *given, const char *ranks, path_list *passed_over,
                  struct error *err);

#endif
