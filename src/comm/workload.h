/* What one rank does: the nodes of its trace as tasks, and the order among them. */
#ifndef FIRN_COMM_WORKLOAD_H
#define FIRN_COMM_WORKLOAD_H

#include "base/array.h"
#include "base/file.h"
#include "base/pool.h"
#include "comm/collective.h"
#include "comm/picoseconds.h"
#include "run/degradation.h"

#define MOST_TRANSFER_BYTES (INT64_C(1) << 44)
#define EVERYONE "0" /* the process group of all ranks */
#define NO_DOUBT DEGRADATION_KIND_COUNT

enum task_kind {
    TASK_DELAY, /* takes its time, if any, and is no computation */
    TASK_HOST,
    TASK_DEVICE,
    TASK_SEND,
    TASK_RECEIVE,
    TASK_COLLECTIVE,
};

struct task {
    uint64_t id;
    const char *name, *group; /* pooled. A send may have no group */
    int64_t duration_ps, bytes;
    union {
        struct { /* a send or a receive */
            int32_t peer, tag;
        };
        struct {          /* a collective, as it is read */
            int32_t root; /* its rank, or -1 */
            enum collective collective;
        };
        struct { /* a collective, once the simulator has matched it with those of other ranks */
            int32_t member; /* the rank's index in the group */
            uint32_t operation;
        };
    };
    enum task_kind kind;
    uint32_t predecessors;    /* how many tasks it waits for */
    uint32_t first_successor; /* index into `successors`; the next task's is the end */
    uint32_t sizes;      /* for an all-to-all: its list's index in the workload's `sizes`, or 0 */
    bool keeps_duration; /* a collective that waits for its members, and then only takes its time */
};

/* What is needed of a node only until it is linked. */
struct listing {
    uint32_t data, control, end; /* indices into `listed`: data, then control dependencies */
    uint32_t idle_dimensions;    /* a bit for each that involved_dim leaves out */
    uint64_t stream;             /* 0 for none */
};

/* A zeroed one is empty. */
struct workload {
    ARRAY(struct task) tasks; /* in the order of the file */
    uint32_t *successors, successor_count;
    ARRAY(uint64_t) listed; /* ids, as the trace has them */
    ARRAY(struct listing) listings;
    struct buffer declared_groups; /* JSON lists, each ended by a NUL */
    ARRAY(int64_t) sizes;          /* lists of comm_sizes, each behind its length */
    uint64_t last_id;
    bool is_measured;       /* the trace was recorded by PyTorch */
    bool has_process_group; /* PyTorch's process group launches the collectives */
};

/* How nodes become tasks. */
struct reading_rules {
    int32_t rank, ranks;
    double scale;                  /* of sizes and durations */
    double slowdown;               /* of computations */
    double flop_rate, memory_rate; /* the roofline of device tasks; 0 keeps their durations */
    bool replays_only;             /* nothing communicates or shares */
    struct pool *strings;
    /* `doubt` is the degradation that the warning causes, or NO_DOUBT. */
    void (*warn)(void *context, enum degradation_kind doubt, const char *text);
    void *context;
};

int workload_read(struct workload *workload, const struct buffer *trace,
                  const struct reading_rules *rules, struct error *err);

typedef ARRAY(uint32_t) task_list;

/* Repairs the dependencies and links the tasks by them. The tasks of a stream run in sequence, and
 * with `chains_groups` so do those of a group. `order` gets the order of issue. */
int workload_link(struct workload *workload, bool chains_groups, task_list *order,
                  const struct reading_rules *rules, struct error *err);
/* The end of a task's successors. */
uint32_t workload_successors_end(const struct workload *workload, uint32_t task);
void workload_forget_listings(struct workload *workload);
void workload_free(struct workload *workload);

/* "node 12 `name`" */
struct path task_label(const struct task *task);
/* A collective's task keeps the size of the trace, and is scaled when it is expanded. */
int64_t scaled_bytes(int64_t bytes, double scale);

#endif
