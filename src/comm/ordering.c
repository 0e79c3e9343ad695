/* From the dependencies that a trace lists to the ones that can be obeyed. */
#include <inttypes.h>

#include "base/heap.h"
#include "base/map.h"
#include "base/memory.h"
#include "comm/workload.h"

enum {
    MOST_SHOWN_OF_A_CYCLE = 20
};

struct edge {
    uint32_t predecessor, successor;
    bool is_control;
};

struct ordering {
    struct workload *workload;
    struct map ids; /* in the order of the tasks */
    ARRAY(struct edge) edges;
    uint32_t *waiting; /* for each task, after sorting: its predecessors that never became ready */
    size_t missing, own, repeated, control;
};

struct known_id {
    uint64_t key;
};

static int index_ids(struct ordering *ordering, struct error *err)
{
    array_each (task, &ordering->workload->tasks) {
        bool added;
        map_add(&ordering->ids, &task->id, &added);
        if (!added)
            return error_set(err, "two nodes have the id %" PRIu64 "; give each its own", task->id);
    }
    return 0;
}

static void collect_edges(struct ordering *ordering)
{
    const struct workload *workload = ordering->workload;
    /* For each task, its last successor plus 1, to find repeated dependencies. */
    uint32_t *last_successor = memory_new(workload->tasks.count + 1, sizeof *last_successor);
    for (uint32_t task = 0; task < workload->tasks.count; task++) {
        struct listing listing = workload->listings.items[task];
        for (uint32_t at = listing.data; at < listing.end; at++) {
            const struct known_id *known = map_find(&ordering->ids, &workload->listed.items[at]);
            uint32_t predecessor = known ? (uint32_t)map_index(&ordering->ids, known) : task;
            if (!known) {
                ordering->missing++;
            } else if (predecessor == task) {
                ordering->own++;
            } else if (last_successor[predecessor] == task + 1) {
                ordering->repeated++;
            } else {
                last_successor[predecessor] = task + 1;
                *array_push(&ordering->edges) =
                    (struct edge){predecessor, task, at >= listing.control};
            }
        }
    }
    free(last_successor);
}

static void drop_control_edges(struct ordering *ordering)
{
    size_t kept = 0;
    array_each (edge, &ordering->edges)
        if (!edge->is_control)
            ordering->edges.items[kept++] = *edge;
    ordering->control = ordering->edges.count - kept;
    ordering->edges.count = kept;
}

static void link_tasks(const struct ordering *ordering)
{
    struct workload *workload = ordering->workload;
    struct task *tasks = workload->tasks.items;
    array_each (task, &workload->tasks)
        task->predecessors = task->first_successor = 0;
    array_each (edge, &ordering->edges) {
        tasks[edge->successor].predecessors++;
        tasks[edge->predecessor].first_successor++;
    }
    workload->successor_count = 0;
    array_each (task, &workload->tasks)
        task->first_successor = workload->successor_count += task->first_successor;
    workload->successors = memory_resize(workload->successors, workload->successor_count + 1,
                                         sizeof *workload->successors);
    for (size_t i = ordering->edges.count; i-- > 0;)
        workload->successors[--tasks[ordering->edges.items[i].predecessor].first_successor] =
            ordering->edges.items[i].successor;
}

/* A topological sort, taking the lowest id among the ready tasks. False if there is a cycle. */
static bool sort_tasks(const struct ordering *ordering, task_list *order)
{
    const struct workload *workload = ordering->workload;
    const struct task *tasks = workload->tasks.items;
    heap ready = {0};
    link_tasks(ordering);
    order->count = 0;
    for (uint32_t task = 0; task < workload->tasks.count; task++)
        if ((ordering->waiting[task] = tasks[task].predecessors) == 0)
            heap_push(&ready, tasks[task].id, task);
    while (ready.count) {
        uint32_t task = *array_push(order) = (uint32_t)heap_pop(&ready).value;
        for (uint32_t at = tasks[task].first_successor,
                      end = workload_successors_end(workload, task);
             at < end; at++)
            if (--ordering->waiting[workload->successors[at]] == 0)
                heap_push(&ready, tasks[workload->successors[at]].id, workload->successors[at]);
    }
    array_free(&ready);
    return order->count == workload->tasks.count;
}

