#include "sensors/visibility.h"

#include <ctype.h>
#include <limits.h>
#include <strings.h>

#include "base/text.h"
#include "process/scheduler.h"
#include "sensors/sensor.h"

#define SLURM_GPUS "SLURM_STEP_GPUS SLURM_JOB_GPUS"

static const struct runtime {
    const char *filters[FILTER_COUNT];
    /* On a node with NVIDIA GPUs, CUDA's variable is meant for those. */
    const char *filters_beside_nvidia[FILTER_COUNT];
    bool lists_whole_node; /* our sensor sees all GPUs, even inside a job's cgroup */
} runtimes[VENDOR_COUNT] = {
    [VENDOR_NVIDIA] = {{"CUDA_VISIBLE_DEVICES"}, {"CUDA_VISIBLE_DEVICES"}, false},
    [VENDOR_AMD] = {{"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES CUDA_VISIBLE_DEVICES"},
                    {"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"},
                    true},
};

static const char *keep(struct pool *strings, const char *list)
{
    return list ? pool_add_bytes(strings, list, PATH_MAX) : NULL;
}

/* A runtime numbers only the GPUs that its cgroup lets it see. So its filters mean nothing to us if
 * Slurm has given the process other GPUs than it has given us. */
struct gpu_visibility visibility_read(const struct buffer *environment, enum gpu_vendor vendor,
                                      bool is_of_run, struct pool *strings)
{
    const struct runtime *runtime = &runtimes[vendor];
    const char *const *filters =
        has_nvidia_driver() ? runtime->filters_beside_nvidia : runtime->filters;
    const char *of_node =
        !is_of_run || runtime->lists_whole_node ? environment_find(environment, SLURM_GPUS) : NULL;
    bool sees_as_we_do =
        !of_node || (is_of_run && text_equal(of_node, environment_find(NULL, SLURM_GPUS)));
    struct gpu_visibility visibility = {keep(strings, of_node)};
    for (size_t i = 0; sees_as_we_do && i < FILTER_COUNT; i++)
        visibility.filters[i] = keep(strings, environment_find(environment, filters[i]));
    return visibility;
}

/* An entry is an index, or the beginning of a UUID. */
static const struct seen_gpu *find_entry(const gpu_list *gpus, const char *entry, size_t length)
{
    char *end;
    size_t index = strtoul(entry, &end, 10);
    if (isdigit((unsigned char)*entry))
        return end == entry + length && index < gpus->count ? &gpus->items[index] : NULL;
    array_each (gpu, gpus)
        if (gpu->uuid && strncasecmp(entry, gpu->uuid, length) == 0)
            return gpu;
    return NULL;
}

/* As in CUDA and ROCm, a list ends at its first entry that names no GPU. */
static gpu_list choose(const gpu_list *gpus, const char *list)
{
    gpu_list chosen = {0};
    for (size_t length; *(list += strspn(list, ", ")); list += length) {
        length = strcspn(list, ", ");
        const struct seen_gpu *gpu = find_entry(gpus, list, length);
        if (!gpu)
            break;
        *array_push(&chosen) = *gpu;
    }
    return chosen;
}

/* Empty if there is no filter. */
static gpu_list apply_filters(const struct gpu_visibility *visibility, const gpu_list *gpus)
{
    gpu_list left = {0};
    for (size_t i = 0; i < FILTER_COUNT; i++) {
        if (!visibility->filters[i])
            continue;
        gpu_list chosen = choose(gpus, visibility->filters[i]);
        array_free(&left);
        left = chosen;
        gpus = &left;
    }
    return left;
}

bool visibility_includes(const struct gpu_visibility *visibility, const struct seen_gpu *gpu,
                         const struct readings *of_vendor)
{
    gpu_list given = apply_filters(visibility, &of_vendor->devices);
    if (!given.count && visibility->of_node)
        given = choose(&of_vendor->gpus, visibility->of_node);
    bool has = false;
    array_each (each, &given)
        has |= text_equal(each->id, gpu->id);
    array_free(&given);
    return has;
}
