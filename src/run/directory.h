/* Making, finding and recognising run directories. */
#ifndef FIRN_RUN_DIRECTORY_H
#define FIRN_RUN_DIRECTORY_H

#include "run/run.h"

/* Entries by which the ranks of a job find each other. They do not make a directory full. */
#define RENDEZVOUS_PREFIX ".meeting-"

/* The kind of run to look for, when run_find takes the newest in a directory. */
enum wanted_run {
    ANY_RUN,
    MEASURED_RUN,
};

int runs_dir_create(const char *runs_dir, struct error *err);
/* Creates NAME-YYYYMMDD-HHMMSS under runs_dir, with a suffix if another run has that name. */
int run_create_under(struct run *run, const char *runs_dir, struct error *err);
/* Creates the directory if need be, and fails unless it is empty. */
int run_check_place(const char *directory, struct error *err);
/* Takes a directory that is new or empty. */
int run_create_at(struct run *run, const char *directory, struct error *err);
/* Removes a run whose application never started. */
void run_discard(const struct run *run);

/* `given` is a run, its page, or a directory of runs, of which the newest is taken; NULL stands for
 * runs_dir. */
int run_find(const char *given, const char *runs_dir, enum wanted_run wanted,
             struct path *directory, struct error *err);
/* Whether this user recorded the run in this very directory. A copy or a forgery cannot pass. */
bool run_is_native(const struct run *run);

#endif
