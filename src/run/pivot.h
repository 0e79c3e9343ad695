/* The measured facts of a run, as tables. A row's id is its position. The files in tables/ tell
 * what each column means. */
#ifndef FIRN_RUN_PIVOT_H
#define FIRN_RUN_PIVOT_H

#include "base/array.h"
#include "base/file.h"
#include "base/pool.h"
#include "run/points.h"
#include "run/tables/activities.h"
#include "run/tables/code.h"
#include "run/tables/counters.h"
#include "run/tables/mpi.h"
#include "run/tables/ranks.h"
#include "run/tables/samples.h"
#include "run/tables/sensors.h"
#include "run/tables/simulation.h"
#include "run/tables/spans.h"
#include "run/tables/walks.h"
#include "run/tables/work.h"

#define NO_ROW (-1)

struct pivot {
    ARRAY(struct rank_row) ranks;
    ARRAY(struct collector_row) collectors;
    ARRAY(struct launch_row) launches;

    ARRAY(struct module_row) modules;
    ARRAY(struct function_row) functions;
    ARRAY(struct loop_row) loops;
    ARRAY(struct loop_bounds_row) loop_bounds;
    ARRAY(struct location_row) locations;
    ARRAY(struct scope_row) scopes;
    ARRAY(struct extract_row) extracts;
    ARRAY(struct extract_note_row) extract_notes;

    ARRAY(struct track_row) tracks;
    ARRAY(struct phase_row) phases;
    ARRAY(struct span_row) spans;

    ARRAY(struct metric_row) metrics;
    ARRAY(struct state_row) states;
    ARRAY(struct bucket_row) buckets;
    ARRAY(struct sample_row) samples;
    ARRAY(struct frame_row) frames;
    ARRAY(struct stack_row) stacks;

    ARRAY(struct walk_row) walks;
    ARRAY(struct access_row) accesses;

    ARRAY(struct pair_row) pairs;
    ARRAY(struct loop_range_row) loop_ranges;
    ARRAY(struct work_event_row) work_events;
    ARRAY(struct work_sample_row) work_samples;
    ARRAY(struct episode_row) episodes;
    ARRAY(struct count_row) counts;

    ARRAY(struct series_row) series;
    struct points points;

    ARRAY(struct sensor_row) sensors;
    ARRAY(struct sensor_point_row) sensor_points;
    ARRAY(struct sensor_note_row) sensor_notes;

    ARRAY(struct mpi_rank_row) mpi_ranks;
    ARRAY(struct mpi_call_row) mpi_calls;
    ARRAY(struct mpi_interval_row) mpi_intervals;
    ARRAY(struct mpi_peer_row) mpi_peers;
    ARRAY(struct collective_row) collectives;
    ARRAY(struct traced_rank_row) traced_ranks;
    ARRAY(struct traced_call_row) traced_calls;
    ARRAY(struct sample_time_row) sample_times;
    ARRAY(struct transfer_row) transfers;
    ARRAY(struct collective_part_row) collective_parts;
    ARRAY(struct group_member_row) group_members;

    ARRAY(struct activity_trace_row) activity_traces;
    ARRAY(struct activity_name_row) activity_names;
    ARRAY(struct activity_row) activities;
    ARRAY(struct activity_collective_row) activity_collectives;

    ARRAY(struct replay_row) replays;
    ARRAY(struct sweep_row) sweeps;
    ARRAY(struct simulation_row) simulations;
    ARRAY(struct sim_rank_row) sim_ranks;
    ARRAY(struct sim_span_row) sim_spans;
    ARRAY(struct sim_course_row) sim_courses;
    ARRAY(struct sim_link_row) sim_links;
    ARRAY(struct sim_note_row) sim_notes;
};

void pivot_free(struct pivot *pivot);

/* From the first launch to the last record. */
double pivot_recorded_seconds(const struct pivot *pivot);
/* A sampling agent that stands for all; zeroed if none sampled. */
struct collector_row pivot_sampling_agent(const struct pivot *pivot);
/* The share of the samples that was dropped or throttled, beside the seconds that were kept. */
double pivot_lost_share(const struct pivot *pivot, double sampled_seconds);
/* The time of the first launch since 1970; 0 if no rank tells it. */
int64_t pivot_origin_ns(const struct pivot *pivot);
/* Rare stacks that were merged keep their time only to a slot of this width, counted from their
 * rank's launch. */
int64_t pivot_merged_slot_ns(const struct pivot *pivot);
/* Adds the phases of `firn annotate` that only the sensors have recorded to the spans. */
void pivot_add_sensed_phases(struct pivot *pivot, struct pool *strings);

static inline const struct track_row *track_of(const struct pivot *pivot, int64_t track)
{
    return &pivot->tracks.items[track];
}

/* "GPU 0, stream 7" or "thread 4711". */
struct path track_title(const struct track_row *track);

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

/* A trace of MPI has the job's communication, so it goes before a GPU timeline. */
static inline bool pivot_replays_timeline(const struct pivot *pivot)
{
    return pivot->activities.count && !pivot->traced_calls.count;
}

#define PYTHON_FLOOR_DIVISOR 3 /* as its samples are far fewer than perf's */

/* How many samples a function needs to be ranked. */
static inline double function_floor(const struct pivot *pivot, int64_t function, double floor)
{
    return strcmp(module_of(pivot, function)->kind, KIND_PYTHON) == 0 ? floor / PYTHON_FLOOR_DIVISOR
                                                                      : floor;
}

/* The simulated rank at which the critical path ends. There must be one. */
const struct sim_rank_row *pivot_critical_rank(const struct pivot *pivot);
/* The computing on the critical path, and no less than any one rank computes. */
int64_t pivot_path_computing_ns(const struct pivot *pivot);

#endif
