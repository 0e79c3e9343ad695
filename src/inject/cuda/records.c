#include "inject/cuda/records.h"

#include <stdio.h>
#include <string.h>

#include "inject/cuda/outbox.h"
#include "inject/preload.h"

#define NAME_AMONG(names, index) ((index) < COUNT_OF(names) ? (names)[index] : (names)[0])

static int64_t clock_offset_ns;
static char function_names[RUNTIME_DOMAIN + 1][MOST_FUNCTIONS][48];

/* CUPTI appends the version that brought the function, as in cudaLaunchKernel_v7000. */
static void keep_if_wanted(char *kept, size_t room, const char *name)
{
    static const char *const words[] = {"Launch",          "Memcpy", "Memset",   "Synchronize",
                                        "StreamWaitEvent", "Malloc", "MemAlloc", "Free"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strstr(name, words[i]))
            snprintf(kept, room, "%.*s", (int)strcspn(name, "_"), name);
}

void records_prepare(const struct cupti *cupti)
{
    for (int64_t least_ns = INT64_MAX, tries = 5; tries; tries--) {
        uint64_t own_ns = 0;
        int64_t before_ns = monotonic_ns();
        cupti->timestamp(&own_ns);
        int64_t span_ns = monotonic_ns() - before_ns;
        if (span_ns < least_ns)
            clock_offset_ns = before_ns + (least_ns = span_ns) / 2 - (int64_t)own_ns;
    }
    for (int domain = DRIVER_DOMAIN; domain <= RUNTIME_DOMAIN; domain++) {
        const char *name;
        for (uint32_t function = 1; function < MOST_FUNCTIONS; function++)
            if (cupti->function_name(domain, function, &name) == 0 && name)
                keep_if_wanted(function_names[domain][function], sizeof **function_names, name);
    }
}

bool records_want(int domain, uint32_t function)
{
    return function < MOST_FUNCTIONS && *function_names[domain][function];
}

static bool post_span(struct gpu_entry entry, uint64_t start, uint64_t end, const char *name)
{
    entry.start_ns = (int64_t)start + clock_offset_ns;
    entry.end_ns = (int64_t)end + clock_offset_ns;
    if (start && end >= start)
        outbox_post(entry, name, NULL);
    return start && end >= start;
}

static bool post_kernel(const struct cupti_kernel *kernel)
{
    return post_span((struct gpu_entry){GPU_ENTRY_KERNEL, 0, kernel->correlation, kernel->device,
                                        kernel->stream, .bytes = -1},
                     kernel->start, kernel->end, kernel->name ? kernel->name : "[unnamed kernel]");
}

/* With the names that PyTorch's profiler gives. */
static bool post_copy(const struct cupti_copy *copy, uint32_t correlation)
{
    static const char *const directions[] = {"Unknown", "HtoD", "DtoH", "HtoA", "AtoH", "AtoA",
                                             "AtoD",    "DtoA", "DtoD", "HtoH", "PtoP"},
                             *const memories[] = {"Unknown",       "Pageable",      "Pinned",
                                                  "Device",        "Array",         "Managed",
                                                  "Device Static", "Managed Static"};
    char name[64] = "Memset (Device)";
    if (copy->kind != KIND_MEMSET)
        snprintf(name, sizeof name, "Memcpy %s (%s -> %s)", NAME_AMONG(directions, copy->direction),
                 NAME_AMONG(memories, copy->source), NAME_AMONG(memories, copy->destination));
    return post_span((struct gpu_entry){GPU_ENTRY_COPY, 0, correlation, copy->device, copy->stream,
                                        .bytes = (int64_t)copy->bytes},
                     copy->start, copy->end, name);
}

static void post_call(const struct cupti_call *call)
{
    int domain = call->kind == KIND_DRIVER ? DRIVER_DOMAIN : RUNTIME_DOMAIN;
    if (records_want(domain, call->function))
        post_span(
            (struct gpu_entry){GPU_ENTRY_CALL, 0, call->correlation, call->thread, .bytes = -1},
            call->start, call->end, function_names[domain][call->function]);
}

/* The UUID as NVML writes it. */
static void post_device(const struct cupti_device *device)
{
    char uuid[48] = "GPU", *end = uuid + strlen(uuid);
    for (int i = 0; i < (int)sizeof device->uuid; i++)
        end += snprintf(end, 4, "%s%02x", i == 0 || (i >= 4 && i <= 10 && i % 2 == 0) ? "-" : "",
                        device->uuid[i]);
    if (device->is_visible)
        outbox_post((struct gpu_entry){GPU_ENTRY_DEVICE, .place = device->id},
                    device->name ? device->name : "", uuid);
}

bool records_post(const void *record)
{
    switch (*(const uint32_t *)record) {
    case KIND_KERNEL:
        return post_kernel(record);
    case KIND_MEMCPY:
    case KIND_MEMSET:
        return post_copy(record, ((const struct cupti_copy *)record)->correlation);
    case KIND_PEER_MEMCPY:
        return post_copy(record, ((const struct cupti_peer_copy *)record)->correlation);
    case KIND_DRIVER:
    case KIND_RUNTIME:
        post_call(record);
        return true;
    case KIND_DEVICE:
        post_device(record);
        return true;
    default:
        return true;
    }
}
