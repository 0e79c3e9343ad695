/* The part of NVIDIA's management library that firn calls, declared from its documented ABI. */
#ifndef FIRN_SENSORS_NVML_API_H
#define FIRN_SENSORS_NVML_API_H

#include <stdint.h>

enum {
    NVML_OK = 0,
    NVML_NO_DRIVER = 9,
    NVML_GPU_LOST = 15,

    NVML_CLOCK_SM = 1,
    NVML_CLOCK_MEMORY = 2,
    NVML_CORRECTED = 0,
    NVML_UNCORRECTED = 1,
    NVML_SINCE_DRIVER_LOAD = 0,
    NVML_DIE = 0,
    NVML_FIELD_MEMORY_TEMPERATURE = 82,

    NVML_POWER_CAP = 0x4,
    NVML_HARDWARE_SLOWDOWN = 0x8, /* also set with the next two, when the hardware causes them */
    NVML_HEAT = 0x20 | 0x40,
    NVML_POWER_BRAKE = 0x80,
};

#define NVML_VERSION_OF(type, number) ((uint32_t)sizeof(type) | (uint32_t)(number) << 24)

struct nvml_utilization {
    uint32_t gpu, memory;
};

struct nvml_memory {
    uint64_t total, free, used;
};

struct nvml_memory_v2 {
    uint32_t version;
    uint64_t total, reserved, free, used;
};

struct nvml_temperature {
    uint32_t version, sensor;
    int32_t celsius;
};

struct nvml_field {
    uint32_t id, scope;
    int64_t timestamp, latency;
    int32_t type, status;
    union {
        uint32_t small;
        uint64_t large;
    };
};

struct nvml_process {
    uint32_t pid;
    uint64_t used_bytes;
    uint32_t gpu_instance, compute_instance;
};

#endif
