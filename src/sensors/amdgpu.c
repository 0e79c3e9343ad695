/* AMD's GPUs, from the files of the amdgpu driver. They need no library and no permission. */
#include <string.h>

#include "base/file.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "sensors/amdgpu_throttle.h"
#include "sensors/files.h"
#include "sensors/integral.h"
#include "sensors/kfd.h"
#include "sensors/sensor.h"

enum {
    HWMON_TEMPERATURES = 3
};

struct gpu {
    const char *device, *hwmon, *address;
    const char *id, *model, *uuid, *vbios;
    const char *power, *die_heat, *memory_heat; /* files in hwmon */
    file_list error_files;
    struct integral energy;
    struct throttle_history throttling;
};

struct amd {
    const char *driver;
    ARRAY(struct gpu) gpus;
    struct buffer text;
    struct pool strings;
};

/* MI300 has no sensor at the edge, and on others the junction is allowed to be much hotter. */
static void find_hwmon(struct amd *amd, struct gpu *gpu)
{
    file_list folders = files_matching(path_join(gpu->device, "hwmon/hwmon*").text, &amd->strings);
    gpu->hwmon = folders.count ? *folders.items : gpu->device;
    array_free(&folders);
    gpu->power = files_exist(gpu->hwmon, "power1_average") ? "power1_average" : "power1_input";
    gpu->die_heat = gpu->memory_heat = "none";
    for (int i = HWMON_TEMPERATURES; i >= 1; i--) {
        const char *label = files_line(gpu->hwmon, path_of("temp%d_label", i).text, &amd->strings);
        const char *input = pool_printf(&amd->strings, "temp%d_input", i);
        if (text_equal(label, "mem"))
            gpu->memory_heat = input;
        else if (label)
            gpu->die_heat = input;
    }
}

/* As 0000:c1:00.0, or "". */
static const char *pci_address(struct amd *amd, const char *device)
{
    static const char key[] = "PCI_SLOT_NAME=";
    sysroot_read(path_join(device, "uevent").text, &amd->text);
    const char *at = strstr(buffer_text(&amd->text), key);
    at = at ? at + strlen(key) : "";
    return pool_add_bytes(&amd->strings, at, strcspn(at, "\n"));
}

static int by_address(const void *a_pointer, const void *b_pointer)
{
    const struct gpu *a = a_pointer, *b = b_pointer;
    int order = strcmp(a->address, b->address);
    return order ? order : strverscmp(a->device, b->device);
}

static void add_gpu(struct amd *amd, const char *device)
{
    struct pool *strings = &amd->strings;
    const char *name = files_line(device, "product_name", strings),
               *chip = files_line(device, "device", strings),
               *serial = files_line(device, "unique_id", strings);
    struct gpu gpu = {
        .device = device,
        .address = pci_address(amd, device),
        .model = name && *name ? name : pool_printf(strings, "AMD %s", chip ? chip : "GPU"),
        .uuid = serial ? pool_printf(strings, "GPU-%s", serial) : NULL,
        .vbios = files_line(device, "vbios_version", strings),
        .error_files = files_matching(path_join(device, "ras/*_err_count").text, strings),
    };
    find_hwmon(amd, &gpu);
    *array_push(&amd->gpus) = gpu;
}

static bool open_cards(void *state, const struct sensor_options *options, struct error *why_not)
{
    (void)options, (void)why_not;
    struct amd *amd = state;
    file_list found =
        files_matching("/sys/class/drm/card*/device/mem_info_vram_total", &amd->strings);
    array_each (path, &found)
        add_gpu(amd, pool_add(&amd->strings, path_parent(*path).text));
    array_free(&found);
    array_sort(&amd->gpus, by_address); /* as Slurm numbers them */
    const char *prefix = has_nvidia_driver() ? "amd" : "";
    array_each (gpu, &amd->gpus)
        gpu->id = pool_printf(&amd->strings, "%s%td", prefix, gpu - amd->gpus.items);
    amd->driver = files_line("/sys/module/amdgpu", "version", &amd->strings);
    if (!amd->driver) /* the driver came with the kernel */
        amd->driver = files_line("/proc/sys/kernel", "osrelease", &amd->strings);
    return amd->gpus.count;
}

