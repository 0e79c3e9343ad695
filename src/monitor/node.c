#include "monitor/node.h"

#include <poll.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"
#include "sensors/visibility.h"

/* So that marks of no job cannot keep the sensors busy. */
#define LEAST_REST_NS (20 * NS_PER_MS)
#define LONGEST_SEARCH_NS (2 * NS_PER_S)
enum {
    MOST_LISTINGS_OF_A_SEARCH = 5,
    MOST_MARKS_OF_A_JOB = 64,
};

void node_open(struct node_view *node, const char *run, const struct job_process *only_job)
{
    struct sensor_options options = {run, only_job ? only_job->jobid : NULL};
    *node = (struct node_view){.sensor_pool = sensor_pool_open(&options), .only_job = only_job};
}

const struct readings *node_batch(const struct node_view *node, size_t number)
{
    return number < SENSOR_COUNT ? &node->sensors[number].latest : &node->derived;
}

static bool has_gpu(const struct job_process *process, const struct seen_gpu *gpu,
                    const struct readings *of_vendor)
{
    array_each (use, &of_vendor->uses)
        if (use->pid == process->pid && text_equal(use->gpu, gpu->id))
            return true;
    return visibility_includes(&process->visibility[gpu->vendor], gpu, of_vendor);
}

struct label_set {
    const char *key; /* pooled labels */
};

static bool is_first_time(struct map *seen, const char *key)
{
    bool added;
    map_add(seen, &key, &added);
    return added;
}

static void add_once(struct readings *out, struct map *seen, const char *labels)
{
    if (is_first_time(seen, labels))
        readings_add(out, METRIC_JOB, labels, 1);
}

static void add_job(struct readings *out, struct map *seen, const struct job_process *job)
{
    const char *key = readings_labels(out, "jobid", job->jobid, "user", job->user);
    if (is_first_time(seen, key))
        readings_add(out, METRIC_JOB,
                     readings_labels(out, "jobid", job->jobid, "user", job->user, "partition",
                                     job->partition, "nodes", job->nodes),
                     1);
}

static void add_jobs(struct node_view *node)
{
    struct readings *out = &node->derived;
    struct map seen = MAP_OF(struct label_set);
    if (node->only_job)
        add_job(out, &seen, node->only_job);
    /* Not every process of a job knows its size, so those that do speak first. */
    array_each (process, &node_batch(node, JOBS_SENSOR)->processes)
        if (!node->only_job && process->nodes)
            add_job(out, &seen, process);
    array_each (process, &node_batch(node, JOBS_SENSOR)->processes) {
        if (!node->only_job)
            add_job(out, &seen, process);
        for (size_t i = 0; i < SENSOR_COUNT; i++)
            array_each (gpu, &node_batch(node, i)->gpus)
                if (has_gpu(process, gpu, node_batch(node, i)))
                    add_once(out, &seen,
                             readings_labels(out, "jobid", process->jobid, "gpu", gpu->id, "rank",
                                             process->rank));
    }
    map_free(&seen);
}

/* Only a job's own user, or root, may speak for it. */
static bool is_of_a_job(const struct node_view *node, const struct kept_mark *kept)
{
    if (node->only_job)
        return kept->sender == node->only_job->uid || kept->sender == 0;
    array_each (process, &node_batch(node, JOBS_SENSOR)->processes)
        if (text_equal(process->jobid, kept->mark.jobid) &&
            (kept->sender == process->uid || kept->sender == 0))
            return true;
    return false;
}

void node_read(struct node_view *node, int64_t patience_ns)
{
    struct readings *out = &node->derived;
    readings_free(out);
    out->wall_ns = clock_ns(CLOCK_REALTIME);
    node->sensors = sensor_pool_read(node->sensor_pool, out->wall_ns, patience_ns);
    node->read_ns = now_ns();
    node->has_newcomer = false;
    for (const struct sensor_view *view = node->sensors; view < node->sensors + SENSOR_COUNT;
         view++) {
        node->has_newcomer |= view->is_first;
        if (view->is_present)
            readings_add(out, METRIC_SENSOR_UP, readings_labels(out, "sensor", view->name),
                         !view->problem && !view->is_overdue);
    }
    add_jobs(node);
    size_t still = 0;
    array_each (kept, &node->marks)
        if (is_of_a_job(node, kept))
            node->marks.items[still++] = *kept;
    node->marks.count = still;
    array_each (kept, &node->marks)
        if (mark_is_phase(&kept->mark))
            mark_add_reading(out, &kept->mark, true);
}

/* A mark may be the first thing that its job does. One more listing of the processes is not enough:
 * it may be under way already, or catch the job in an exec, when it has no environment. */
static void search_for_job(struct node_view *node, const struct kept_mark *kept)
{
    int64_t until_ns = now_ns() + LONGEST_SEARCH_NS;
    for (int listings = 0;
         !is_of_a_job(node, kept) && listings < MOST_LISTINGS_OF_A_SEARCH && ms_until(until_ns);) {
        int64_t listed_ns = node_batch(node, JOBS_SENSOR)->wall_ns;
        poll(NULL, 0, ms_until(node->read_ns + LEAST_REST_NS));
        node_read(node, NS_PER_S);
        listings += node_batch(node, JOBS_SENSOR)->wall_ns != listed_ns;
    }
}

/* A job has one phase, and one value of each figure of merit. */
static bool supersedes(const struct mark *mark, const struct mark *earlier)
{
    return mark_is_phase(mark) == mark_is_phase(earlier) &&
           (mark_is_phase(mark) || text_equal(mark->text, earlier->text));
}

void node_take_mark(struct node_view *node, const struct mark *mark, uid_t sender,
                    struct readings *out)
{
    struct kept_mark new = {*mark, sender}, *place = NULL;
    if (node->only_job)
        snprintf(new.mark.jobid, sizeof new.mark.jobid, "%s", node->only_job->jobid);
    else
        search_for_job(node, &new);
    if (!is_of_a_job(node, &new))
        return;
    size_t of_job = 0;
    array_each (kept, &node->marks) {
        if (!text_equal(kept->mark.jobid, new.mark.jobid))
            continue;
        of_job++;
        if (supersedes(mark, &kept->mark))
            place = kept;
    }
    out->wall_ns = clock_ns(CLOCK_REALTIME);
    if (place && mark_is_phase(mark) && !text_equal(place->mark.text, mark->text))
        mark_add_reading(out, &place->mark, false);
    mark_add_reading(out, &new.mark, true);
    if (place)
        *place = new;
    else if (of_job < MOST_MARKS_OF_A_JOB || mark_is_phase(mark))
        *array_push(&node->marks) = new;
}

void node_add_merits(const struct node_view *node, struct readings *out)
{
    array_each (kept, &node->marks)
        if (!mark_is_phase(&kept->mark))
            mark_add_reading(out, &kept->mark, true);
}
