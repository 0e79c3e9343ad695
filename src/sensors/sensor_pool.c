#include "sensors/sensor_pool.h"

#include <pthread.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "sensors/condition.h"

#define QUICK_NS (100 * NS_PER_MS)
#define OVERDUE_NS (5 * NS_PER_S)
#define STACK_BYTES MIB
#define LONGEST_PAUSE_SECONDS 64

static const struct sensor *const sensors[SENSOR_COUNT] = {
    &host_sensor, &infiniband_sensor, &slingshot_sensor, &cray_sensor,
    &rapl_sensor, &nvml_sensor,       &amdgpu_sensor,    [JOBS_SENSOR] = &jobs_sensor,
};

/* One sensor's thread. The pool's lock guards all members but `pool` and `sensor`. */
struct worker {
    struct sensor_pool *pool;
    const struct sensor *sensor;
    pthread_cond_t asked;
    bool is_open, is_closed, is_busy, is_awaited, was_slow, has_news, was_heard;
    int64_t asked_ns, asked_wall_ns;
    struct error problem;
    struct readings news;
};

struct sensor_pool {
    struct sensor_options options;
    pthread_mutex_t lock;
    pthread_cond_t answered;
    struct worker workers[SENSOR_COUNT];
    struct sensor_view views[SENSOR_COUNT];
    struct pool problems;
};

/* Called with the lock, which it gives up while it reads. */
static void answer(struct worker *worker, void *state)
{
    struct readings readings = {0};
    pthread_mutex_unlock(&worker->pool->lock);
    int64_t start_ns = now_ns();
    worker->sensor->read(state, &readings);
    pthread_mutex_lock(&worker->pool->lock);
    worker->was_slow = now_ns() - start_ns > QUICK_NS;
    readings.wall_ns =
        now_ns() - worker->asked_ns > QUICK_NS ? clock_ns(CLOCK_REALTIME) : worker->asked_wall_ns;
    if (worker->sensor->settle)
        worker->sensor->settle(state, &readings);
    readings_free(&worker->news);
    worker->news = readings;
    worker->has_news = true;
    worker->is_busy = false;
    pthread_cond_signal(&worker->pool->answered);
}

static bool try_open(struct worker *worker, void *state)
{
    struct sensor_pool *pool = worker->pool;
    struct error problem = {""};
    bool opened = !worker->sensor->open || worker->sensor->open(state, &pool->options, &problem);
    pthread_mutex_lock(&pool->lock);
    worker->problem = problem;
    worker->is_open = opened;
    worker->is_busy &= !worker->is_closed; /* what was asked while it was closed is stale */
    worker->is_closed = !opened;
    pthread_cond_signal(&pool->answered);
    pthread_mutex_unlock(&pool->lock);
    return opened;
}

/* A monitor may start before a driver does, so it keeps trying. */
static void *serve(void *argument)
{
    struct worker *worker = argument;
    void *state = memory_new(1, worker->sensor->state_size + 1);
    for (unsigned pause = 1; !try_open(worker, state);
         pause *= pause < LONGEST_PAUSE_SECONDS ? 2 : 1) {
        if (worker->pool->options.run) {
            free(state);
            return NULL;
        }
        sleep(pause);
    }
    pthread_mutex_lock(&worker->pool->lock);
    for (;;) {
        if (worker->is_busy)
            answer(worker, state);
        else
            pthread_cond_wait(&worker->asked, &worker->pool->lock);
    }
}

struct sensor_pool *sensor_pool_open(const struct sensor_options *options)
{
    struct sensor_pool *pool = memory_new(1, sizeof *pool);
    *pool = (struct sensor_pool){*options, PTHREAD_MUTEX_INITIALIZER};
    condition_init(&pool->answered);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, STACK_BYTES);
    pthread_attr_setdetachstate(&small, PTHREAD_CREATE_DETACHED);
    for (size_t i = 0; i < SENSOR_COUNT; i++) {
        struct worker *worker = &pool->workers[i];
        *worker = (struct worker){pool, sensors[i], PTHREAD_COND_INITIALIZER};
        if (pthread_create(&(pthread_t){0}, &small, serve, worker) != 0) {
            worker->is_closed = true;
            error_set(&worker->problem, "some sensors are not read, as no thread can be started");
        }
    }
    pthread_attr_destroy(&small);
    return pool;
}

static bool awaits_any(const struct sensor_pool *pool)
{
    for (const struct worker *worker = pool->workers; worker < pool->workers + SENSOR_COUNT;
         worker++)
        if (worker->is_awaited && worker->is_busy && !worker->is_closed)
            return true;
    return false;
}

static void update(struct sensor_view *view, struct worker *worker)
{
    view->name = worker->sensor->name;
    view->is_first = worker->has_news && !worker->was_heard;
    worker->was_heard |= worker->has_news;
    view->is_starting = !worker->was_heard && !worker->is_closed;
    view->is_overdue =
        worker->is_busy && !worker->is_closed && now_ns() - worker->asked_ns > OVERDUE_NS;
    view->problem =
        worker->problem.text[0] ? pool_add(&worker->pool->problems, worker->problem.text) : NULL;
    view->is_present = worker->is_open || view->problem || view->is_overdue;
    if (worker->has_news || view->is_overdue) {
        readings_free(&view->latest);
        SWAP(view->latest, worker->news);
    }
    worker->has_news = false;
}

const struct sensor_view *sensor_pool_read(struct sensor_pool *pool, int64_t wall_ns,
                                           int64_t patience_ns)
{
    int64_t start_ns = now_ns();
    pthread_mutex_lock(&pool->lock);
    for (struct worker *worker = pool->workers; worker < pool->workers + SENSOR_COUNT; worker++) {
        worker->is_awaited = !worker->is_busy && !worker->was_slow;
        if (worker->is_busy || (worker->has_news && !worker->was_heard))
            continue; /* a first answer that came late must not be overtaken */
        worker->is_busy = true;
        worker->asked_ns = start_ns;
        worker->asked_wall_ns = wall_ns;
        pthread_cond_signal(&worker->asked);
    }
    while (awaits_any(pool) && condition_wait(&pool->answered, &pool->lock, start_ns + patience_ns))
        continue;
    for (size_t i = 0; i < SENSOR_COUNT; i++)
        update(&pool->views[i], &pool->workers[i]);
    pthread_mutex_unlock(&pool->lock);
    return pool->views;
}
