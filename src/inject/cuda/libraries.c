/* Finding CUPTI and NCCL among the application's libraries, which Python loads out of each other's
 * sight. */
#include "inject/cuda/libraries.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "inject/cuda/cupti.h"
#include "inject/preload.h"

enum {
    CALL_SITES = 1024,
    OLDEST_CUDA = 12,
    NEWEST_CUDA = 13,
};

struct search {
    const char *prefix; /* of the file's name */
    size_t skipped;     /* so many that match are passed over first */
    char path[PATH_MAX];
};

static int match_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    const char *slash = strrchr(object->dlpi_name, '/');
    if (!slash || strncmp(slash + 1, search->prefix, strlen(search->prefix)) != 0 ||
        search->skipped--)
        return 0;
    snprintf(search->path, sizeof search->path, "%s", object->dlpi_name);
    return 1;
}

static void *open_loaded(struct search *search)
{
    return dl_iterate_phdr(match_object, search) ? dlopen(search->path, RTLD_LAZY | RTLD_NOLOAD)
                                                 : NULL;
}

/* In a loaded library and those that it depends on. The one that has it stays loaded. */
static void *find_from(const char *path, const char *name)
{
    Dl_info found, own;
    void *handle = dlopen(path, RTLD_LAZY | RTLD_NOLOAD),
         *function = handle ? dlsym(handle, name) : NULL;
    bool is_real = function && dladdr(function, &found) && dladdr((void *)find_from, &own) &&
                   found.dli_fbase != own.dli_fbase;
    if (is_real)
        dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    if (handle)
        dlclose(handle);
    return is_real ? function : NULL;
}

/* As the loader would: in the global scope, and then among what the caller's library depends on. A
 * tail call hides the caller, and then any library will do. */
static void *look_up(const char *name, void *caller)
{
    Dl_info object;
    void *function = dlsym(RTLD_NEXT, name);
    if (!function && dladdr(caller, &object))
        function = find_from(object.dli_fname, name);
    for (size_t i = 0; !function; i++) {
        struct search next = {"", i};
        if (!dl_iterate_phdr(match_object, &next))
            break;
        function = find_from(next.path, name);
    }
    dlerror();
    return function;
}

void *real_function(const char *name, void *caller)
{
    static struct call_site {
        _Atomic(void *) caller, function;
        const char *name;
    } sites[CALL_SITES];
    struct call_site *site = NULL;
    for (uintptr_t i = 0; i < CALL_SITES && !site; i++) {
        struct call_site *next = &sites[((uintptr_t)caller + i) % CALL_SITES];
        void *held = next->caller, *function = held == caller ? next->function : NULL;
        if (function && next->name == name)
            return function;
        site = !held && atomic_compare_exchange_strong(&next->caller, &held, caller) ? next : NULL;
    }
    int saved_errno = errno;
    void *function = look_up(name, caller);
    errno = saved_errno;
    if (site) {
        site->name = name;
        site->function = function;
    }
    return function;
}

static void *open_in(const char *directory, const char *below, int major)
{
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "%s%slibcupti.so.%d", directory, below, major);
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

/* Where the toolkit, conda and pip put it, seen from the runtime. */
static void *open_beside_runtime(int *major)
{
    static const char *const ways[] = {"/", "/../extras/CUPTI/lib64/",
                                       "/../../../extras/CUPTI/lib64/", "/../../cuda_cupti/lib/"};
    struct search runtime = {"libcudart.so."};
    void *handle = NULL;
    if (!dl_iterate_phdr(match_object, &runtime))
        return NULL;
    char *slash = strrchr(runtime.path, '/');
    *major = (int)strtol(slash + 1 + strlen(runtime.prefix), NULL, 10);
    *slash = '\0';
    for (size_t i = 0; i < COUNT_OF(ways) && !handle; i++)
        handle = open_in(runtime.path, ways[i], *major);
    return handle;
}

/* A CUPTI that is newer than the driver does not work. */
static int newest_for_driver(void)
{
    void *driver = open_loaded(&(struct search){"libcuda.so"});
    int (*get_version)(int *) = driver ? dlsym(driver, "cuDriverGetVersion") : NULL;
    int version;
    return get_version && get_version(&version) == 0 && version / 1000 < NEWEST_CUDA
               ? version / 1000
               : NEWEST_CUDA;
}

static void *open_cupti(void)
{
    int own = 0;
    void *handle = open_loaded(&(struct search){"libcupti.so"});
    handle = handle ? handle : open_beside_runtime(&own);
    const char *home = getenv("CUDA_HOME") ? getenv("CUDA_HOME") : "/usr/local/cuda";
    for (int major = own ? own : newest_for_driver(); !handle && major >= (own ? own : OLDEST_CUDA);
         major--) {
        handle = open_in("", "", major);
        handle = handle ? handle : open_in(home, "/extras/CUPTI/lib64/", major);
        handle = handle ? handle : open_in(home, "/lib64/", major);
    }
    return handle;
}

#define FIND(member, name) (cupti->member = (__typeof__(cupti->member))dlsym(handle, "cupti" name))

bool cupti_load(struct cupti *cupti)
{
    void *handle = open_cupti();
    bool is_whole =
        handle && FIND(version, "GetVersion") && FIND(timestamp, "GetTimestamp") &&
        FIND(function_name, "GetCallbackName") && FIND(get_thread_ids, "GetThreadIdType") &&
        FIND(set_thread_ids, "SetThreadIdType") && FIND(subscribe, "Subscribe") &&
        FIND(unsubscribe, "Unsubscribe") && FIND(set_callbacks, "ActivityRegisterCallbacks") &&
        FIND(enable, "ActivityEnable") && FIND(disable, "ActivityDisable") &&
        FIND(next_record, "ActivityGetNextRecord") &&
        FIND(dropped_records, "ActivityGetNumDroppedRecords") && FIND(flush, "ActivityFlushAll");
    if (is_whole) {
        FIND(enable_function[DRIVER_DOMAIN], "ActivityEnableDriverApi");
        FIND(enable_function[RUNTIME_DOMAIN], "ActivityEnableRuntimeApi");
    }
    dlerror();
    return is_whole;
}
