/* From a run's journals to its pivot. */
#ifndef FIRN_INGEST_INGEST_H
#define FIRN_INGEST_INGEST_H

#include <sys/types.h>

#include "run/run.h"
#include "symbols/sources.h"

struct ingest_options {
    bool opens_files; /* the binaries and sources that the journal names */
    pid_t holder;     /* the agent, if it still holds those binaries open; else 0 */
    const struct source_search *sources; /* NULL: store no source text */
};

/* Fills the run's empty pivot from what is sound in the journal, and records as degradations what
 * is missing. Returns whether the run is still being recorded. */
bool ingest_run(struct run *run, const struct ingest_options *options);

#endif
