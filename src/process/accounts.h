/* The kernel's accounts of a process with its descendants: from /proc while it runs, and from its
 * parent's wait once it has ended. */
#ifndef FIRN_PROCESS_ACCOUNTS_H
#define FIRN_PROCESS_ACCOUNTS_H

#include <sys/resource.h>
#include <sys/types.h>

#include "base/map.h"
#include "process/procfs.h"
#include "wire/agent_link.h"

/* What must be remembered between readings. A zeroed one is new. */
struct process_tree {
    struct map threads; /* the kernel forgets the context switches of one that has ended */
    int64_t switches;
    pid_list pids; /* as of the last walk */
    int64_t walk_at_ns;
};

struct accounts accounts_unknown(void);
void accounts_add(struct accounts *sum, const struct accounts *part);
/* With the children that it has waited for. Context switches are the tree's to count. */
struct accounts accounts_of_process(pid_t pid, const struct proc_stat *stat);

/* Adds to the processes their descendants, each once, and counts the switches of them all. */
void process_tree_walk(struct process_tree *tree, pid_list *pids);
/* False if the process has ended. Among very many threads, it looks for new processes and counts
 * switches only as often as takes `most_cost` of a core. */
bool accounts_of_tree(struct process_tree *tree, pid_t root, double most_cost,
                      struct accounts *accounts);
void process_tree_free(struct process_tree *tree);

/* Call before the wait and pass the result on after it: the kernel adds a child's I/O to its
 * parent's. Neither allocates. */
struct accounts accounts_before_wait(void);
struct accounts accounts_after_wait(const struct accounts *before, const struct rusage *usage);

#endif
