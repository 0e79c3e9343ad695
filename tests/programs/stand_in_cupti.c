/* Stands in for libcupti. It is built with NVIDIA's headers, so its functions and records are those
 * of that version, and it holds firn's own declarations against them.
 * CUPTI_KEEPS=1 makes it keep its buffers until a forced flush, and CUPTI_ERROR=N refuse every
 * kind. */
#define _GNU_SOURCE
#include <cupti.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "../../src/inject/cuda/cupti.h"
#include "stand_in_cuda.h"

#if CUDA_VERSION >= 13010
typedef CUpti_ActivityKernel11 Kernel;
typedef CUpti_ActivityMemcpy6 Copy;
typedef CUpti_ActivityDevice6 Device;
#elif CUDA_VERSION >= 12080
typedef CUpti_ActivityKernel9 Kernel;
typedef CUpti_ActivityMemcpy6 Copy;
typedef CUpti_ActivityDevice5 Device;
#else
typedef CUpti_ActivityKernel9 Kernel;
typedef CUpti_ActivityMemcpy5 Copy;
typedef CUpti_ActivityDevice4 Device;
#endif

#define SAME(ours, theirs) _Static_assert((int)(ours) == (int)(theirs), #ours " is not " #theirs)
#define ALIKE(ours, member, theirs, their_member)                        \
    SAME(offsetof(struct ours, member), offsetof(theirs, their_member)); \
    SAME(sizeof((struct ours *)0)->member, sizeof((theirs *)0)->their_member)
#define ALIKE_ON_STREAM(ours, theirs)      \
    ALIKE(ours, start, theirs, start);     \
    ALIKE(ours, end, theirs, end);         \
    ALIKE(ours, device, theirs, deviceId); \
    ALIKE(ours, stream, theirs, streamId)

