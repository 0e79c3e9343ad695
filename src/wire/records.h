/* What firn, its agent and its sensors write to a journal. Stored runs hold these: add types and
 * fields at the end, and never reorder or remove one. */
#ifndef FIRN_WIRE_RECORDS_H
#define FIRN_WIRE_RECORDS_H

#include <stdint.h>
#include <string.h>

#include "wire/accesses.h"
#include "wire/episode.h"

enum record_type {
    RECORD_START = 1,
    RECORD_MODULE,
    RECORD_BUCKET,
    RECORD_THREAD,
    RECORD_SAMPLES,
    RECORD_FRAME,
    RECORD_STACKS,
    RECORD_END,
    RECORD_RAW_PAIR,
    RECORD_INTERRUPT,
    RECORD_WORK_EVENT,
    RECORD_WORK_SAMPLES,
    RECORD_WORK_TOTAL,
    RECORD_AUTHOR,
    RECORD_LAUNCH,
    RECORD_ENDING,
    RECORD_DEGRADATION,
    RECORD_SERIES,
    RECORD_READING,
    RECORD_POINT,
    RECORD_COVERAGE,
    RECORD_MPI_STATE,
    RECORD_MPI_SITE,
    RECORD_MPI_LINK,
    RECORD_SENSOR_HOST,
    RECORD_SENSOR,
    RECORD_ROUND,
    RECORD_LEVEL,
    RECORD_SENSOR_NOTE,
    RECORD_EPISODE,
    RECORD_COUNTS,
    RECORD_PROGRESS,
    RECORD_STREAM_END,
    RECORD_METRIC,
    RECORD_PHASE,
    RECORD_SPAN,
    RECORD_STATE,
    RECORD_WALK,
    RECORD_ACCESS,
    RECORD_SAMPLE_TIME,
    RECORD_PYTHON_FUNCTION,
    RECORD_GPU_NAME,
    RECORD_GPU_ENTRY,
    RECORD_KERNEL_TOTAL,
    RECORD_TYPE_COUNT,
};

enum module_kind {
    MODULE_FILE,
    MODULE_KERNEL,
    MODULE_VDSO,
    MODULE_GENERATED, /* code made at run time; its offsets are addresses */
    MODULE_UNKNOWN,   /* an address in no known mapping */
    MODULE_PYTHON,    /* a source file; see python_function_record */
    MODULE_KIND_COUNT,
};

struct start_record {
    const char *sampler;
    int64_t period_ns;
    int64_t sees_kernel;
    int64_t from_ns;  /* after the launch, from when it samples */
    int64_t until_ns; /* when it will stop; 0 for never */
};

/* Numbered from 0 in the order of their records. */
struct module_record {
    int64_t kind;
    const char *path;
    const char *build_id;   /* hexadecimal, or "" */
    int64_t size, mtime_ns; /* what identifies a file that has no build ID; 0 if never seen */
    /* For generated code and Python, mtime_ns is the time of the launch. */
    int64_t held_fd; /* the agent's descriptor of the file, or 0 */
};

/* An offset in a Python module is a function's plus a line. A function's offset follows from its
 * name and its first line, so all ranks agree on it. */
#define PYTHON_LINE_MASK ((INT64_C(1) << 24) - 1)
struct python_function_record {
    int64_t module, offset;
    const char *name, *qualified_name;
    int64_t first_line;
};

/* Opens a span of time, counted from the launch. The records up to the next bucket lie in it. */
struct bucket_record {
    int64_t start_ns, end_ns;
    int64_t lost_samples, throttled_ns;
    int64_t lost_stacks;  /* of samples that were kept */
    int64_t late_samples; /* whose moment the scheduler or the tick has chosen */
};

/* What samples may measure beside CPU time, which is metric 0. Numbered from 1 in the order of
 * their records. */
struct metric_record {
    const char *name, *unit;
};

/* A phase within those that were open around it. Numbered from 1 in the order of their records; in
 * any record, phase 0 is none. */
struct phase_record {
    int64_t parent;
    const char *name;
};

/* One named stretch of time, several short ones, or a further piece of a long one (count 0). */
struct span_record {
    int64_t pid, tid; /* tid is 0 for a whole process, and both are for the whole rank */
    const char *kind;
    const char *name; /* "" for the name of its phase */
    int64_t phase;    /* the one that it opens */
    int64_t start_ns, end_ns, count, inside_ns;
};

