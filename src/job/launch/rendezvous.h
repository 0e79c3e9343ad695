/* How the ranks of a job, each with a firn of its own, find one run directory, and decide which of
 * them finishes it. They use the file system alone. No rank ever waits for one that still runs:
 * that one may be waiting for it. */
#ifndef FIRN_JOB_LAUNCH_RENDEZVOUS_H
#define FIRN_JOB_LAUNCH_RENDEZVOUS_H

#include <stdint.h>

#include "base/file.h"

/* One of those that meet: a rank, or the launcher of one node. */
struct party {
    uint64_t key;                  /* of the job */
    int64_t size;                  /* how many come, at least */
    int64_t first_seat, last_seat; /* it takes the first of these that is free */
    /* A launcher's key may be that of an earlier launch that was killed, or of a job beside it. */
    bool is_launcher;
    uint32_t master; /* an address that tells such a job apart; 0 fits any */
};

struct rendezvous {
    struct path directory;
    struct party party;
    int64_t seat;
    bool is_host; /* this rank came first, and must create the run */
    int fd;       /* the open directory, whose name may pass to a later one; -1 without a seat */
};

/* `place` is a directory that all ranks name alike. With `must_be_empty`, starting a new rendezvous
 * fails unless `place` is empty. */
int rendezvous_join(struct rendezvous *rendezvous, const char *place, bool must_be_empty,
                    struct party party, struct error *err);
/* The host tells where the run is; "" if there is none. */
void rendezvous_announce(const struct rendezvous *rendezvous, const char *run_directory);
/* The other ranks wait for that announcement, for a bounded time. */
int rendezvous_find_run(const struct rendezvous *rendezvous, struct path *run_directory,
                        struct error *err);
/* True for exactly one rank: the last to leave. If it is `patient`, it first gives ranks that have
 * not come a few seconds to do so. */
bool rendezvous_leave(struct rendezvous *rendezvous, bool patient);

#endif