ALIKE_ON_STREAM(cupti_kernel, Kernel);
ALIKE(cupti_kernel, correlation, Kernel, correlationId);
ALIKE(cupti_kernel, name, Kernel, name);
ALIKE_ON_STREAM(cupti_copy, Copy);
ALIKE(cupti_copy, direction, Copy, copyKind);
ALIKE(cupti_copy, source, Copy, srcKind);
ALIKE(cupti_copy, destination, Copy, dstKind);
ALIKE(cupti_copy, bytes, Copy, bytes);
ALIKE(cupti_copy, correlation, Copy, correlationId);
ALIKE_ON_STREAM(cupti_copy, CUpti_ActivityMemset4);
ALIKE(cupti_copy, bytes, CUpti_ActivityMemset4, bytes);
ALIKE(cupti_copy, correlation, CUpti_ActivityMemset4, correlationId);
ALIKE_ON_STREAM(cupti_copy, CUpti_ActivityMemcpyPtoP4);
ALIKE(cupti_peer_copy, correlation, CUpti_ActivityMemcpyPtoP4, correlationId);
ALIKE(cupti_call, function, CUpti_ActivityAPI, cbid);
ALIKE(cupti_call, start, CUpti_ActivityAPI, start);
ALIKE(cupti_call, end, CUpti_ActivityAPI, end);
ALIKE(cupti_call, thread, CUpti_ActivityAPI, threadId);
ALIKE(cupti_call, correlation, CUpti_ActivityAPI, correlationId);
ALIKE(cupti_device, id, Device, id);
ALIKE(cupti_device, uuid, Device, uuid);
ALIKE(cupti_device, name, Device, name);
ALIKE(cupti_device, is_visible, Device, isCudaVisible);
SAME(HAS_SUBSCRIBER, CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
SAME(FORCED_FLUSH, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
SAME(SYSTEM_THREAD_IDS, CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
SAME(DRIVER_DOMAIN, CUPTI_CB_DOMAIN_DRIVER_API);
SAME(RUNTIME_DOMAIN, CUPTI_CB_DOMAIN_RUNTIME_API);
SAME(CUPTI_API_VERSION >= FIRST_KNOWN_CUPTI && CUPTI_API_VERSION < FIRST_UNKNOWN_CUPTI, 1);

enum {
    MOST_KEPT = 1024
};

static const struct function {
    CUpti_CallbackDomain domain;
    uint32_t id;
    const char *name;
} functions[] = {
    [WORK_KERNEL] = {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000,
                     "cudaLaunchKernel_v7000"},
    [WORK_DRIVER_KERNEL] = {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx,
                            "cuLaunchKernelEx"},
    [WORK_UPLOAD] = {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaMemcpyAsync_v3020,
                     "cudaMemcpyAsync_v3020"},
    [WORK_PEER_COPY] = {CUPTI_CB_DOMAIN_RUNTIME_API,
                        CUPTI_RUNTIME_TRACE_CBID_cudaMemcpyPeerAsync_v4000,
                        "cudaMemcpyPeerAsync_v4000"},
    [WORK_MEMSET] = {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaMemsetAsync_v3020,
                     "cudaMemsetAsync_v3020"},
    [WORK_SYNCHRONISE] = {CUPTI_CB_DOMAIN_RUNTIME_API,
                          CUPTI_RUNTIME_TRACE_CBID_cudaDeviceSynchronize_v3020,
                          "cudaDeviceSynchronize_v3020"},
    [WORK_QUESTION] = {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaGetDevice_v3020,
                       "cudaGetDevice_v3020"},
};

static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static CUpti_ActivityThreadIdType thread_ids;
static _Atomic bool enabled_kinds[CUPTI_ACTIVITY_KIND_COUNT], enabled_functions[WORK_QUESTION + 1],
    has_subscriber;
static struct {
    uint8_t *bytes;
    size_t size, used;
} kept[MOST_KEPT];
static size_t kept_count, dropped;
static pthread_mutex_t keeping = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static size_t size_of(CUpti_ActivityKind kind)
{
    return kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL ? sizeof(Kernel)
           : kind == CUPTI_ACTIVITY_KIND_MEMCPY          ? sizeof(Copy)
           : kind == CUPTI_ACTIVITY_KIND_MEMCPY2         ? sizeof(CUpti_ActivityMemcpyPtoP4)
           : kind == CUPTI_ACTIVITY_KIND_MEMSET          ? sizeof(CUpti_ActivityMemset4)
           : kind == CUPTI_ACTIVITY_KIND_DEVICE          ? sizeof(Device)
                                                         : sizeof(CUpti_ActivityAPI);
}

static void deliver(void)
{
    for (size_t i = 0; i < kept_count; i++)
        complete(NULL, 0, kept[i].bytes, kept[i].size, kept[i].used);
    kept_count = 0;
}

static void keep(const void *record)
{
    size_t size = size_of(((const CUpti_Activity *)record)->kind), most_records;
    if (!kept_count || kept[kept_count - 1].used + size > kept[kept_count - 1].size) {
        if (!getenv("CUPTI_KEEPS"))
            deliver();
        request(&kept[kept_count].bytes, &kept[kept_count].size, &most_records);
        kept[kept_count].used = 0;
        if (!kept[kept_count].bytes) {
            if (CUPTI_API_VERSION < 27) /* whose header allows no refusal */
                abort();
            dropped++;
            return;
        }
        if (++kept_count == MOST_KEPT)
            abort();
    }
    memcpy(kept[kept_count - 1].bytes + kept[kept_count - 1].used, record, size);
    kept[kept_count - 1].used += size;
}

static void add(const void *record)
{
    pthread_mutex_lock(&keeping);
    keep(record);
    pthread_mutex_unlock(&keeping);
}

static void add_if_enabled(const void *record)
{
    if (enabled_kinds[((const CUpti_Activity *)record)->kind])
        add(record);
}

#define ON_STREAM                                                                  \
    .start = h->start_ns, .end = h->end_ns, .contextId = 1, .streamId = h->stream, \
    .correlationId = correlation

void stand_in_note(const struct happening *h)
{
    static uint32_t correlation;
    const struct function *function = &functions[h->work];
    CUpti_ActivityAPI call = {
        function->domain == CUPTI_CB_DOMAIN_DRIVER_API ? CUPTI_ACTIVITY_KIND_DRIVER
                                                       : CUPTI_ACTIVITY_KIND_RUNTIME,
        function->id,
        h->called_ns,
        h->returned_ns,
        (uint32_t)getpid(),
        thread_ids == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM ? (uint32_t)gettid() : 12345,
        ++correlation};
    if (enabled_kinds[call.kind] || enabled_functions[h->work])
        add(&call);
    if (h->work == WORK_KERNEL || h->work == WORK_DRIVER_KERNEL)
        add_if_enabled(
            &(Kernel){CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, ON_STREAM, .name = h->name});
    else if (h->work == WORK_UPLOAD)
        add_if_enabled(&(Copy){CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD,
                               CUPTI_ACTIVITY_MEMORY_KIND_PINNED, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
                               .bytes = h->bytes, ON_STREAM});
    else if (h->work == WORK_PEER_COPY)
        add_if_enabled(&(CUpti_ActivityMemcpyPtoP4){
            CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_MEMCPY_KIND_PTOP,
            CUPTI_ACTIVITY_MEMORY_KIND_DEVICE, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE, .bytes = h->bytes,
            ON_STREAM});
    else if (h->work == WORK_MEMSET)
        add_if_enabled(
            &(CUpti_ActivityMemset4){CUPTI_ACTIVITY_KIND_MEMSET, .bytes = h->bytes, ON_STREAM});
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    *version = (uint32_t)setting("CUPTI_VERSION", CUPTI_API_VERSION);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t *ns)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    *ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    return CUPTI_SUCCESS;
}

static int find_function(CUpti_CallbackDomain domain, uint32_t id)
{
    for (int work = 0; work <= WORK_QUESTION; work++)
        if (functions[work].domain == domain && functions[work].id == id)
            return work;
    return -1;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name)
{
    if (find_function(domain, id) < 0)
        return CUPTI_ERROR_INVALID_PARAMETER;
    *name = functions[find_function(domain, id)].name;
    return CUPTI_SUCCESS;
}

#if CUDA_VERSION >= 12080
CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId id, uint8_t enables)
{
    enabled_functions[find_function(CUPTI_CB_DOMAIN_RUNTIME_API, id)] = enables;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnableDriverApi(CUpti_CallbackId id, uint8_t enables)
{
    enabled_functions[find_function(CUPTI_CB_DOMAIN_DRIVER_API, id)] = enables;
    return CUPTI_SUCCESS;
}
#endif

CUptiResult cuptiGetThreadIdType(CUpti_ActivityThreadIdType *type)
{
    *type = thread_ids;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type)
{
    thread_ids = type;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
                           void *data)
{
    (void)callback, (void)data;
    if (has_subscriber)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    *subscriber = (CUpti_SubscriberHandle)&has_subscriber;
    has_subscriber = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber)
{
    (void)subscriber;
    has_subscriber = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc requested,
                                           CUpti_BuffersCallbackCompleteFunc completed)
{
    request = requested;
    complete = completed;
    return CUPTI_SUCCESS;
}

/* The process sees the node's second GPU as its first. */
CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    if (getenv("CUPTI_ERROR"))
        return (CUptiResult)setting("CUPTI_ERROR", 0);
    enabled_kinds[kind] = true;
    if (kind == CUPTI_ACTIVITY_KIND_DEVICE)
        add(&(Device){kind, .uuid.bytes = {(char)0xab, 0x10, [15] = 9}, .name = "Stand-in GPU",
                      .isCudaVisible = 1});
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    enabled_kinds[kind] = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t used, CUpti_Activity **record)
{
    uint8_t *next = *record ? (uint8_t *)*record + size_of((*record)->kind) : buffer;
    if (next >= buffer + used)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)next;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count)
{
    (void)context, (void)stream;
    if ((*count = dropped))
        printf("dropped %zu\n", dropped);
    dropped = 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags)
{
    pthread_mutex_lock(&keeping);
    if (flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED || !getenv("CUPTI_KEEPS"))
        deliver();
    pthread_mutex_unlock(&keeping);
    return CUPTI_SUCCESS;
}
