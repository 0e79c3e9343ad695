#include "monitor/push.h"

#include <pthread.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "format/labels.h"
#include "monitor/exposition.h"
#include "process/scheduler.h"
#include "sensors/condition.h"

#define IMPORT_PATH "/api/v1/import/prometheus"
#define REQUEST_BYTES MIB
#define RETRY_NS NS_PER_S
#define DRAIN_NS (3 * NS_PER_S)
/* The server answers before it writes to disk. What it has taken in these last seconds is sent
 * again after a failure, or when a lasting connection has ended, in case it has died. */
#define UNSAFE_NS (15 * NS_PER_S)

struct payload {
    char *text;
    size_t size;
    int64_t samples;
    int64_t taken_ns; /* when the server accepted it; 0 until then */
};

struct push {
    struct http *http;
    const char *path;
    struct buffer common, job;
    size_t most_bytes;
    int64_t added_ns[BATCH_COUNT];

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    ARRAY(struct payload) queue;
    size_t bytes;
    size_t first; /* the number of the queue's first payload, counted from the start */
    size_t next;  /* the number of the next payload to send */
    int64_t retry_at_ns, attempts;
    bool kept_connection;
    struct push_state state;
};

static void remove_oldest(struct push *push)
{
    struct payload *oldest = push->queue.items;
    if (!oldest->taken_ns) {
        push->state.waiting -= oldest->samples;
        push->state.dropped += oldest->samples;
    }
    push->bytes -= oldest->size;
    free(oldest->text);
    memmove(oldest, oldest + 1, --push->queue.count * sizeof *oldest);
    if (push->next == push->first)
        push->next++;
    push->first++;
}

static void note_taken(struct push *push, size_t end)
{
    for (; push->next < end; push->next++) {
        struct payload *payload = &push->queue.items[push->next - push->first];
        push->state.waiting -= payload->taken_ns ? 0 : payload->samples;
        payload->taken_ns = now_ns();
    }
    while (push->first < push->next && now_ns() - push->queue.items->taken_ns > UNSAFE_NS)
        remove_oldest(push);
}

/* Called with the lock, which it gives up for the request. */
static void send_some(struct push *push)
{
    struct buffer body = {0};
    struct error failure = {""};
    size_t end = push->next;
    for (; end < push->first + push->queue.count && body.size < REQUEST_BYTES; end++)
        buffer_add(&body, push->queue.items[end - push->first].text,
                   push->queue.items[end - push->first].size);
    pthread_mutex_unlock(&push->lock);
    int result =
        http_send(push->http, &(struct http_request){push->path, &body, "text/plain"}, &failure);
    buffer_free(&body);
    pthread_mutex_lock(&push->lock);
    push->attempts++;
    push->state.failure = result < 0 ? failure : (struct error){""};
    push->retry_at_ns = result < 0 ? now_ns() + RETRY_NS : 0;
    bool was_cut_off = push->kept_connection && !http_kept_connection(push->http);
    push->kept_connection = result == 0 && http_kept_connection(push->http);
    if (result < 0 || was_cut_off)
        push->next = push->first;
    else
        note_taken(push, end);
    pthread_cond_broadcast(&push->changed);
}

static void *send_all(void *argument)
{
    struct push *push = argument;
    pthread_mutex_lock(&push->lock);
    for (;;) {
        if (push->next == push->first + push->queue.count)
            pthread_cond_wait(&push->changed, &push->lock);
        else if (now_ns() < push->retry_at_ns)
            condition_wait(&push->changed, &push->lock, push->retry_at_ns);
        else
            send_some(push);
    }
    return NULL;
}

struct http_options push_server(const char *url, const char *ca_file)
{
    return (struct http_options){url,
                                 environment_find(NULL, TOKEN_VARIABLE),
                                 environment_find(NULL, PASSWORD_VARIABLE),
                                 ca_file,
                                 .timeout_seconds = 10,
                                 .attempts = 1};
}

struct push *push_open(const struct push_options *options, struct error *err)
{
    struct http *http = http_open(&options->server, err);
    if (!http)
        return NULL;
    struct push *push = memory_new(1, sizeof *push);
    *push = (struct push){http, strstr(options->server.url, IMPORT_PATH) ? "" : IMPORT_PATH,
                          .most_bytes = options->buffer_bytes, .lock = PTHREAD_MUTEX_INITIALIZER};
    labels_add(&push->common, "instance", options->host);
    labels_add(&push->job, "jobid", options->jobid);
    condition_init(&push->changed);
    if (pthread_create(&(pthread_t){0}, NULL, send_all, push) != 0)
        error_set(&push->state.failure, "no thread can be started to send them");
    return push;
}

void push_add(struct push *push, const struct readings *readings)
{
    if (!push || !readings->values.count)
        return;
    struct buffer text = {0};
    exposition_add_timed(&text, readings, buffer_text(&push->common), buffer_text(&push->job));
    pthread_mutex_lock(&push->lock);
    *array_push(&push->queue) =
        (struct payload){memory_strdup(text.data), text.size, (int64_t)readings->values.count};
    push->state.waiting += (int64_t)readings->values.count;
    push->bytes += text.size;
    while (push->bytes > push->most_bytes && push->queue.count > 1)
        remove_oldest(push);
    pthread_cond_broadcast(&push->changed);
    pthread_mutex_unlock(&push->lock);
    buffer_free(&text);
}

void push_add_node(struct push *push, const struct node_view *node)
{
    for (size_t i = 0; push && i < BATCH_COUNT; i++) {
        const struct readings *batch = node_batch(node, i);
        if (batch->wall_ns != push->added_ns[i])
            push_add(push, batch);
        push->added_ns[i] = batch->wall_ns;
    }
}

struct push_state push_state(struct push *push)
{
    if (!push)
        return (struct push_state){0};
    pthread_mutex_lock(&push->lock);
    struct push_state state = push->state;
    pthread_mutex_unlock(&push->lock);
    return state;
}

struct push_state push_drain(struct push *push)
{
    if (!push)
        return (struct push_state){0};
    pthread_mutex_lock(&push->lock);
    int64_t deadline_ns = now_ns() + DRAIN_NS, before = push->attempts;
    push->retry_at_ns = 0;
    pthread_cond_broadcast(&push->changed);
    while (push->state.waiting && ms_until(deadline_ns) &&
           !(push->retry_at_ns && push->attempts > before))
        condition_wait(&push->changed, &push->lock, deadline_ns);
    pthread_mutex_unlock(&push->lock);
    return push_state(push);
}
