/* NVIDIA's GPUs, through the library that comes with their driver. */
#include <dlfcn.h>

#include "sensors/files.h"
#include "sensors/integral.h"
#include "sensors/nvml_api.h"
#include "sensors/sensor.h"

enum {
    TEXT_BYTES = 96,
    MOST_PROCESSES = 512,
};

static struct {
    int (*init)(void);
    const char *(*describe)(int status);
    int (*driver)(char *text, unsigned size);
    int (*count)(unsigned *count);
    int (*handle)(unsigned index, void **gpu);
    int (*name)(void *gpu, char *text, unsigned size);
    int (*uuid)(void *gpu, char *text, unsigned size);
    int (*vbios)(void *gpu, char *text, unsigned size);
    int (*utilization)(void *gpu, struct nvml_utilization *percent);
    int (*memory_v2)(void *gpu, struct nvml_memory_v2 *bytes);
    int (*memory)(void *gpu, struct nvml_memory *bytes);
    int (*power)(void *gpu, unsigned *milliwatts);
    int (*energy)(void *gpu, uint64_t *millijoules);
    int (*temperature_v)(void *gpu, struct nvml_temperature *temperature);
    int (*temperature)(void *gpu, int sensor, unsigned *celsius);
    int (*fields)(void *gpu, int count, struct nvml_field *fields);
    int (*clock)(void *gpu, int which, unsigned *megahertz);
    int (*reasons)(void *gpu, uint64_t *bits);
    int (*errors)(void *gpu, int kind, int since, uint64_t *count);
    int (*remapped_rows)(void *gpu, unsigned *corrected, unsigned *uncorrected,
                         unsigned *is_pending, unsigned *has_failed);
    int (*replays)(void *gpu, unsigned *count);
    int (*processes)(void *gpu, unsigned *count, struct nvml_process *processes);
} nvml;

struct gpu {
    void *handle;
    const char *id, *model, *uuid, *vbios;
    bool counts_energy, is_lost;
    struct integral energy;
};

struct nvidia {
    char driver[TEXT_BYTES];
    ARRAY(struct gpu) gpus;
    struct pool strings;
};

bool has_nvidia_driver(void)
{
    return files_exist("/dev", "nvidiactl");
}

/* Of two names for one member, the newer comes first. */
static void find_functions(void *library)
{
#define FIND(member, name) \
    nvml.member = nvml.member ? nvml.member : (__typeof__(nvml.member))dlsym(library, "nvml" name)
    FIND(init, "Init_v2");
    FIND(describe, "ErrorString");
    FIND(driver, "SystemGetDriverVersion");
    FIND(count, "DeviceGetCount_v2");
    FIND(handle, "DeviceGetHandleByIndex_v2");
    FIND(name, "DeviceGetName");
    FIND(uuid, "DeviceGetUUID");
    FIND(vbios, "DeviceGetVbiosVersion");
    FIND(utilization, "DeviceGetUtilizationRates");
    FIND(memory_v2, "DeviceGetMemoryInfo_v2");
    FIND(memory, "DeviceGetMemoryInfo");
    FIND(power, "DeviceGetPowerUsage");
    FIND(energy, "DeviceGetTotalEnergyConsumption");
    FIND(temperature_v, "DeviceGetTemperatureV");
    FIND(temperature, "DeviceGetTemperature");
    FIND(fields, "DeviceGetFieldValues");
    FIND(clock, "DeviceGetClockInfo");
    FIND(reasons, "DeviceGetCurrentClocksEventReasons");
    FIND(reasons, "DeviceGetCurrentClocksThrottleReasons");
    FIND(errors, "DeviceGetTotalEccErrors");
    FIND(remapped_rows, "DeviceGetRemappedRows");
    FIND(replays, "DeviceGetPcieReplayCounter");
    FIND(processes, "DeviceGetComputeRunningProcesses_v3");
    FIND(processes, "DeviceGetComputeRunningProcesses_v2");
}

static bool succeeded(struct gpu *gpu, int status)
{
    gpu->is_lost |= status == NVML_GPU_LOST;
    return status == NVML_OK;
}

/* False if the library lacks the function, or it fails. */
#define ASK(gpu, function, ...) \
    (nvml.function && !(gpu)->is_lost && succeeded(gpu, nvml.function((gpu)->handle, __VA_ARGS__)))

static void add_gpu(struct nvidia *nvidia, int index)
{
    struct gpu gpu = {.id = pool_printf(&nvidia->strings, "%d", index)};
    char text[TEXT_BYTES + 1] = "";
    if (!succeeded(&gpu, nvml.handle((unsigned)index, &gpu.handle)) && !gpu.is_lost)
        return; /* it is not ours to see */
    gpu.model = ASK(&gpu, name, text, TEXT_BYTES) ? pool_add(&nvidia->strings, text) : NULL;
    gpu.uuid = ASK(&gpu, uuid, text, TEXT_BYTES) ? pool_add(&nvidia->strings, text) : NULL;
    gpu.vbios = ASK(&gpu, vbios, text, TEXT_BYTES) ? pool_add(&nvidia->strings, text) : NULL;
    gpu.counts_energy = ASK(&gpu, energy, &(uint64_t){0});
    *array_push(&nvidia->gpus) = gpu;
}

static bool open_library(void *state, const struct sensor_options *options, struct error *why_not)
{
    (void)options;
    struct nvidia *nvidia = state;
    void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (library)
        find_functions(library);
    if (!nvml.init || !nvml.count || !nvml.handle || !nvml.describe) {
        if (has_nvidia_driver())
            error_set(why_not, "NVIDIA's GPUs are not read, as libnvidia-ml.so.1 cannot be loaded");
        return false;
    }
    unsigned count = 0;
    int status = nvml.init();
    status = status == NVML_OK ? nvml.count(&count) : status;
    if (status != NVML_OK && status != NVML_NO_DRIVER)
        error_set(why_not, "NVIDIA's GPUs are not read, as NVML says: %s", nvml.describe(status));
    if (count && nvml.driver)
        nvml.driver(nvidia->driver, TEXT_BYTES - 1);
    for (int index = 0; index < (int)count; index++)
        add_gpu(nvidia, index);
    return nvidia->gpus.count;
}