static void read_levels(struct gpu *gpu, const char *labels, struct readings *out)
{
    double watts = files_number(gpu->hwmon, gpu->power) / 1e6;
    readings_add(out, METRIC_GPU_UTILIZATION, labels,
                 files_number(gpu->device, "gpu_busy_percent") / 100);
    readings_add_gpu_memory(out, labels, files_number(gpu->device, "mem_info_vram_used"),
                            files_number(gpu->device, "mem_info_vram_total"));
    readings_add(out, METRIC_GPU_POWER, labels, watts);
    readings_add(out, METRIC_GPU_ENERGY, labels, integral_add(&gpu->energy, watts));
    readings_add(out, METRIC_GPU_TEMPERATURE, labels,
                 files_number(gpu->hwmon, gpu->die_heat) / 1e3);
    readings_add(out, METRIC_GPU_MEMORY_TEMPERATURE, labels,
                 files_number(gpu->hwmon, gpu->memory_heat) / 1e3);
    readings_add(out, METRIC_GPU_CLOCK, labels, files_number(gpu->hwmon, "freq1_input"));
    readings_add(out, METRIC_GPU_MEMORY_CLOCK, labels, files_number(gpu->hwmon, "freq2_input"));
}

static void read_health(struct gpu *gpu, const char *labels, struct buffer *text,
                        struct readings *out)
{
    double corrected = gpu->error_files.count ? 0 : NAN, uncorrected = corrected;
    array_each (path, &gpu->error_files) {
        sysroot_read(*path, text);
        corrected += number_after(buffer_text(text), "ce:");
        uncorrected += number_after(buffer_text(text), "ue:");
    }
    readings_add(out, METRIC_GPU_CORRECTED, labels, corrected);
    readings_add(out, METRIC_GPU_UNCORRECTED, labels, uncorrected);
    readings_add(out, METRIC_GPU_PCIE_REPLAYS, labels,
                 files_number(gpu->device, "pcie_replay_count"));
    sysroot_read(path_join(gpu->device, "gpu_metrics").text, text);
    struct throttling held = amdgpu_throttling(text, &gpu->throttling);
    readings_add_throttling(out, gpu->id, held.power, held.thermal, held.hardware);
    readings_add(out, METRIC_GPU_UP, labels, files_exist(gpu->device, "mem_info_vram_total"));
}

/* All partitions but a card's first have render nodes that belong to no card. */
static const struct gpu *card_of(const struct amd *amd, const struct kfd_node *node)
{
    array_each (gpu, &amd->gpus)
        if (files_exist(gpu->device, path_join("drm", node->render_node).text))
            return gpu;
    array_each (gpu, &amd->gpus)
        if (text_starts_with(gpu->address, node->pci_slot))
            return gpu;
    return NULL;
}

/* Read at every reading, as partitions change between jobs. */
static void read_devices(const struct amd *amd, struct readings *out)
{
    kfd_node_list nodes = kfd_nodes(&out->strings);
    file_list processes = files_matching(KFD "/proc/*", &out->strings);
    array_each (node, &nodes) {
        const struct gpu *gpu = card_of(amd, node);
        *array_push(&out->devices) =
            (struct seen_gpu){VENDOR_AMD, gpu ? gpu->id : NULL, node->uuid};
        array_each (process, &processes)
            if (gpu && files_number(*process, node->memory_of_process) > 0)
                *array_push(&out->uses) =
                    (struct gpu_use){gpu->id, (pid_t)strtol(path_base(*process), NULL, 10)};
    }
    array_free(&processes);
    array_free(&nodes);
    if (!files_exist(KFD, "topology/nodes")) /* the bus's order is the best guess */
        array_each (gpu, &out->gpus)
            *array_push(&out->devices) = *gpu;
}

static void read_cards(void *state, struct readings *out)
{
    struct amd *amd = state;
    array_each (gpu, &amd->gpus) {
        const char *labels = readings_labels(out, "gpu", gpu->id);
        read_levels(gpu, labels, out);
        read_health(gpu, labels, &amd->text, out);
        readings_add(out, METRIC_GPU_INFO,
                     readings_labels(out, "gpu", gpu->id, "model", gpu->model, "driver",
                                     amd->driver, "vbios", gpu->vbios, "uuid", gpu->uuid),
                     1);
        *array_push(&out->gpus) = (struct seen_gpu){VENDOR_AMD, gpu->id, gpu->uuid};
    }
    read_devices(amd, out);
}

const struct sensor amdgpu_sensor = {"amdgpu", sizeof(struct amd), open_cards, read_cards};
