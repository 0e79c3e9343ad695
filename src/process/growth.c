#include "process/growth.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"

struct totals {
    struct accounts accounts;
    int64_t system_ticks;
};

/* A process as it was last read. Its totals include the children that it has waited for. */
struct member {
    pid_t key, parent;
    int64_t start_ticks;
    struct totals totals;
    int64_t children_faults;
    int64_t unclaimed_faults; /* by which those have grown since the reading before */
};

struct growth {
    struct process_tree tree;
    struct map members;
    struct totals first, last;
    struct totals departed; /* of those that are gone, and that no member has waited for */
    int64_t last_ns, resident_bytes, peak_rss_bytes;
};

static void add_totals(struct totals *sum, const struct totals *part)
{
    accounts_add(&sum->accounts, &part->accounts);
    sum->system_ticks += part->system_ticks;
}

static const struct member *find_same(const struct map *members, pid_t pid, int64_t start_ticks)
{
    const struct member *member = map_find(members, &pid);
    return member && member->start_ticks == start_ticks ? member : NULL;
}

static bool read_stat(pid_t pid, struct proc_stat *stat)
{
    return proc_stat_read(pid, stat) && stat->state != 'X'; /* its parent has its accounts now */
}

static bool is_there(const struct member *member)
{
    struct proc_stat stat;
    return read_stat(member->key, &stat) && stat.field[STAT_START] == member->start_ticks;
}

static void read_member(const struct growth *growth, pid_t pid, struct map *members)
{
    struct proc_stat stat;
    if (!read_stat(pid, &stat))
        return;
    const int64_t *field = stat.field;
    struct member *member = map_add(members, &pid, NULL);
    *member = (struct member){
        .key = pid,
        .parent = (pid_t)field[STAT_PARENT],
        .start_ticks = field[STAT_START],
        .totals = {accounts_of_process(pid, &stat),
                   field[STAT_SYSTEM] + field[STAT_CHILDREN_SYSTEM]},
        .children_faults = field[STAT_CHILDREN_MINOR],
        .unclaimed_faults = field[STAT_CHILDREN_MINOR],
    };
    const struct member *before = find_same(&growth->members, pid, member->start_ticks);
    if (!before)
        return;
    member->unclaimed_faults -= before->children_faults;
    for (int i = 0; i < ACCOUNT_COUNT; i++) /* only root may read a zombie's I/O */
        if (member->totals.accounts.totals[i] == UNKNOWN_COUNT)
            member->totals.accounts.totals[i] = before->totals.accounts.totals[i];
}

/* One that is waited for during a pass may be in its parent's accounts too, or in neither. So the
 * pass is repeated without it. */
static struct map read_members(const struct growth *growth, pid_list *pids)
{
    struct map members = MAP_OF(struct member);
    for (size_t listed = SIZE_MAX; pids->count < listed;) {
        listed = pids->count;
        map_clear(&members);
        array_each (pid, pids)
            read_member(growth, *pid, &members);
        pids->count = 0;
        map_each (struct member, member, &members)
            if (is_there(member))
                *array_push(pids) = member->key;
    }
    return members;
}

/* Whether its accounts have passed to its nearest living ancestor. They have not if it was an
 * orphan, or if its parent ignores SIGCHLD. Page faults tell, as they are counted exactly. */
static bool was_waited_for(const struct growth *growth, const struct member *gone,
                           const struct map *members)
{
    struct member *heir = NULL;
    const struct member *at = gone;
    for (size_t steps = growth->members.count; at && !heir && steps > 0; steps--) {
        heir = map_find(members, &at->parent);
        at = map_find(&growth->members, &at->parent);
    }
    int64_t faults = gone->totals.accounts.totals[SOURCE_MINOR_FAULTS];
    if (!heir || heir->unclaimed_faults < faults)
        return false;
    heir->unclaimed_faults -= faults;
    return true;
}

static void take_reading(struct growth *growth, pid_list *pids)
{
    process_tree_walk(&growth->tree, pids);
    struct map members = read_members(growth, pids);
    array_free(pids);
    map_each (struct member, known, &growth->members)
        if (!find_same(&members, known->key, known->start_ticks) &&
            !was_waited_for(growth, known, &members))
            add_totals(&growth->departed, &known->totals);
    map_free(&growth->members);
    growth->members = members;

    growth->last = growth->departed;
    int64_t *totals = growth->last.accounts.totals;
    totals[SOURCE_RESIDENT_BYTES] = 0;
    map_each (struct member, member, &members) {
        add_totals(&growth->last, &member->totals);
        if (member->totals.accounts.totals[SOURCE_RESIDENT_BYTES] > growth->peak_rss_bytes)
            growth->peak_rss_bytes = member->totals.accounts.totals[SOURCE_RESIDENT_BYTES];
    }
    totals[SOURCE_SWITCHES] = growth->tree.switches;
    if (totals[SOURCE_RESIDENT_BYTES] > 0)
        growth->resident_bytes = totals[SOURCE_RESIDENT_BYTES];
}

struct growth *growth_begin(pid_t root)
{
    struct growth *growth = memory_new(1, sizeof *growth);
    *growth = (struct growth){.members = MAP_OF(struct member), .departed = {accounts_unknown()}};
    pid_list pids = {0};
    *array_push(&pids) = root;
    take_reading(growth, &pids);
    growth->first = growth->last;
    growth->last_ns = now_ns();
    return growth;
}

void growth_free(struct growth *growth)
{
    if (!growth)
        return;
    process_tree_free(&growth->tree);
    map_free(&growth->members);
    free(growth);
}

static int64_t grown(const struct growth *growth, enum counter_source source)
{
    int64_t first = growth->first.accounts.totals[source];
    int64_t last = growth->last.accounts.totals[source];
    if (first == UNKNOWN_COUNT || last == UNKNOWN_COUNT)
        return UNKNOWN_COUNT;
    return last > first ? last - first : 0;
}

struct accounts growth_read(struct growth *growth)
{
    /* Every member is a root, so that an orphan stays one. */
    pid_list pids = {0};
    map_each (struct member, member, &growth->members)
        if (is_there(member))
            *array_push(&pids) = member->key;
    take_reading(growth, &pids);
    growth->last_ns = now_ns();
    struct accounts accounts;
    for (enum counter_source source = 0; source < ACCOUNT_COUNT; source++)
        accounts.totals[source] = grown(growth, source);
    accounts.totals[SOURCE_RESIDENT_BYTES] = growth->resident_bytes;
    return accounts;
}

/* CPU time is exact, but the kernel tells its own share of it in ticks. */
struct usage growth_usage(const struct growth *growth)
{
    int64_t cpu_ns = grown(growth, SOURCE_CPU_NS);
    int64_t ticks = growth->last.system_ticks - growth->first.system_ticks;
    int64_t system_ns = ticks > 0 ? ticks * (NS_PER_S / sysconf(_SC_CLK_TCK)) : 0;
    cpu_ns = cpu_ns > 0 ? cpu_ns : 0;
    system_ns = system_ns < cpu_ns ? system_ns : cpu_ns;
    return (struct usage){growth->last_ns, cpu_ns - system_ns, system_ns, growth->peak_rss_bytes};
}
