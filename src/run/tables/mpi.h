/* MPI: each rank's totals, and the calls and messages of a traced run. */
#ifndef FIRN_RUN_TABLES_MPI_H
#define FIRN_RUN_TABLES_MPI_H

#include <stdint.h>

/* Patterns for the functions that open MPI, that close it, and that only ask. */
#define MPI_OPENING "MPI_Init* MPI_Session_init"
#define MPI_CLOSING "MPI_Finalize MPI_Session_finalize"
#define MPI_POLLS "MPI_Test* MPI_Iprobe MPI_Improbe MPI_Request_get_status* MPI_Parrived"

struct mpi_rank_row {
    int64_t rank;
    const char *library, *inside;
    int64_t knows_bytes, threads, opened_ns, until_ns, busy_ns;
};

struct mpi_call_row {
    int64_t id, rank;
    const char *function;
    int64_t location, count, bytes, time_ns;
    int64_t phase;
};

struct mpi_interval_row {
    int64_t call, start_ns, end_ns, count, bytes, time_ns;
};

struct mpi_peer_row {
    int64_t call, peer, messages, bytes, time_ns;
};

struct collective_row {
    const char *type, *algorithm, *group;
    int64_t number, bytes, members, finished, start_ns, end_ns;
    double ideal_ns;
    int64_t root, is_approximate;
};

struct traced_rank_row {
    int64_t rank, clock_ahead_ns, clock_error_ns;
};

struct traced_call_row {
    int64_t id, rank;
    const char *function;
    int64_t start_ns, end_ns, count;
};

struct sample_time_row {
    int64_t rank, time_ns, location;
};

struct transfer_row {
    int64_t sender, receiver, tag, bytes, start_ns, ready_ns, end_ns;
    double ideal_ns;
    int64_t send_call, sent_call, receive_call, received_call, is_guessed;
};

struct collective_part_row {
    int64_t collective, call, done_call;
};

struct group_member_row {
    const char *group;
    int64_t rank;
};

#endif
