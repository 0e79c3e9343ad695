/* The measured facts of a run, as tables. A row's id is its position. schema.c tells what each
 * column means. */
#ifndef FIRN_RUN_PIVOT_H
#define FIRN_RUN_PIVOT_H

#include <stdint.h>

#include "base/array.h"
#include "decode/work.h"
#include "wire/episode.h"

#define NO_ROW (-1)

#define KIND_FILE "file"
#define KIND_KERNEL "kernel"
#define KIND_VDSO "vdso"
#define KIND_GENERATED "generated"
#define KIND_UNKNOWN "unknown"

#define GENERATED_CODE "[generated code]"
/* Patterns for the library that holds an MPI's C functions. */
#define MPI_LIBRARIES                                                                \
    "libmpi.so* libmpich.so* libmpi_cray* libmpi_gnu* libmpi_intel* libmpi_nvidia* " \
    "libmpi_ibm.so* libmpi_abi.so*"

#define RESOLUTION_LINE "line"
#define RESOLUTION_FUNCTION "function"
#define RESOLUTION_SYMBOL "symbol"
#define RESOLUTION_UNRESOLVED "unresolved"

#define SAMPLER_NONE "none"
#define SERIES_COUNTER "counter"
#define SERIES_GAUGE "gauge"
#define SERIES_CPU_TIME "cpu-time"
#define SERIES_MPI_TIME "mpi-time"

struct rank_row {
    int64_t id;
    const char *host; /* NULL for a rank that left nothing */
    int64_t start_ns, unix_ns, ended, exit_code, signal;
    int64_t wall_ns, user_ns, system_ns, peak_rss_bytes;
};

struct collector_row {
    int64_t rank;
    const char *sampler;
    int64_t period_ns, sees_kernel, cpu_ns, peak_rss_bytes, interrupt_ns;
};

struct module_row {
    int64_t id;
    const char *kind, *path, *build_id, *problem;
};

struct function_row {
    int64_t id, module;
    const char *name, *signature, *resolution;
    int64_t address, size;
    const char *file;
    int64_t line;
};

struct location_row {
    int64_t id, function, address;
};

struct scope_row {
    int64_t location, depth;
    const char *name, *file;
    int64_t line;
};

struct bucket_row {
    int64_t id, rank, start_ns, end_ns, lost_samples, throttled_ns, lost_stacks, late_samples;
};

struct sample_row {
    int64_t bucket, pid, tid, location, count, weight_ns;
};

struct frame_row {
    int64_t id, parent, location;
};

struct stack_row {
    int64_t bucket, pid, tid, frame, cut, count, weight_ns, merged;
};

struct extract_row {
    int64_t function;
    const char *file;
    int64_t line;
    const char *text;
};

struct extract_note_row {
    int64_t function;
    const char *file, *note;
};

struct loop_row {
    int64_t id, function, address, samples, blocks;
    struct work work; /* of one iteration */
    int64_t stride_bytes, footprint_bytes;
    const char *obstacle, *nest_obstacle;
};

struct pair_row {
    int64_t loop;
    double weight;
    int64_t spacing_ns;
    int64_t in_function, in_loop, same_sweep, same_nest;
    int64_t first_remaining, second_remaining, first_row_end, second_row_end;
};

struct work_event_row {
    int64_t id;
    const char *name, *work, *caveat;
    int64_t weight, period, count, running_ns, task_ns;
};

struct work_sample_row {
    int64_t event, location, count;
};

struct episode_row {
    int64_t id, anchor;
    struct episode_facts facts;
};

struct count_row {
    int64_t episode, location;
    struct counts counts;
};

struct series_row {
    int64_t id, rank;
    const char *name, *unit, *kind, *caveat;
    int64_t requested, start_ns;
    double coverage;
};

struct point_row {
    int64_t series, time_ns;
    double value;
};

struct mpi_rank_row {
    int64_t rank;
    const char *library, *inside;
    int64_t knows_bytes, threads, opened_ns, until_ns, busy_ns;
};

struct mpi_call_row {
    int64_t id, rank;
    const char *function;
    int64_t location, count, bytes, time_ns;
};

struct mpi_peer_row {
    int64_t call, peer, messages, bytes, time_ns;
};

struct sensor_row {
    int64_t id;
    const char *host, *metric, *labels;
};

struct sensor_point_row {
    int64_t sensor, unix_ns;
    double value;
};

