#include "job/simulate/batch.h"

#include <math.h>
#include <string.h>
#include <sys/resource.h>

#include "base/clock.h"

enum {
    LEAST_WRITTEN_BYTES = 4096,
    BURST_MESSAGES = 16,
};

/* A program writes what it sends, so the bytes come from the sender's cache. That is not timed. */
static int64_t write_message(const struct endpoint *endpoint, int size)
{
    int64_t before_ns = size < LEAST_WRITTEN_BYTES ? 0 : now_ns();
    if (before_ns)
        memset(endpoint->out, (int)before_ns, (size_t)size);
    return before_ns ? now_ns() - before_ns : 0;
}

/* A program's ranks never start a swap at the same instant. On some transports that has a lasting
 * effect: one rank's go-ahead queues behind its own data, and the two directions alternate from
 * then on. */
static void fall_out_of_step(const struct endpoint *endpoint, int size)
{
    while (endpoint->leads && endpoint->transport->poll(endpoint->peer) < 0)
        continue;
    for (int i = 0; i < 2; i++)
        endpoint->transport->swap(endpoint->peer, endpoint->out, endpoint->in, size);
}

/* Returns the time that the messages took, without the time to fill them. */
static int64_t time_messages(const struct endpoint *endpoint, struct batch batch,
                             int64_t *writing_ns)
{
    const struct transport *transport = endpoint->transport;
    if (batch.kind == BATCH_BOTH_WAYS && batch.count > 1)
        fall_out_of_step(endpoint, batch.size);
    int64_t start_ns = now_ns();
    for (int64_t i = 0; i < batch.count; i++) {
        if (batch.kind == BATCH_ONE_WAY && !endpoint->leads)
            transport->receive(endpoint->peer, endpoint->in, batch.size);
        *writing_ns += write_message(endpoint, batch.size);
        if (batch.kind == BATCH_BOTH_WAYS)
            transport->swap(endpoint->peer, endpoint->out, endpoint->in, batch.size);
        else
            transport->send(endpoint->peer, endpoint->out, batch.size);
        if (batch.kind == BATCH_ONE_WAY && endpoint->leads)
            transport->receive(endpoint->peer, endpoint->in, batch.size);
    }
    return now_ns() - start_ns - *writing_ns;
}

static int64_t burst_ns(const struct endpoint *endpoint, bool sends)
{
    int64_t start_ns = now_ns();
    for (int i = 0; i < BURST_MESSAGES; i++) {
        if (sends)
            endpoint->transport->send(endpoint->peer, endpoint->out, 0);
        else
            endpoint->transport->receive(endpoint->peer, endpoint->in, 0);
    }
    return now_ns() - start_ns;
}

/* Returns the leader's time in `count` calls. Every other burst shows how long the answer takes, so
 * that in the next the leader can stay out of MPI until all of it has come. */
static int64_t time_calls(const struct endpoint *endpoint, struct batch batch)
{
    int64_t ns = 0;
    for (int64_t i = 0; i < 2 * batch.count && !endpoint->leads; i++) {
        burst_ns(endpoint, false);
        burst_ns(endpoint, true);
    }
    for (int64_t i = 0; i < batch.count && endpoint->leads; i++) {
        burst_ns(endpoint, true);
        int64_t answer_ns = burst_ns(endpoint, false), sending_ns = burst_ns(endpoint, true);
        for (int64_t until_ns = now_ns() + 2 * answer_ns; now_ns() < until_ns;)
            continue;
        int64_t receiving_ns = burst_ns(endpoint, false);
        ns += batch.kind == BATCH_SENDS ? sending_ns : receiving_ns;
    }
    return ns / BURST_MESSAGES;
}

struct cpu_use {
    int64_t absent_ns; /* time off the CPU; only differences mean anything */
    long sleeps, preemptions;
};

static struct cpu_use cpu_use(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    int64_t cpu_ns = thread_cpu_ns();
    return (struct cpu_use){now_ns() - cpu_ns, usage.ru_nvcsw, usage.ru_nivcsw};
}

/* An MPI that sleeps while it waits gives its CPU up, and loses nothing by that. */
static int64_t lost_since(struct cpu_use before)
{
    struct cpu_use now = cpu_use();
    return now.sleeps - before.sleeps > now.preemptions - before.preemptions
               ? 0
               : now.absent_ns - before.absent_ns;
}

/* `before` is from when the batch was announced or awaited. */
static struct batch_result run_batch(const struct endpoint *endpoint, struct batch batch,
                                     struct cpu_use before)
{
    struct {
        int64_t writing_ns, lost_ns;
    } own = {0}, far = {0};
    int64_t ns = batch.kind <= BATCH_BOTH_WAYS ? time_messages(endpoint, batch, &own.writing_ns)
                                               : time_calls(endpoint, batch);
    own.lost_ns = lost_since(before);
    endpoint->transport->swap(endpoint->peer, &own, &far, sizeof far);
    if (batch.kind == BATCH_ONE_WAY)
        ns = (ns - far.writing_ns) / 2;
    return (struct batch_result){fmax(1e-9, seconds_of(ns) / (double)batch.count),
                                 own.lost_ns > far.lost_ns ? own.lost_ns : far.lost_ns};
}

struct batch_result batch_lead(const struct endpoint *endpoint, struct batch batch)
{
    struct cpu_use before = cpu_use();
    endpoint->transport->send(endpoint->peer, &batch, sizeof batch);
    return run_batch(endpoint, batch, before);
}

void batch_follow(const struct endpoint *endpoint)
{
    for (;;) {
        struct batch batch;
        struct cpu_use before = cpu_use();
        endpoint->transport->receive(endpoint->peer, &batch, sizeof batch);
        if (!batch.count)
            return;
        run_batch(endpoint, batch, before);
    }
}

void batch_dismiss(const struct endpoint *endpoint)
{
    endpoint->transport->send(endpoint->peer, &(struct batch){0}, sizeof(struct batch));
}
