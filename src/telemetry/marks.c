#include "telemetry/marks.h"

#include "base/memory.h"
#include "base/text.h"

const struct own_mark own_marks[] = {
    {"rmsjob_info", {"rmsjob_info", "omnistat_info"}},
    {"firn_job_info", {"firn_sensor_up"}},
    {0},
};

/* Each is one field, under its two names. A GPU in MIG mode lacks the first. */
static const char *const ranks[] = {
    "DCGM_FI_DEV_GPU_UTIL* rocm_utilization_percentage",
    "DCGM_FI_DEV_POWER_USAGE DCGM_FI_DEV_BOARD_POWER_WATTS",
    "DCGM_FI_PROF_GR_ENGINE_*",
    "DCGM_FI_DEV_GPU_TEMP DCGM_FI_DEV_GPU_TEMP_CELSIUS",
    "DCGM_FI_DEV_*ENERGY*",
};

const char *const job_labels[] = {"hpc_job", "jobid", NULL};

static bool is_own_mark(const char *metric)
{
    const struct own_mark *mark = own_marks;
    while (mark->metric && !text_equal(mark->metric, metric))
        mark++;
    return mark->metric;
}

const char *const *labels_of_mark(const char *metric)
{
    static const char *const own_labels[] = {"jobid", NULL};
    return is_own_mark(metric) ? own_labels : job_labels;
}

const char *series_job(const struct series *series)
{
    const char *job = NULL;
    for (const char *const *label = job_labels; *label && !job; label++)
        job = series_label(series, *label);
    return job;
}

bool metric_may_mark(const char *metric)
{
    return is_own_mark(metric) || text_matches_any(metric, "DCGM_* node_* rocm_*");
}

int rank_of_mark(const char *metric)
{
    size_t rank = 0;
    while (rank < COUNT_OF(ranks) && !text_matches_any(metric, ranks[rank]))
        rank++;
    return is_own_mark(metric) ? -1 : (int)rank;
}

static int by_rank(const void *a_pointer, const void *b_pointer)
{
    const char *a = *(const char *const *)a_pointer, *b = *(const char *const *)b_pointer;
    int order = COMPARE(rank_of_mark(a), rank_of_mark(b));
    return order ? order : strcmp(a, b);
}

void marks_choose(text_list *metrics, size_t fields)
{
    size_t kept = 0, taken = 0;
    int last_rank = -1;
    array_sort(metrics, by_rank);
    array_each (metric, metrics) {
        int rank = rank_of_mark(*metric);
        if (!metric_may_mark(*metric))
            continue;
        taken += rank != last_rank || rank == (int)COUNT_OF(ranks);
        last_rank = rank;
        if (taken <= fields)
            metrics->items[kept++] = *metric;
    }
    metrics->count = kept;
}
