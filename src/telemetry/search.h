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

#endif
