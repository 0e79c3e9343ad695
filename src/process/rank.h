/* Which rank of which job this process is, by what its launcher has put into the environment. */
#ifndef FIRN_PROCESS_RANK_H
#define FIRN_PROCESS_RANK_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/file.h"

struct rank_identity {
    const char *launcher;
    int64_t rank, size;             /* each size is 0 if the launcher does not tell */
    int64_t local_rank, local_size; /* on its node */
    bool knows_node;                /* else its local rank is its rank */
};

/* Whether this is a person's shell from srun or salloc, whatever its variables say. */
bool rank_is_interactive(const struct rank_identity *identity);
/* False outside a launcher, and the identity is then zeroed. */
bool rank_identify(struct rank_identity *identity);
/* The job's size, or what it must be at least. */
int64_t rank_least_size(const struct rank_identity *identity);
/* 0 unless so many ranks have to share each of this node's CPUs several times over; then it grows
 * with their number. */
int64_t rank_crowding(int64_t ranks_on_node);
/* A key that all ranks of one launch share. A later launch may have the same key. */
uint64_t rank_job_key(const struct rank_identity *identity);

/* Whether it is known which of the launcher's processes signal a rank's whole process group. */
bool rank_knows_daemons(const struct rank_identity *identity);
/* Whether the process is one of those, or a part of the application that signals its own group. */
bool rank_is_signalled_whole_by(const struct rank_identity *identity, pid_t sender);

/* A path to the program of the launcher's daemon on this node. */
struct path rank_launcher_program(const struct rank_identity *identity);

/* Widens this process's affinity by that of the launcher's daemon: from the rank's own
 * cores to those of the job on this node. */
void rank_leave_binding(const struct rank_identity *identity);

#endif
