/* What a trace of the MPI calls adds to the report of a run. */
#ifndef FIRN_ANALYSIS_PARALLEL_MPI_TRACE_H
#define FIRN_ANALYSIS_PARALLEL_MPI_TRACE_H

#include "analysis/profile/profile.h"
#include "comm/timings.h"

struct trace_report {
    const char *text; /* NULL without a trace */
    double calls, span_seconds;
    timing_list transfers, collectives; /* by falling total time */
};

struct trace_report trace_report_of(const struct profile *profile, struct pool *strings);
void trace_report_free(struct trace_report *trace);

#endif
