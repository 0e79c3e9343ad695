/* The searches through a server's history on which locate_job and survey_source build. */
#ifndef FIRN_TELEMETRY_SERVER_LOCATE_H
#define FIRN_TELEMETRY_SERVER_LOCATE_H

#include "telemetry/source.h"

/* Steps back through a server's history in growing windows, since most questions are of recent jobs
 * and some servers refuse a long range. Begin with a zeroed window. False after the oldest. */
bool step_back(struct span *window);
/* Delivers a point at the end of each step in which a series of the metric carries the
 * ID, or any ID if that is "": in one series for each job, or in one for all. */
void find_activity(struct source *source, const char *metric, const char *jobid, bool by_job,
                   struct span span, double step, struct sample_sink sink);

#endif
