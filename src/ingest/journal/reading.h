/* The state in which journals are read. Each reader returns false for an impossible record. */
#ifndef FIRN_INGEST_JOURNAL_READING_H
#define FIRN_INGEST_JOURNAL_READING_H

#include "ingest/draft.h"
#include "run/schema.h"

typedef ARRAY(int64_t) row_list;

/* One launch of one rank. The lists turn its journal's numbers into rows of the pivot. */
struct stream {
    int64_t key;                         /* the rank */
    int64_t start_ns;                    /* from the rank's first launch */
    int64_t collector, bucket, mpi_rank; /* its rows, or NO_ROW */
    int64_t size;                        /* of its launch; 0 while that is unknown */
    int64_t root_phase;                  /* the row of its step of a script, or NO_ROW */
    struct launch_row launch;            /* in a step */
    int64_t last_ns;                     /* of its records, on the rank's time */
    int64_t launch_wall_ns, reading_ns, cpu_series, cpu_ns;
    row_list modules, work_events, series, sites, links, metrics, phases, states;
    row_list open_episodes; /* rows that wait for their bucket */
    row_list intervals;     /* the latest row of mpi_intervals of each site */
    int64_t sites_since_ns, sites_read_ns;
    ARRAY(struct work_total_record) work_totals;
    ARRAY(double) scales; /* of each series, to base units */
    bool is_launched, world_is_apart;
    bool is_script;      /* that has launched ranks */
    double system_share; /* of its CPU time */
};

struct reading {
    struct draft *draft;
    struct pivot *pivot;
    struct pool *strings;
    struct map streams;    /* of the journal in hand */
    struct stream *stream; /* the block's author */
    struct journal_state journal;

    struct step {
        const char *name; /* pooled */
        int64_t phase, size, came;
    } step;           /* the latest launch of a script */
    double missed_ns; /* for which the script was seen in a launcher */
    const char *missed_launcher;
    size_t script_spans; /* so many of the first are the script's own */

    struct {
        int64_t metric, track, phase, state;
    } sampled; /* the rows that the next samples and stacks belong to; the track may be NO_ROW */
    struct map modules, frames, tracks, phases, states; /* in the order of their tables */
    row_list bucket_frames; /* the row of each frame of the bucket in hand */
    size_t frames_after_merge;
};

static inline bool is_amount(int64_t value)
{
    return value >= 0 && value < MAX_AMOUNT;
}

/* NULL for "". */
static inline const char *keep_text(struct reading *reading, const char *text)
{
    return *text ? pool_add(reading->strings, text) : NULL;
}

/* Makes sure that the run has so many ranks. False if that is impossible. */
bool reading_add_ranks(struct reading *reading, int64_t count);
/* Notes that the rank was alive so long after this launch, and returns that as the rank's time. */
int64_t reading_time(struct reading *reading, int64_t time_ns);
/* The row in the locations table, or NO_ROW. */
int64_t reading_location(struct reading *reading, int64_t module, int64_t offset);

/* The row in the tracks table; with 0 for both, that of the whole rank. */
int64_t reading_track(struct reading *reading, int64_t pid, int64_t tid);
/* The row in the phases table; for none, and for one whose record was lost, the stream's root. */
int64_t reading_phase(const struct reading *reading, int64_t phase);
/* Ranks share the rows of phases. The name is pooled. */
int64_t reading_add_phase(struct reading *reading, int64_t parent, const char *name);

void step_add_rank(struct reading *reading, const struct launch_record *launch);
/* Once a stream has no more records. */
void step_close_stream(struct reading *reading, struct stream *stream);
/* For each stack of the script itself. */
void step_note_stack(struct reading *reading, const struct stack_row *stack);
void steps_end(struct reading *reading);

void modules_begin(struct reading *reading);
void samples_begin(struct reading *reading);
void spans_begin(struct reading *reading);
/* Each passes over the types that are not its own. */
bool read_module_record(struct reading *reading, const struct record *record);
bool read_sample_record(struct reading *reading, const struct record *record);
bool read_span_record(struct reading *reading, const struct record *record);
bool read_pair_record(struct reading *reading, const struct record *record);
bool read_walk_record(struct reading *reading, const struct record *record);
bool read_counter_record(struct reading *reading, const struct record *record);
bool read_mpi_record(struct reading *reading, const struct record *record);
bool read_work_record(struct reading *reading, const struct record *record);

#endif