/* What a thread does, as the table `states` has it. Numbered from 1 in the order of their records;
 * in any record, state 0 is none. */
struct state_record {
    const char *kind, *call, *object, *path;
    int64_t size_bytes, cpu, allowed_cpus, is_alone, holds_lock;
};

/* The samples and stacks that follow are of this thread, phase, metric and state. */
struct thread_record {
    int64_t pid, tid;
    int64_t phase, metric, state;
};

struct samples_record {
    int64_t module, offset;
    int64_t count, weight_ns;
};

/* A node of the bucket's call tree. Nodes are numbered from 1 in each bucket, and 0 is the root.
 * A caller's offset lies inside its call instruction. */
struct frame_record {
    int64_t parent;
    int64_t module, offset;
};

struct stacks_record {
    int64_t frame; /* the innermost */
    int64_t cut;   /* unwinding stopped before the thread's first function */
    int64_t count, weight_ns;
};

struct end_record {
    int64_t processes;              /* seen by the sampler */
    int64_t outlived;               /* of those, still running when the command ended */
    int64_t cpu_ns, peak_rss_bytes; /* the agent's own */
    const char *outlived_names;
};

enum {
    PAIR_REGISTERS = 16, /* the general ones of x86-64, in DWARF's order */
    PAIR_STACK_WORDS = 64,
    PAIR_UNIT_WEIGHT = 16,
};

/* Two close samples of one thread, with no context switch between them. */
struct pair_head {
    int64_t weight; /* for how many pairs it stands, times PAIR_UNIT_WEIGHT */
    int64_t spacing_ns;
    struct {
        int64_t module, offset;
    } places[2];
};

/* A pair whose first sample lies in a one-block loop, as symbols/loops/pair.h derives it. */
struct progress_record {
    struct pair_head head;
    uint64_t changed_stack; /* a bit for each word from the stack pointer up */
    uint64_t changed_registers;
    int64_t stays_in_loop, remaining[2];
    uint64_t stack_distances[PAIR_REGISTERS];
    int64_t phase;
};

/* Follows it for each of the loop's streams: the address at which that will end. */
struct stream_end_record {
    uint64_t first;  /* as the first sample tells it */
    uint64_t change; /* its exclusive or with what the second sample tells */
};

/* The accesses that follow are this walk's. */
struct walk_record {
    int64_t pid, tid, phase;
    int64_t module, offset;
    int64_t spacing_ns;
    struct walk_facts facts;
};

/* In a traced job, when each sample of CPU time was taken. */
struct sample_time_record {
    int64_t time_ns; /* from the launch */
    int64_t module, offset;
};

/* Release 0.1.0 wrote the registers themselves. */
struct raw_pair_record {
    struct pair_head head;
    uint64_t registers[PAIR_REGISTERS]; /* of the first sample */
    uint64_t changes[PAIR_REGISTERS];   /* exclusive or with those of the second sample */
    uint64_t changed_stack;
};

struct interrupt_record {
    int64_t cost_ns;
};

/* Numbered from 0 in the order of their records. */
struct work_event_record {
    const char *name, *work, *caveat;
    int64_t weight, period;
};

struct work_samples_record {
    int64_t event;
    int64_t module, offset;
    int64_t count;
    int64_t phase;
};

/* Since the launch. The event was counting for running_ns of the application's task_ns. */
struct work_total_record {
    int64_t event;
    int64_t count, running_ns, task_ns;
};

/* Begins every block: the rank whose records it holds. Several may share a journal. */
struct author_record {
    int64_t rank;
    int64_t writer;            /* drawn at random; 0 in release 0.1.0, which repeats nothing */
    int64_t first_declaration; /* how many the writer made before this block's first */
};

/* From firn, before the agent's records. All numbering starts anew, as a rank may be restarted. */
struct launch_record {
    const char *host;
    int64_t ranks, ranks_on_node; /* each is 0 if the launcher does not tell */
    int64_t wall_ns;              /* CLOCK_REALTIME */
    const char *step;             /* the name of a script's launch, or "" */
};

/* From firn, with the kernel's accounting of the application. */
struct ending_record {
    int64_t exit_code, signal;
    int64_t wall_ns, user_ns, system_ns, peak_rss_bytes;
};

struct degradation_record {
    const char *name, *reason;
    const char *remedy; /* empty for the usual one */
};

/* Numbered from 0 in the order of their records. The caveat of one without points is the cause. */
struct series_record {
    const char *name, *unit, *caveat;
    int64_t is_gauge, requested;
};

