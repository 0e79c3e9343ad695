/* Finds out what firn can do here by trying it. */
#ifndef FIRN_JOB_DOCTOR_DOCTOR_H
#define FIRN_JOB_DOCTOR_DOCTOR_H

#include "job/settings.h"

enum verdict {
    VERDICT_OK,
    VERDICT_LIMITED,
    VERDICT_FAILED,
};

struct check {
    const char *name;
    enum verdict verdict;
    const char *detail, *remedy; /* the remedy may be NULL */
};

/* A zeroed diagnosis is empty. */
struct diagnosis {
    ARRAY(struct check) checks;
    const char *sampler; /* the one that `firn run` would use, or "none" */
    bool preloads_timer;
    const char *resolution; /* of the command, if one was given and is a binary */
    struct pool strings;
};

void diagnose_machine(struct diagnosis *diagnosis, const struct settings *settings);
/* How far attribution will go for a program, or a launcher's, and its libraries. Runs none. */
void diagnose_command(struct diagnosis *diagnosis, char *const *argv);
void diagnosis_add(struct diagnosis *diagnosis, const char *name, enum verdict verdict,
                   const char *remedy, const char *format, ...) PRINTF_LIKE(5);
void diagnosis_free(struct diagnosis *diagnosis);

#endif
