/* The processes and threads of the application, as /proc shows them. */
#ifndef FIRN_PTRACE_TASKS_H
#define FIRN_PTRACE_TASKS_H

#include "base/map.h"
#include "ptrace/mappings.h"
#include "ptrace/thread.h"

/* The search for Python in one image of a process. */
struct python_search {
    struct interpreter *interpreter; /* NULL unless one was found that can be read */
    bool is_over;
    int64_t image, virtual_bytes; /* as of the last attempt */
    int64_t spent_ns, due_ns;
};

struct process {
    pid_t key, parent;
    int64_t examined_stack; /* identifies the exec for which `checks_leaks` holds */
    bool checks_leaks;
    pid_t inspector; /* a child that shares its memory and will attach to its threads, or 0 */
    struct mappings mappings;
    struct traffic traffic;
    struct python_search python;
    int64_t most_virtual_bytes;
    int64_t sampled_ns, known_cpu_ns;  /* for weights.c */
    int64_t busy_cpu_ns, other_cpu_ns; /* of its busy threads, and the rest; for rota.c */
};

struct tasks {
    struct map processes, threads;
    pid_list fresh;          /* the threads that were added since the rota last asked */
    struct mailbox *mailbox; /* the timer's, which is told of processes and their code; or NULL */
    const char *marker;      /* NAME=VALUE in the environment of the application's processes */
    pid_list ancestors;      /* of firn */
    int last_pid_fd, own_sched_fd;
    int64_t last_pid, walk_at_ns;
    bool last_was_absent, may_have_missed;
};

void tasks_init(struct tasks *tasks, pid_t root, struct mailbox *mailbox, const char *marker);
/* For a root that ran before: finds its tasks, and leaves out the time that they have used. */
void tasks_take_baseline(struct tasks *tasks);
void tasks_free(struct tasks *tasks);
/* Adds new processes and threads. It costs one small read while nothing starts. */
void tasks_discover(struct tasks *tasks);
/* The last thread in the map moves into the forgotten one's place. */
void tasks_forget(struct tasks *tasks, struct thread *thread);

/* Both return NULL for one that is not followed. */
static inline struct thread *tasks_thread(const struct tasks *tasks, pid_t tid)
{
    return map_find(&tasks->threads, &tid);
}

static inline struct process *tasks_process(const struct tasks *tasks, pid_t pid)
{
    return map_find(&tasks->processes, &pid);
}

static inline bool tasks_are_crowd(const struct tasks *tasks)
{
    const size_t few_threads = 32;
    return tasks->threads.count > few_threads;
}

/* Call it before a stack with that address and time is posted. */
void tasks_tell_mappings(struct tasks *tasks, const struct thread *thread, uint64_t address,
                         int64_t time_ns);

#endif
