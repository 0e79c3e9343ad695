/* What firn says before and after a job that it records. */
#ifndef FIRN_CLI_JOB_MESSAGES_H
#define FIRN_CLI_JOB_MESSAGES_H

#include "job/launch/job.h"

/* Gives the request the functions that speak for it, as far as its settings let them. */
struct job_request with_messages(struct job_request request);

#endif