/* The points that follow were read at this time, counted from the launch. */
struct reading_record {
    int64_t time_ns;
};

/* A counter's total since the launch, or a gauge's level. */
struct point_record {
    int64_t series, value;
};

/* So far the event had a counter for running_ns of enabled_ns. Its points are already scaled. */
struct coverage_record {
    int64_t series, running_ns, enabled_ns;
};

/* This and the next two hold totals since the launch: a later one replaces an earlier one. */
struct mpi_state_record {
    int64_t world_rank, world_size; /* 0 without an adapter */
    int64_t threads;
    int64_t opened_ns, until_ns, busy_ns; /* from MPI_Init to MPI_Finalize, or to now */
    const char *inside, *library, *problem;
    /* The sites that follow were read at read_ns. The reading before that was at since_ns. */
    int64_t since_ns, read_ns;
};

/* Numbered from 0 in the order of their first records, as are links. */
struct mpi_site_record {
    int64_t id;
    const char *function;
    int64_t module, offset;
    int64_t count, bytes, time_ns;
    int64_t phase;
};

struct mpi_link_record {
    int64_t id, site, peer;
    int64_t messages, bytes, time_ns;
};

/* Begins what a node's sensors have read. Their numbering starts anew. */
struct sensor_host_record {
    const char *host;
};

/* Numbered from 0 in the order of their records. */
struct sensor_record {
    const char *metric, *labels;
};

/* The levels that follow were read then. */
struct round_record {
    int64_t wall_ns;
    int64_t width_ns; /* the time between rounds; 0 for an event, which is always kept */
};

struct level_record {
    int64_t sensor, value; /* by real_to_field */
};

struct sensor_note_record {
    const char *text;
};

/* It lies in the next bucket. The counts that follow are this episode's. */
struct episode_record {
    int64_t anchor_module, anchor_offset; /* the module is -1 for a window */
    struct episode_facts facts;
    int64_t phase;
};

struct counts_record {
    int64_t module, offset;
    struct counts counts;
};

/* It may come before or after the records that have this name. */
struct gpu_name_record {
    int64_t name;
    const char *text;
};

/* As wire/gpu.h has it, with times that count from the launch. */
struct gpu_entry_record {
    int64_t kind, pid, name, place, stream, correlation;
    int64_t start_ns, duration_ns, bytes; /* the bytes have 1 added, so that 0 is none */
    const char *text;
};

/* What a kernel has added on one device since its last such record, whether or not the timeline has
 * it. The name 0 stands for records that were dropped. */
struct kernel_total_record {
    int64_t pid, device, name;
    int64_t time_ns, count, duration_ns;
};

/* Reversed, a round number's zeros make its varint short. */
static inline int64_t real_to_field(double real)
{
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return (int64_t)__builtin_bswap64(bits);
}

static inline double real_of_field(int64_t field)
{
    double real;
    memcpy(&real, &(uint64_t){__builtin_bswap64((uint64_t)field)}, sizeof real);
    return real;
}

struct record {
    enum record_type type;
    union {
        struct start_record start;
        struct module_record module;
        struct bucket_record bucket;
        struct thread_record thread;
        struct samples_record samples;
        struct frame_record frame;
        struct stacks_record stacks;
        struct end_record end;
        struct raw_pair_record raw_pair;
        struct progress_record progress;
        struct stream_end_record stream_end;
        struct interrupt_record interrupt;
        struct work_event_record work_event;
        struct work_samples_record work_samples;
        struct work_total_record work_total;
        struct author_record author;
        struct launch_record launch;
        struct ending_record ending;
        struct degradation_record degradation;
        struct series_record series;
        struct reading_record reading;
        struct point_record point;
        struct coverage_record coverage;
        struct mpi_state_record mpi_state;
        struct mpi_site_record mpi_site;
        struct mpi_link_record mpi_link;
        struct sensor_host_record sensor_host;
        struct sensor_record sensor;
        struct round_record round;
        struct level_record level;
        struct sensor_note_record sensor_note;
        struct episode_record episode;
        struct counts_record counts;
        struct metric_record metric;
        struct phase_record phase;
        struct span_record span;
        struct state_record state;
        struct walk_record walk;
        struct access_facts access;
        struct sample_time_record sample_time;
        struct python_function_record python_function;
        struct gpu_name_record gpu_name;
        struct gpu_entry_record gpu_entry;
        struct kernel_total_record kernel_total;
    };
};

#endif