static void read_activity(struct gpu *gpu, const char *labels, struct readings *out)
{
    struct nvml_utilization busy;
    struct nvml_memory_v2 memory = {NVML_VERSION_OF(memory, 2)};
    struct nvml_memory older;
    unsigned megahertz;
    if (ASK(gpu, utilization, &busy))
        readings_add(out, METRIC_GPU_UTILIZATION, labels, busy.gpu / 100.0);
    if (ASK(gpu, memory_v2, &memory))
        readings_add_gpu_memory(out, labels, (double)memory.used, (double)memory.total);
    else if (ASK(gpu, memory, &older))
        readings_add_gpu_memory(out, labels, (double)older.used, (double)older.total);
    if (ASK(gpu, clock, NVML_CLOCK_SM, &megahertz))
        readings_add(out, METRIC_GPU_CLOCK, labels, megahertz * 1e6);
    if (ASK(gpu, clock, NVML_CLOCK_MEMORY, &megahertz))
        readings_add(out, METRIC_GPU_MEMORY_CLOCK, labels, megahertz * 1e6);
}

static void read_power_and_heat(struct gpu *gpu, const char *labels, struct readings *out)
{
    unsigned milliwatts, celsius;
    uint64_t millijoules;
    struct nvml_temperature die = {NVML_VERSION_OF(die, 1), NVML_DIE};
    struct nvml_field memory = {NVML_FIELD_MEMORY_TEMPERATURE};
    double watts = ASK(gpu, power, &milliwatts) ? milliwatts / 1e3 : NAN;
    readings_add(out, METRIC_GPU_POWER, labels, watts);
    if (!gpu->counts_energy)
        readings_add(out, METRIC_GPU_ENERGY, labels, integral_add(&gpu->energy, watts));
    else if (ASK(gpu, energy, &millijoules))
        readings_add(out, METRIC_GPU_ENERGY, labels, (double)millijoules / 1e3);
    if (ASK(gpu, temperature_v, &die))
        readings_add(out, METRIC_GPU_TEMPERATURE, labels, die.celsius);
    else if (ASK(gpu, temperature, NVML_DIE, &celsius))
        readings_add(out, METRIC_GPU_TEMPERATURE, labels, celsius);
    /* A board without that sensor may give 0. */
    if (ASK(gpu, fields, 1, &memory) && memory.status == NVML_OK && memory.small)
        readings_add(out, METRIC_GPU_MEMORY_TEMPERATURE, labels, memory.small);
}

static void read_health(struct gpu *gpu, const char *labels, struct readings *out)
{
    uint64_t count, bits;
    unsigned unused[3], has_failed, replays;
    if (ASK(gpu, errors, NVML_CORRECTED, NVML_SINCE_DRIVER_LOAD, &count))
        readings_add(out, METRIC_GPU_CORRECTED, labels, (double)count);
    if (ASK(gpu, errors, NVML_UNCORRECTED, NVML_SINCE_DRIVER_LOAD, &count))
        readings_add(out, METRIC_GPU_UNCORRECTED, labels, (double)count);
    if (ASK(gpu, remapped_rows, &unused[0], &unused[1], &unused[2], &has_failed))
        readings_add(out, METRIC_GPU_REMAP_FAILED, labels, has_failed != 0);
    if (ASK(gpu, replays, &replays))
        readings_add(out, METRIC_GPU_PCIE_REPLAYS, labels, replays);
    if (ASK(gpu, reasons, &bits))
        readings_add_throttling(out, gpu->id, (bits & NVML_POWER_CAP) != 0, (bits & NVML_HEAT) != 0,
                                (bits & NVML_POWER_BRAKE) ||
                                    (bits & NVML_HARDWARE_SLOWDOWN && !(bits & NVML_HEAT)));
}

static void read_users(struct gpu *gpu, struct readings *out)
{
    struct nvml_process processes[MOST_PROCESSES];
    unsigned count = MOST_PROCESSES;
    if (ASK(gpu, processes, &count, processes))
        for (unsigned i = 0; i < count && i < MOST_PROCESSES; i++)
            *array_push(&out->uses) = (struct gpu_use){gpu->id, (pid_t)processes[i].pid};
}

static void read_gpus(void *state, struct readings *out)
{
    struct nvidia *nvidia = state;
    array_each (gpu, &nvidia->gpus) {
        const char *labels = readings_labels(out, "gpu", gpu->id);
        gpu->is_lost = !gpu->handle; /* a reset may have brought it back */
        read_activity(gpu, labels, out);
        read_power_and_heat(gpu, labels, out);
        read_health(gpu, labels, out);
        read_users(gpu, out);
        readings_add(out, METRIC_GPU_UP, labels, !gpu->is_lost);
        readings_add(out, METRIC_GPU_INFO,
                     readings_labels(out, "gpu", gpu->id, "model", gpu->model, "driver",
                                     nvidia->driver, "vbios", gpu->vbios, "uuid", gpu->uuid),
                     1);
        struct seen_gpu seen = {VENDOR_NVIDIA, gpu->id, gpu->uuid};
        *array_push(&out->gpus) = seen;
        *array_push(&out->devices) = seen;
    }
}

const struct sensor nvml_sensor = {"nvml", sizeof(struct nvidia), open_library, read_gpus};