struct sensor_note_row {
    const char *host, *note;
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

struct replay_row {
    const char *run, *link;
    int64_t measured_ns;
    double calls, unfaithful_calls, unfaithful_share;
};

struct sweep_row {
    const char *setting, *value;
    double number;
    int64_t last_node_ns, path_computing_ns;
};

#define SIMULATION_ENDED "ended"
#define SIMULATION_STOPPED "stopped"
#define SIMULATION_DEADLOCK "deadlock"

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

#define COURSE_BYTES "bytes"
#define COURSE_SENDS "sends"
#define COURSE_COMPUTATIONS "computations"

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

#define NOTE_WARNING "warning"
#define NOTE_NOTICE "notice"
#define NOTE_BLOCKED "blocked"
#define NOTE_UNFAITHFUL "unfaithful"

struct sim_note_row {
    const char *kind, *text;
};

struct pivot {
    ARRAY(struct rank_row) ranks;
    ARRAY(struct collector_row) collectors;
    ARRAY(struct module_row) modules;
    ARRAY(struct function_row) functions;
    ARRAY(struct location_row) locations;
    ARRAY(struct scope_row) scopes;
    ARRAY(struct bucket_row) buckets;
    ARRAY(struct sample_row) samples;
    ARRAY(struct frame_row) frames;
    ARRAY(struct stack_row) stacks;
    ARRAY(struct extract_row) extracts;
    ARRAY(struct extract_note_row) extract_notes;
    ARRAY(struct loop_row) loops;
    ARRAY(struct pair_row) pairs;
    ARRAY(struct work_event_row) work_events;
    ARRAY(struct work_sample_row) work_samples;
    ARRAY(struct episode_row) episodes;
    ARRAY(struct count_row) counts;
    ARRAY(struct series_row) series;
    ARRAY(struct point_row) points;
    ARRAY(struct mpi_rank_row) mpi_ranks;
    ARRAY(struct mpi_call_row) mpi_calls;
    ARRAY(struct mpi_peer_row) mpi_peers;
    ARRAY(struct sensor_row) sensors;
    ARRAY(struct sensor_point_row) sensor_points;
    ARRAY(struct sensor_note_row) sensor_notes;
    ARRAY(struct collective_row) collectives;
    ARRAY(struct traced_rank_row) traced_ranks;
    ARRAY(struct traced_call_row) traced_calls;
    ARRAY(struct transfer_row) transfers;
    ARRAY(struct collective_part_row) collective_parts;
    ARRAY(struct group_member_row) group_members;
    ARRAY(struct replay_row) replays;
    ARRAY(struct sweep_row) sweeps;
    ARRAY(struct simulation_row) simulations;
    ARRAY(struct sim_rank_row) sim_ranks;
    ARRAY(struct sim_span_row) sim_spans;
    ARRAY(struct sim_course_row) sim_courses;
    ARRAY(struct sim_link_row) sim_links;
    ARRAY(struct sim_note_row) sim_notes;
};

struct pivot_totals {
    double samples, sampled_seconds;
    double lost_samples, lost_share; /* the share counts throttled time too */
    double effective_samples;        /* so many of equal weight would be as exact */
    double late_samples;
    double stacks, cut_stacks, lost_stacks, merged_stacks;
    double recorded_seconds;    /* from the first launch to the last record */
    struct collector_row agent; /* a sampling one that stands for all; else zeroed */
};

/* Relative to the others of its run: sampling thins out, so a late one stands for more time. */
static inline double stack_weight(const struct stack_row *stack)
{
    return (double)(stack->weight_ns ? stack->weight_ns : stack->count);
}

struct pivot_totals pivot_totals(const struct pivot *pivot);
/* Its base name; for generated code, not that of its perf map. */
const char *module_label(const struct module_row *module);
void pivot_free(struct pivot *pivot);

static inline int64_t function_at(const struct pivot *pivot, int64_t location)
{
    return pivot->locations.items[location].function;
}

static inline int64_t rank_in(const struct pivot *pivot, int64_t bucket)
{
    return pivot->buckets.items[bucket].rank;
}

static inline const struct module_row *module_of(const struct pivot *pivot, int64_t function)
{
    return &pivot->modules.items[pivot->functions.items[function].module];
}
/* The one at which the critical path ends. There must be one. */
const struct sim_rank_row *pivot_critical_rank(const struct pivot *pivot);
/* The time that is no exposed communication: no less than any one rank computes. */
int64_t pivot_path_computing_ns(const struct pivot *pivot);

#endif
