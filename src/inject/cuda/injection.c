/* The tool that CUDA's driver loads from CUDA_INJECTION64_PATH as it starts. CUPTI serves one
 * client, so the library is preloaded too, and gives way as soon as the application turns to CUPTI
 * itself. */
#include <errno.h>
#include <stdlib.h>

#include "inject/cuda/libraries.h"
#include "inject/cuda/outbox.h"
#include "inject/cuda/records.h"
#include "inject/preload.h"

enum {
    BUFFER_BYTES = 1 << 20,
    MOST_BUFFERS = 32, /* past these, CUPTI drops records and counts them */
    NOT_INITIALIZED = 15,
};

enum stage {
    STAGE_UNSTARTED,
    STAGE_STARTING,
    STAGE_TRACING,
    STAGE_OVER,
};

static const int work_kinds[] = {KIND_DEVICE, KIND_MEMCPY, KIND_PEER_MEMCPY, KIND_MEMSET,
                                 KIND_KERNEL};
static const int call_kinds[] = {[DRIVER_DOMAIN] = KIND_DRIVER, [RUNTIME_DOMAIN] = KIND_RUNTIME};

static struct cupti cupti;
static struct gpu_mailbox *mailbox;
static _Atomic enum stage stage;
static _Atomic int buffers;
static int own_thread_ids; /* the application's choice, which it gets back */
static __thread bool is_calling_cupti;

/* From malloc, as a client that takes over unseen frees what it is handed. */
static void request_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    int saved_errno = errno;
    *buffer = buffers < MOST_BUFFERS ? malloc(BUFFER_BYTES) : NULL;
    *size = *buffer ? BUFFER_BYTES : 0;
    *most_records = 0;
    buffers += *buffer != NULL;
    errno = saved_errno;
}

static void count_dropped(void *context, uint32_t stream)
{
    size_t count = 0;
    if (cupti.dropped_records(context, stream, &count) == 0)
        mailbox->dropped += (int64_t)count;
}

static void complete_buffer(void *context, uint32_t stream, uint8_t *buffer, size_t size,
                            size_t used)
{
    (void)size;
    for (void *record = NULL; used && cupti.next_record(buffer, used, &record) == 0;)
        if (!records_post(record))
            mailbox->dropped++;
    count_dropped(context, stream);
    outbox_send();
    buffers -= buffer != NULL;
    free(buffer);
}

static void note_obstacle(enum gpu_obstacle obstacle, uint32_t detail)
{
    if (detail)
        mailbox->detail = detail;
    mailbox->obstacles |= 1U << obstacle;
}

static void ignore_callback(void)
{
}

/* firn leaves the one subscription to others, so it tells whether another client is at work. */
static bool has_other_client(void)
{
    void *subscriber;
    int result = cupti.subscribe(&subscriber, ignore_callback, NULL);
    if (result == 0)
        cupti.unsubscribe(subscriber);
    return result == HAS_SUBSCRIBER;
}

/* A program may ask for its device and its errors millions of times, which is not worth recording.
 */
static bool choose_calls(int domain, bool enables)
{
    bool is_done = cupti.enable_function[domain];
    for (uint32_t function = 0; function < MOST_FUNCTIONS && is_done; function++)
        if (records_want(domain, function))
            is_done = cupti.enable_function[domain](function, enables) == 0;
    return is_done;
}

static void disable_all(void)
{
    for (size_t i = 0; i < sizeof work_kinds / sizeof *work_kinds; i++)
        cupti.disable(work_kinds[i]);
    for (int domain = DRIVER_DOMAIN; domain <= RUNTIME_DOMAIN; domain++) {
        choose_calls(domain, false);
        cupti.disable(call_kinds[domain]);
    }
}

