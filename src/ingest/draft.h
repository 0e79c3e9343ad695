/* What the steps of ingest hand to each other, beyond the pivot itself. */
#ifndef FIRN_INGEST_DRAFT_H
#define FIRN_INGEST_DRAFT_H

#include "base/map.h"
#include "ingest/ingest.h"
#include "ingest/journal/gpu.h"
#include "wire/journal.h"

/* One for each row of the modules table. */
struct draft_module {
    struct module_record record;
    int64_t binary_mtime_ns;
    bool is_launcher;
};

/* One for each row of the locations table. */
struct draft_location {
    struct location_key {
        int64_t module, offset;
        /* Set in a location that stands for an unknown jump in the function at that offset, and so
         * has no line: the pooled name of its callee, or "". */
        const char *somewhere_calling;
    } key;
    int64_t samples;
    int64_t charged_stacks; /* of a line of the user's Python: those in which it is the innermost */
    const char *callee;
    struct place place;
};

struct draft_python_function {
    int64_t key[2]; /* the module's row, and the function's offset */
    const char *name, *qualified_name;
    int64_t first_line;
};

struct draft_pair {
    double weight;
    int64_t spacing_ns, bucket, phase;
    int64_t locations[2];
    uint64_t changed_stack, changed_registers;
    int64_t remaining[2];
    bool is_raw, stays_in_loop;
    /* In the draft's pair_words: the stack distances, and two ends for each stream. A raw pair has
     * the registers of both samples there, and nothing derived. */
    size_t first_word, stream_count;
};

/* One for each row of the ranks table. */
struct draft_rank {
    int64_t launch_wall_ns, ranks_on_node;
    int64_t ended_ns, ended_user_ns; /* of its launches that have ended */
    double samples, sampled_ns;      /* of CPU time */
    bool has_agent, has_end;
};

struct draft {
    struct run *run;
    const struct ingest_options *options;
    ARRAY(struct draft_module) modules;
    struct map locations; /* struct draft_location */
    struct map python_functions;
    ARRAY(struct draft_pair) pairs;
    ARRAY(uint64_t) pair_words;
    ARRAY(struct draft_rank) ranks;
    struct gpu_journals gpu;
    bool growing, saw_processes;
    int64_t outlived, largest_world;
    const char *outlived_names, *why_uncounted;
};

static inline struct draft_location *draft_location_at(const struct draft *draft, int64_t row)
{
    return (struct draft_location *)draft->locations.entries + row;
}

/* Reads a journal, and notes any damage in the run. What lies around a fault stays. */
void draft_read_journal(struct run *run, const char *path, journal_visitor *visit, void *context,
                        struct journal_state *state);
/* These read all that was recorded. */
void draft_read_journals(struct draft *draft);
void draft_read_sensors(struct draft *draft);
void draft_read_traces(struct draft *draft);
/* Shifts what draft_read_journals has read onto one time axis. */
void draft_align_ranks(struct draft *draft);
/* The file that ran as that module; NULL if there is none, or it may not be opened. */
struct binary *draft_open_binary(const struct draft *draft, int64_t module);
/* Adds the frames that jumps into libraries have hidden, and gives such calls their callee. */
void draft_restore_tail_calls(struct draft *draft);
/* Gives each location its function and inline chain. */
void draft_attribute(struct draft *draft);
/* A step of draft_attribute: decodes one hotspot's loops while its binary is open. */
void draft_survey_loops(struct draft *draft, const struct binary *binary,
                        const struct function_row *function);
/* In a Python job, tells the installed packages from the user's own code. */
void draft_find_packages(struct draft *draft);
void draft_note_unread_python(const struct draft *draft);
/* Stores the source lines of each hotspot. */
void draft_extract_sources(struct draft *draft);
/* For a parallel job: its ending, and the ranks that are missing. */
void draft_check_ranks(const struct draft *draft);

#endif
