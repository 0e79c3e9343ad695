#include "process/accounts.h"

#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"

enum {
    FEW_THREADS = 256
};

struct known_thread {
    int64_t key, switches;
};

static void add_known(int64_t *total, int64_t part)
{
    if (part != UNKNOWN_COUNT)
        *total = *total == UNKNOWN_COUNT ? part : *total + part;
}

struct accounts accounts_unknown(void)
{
    struct accounts accounts;
    for (int i = 0; i < ACCOUNT_COUNT; i++)
        accounts.totals[i] = UNKNOWN_COUNT;
    return accounts;
}

/* Returns how many bytes it has read from /proc. */
static ssize_t add_io(struct accounts *accounts, pid_t pid)
{
    struct proc_text file;
    ssize_t size = proc_read(path_of("/proc/%d/io", pid), &file);
    add_known(&accounts->totals[SOURCE_READ_BYTES], proc_number(&file, "rchar:"));
    add_known(&accounts->totals[SOURCE_WRITTEN_BYTES], proc_number(&file, "wchar:"));
    return size;
}

void accounts_add(struct accounts *sum, const struct accounts *part)
{
    for (int i = 0; i < ACCOUNT_COUNT; i++)
        add_known(&sum->totals[i], part->totals[i]);
}

struct accounts accounts_of_process(pid_t pid, const struct proc_stat *stat)
{
    struct accounts accounts = accounts_unknown();
    int64_t cpu_ns = proc_cpu_ns(pid);
    if (cpu_ns < 0)
        return accounts;
    const int64_t *field = stat->field;
    int64_t *totals = accounts.totals;
    int64_t children_ticks = field[STAT_CHILDREN_USER] + field[STAT_CHILDREN_SYSTEM];
    totals[SOURCE_CPU_NS] = cpu_ns + children_ticks * (NS_PER_S / sysconf(_SC_CLK_TCK));
    totals[SOURCE_RESIDENT_BYTES] = field[STAT_RESIDENT_PAGES] * sysconf(_SC_PAGESIZE);
    totals[SOURCE_MINOR_FAULTS] = field[STAT_MINOR] + field[STAT_CHILDREN_MINOR];
    totals[SOURCE_MAJOR_FAULTS] = field[STAT_MAJOR] + field[STAT_CHILDREN_MAJOR];
    totals[SOURCE_FAULTS] = totals[SOURCE_MINOR_FAULTS] + totals[SOURCE_MAJOR_FAULTS];
    add_io(&accounts, pid);
    return accounts;
}

static void add_thread(struct process_tree *tree, struct map *seen, pid_t pid, int64_t tid)
{
    struct proc_text file;
    proc_read(path_of("/proc/%d/task/%d/status", pid, (int)tid), &file);
    const struct known_thread *before = map_find(&tree->threads, &tid);
    int64_t known = before ? before->switches : 0;
    int64_t switches = proc_number(&file, "\nvoluntary_ctxt_switches:") +
                       proc_number(&file, "\nnonvoluntary_ctxt_switches:");
    switches = switches > known ? switches : known;
    tree->switches += switches - known;
    ((struct known_thread *)map_add(seen, &tid, NULL))->switches = switches;
}

void process_tree_walk(struct process_tree *tree, pid_list *pids)
{
    struct map seen = MAP_OF(struct known_thread);
    pid_list threads = {0};
    size_t kept = 0;
    for (size_t i = 0; i < pids->count; i++) {
        pid_t pid = pids->items[i];
        if (map_find(&seen, &(int64_t){pid}))
            continue;
        pids->items[kept++] = pid;
        threads.count = 0;
        proc_list_threads(pid, &threads);
        array_each (tid, &threads) {
            add_thread(tree, &seen, pid, *tid);
            proc_list_children(pid, *tid, pids);
        }
    }
    pids->count = kept;
    array_free(&threads);
    map_free(&tree->threads);
    tree->threads = seen;
}

bool accounts_of_tree(struct process_tree *tree, pid_t root, double most_cost,
                      struct accounts *accounts)
{
    if (now_ns() >= tree->walk_at_ns) {
        int64_t spent_ns = -thread_cpu_ns();
        tree->pids.count = 0;
        *array_push(&tree->pids) = root;
        process_tree_walk(tree, &tree->pids);
        spent_ns += thread_cpu_ns();
        tree->walk_at_ns = tree->threads.count > FEW_THREADS
                               ? now_ns() + (int64_t)((double)spent_ns / most_cost)
                               : 0;
    }
    *accounts = accounts_unknown();
    array_each (pid, &tree->pids) {
        struct proc_stat stat;
        if (!proc_stat_read(*pid, &stat))
            continue;
        struct accounts own = accounts_of_process(*pid, &stat);
        accounts_add(accounts, &own);
    }
    accounts->totals[SOURCE_SWITCHES] = tree->switches;
    return accounts->totals[SOURCE_RESIDENT_BYTES] > 0;
}

void process_tree_free(struct process_tree *tree)
{
    array_free(&tree->pids);
    map_free(&tree->threads);
}

struct accounts accounts_before_wait(void)
{
    struct accounts accounts = accounts_unknown();
    add_known(&accounts.totals[SOURCE_READ_BYTES], add_io(&accounts, getpid()));
    return accounts;
}

struct accounts accounts_after_wait(const struct accounts *before, const struct rusage *usage)
{
    struct accounts accounts = accounts_unknown();
    int64_t *totals = accounts.totals;
    if (add_io(&accounts, getpid()) > 0) {
        totals[SOURCE_READ_BYTES] -= before->totals[SOURCE_READ_BYTES];
        totals[SOURCE_WRITTEN_BYTES] -= before->totals[SOURCE_WRITTEN_BYTES];
    }
    totals[SOURCE_CPU_NS] = timeval_ns(usage->ru_utime) + timeval_ns(usage->ru_stime);
    totals[SOURCE_MINOR_FAULTS] = usage->ru_minflt;
    totals[SOURCE_MAJOR_FAULTS] = usage->ru_majflt;
    totals[SOURCE_FAULTS] = usage->ru_minflt + usage->ru_majflt;
    totals[SOURCE_SWITCHES] = usage->ru_nvcsw + usage->ru_nivcsw;
    return accounts;
}