/* Every blocked task has a blocked predecessor, so following those leads into a cycle. */
static int tell_cycle(const struct ordering *ordering, struct error *err)
{
    const struct workload *workload = ordering->workload;
    uint32_t *predecessor_of = memory_new(workload->tasks.count + 1, sizeof *predecessor_of),
             first = 0;
    array_each (edge, &ordering->edges)
        if (ordering->waiting[edge->predecessor])
            predecessor_of[first = edge->successor] = edge->predecessor;
    for (size_t i = 0; i < workload->tasks.count; i++)
        first = predecessor_of[first];
    struct buffer text = {0};
    uint32_t task = first, shown = 0;
    do
        buffer_printf(&text, "%" PRIu64 " -> ", workload->tasks.items[task].id);
    while ((task = predecessor_of[task]) != first && ++shown < MOST_SHOWN_OF_A_CYCLE);
    error_set(err,
              "its data_deps form a cycle, in which each node waits for the next: %s%s%" PRIu64
              "; remove one of them",
              text.data, task == first ? "" : "... -> ", workload->tasks.items[first].id);
    buffer_free(&text);
    free(predecessor_of);
    return -1;
}

struct chain {
    struct chain_key {
        const char *group; /* pooled */
        uint64_t stream;
    } key;
    uint32_t last;
};

static void extend_chain(struct ordering *ordering, struct map *chains, struct chain_key key,
                         uint32_t task)
{
    bool added;
    struct chain *chain = map_add(chains, &key, &added);
    if (!added)
        *array_push(&ordering->edges) = (struct edge){chain->last, task};
    chain->last = task;
}

/* Receives join no chain: a library posts them together with the sends that they would hold up. */
static void chain_tasks(struct ordering *ordering, const task_list *order, bool chains_groups)
{
    struct map chains = MAP_OF(struct chain);
    array_each (index, order) {
        const struct task *task = &ordering->workload->tasks.items[*index];
        uint64_t stream = ordering->workload->listings.items[*index].stream;
        if (stream && task->kind != TASK_RECEIVE)
            extend_chain(ordering, &chains, (struct chain_key){NULL, stream}, *index);
        if (chains_groups && task->group &&
            (task->kind == TASK_COLLECTIVE || task->kind == TASK_SEND))
            extend_chain(ordering, &chains, (struct chain_key){task->group}, *index);
    }
    if (chains.count)
        link_tasks(ordering);
    map_free(&chains);
}

static bool links_streams(const struct ordering *ordering)
{
    const struct listing *listings = ordering->workload->listings.items;
    array_each (edge, &ordering->edges) {
        uint64_t one = listings[edge->predecessor].stream, other = listings[edge->successor].stream;
        if (one && other && one != other)
            return true;
    }
    return false;
}

/* PyTorch lets a collective wait for the kernels that were launched before it. Older traces do not
 * have these waits, without which gradients would be summed before they are computed. */
static void restore_waits(struct ordering *ordering, const task_list *order,
                          const struct reading_rules *rules)
{
    const struct workload *workload = ordering->workload;
    const uint32_t *kernel = NULL;
    size_t before = ordering->edges.count;
    array_each (index, order) {
        enum task_kind kind = workload->tasks.items[*index].kind;
        if (!workload->listings.items[*index].stream)
            continue;
        if (kind == TASK_COLLECTIVE && kernel)
            *array_push(&ordering->edges) = (struct edge){*kernel, *index};
        kernel = kind == TASK_DEVICE ? index : kernel;
    }
    if (ordering->edges.count > before)
        rules->warn(rules->context, DEGRADED_NOT_MODELLED,
                    "no dependency joins two streams, so each collective is taken to wait for the "
                    "kernel launched before it, and no kernel for a collective");
}

static void tell_dropped(const struct ordering *ordering, const struct reading_rules *rules)
{
    struct buffer text = {0};
    const struct {
        size_t count;
        const char *which;
    } kinds[] = {{ordering->missing, "that name no node"},
                 {ordering->own, "on the node itself"},
                 {ordering->repeated, "repeated"},
                 {ordering->control, "other ctrl_deps, as they form cycles"}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i].count)
            buffer_printf(&text, "%s%zu %s",
                          text.size ? ", " : "dependencies were dropped: ", kinds[i].count,
                          kinds[i].which);
    if (text.size)
        rules->warn(rules->context, NO_DOUBT, text.data);
    buffer_free(&text);
}

int workload_link(struct workload *workload, bool chains_groups, task_list *order,
                  const struct reading_rules *rules, struct error *err)
{
    struct ordering ordering = {workload, MAP_OF(struct known_id),
                                .waiting = memory_new(workload->tasks.count + 1, sizeof(uint32_t))};
    int result = index_ids(&ordering, err);
    if (result == 0)
        collect_edges(&ordering);
    if (result == 0 && !sort_tasks(&ordering, order)) {
        drop_control_edges(&ordering);
        result = sort_tasks(&ordering, order) ? 0 : tell_cycle(&ordering, err);
    }
    tell_dropped(&ordering, rules);
    if (result == 0 && workload->has_process_group && !links_streams(&ordering))
        restore_waits(&ordering, order, rules);
    if (result == 0)
        chain_tasks(&ordering, order, chains_groups);
    map_free(&ordering.ids);
    array_free(&ordering.edges);
    free(ordering.waiting);
    return result;
}