/* Returns CUPTI's error for the kernels; the rest can be done without. */
static int enable_all(void)
{
    int result = cupti.set_callbacks(request_buffer, complete_buffer);
    if (result != 0)
        return result;
    cupti.get_thread_ids(&own_thread_ids);
    cupti.set_thread_ids(SYSTEM_THREAD_IDS);
    for (int domain = DRIVER_DOMAIN; domain <= RUNTIME_DOMAIN; domain++)
        if (!choose_calls(domain, true))
            cupti.enable(call_kinds[domain]);
    for (size_t i = 0; i < sizeof work_kinds / sizeof *work_kinds; i++)
        result = cupti.enable(work_kinds[i]);
    if (result != 0) {
        disable_all();
        cupti.set_thread_ids(own_thread_ids);
    }
    return result;
}

static void finish(bool stands_back)
{
    enum stage expected = STAGE_TRACING;
    if (!outbox_is_open() || !atomic_compare_exchange_strong(&stage, &expected, STAGE_OVER))
        return;
    is_calling_cupti = true;
    if (stands_back)
        disable_all();
    bool is_taken_over = !stands_back && has_other_client();
    if (!is_taken_over) {
        cupti.flush(FORCED_FLUSH);
        count_dropped(NULL, 0);
    }
    if (stands_back)
        cupti.set_thread_ids(own_thread_ids);
    if (stands_back || is_taken_over || buffers)
        note_obstacle(GPU_STOOD_BACK, 0);
    is_calling_cupti = false;
    outbox_close();
    mailbox->finished++;
}

static void finish_at_exit(void)
{
    finish(false);
}

static bool start(void)
{
    uint32_t version = 0;
    int result = 0;
    if (!cupti_load(&cupti))
        note_obstacle(GPU_NO_CUPTI, 0);
    else if (cupti.version(&version) != 0 || version < FIRST_KNOWN_CUPTI ||
             version >= FIRST_UNKNOWN_CUPTI)
        note_obstacle(GPU_UNKNOWN_CUPTI, version);
    else if (has_other_client())
        note_obstacle(GPU_OWN_PROFILER, 0);
    else if (records_prepare(&cupti), (result = enable_all()) != 0)
        note_obstacle(GPU_CUPTI_REFUSES, (uint32_t)result);
    else
        return true;
    return false;
}

EXPORTED int InitializeInjection(void);
int InitializeInjection(void)
{
    int saved_errno = errno;
    enum stage before = STAGE_UNSTARTED;
    bool may_start = atomic_compare_exchange_strong(&stage, &before, STAGE_STARTING);
    if (!mailbox && (mailbox = outbox_open())) {
        is_calling_cupti = true;
        if (!may_start)
            note_obstacle(GPU_OWN_PROFILER, 0);
        bool traces = may_start && start();
        is_calling_cupti = false;
        mailbox->started += traces;
        stage = traces ? STAGE_TRACING : STAGE_OVER;
        if (traces)
            atexit(finish_at_exit);
        else
            outbox_close();
    }
    errno = saved_errno;
    return 1;
}

static void stand_back(void)
{
    int saved_errno = errno;
    enum stage expected = STAGE_UNSTARTED;
    if (!is_calling_cupti && !atomic_compare_exchange_strong(&stage, &expected, STAGE_OVER))
        finish(true);
    errno = saved_errno;
}

/* The calls with which a profiler begins. */
#define GIVE_WAY(function, parameters, arguments)       \
    EXPORTED int function parameters;                   \
    int function parameters                             \
    {                                                   \
        __typeof__(&(function)) real = REAL(function);  \
        stand_back();                                   \
        return real ? real arguments : NOT_INITIALIZED; \
    }

// NOLINTBEGIN(bugprone-macro-parentheses)
GIVE_WAY(cuptiSubscribe, (void *subscriber, void *callback, void *data),
         (subscriber, callback, data))
GIVE_WAY(cuptiActivityRegisterCallbacks, (void *requested, void *completed), (requested, completed))
GIVE_WAY(cuptiActivityRegisterTimestampCallback, (void *timestamp), (timestamp))
GIVE_WAY(cuptiActivityEnable, (int kind), (kind))
GIVE_WAY(cuptiFinalize, (void), ())
// NOLINTEND(bugprone-macro-parentheses)
