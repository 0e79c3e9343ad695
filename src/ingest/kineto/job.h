/* Which rank each trace is of, and whether they are of one job. */
#ifndef FIRN_INGEST_KINETO_JOB_H
#define FIRN_INGEST_KINETO_JOB_H

#include "ingest/kineto/trace.h"

typedef ARRAY(struct kineto_trace) kineto_trace_list;

/* Gives each trace a rank, and sorts them by rank and time. A rank may have one for each cycle of
 * its profiler, and then the time between them is left out. */
int kineto_form_job(kineto_trace_list *traces, struct error *err);

#endif
