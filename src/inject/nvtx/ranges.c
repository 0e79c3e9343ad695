/* A thread's state lies in a table, under a pthread key. In a library that is loaded late, a
 * thread-local variable would take the heap, or static TLS that libgomp and others need. */
#include "inject/nvtx/ranges.h"

#include <pthread.h>
#include <sys/auxv.h>

#include "inject/marking.h"
#include "wire/ticks.h"

enum {
    LEVEL_BITS = 26, /* a pushed range's key is its domain and its level */
};

struct marking_lane {
    bool is_claimed;
    uint16_t index;
    struct open_ranges open;
};

struct thread {
    _Alignas(64) uint32_t levels[MOST_DOMAINS];
    struct marking_lane lane;
};

static struct markers *markers;
static pthread_key_t thread_key;
static struct thread threads[MOST_LANES];
static _Atomic bool thread_is_taken[MOST_LANES];

static struct marking_lane process_lane;
static _Atomic uint64_t last_range_id;
/* It checks for errors, so that a signal handler that comes upon its own thread's lock goes on. */
static pthread_mutex_t process_lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static _Atomic bool has_exited;

static void publish(struct marking_lane *lane, enum marker_scope scope)
{
    if (has_exited)
        return;
    if (!lane->is_claimed)
        lane->index = lane_claim(markers, marking_owner(scope));
    lane->is_claimed = true;
    lane_set(markers, lane->index, open_ranges_path(&lane->open), cpu_ticks());
}

static void forget(struct marking_lane *lane)
{
    lane->is_claimed = false;
    lane->open.count = 0;
}

/* NULL if there is no room for it. */
static struct thread *own_thread(void)
{
    struct thread *thread = pthread_getspecific(thread_key);
    if (thread)
        return (void *)thread == &thread_key ? NULL : thread;
    for (size_t i = 0; i < MOST_LANES; i++) {
        if (thread_is_taken[i] || atomic_exchange(&thread_is_taken[i], true))
            continue;
        threads[i] = (struct thread){0};
        if (pthread_setspecific(thread_key, &threads[i]) == 0)
            return &threads[i];
        thread_is_taken[i] = false;
        break;
    }
    markers_note_loss(markers, LOSS_LANES);
    pthread_setspecific(thread_key, &thread_key); /* so that it does not search again */
    return NULL;
}

static void on_thread_exit(void *value)
{
    if (value == &thread_key)
        return;
    struct thread *thread = value;
    if (thread->lane.is_claimed)
        lane_end(markers, thread->lane.index);
    forget(&thread->lane);
    thread_is_taken[thread - threads] = false;
}

/* The child has no range open, but keeps its levels, as it may go on to pop what was pushed. */
static void on_fork_in_child(void)
{
    marking_note_fork();
    const struct thread *own = pthread_getspecific(thread_key);
    for (size_t i = 0; i < MOST_LANES; i++) {
        if (!thread_is_taken[i])
            continue;
        forget(&threads[i].lane);
        thread_is_taken[i] = &threads[i] == own;
    }
    forget(&process_lane);
    process_lock = (pthread_mutex_t)PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
}

/* The agent would see the end too, but later. It also frees the lanes, since other threads may
 * still be writing to them. */
__attribute__((destructor)) static void on_process_exit(void)
{
    if (!markers)
        return;
    has_exited = true;
    int64_t ticks = cpu_ticks();
    if (process_lane.is_claimed && process_lane.open.count)
        lane_set(markers, process_lane.index, EMPTY_PATH, ticks);
    for (size_t i = 0; i < MOST_LANES; i++)
        if (thread_is_taken[i] && threads[i].lane.is_claimed && threads[i].lane.open.count)
            lane_set(markers, threads[i].lane.index, EMPTY_PATH, ticks);
}

struct markers *ranges_open(void)
{
    struct markers *opened = marking_open();
    /* A static program loads a second C library with us, whose keys would overwrite its own. */
    if (opened && !getauxval(AT_BASE))
        markers_note_loss(opened, LOSS_STATIC);
    else if (opened && pthread_key_create(&thread_key, on_thread_exit) == 0 &&
             pthread_atfork(NULL, NULL, on_fork_in_child) == 0)
        markers = opened;
    return markers;
}

static uint32_t key_of(uintptr_t domain, uint32_t level)
{
    return (uint32_t)domain << LEVEL_BITS | level % (1U << LEVEL_BITS);
}

/* Such a range ends before the one that it repeats, so it need take no room. */
static bool is_recursion(const struct open_ranges *open, uintptr_t domain, uint16_t name)
{
    for (uint32_t i = 0; i < open->count; i++)
        if (open->items[i].name == name && open->items[i].key >> LEVEL_BITS == domain)
            return true;
    return false;
}

int range_push(uintptr_t domain, uint16_t name)
{
    struct thread *thread = domain < MOST_DOMAINS ? own_thread() : NULL;
    if (!thread)
        return LEVEL_UNTRACKED;
    uint32_t level = thread->levels[domain];
    if (level == INT32_MAX)
        return LEVEL_ERROR;
    thread->levels[domain]++;
    struct open_ranges *open = &thread->lane.open;
    if (name && !is_recursion(open, domain, name) &&
        open_ranges_add(markers, open, key_of(domain, level), name))
        publish(&thread->lane, SCOPE_THREAD);
    return (int)level;
}

int range_pop(uintptr_t domain)
{
    struct thread *thread = domain < MOST_DOMAINS ? own_thread() : NULL;
    if (!thread)
        return LEVEL_UNTRACKED;
    if (!thread->levels[domain])
        return LEVEL_ERROR;
    uint32_t level = --thread->levels[domain];
    if (open_ranges_remove(markers, &thread->lane.open, key_of(domain, level)))
        publish(&thread->lane, SCOPE_THREAD);
    return (int)level;
}

uint64_t range_start(uint16_t name)
{
    uint64_t id = ++last_range_id;
    if (!name || pthread_mutex_lock(&process_lock) != 0)
        return id;
    if (open_ranges_add(markers, &process_lane.open, (uint32_t)id, name))
        publish(&process_lane, SCOPE_PROCESS);
    pthread_mutex_unlock(&process_lock);
    return id;
}

void range_end(uint64_t id)
{
    if (id > last_range_id || pthread_mutex_lock(&process_lock) != 0)
        return;
    if (open_ranges_remove(markers, &process_lane.open, (uint32_t)id))
        publish(&process_lane, SCOPE_PROCESS);
    pthread_mutex_unlock(&process_lock);
}
