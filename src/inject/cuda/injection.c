/* The tool that CUDA's driver loads from CUDA_INJECTION64_PATH as it starts. CUPTI serves one
 * client, so the library is preloaded too, and gives way as soon as the application turns to CUPTI
 * itself. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "inject/cuda/libraries.h"
#include "inject/cuda/outbox.h"
#include "inject/cuda/records.h"
#include "inject/preload.h"

enum {
    BUFFER_BYTES = 1 << 20,
    MOST_BUFFERS = 32, /* past these, CUPTI drops records and counts them, or tracing pauses */
    WATCH_MICROSECONDS = 100000,
    WATCHES_PER_FLUSH = 10,
    NOT_INITIALIZED = 15,
};

enum stage {
    STAGE_UNSTARTED,
    STAGE_STARTING,
    STAGE_TRACING,
    STAGE_OVER,
    STAGE_EXITED,
};

static const int work_kinds[] = {KIND_DEVICE, KIND_MEMCPY, KIND_PEER_MEMCPY, KIND_MEMSET,
                                 KIND_KERNEL};
static const int call_kinds[] = {[DRIVER_DOMAIN] = KIND_DRIVER, [RUNTIME_DOMAIN] = KIND_RUNTIME};

static struct cupti cupti;
static struct gpu_mailbox *mailbox;
static _Atomic enum stage stage;
static _Atomic int buffers;
static uint32_t version;
static pthread_mutex_t watching = PTHREAD_MUTEX_INITIALIZER; /* while the watcher is in CUPTI */
static int own_thread_ids; /* the application's choice, which it gets back */
static __thread bool is_calling_cupti;

static void note_obstacle(enum gpu_obstacle obstacle, uint32_t detail)
{
    if (detail)
        mailbox->detail = detail;
    mailbox->obstacles |= 1U << obstacle;
}

/* From malloc, as a client that takes over unseen frees what it is handed. */
static void request_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    int saved_errno = errno;
    if (stage == STAGE_EXITED)
        note_obstacle(GPU_UNFINISHED, 0);
    *buffer =
        buffers < MOST_BUFFERS || version < FIRST_REFUSABLE_CUPTI ? malloc(BUFFER_BYTES) : NULL;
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

/* Not all calls: a program may ask for its device and its errors millions of times. */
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
    for (size_t i = 0; i < COUNT_OF(work_kinds); i++)
        cupti.disable(work_kinds[i]);
    for (int domain = DRIVER_DOMAIN; domain <= RUNTIME_DOMAIN; domain++) {
        choose_calls(domain, false);
        cupti.disable(call_kinds[domain]);
    }
}

/* Returns CUPTI's error for the kernels; the rest can be done without. */
static int enable_all(void)
{
    int result = 0;
    for (int domain = DRIVER_DOMAIN; domain <= RUNTIME_DOMAIN; domain++)
        if (!choose_calls(domain, true))
            cupti.enable(call_kinds[domain]);
    for (size_t i = 0; i < COUNT_OF(work_kinds); i++)
        result = cupti.enable(work_kinds[i]);
    return result;
}

static int begin_tracing(void)
{
    records_prepare(&cupti);
    int result = cupti.set_callbacks(request_buffer, complete_buffer);
    if (result != 0)
        return result;
    cupti.get_thread_ids(&own_thread_ids);
    cupti.set_thread_ids(SYSTEM_THREAD_IDS);
    if ((result = enable_all()) != 0) {
        disable_all();
        cupti.set_thread_ids(own_thread_ids);
    }
    return result;
}

/* By itself CUPTI hands over only full buffers, which a job that hangs or is killed would lose. */
static void *watch(void *unused)
{
    bool is_paused = false;
    is_calling_cupti = true;
    for (unsigned round = 1; stage == STAGE_TRACING; round++) {
        usleep(WATCH_MICROSECONDS);
        pthread_mutex_lock(&watching);
        bool is_full = version < FIRST_REFUSABLE_CUPTI && buffers > MOST_BUFFERS;
        if (stage == STAGE_TRACING && is_full != is_paused) {
            note_obstacle(GPU_PAUSED, 0);
            is_paused = is_full;
            if (is_paused)
                disable_all();
            else
                enable_all();
        }
        if (stage == STAGE_TRACING && round % WATCHES_PER_FLUSH == 0)
            cupti.flush(0);
        pthread_mutex_unlock(&watching);
    }
    return unused;
}

/* It takes none of the application's signals. Without it, the flush at the exit remains. */
static void start_watcher(void)
{
    sigset_t all, own;
    pthread_t watcher;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &own);
    if (pthread_create(&watcher, NULL, watch, NULL) == 0)
        pthread_detach(watcher);
    pthread_sigmask(SIG_SETMASK, &own, NULL);
}

static void finish(bool stands_back)
{
    enum stage expected = STAGE_TRACING;
    if (!outbox_is_open() || !atomic_compare_exchange_strong(&stage, &expected, STAGE_OVER))
        return;
    pthread_mutex_lock(&watching);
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
    else
        stage = STAGE_EXITED;
    if (stands_back || is_taken_over || buffers)
        note_obstacle(stands_back || is_taken_over ? GPU_STOOD_BACK : GPU_UNFINISHED, 0);
    is_calling_cupti = false;
    pthread_mutex_unlock(&watching);
    outbox_close();
    mailbox->finished++;
}

static void finish_at_exit(void)
{
    finish(false);
}

static bool start(void)
{
    int result = 0;
    if (!cupti_load(&cupti))
        note_obstacle(GPU_NO_CUPTI, 0);
    else if (cupti.version(&version) != 0 || version < FIRST_KNOWN_CUPTI ||
             version >= FIRST_UNKNOWN_CUPTI)
        note_obstacle(GPU_UNKNOWN_CUPTI, version);
    else if (has_other_client())
        note_obstacle(GPU_OWN_PROFILER, 0);
    else if ((result = begin_tracing()) != 0)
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
        if (traces) {
            atexit(finish_at_exit);
            start_watcher();
        } else {
            outbox_close();
        }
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
GIVE_WAY(cuptiSubscribe_v2, (void *subscriber, void *callback, void *data, void *options),
         (subscriber, callback, data, options))
GIVE_WAY(cuptiActivityRegisterCallbacks_v2, (void *subscriber, void *requested, void *completed),
         (subscriber, requested, completed))
GIVE_WAY(cuptiActivityEnable_v2, (void *subscriber, int kind, void *options),
         (subscriber, kind, options))
GIVE_WAY(cuptiFinalize, (void), ())
// NOLINTEND(bugprone-macro-parentheses)
