/* Searches a server for a job, and lists all the jobs of a source. */
#ifndef FIRN_TELEMETRY_SEARCH_H
#define FIRN_TELEMETRY_SEARCH_H

#include "telemetry/discover.h"

/* On a server: a span around the latest job of that ID. False if there is none. */
bool locate_job(struct source *source, const char *jobid, struct span *around);

struct listed_job {
    const char *key; /* its ID */
    const char *user, *partition;
    struct span span;
    text_list hosts;
};

struct survey {
    ARRAY(struct listed_job) jobs; /* by ID */
    text_list hosts, metrics;
};

/* All the jobs of a source. */
void survey_source(struct survey *survey, struct source *source);
void survey_free(struct survey *survey);

#define DAY_SECONDS 86400.0
/* Steps back through a server's history in growing windows, since most questions are of recent jobs
 * and some servers refuse a long range. Begin with a zeroed window. False after the oldest. */
bool step_back(struct span *window);
/* Delivers a point at the end of each step in which a series of the metric carries the
 * ID, or any ID if that is "": in one series for each job, or in one for all. */
void find_activity(struct source *source, const char *metric, const char *jobid, bool by_job,
                   struct span span, double step, struct sample_sink sink);

#endif
