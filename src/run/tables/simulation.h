/* The results of a simulation. */
#ifndef FIRN_RUN_TABLES_SIMULATION_H
#define FIRN_RUN_TABLES_SIMULATION_H

#include <stdint.h>

#define SIMULATION_ENDED "ended"
#define SIMULATION_STOPPED "stopped"
#define SIMULATION_DEADLOCK "deadlock"

#define COURSE_BYTES "bytes"
#define COURSE_SENDS "sends"
#define COURSE_COMPUTATIONS "computations"

#define NOTE_WARNING "warning"
#define NOTE_NOTICE "notice"
#define NOTE_BLOCKED "blocked"
#define NOTE_UNFAITHFUL "unfaithful"

struct replay_row {
    const char *run, *link;
    int64_t measured_ns;
    double calls, unfaithful_calls, unfaithful_share;
    const char *faster;
    int64_t is_timeline, steps;
};

struct sweep_row {
    const char *setting, *value;
    double number;
    int64_t last_node_ns, path_computing_ns;
};

struct simulation_row {
    const char *traces, *network, *outcome;
    int64_t shards, until_ns, bin_ns;
    double all_sends, all_bytes, all_computations;
};

struct sim_rank_row {
    int64_t id, server, ended, end_ns, last_node_ns, computing_ns, path_computing_ns;
    int64_t sends, receives, computations;
    double sent_bytes, received_bytes;
};

struct sim_span_row {
    int64_t rank, bin;
    double computing_ns;
};

struct sim_course_row {
    const char *name;
    int64_t bin;
    double amount;
};

struct sim_link_row {
    const char *from, *to, *layer;
    double bandwidth, bytes;
    int64_t busy_ns, full_ns, most_flows;
};

struct sim_note_row {
    const char *kind, *text;
};

#endif
