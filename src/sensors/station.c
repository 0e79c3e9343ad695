#include "sensors/station.h"

#include <pthread.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"

#define QUICK_NS (100 * NS_PER_MS)
#define OVERDUE_NS (5 * NS_PER_S)
#define STACK_BYTES MIB
#define LONGEST_PAUSE_SECONDS 64

/* That of the jobs comes last. */
static const struct sensor *const sensors[SENSOR_COUNT] = {
    &host_sensor, &infiniband_sensor, &slingshot_sensor, &cray_sensor,
    &rapl_sensor, &nvml_sensor,       &amdgpu_sensor,    &jobs_sensor,
};

/* The station's lock guards all but the first two. */
struct post {
    struct station *station;
    const struct sensor *sensor;
    pthread_cond_t asked;
    bool is_open, is_closed, is_busy, is_awaited, was_slow, has_news, was_heard;
    int64_t asked_ns, asked_wall_ns;
    struct error problem;
    struct readings news;
};

struct station {
    struct sensor_options options;
    pthread_mutex_t lock;
    pthread_cond_t answered;
    struct post posts[SENSOR_COUNT];
    struct sensor_view views[SENSOR_COUNT];
    struct pool problems;
};

/* Called with the lock, which it gives up while it reads. */
static void answer(struct post *post, void *state)
{
    struct readings readings = {0};
    pthread_mutex_unlock(&post->station->lock);
    int64_t start_ns = now_ns();
    post->sensor->read(state, &readings);
    pthread_mutex_lock(&post->station->lock);
    post->was_slow = now_ns() - start_ns > QUICK_NS;
    readings.wall_ns =
        now_ns() - post->asked_ns > QUICK_NS ? clock_ns(CLOCK_REALTIME) : post->asked_wall_ns;
    if (post->sensor->settle)
        post->sensor->settle(state, &readings);
    readings_free(&post->news);
    post->news = readings;
    post->has_news = true;
    post->is_busy = false;
    pthread_cond_signal(&post->station->answered);
}

static bool try_open(struct post *post, void *state)
{
    struct station *station = post->station;
    struct error problem = {""};
    bool opened = !post->sensor->open || post->sensor->open(state, &station->options, &problem);
    pthread_mutex_lock(&station->lock);
    post->problem = problem;
    post->is_open = opened;
    post->is_busy &= !post->is_closed; /* what was asked while it was closed is stale */
    post->is_closed = !opened;
    pthread_cond_signal(&station->answered);
    pthread_mutex_unlock(&station->lock);
    return opened;
}

/* A monitor may start before a driver does, so it keeps trying. */
static void *serve(void *argument)
{
    struct post *post = argument;
    void *state = memory_new(1, post->sensor->state_size + 1);
    for (unsigned pause = 1; !try_open(post, state);
         pause *= pause < LONGEST_PAUSE_SECONDS ? 2 : 1) {
        if (post->station->options.run) {
            free(state);
            return NULL;
        }
        sleep(pause);
    }
    pthread_mutex_lock(&post->station->lock);
    for (;;) {
        if (post->is_busy)
            answer(post, state);
        else
            pthread_cond_wait(&post->asked, &post->station->lock);
    }
}

struct station *station_open(const struct sensor_options *options)
{
    struct station *station = memory_new(1, sizeof *station);
    *station = (struct station){*options, PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&station->answered, &monotonic);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, STACK_BYTES);
    pthread_attr_setdetachstate(&small, PTHREAD_CREATE_DETACHED);
    for (size_t i = 0; i < SENSOR_COUNT; i++) {
        struct post *post = &station->posts[i];
        *post = (struct post){station, sensors[i], PTHREAD_COND_INITIALIZER};
        if (pthread_create(&(pthread_t){0}, &small, serve, post) != 0) {
            post->is_closed = true;
            error_set(&post->problem, "some sensors are not read, as no thread can be started");
        }
    }
    pthread_attr_destroy(&small);
    return station;
}

static bool awaits_any(const struct station *station)
{
    for (const struct post *post = station->posts; post < station->posts + SENSOR_COUNT; post++)
        if (post->is_awaited && post->is_busy && !post->is_closed)
            return true;
    return false;
}

static void update(struct sensor_view *view, struct post *post)
{
    view->name = post->sensor->name;
    view->is_first = post->has_news && !post->was_heard;
    post->was_heard |= post->has_news;
    view->is_starting = !post->was_heard && !post->is_closed;
    view->is_overdue = post->is_busy && !post->is_closed && now_ns() - post->asked_ns > OVERDUE_NS;
    view->problem =
        post->problem.text[0] ? pool_add(&post->station->problems, post->problem.text) : NULL;
    view->is_present = post->is_open || view->problem || view->is_overdue;
    if (post->has_news || view->is_overdue) {
        readings_free(&view->latest);
        SWAP(view->latest, post->news);
    }
    post->has_news = false;
}

const struct sensor_view *station_read(struct station *station, int64_t wall_ns,
                                       int64_t patience_ns)
{
    int64_t start_ns = now_ns(), end_ns = start_ns + patience_ns;
    struct timespec deadline = {end_ns / NS_PER_S, end_ns % NS_PER_S};
    pthread_mutex_lock(&station->lock);
    for (struct post *post = station->posts; post < station->posts + SENSOR_COUNT; post++) {
        post->is_awaited = !post->is_busy && !post->was_slow;
        if (post->is_busy || (post->has_news && !post->was_heard))
            continue; /* a first answer that came late must not be overtaken */
        post->is_busy = true;
        post->asked_ns = start_ns;
        post->asked_wall_ns = wall_ns;
        pthread_cond_signal(&post->asked);
    }
    while (awaits_any(station) &&
           pthread_cond_timedwait(&station->answered, &station->lock, &deadline) == 0)
        continue;
    for (size_t i = 0; i < SENSOR_COUNT; i++)
        update(&station->views[i], &station->posts[i]);
    pthread_mutex_unlock(&station->lock);
    return station->views;
}
