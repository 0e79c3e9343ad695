/* One firn's part in a job, shared by the steps of its sequence. */
#ifndef FIRN_JOB_LAUNCH_STATE_H
#define FIRN_JOB_LAUNCH_STATE_H

#include "job/launch/headroom.h"
#include "job/launch/job.h"
#include "job/launch/launch_line.h"
#include "job/launch/rendezvous.h"
#include "job/launch/watch.h"
#include "process/child.h"
#include "process/rank.h"
#include "process/signals.h"

enum role {
    ROLE_SERIAL, /* makes the run, watches the command, and finishes the run */
    ROLE_LEAD,   /* around a launcher: makes and finishes the run, and watches nothing */
    ROLE_RANK,   /* put by a lead before a rank: only watches */
    /* Put before a rank by the user: watches; the first makes the run, the last finishes it. */
    ROLE_PEER,
};

struct job {
    const struct job_request *request;
    enum role role;
    struct headroom headroom;
    struct rank_identity identity; /* of a rank or a peer */
    struct launch_line line;       /* of a lead */
    /* Of a peer, and of a lead that is one node's of several; else the party's size is 0. */
    struct party party;
    struct rendezvous rendezvous;
    bool follows_launches; /* it is serial, and its command is a script that may start launchers */
    bool describes_run;    /* its machine and ceilings are the ones in the manifest */

    struct path executable;
    struct run run;
    struct child child;
    struct witnesses witnesses;
    struct watch watch;
    struct accounts accounts;
};

/* Gives the job its run: a new one, or the one of the job that it is part of. Fails only if a
 * directory that the user named cannot be used; else the run may be left without a directory. */
int job_find_run(struct job *job, struct error *err);

void job_note_untraced(struct job *job);

/* The steps that attach.c shares with a launch. */
void job_prepare_watch(struct job *job);
void job_save_manifest(const struct job *job);
/* Builds and presents the run, in a process of its own. True if it has no degradation. */
bool job_finish_apart(struct job *job, struct error *err);
/* A command that never started leaves no run of its own. */
void job_withdraw(struct job *job);

static inline bool job_is_rank(const struct job *job)
{
    return job->role == ROLE_RANK || job->role == ROLE_PEER;
}

static inline bool job_has_directory(const struct job *job)
{
    return job->run.directory.text[0];
}

#endif
