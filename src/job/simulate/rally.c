#include "job/simulate/rally.h"

#include <math.h>
#include <string.h>
#include <sys/resource.h>

#include "base/clock.h"

enum {
    LEAST_WRITTEN_BYTES = 4096,
    VOLLEY_MESSAGES = 16,
};

/* A program writes what it sends, so the bytes come from the sender's cache. That is not timed. */
static int64_t write_message(const struct player *player, int size)
{
    int64_t before_ns = size < LEAST_WRITTEN_BYTES ? 0 : now_ns();
    if (before_ns)
        memset(player->out, (int)before_ns, (size_t)size);
    return before_ns ? now_ns() - before_ns : 0;
}

/* A program's ranks never come to a swap at the same instant. On some transports that matters for
 * good: one's go-ahead queues behind its own data, and the two directions take turns from then on.
 */
static void fall_out_of_step(const struct player *player, int size)
{
    while (player->leads && player->transport->poll(player->peer) < 0)
        continue;
    for (int i = 0; i < 2; i++)
        player->transport->swap(player->peer, player->out, player->in, size);
}

/* Returns the time that they took, without that of writing them. */
static int64_t play_messages(const struct player *player, struct rally rally, int64_t *writing_ns)
{
    const struct transport *transport = player->transport;
    if (rally.stroke == STROKE_BOTH_WAYS && rally.count > 1)
        fall_out_of_step(player, rally.size);
    int64_t start_ns = now_ns();
    for (int64_t i = 0; i < rally.count; i++) {
        if (rally.stroke == STROKE_ONE_WAY && !player->leads)
            transport->receive(player->peer, player->in, rally.size);
        *writing_ns += write_message(player, rally.size);
        if (rally.stroke == STROKE_BOTH_WAYS)
            transport->swap(player->peer, player->out, player->in, rally.size);
        else
            transport->send(player->peer, player->out, rally.size);
        if (rally.stroke == STROKE_ONE_WAY && player->leads)
            transport->receive(player->peer, player->in, rally.size);
    }
    return now_ns() - start_ns - *writing_ns;
}

static int64_t volley_ns(const struct player *player, bool sends)
{
    int64_t start_ns = now_ns();
    for (int i = 0; i < VOLLEY_MESSAGES; i++) {
        if (sends)
            player->transport->send(player->peer, player->out, 0);
        else
            player->transport->receive(player->peer, player->in, 0);
    }
    return now_ns() - start_ns;
}

/* Returns the leader's time in `count` calls. Every other volley shows how long the answer takes,
 * so that in the next the leader can stay away from MPI until it has all come. */
static int64_t play_calls(const struct player *player, struct rally rally)
{
    int64_t ns = 0;
    for (int64_t i = 0; i < 2 * rally.count && !player->leads; i++) {
        volley_ns(player, false);
        volley_ns(player, true);
    }
    for (int64_t i = 0; i < rally.count && player->leads; i++) {
        volley_ns(player, true);
        int64_t answer_ns = volley_ns(player, false), sending_ns = volley_ns(player, true);
        for (int64_t until_ns = now_ns() + 2 * answer_ns; now_ns() < until_ns;)
            continue;
        int64_t receiving_ns = volley_ns(player, false);
        ns += rally.stroke == STROKE_SENDS ? sending_ns : receiving_ns;
    }
    return ns / VOLLEY_MESSAGES;
}

struct cpu_use {
    int64_t absent_ns; /* from any origin */
    long sleeps, preemptions;
};

static struct cpu_use cpu_use(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    int64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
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

/* `before` is from when the rally was announced or awaited. */
static struct rally_result play(const struct player *player, struct rally rally,
                                struct cpu_use before)
{
    struct {
        int64_t writing_ns, lost_ns;
    } own = {0}, far = {0};
    int64_t ns = rally.stroke <= STROKE_BOTH_WAYS ? play_messages(player, rally, &own.writing_ns)
                                                  : play_calls(player, rally);
    own.lost_ns = lost_since(before);
    player->transport->swap(player->peer, &own, &far, sizeof far);
    if (rally.stroke == STROKE_ONE_WAY)
        ns = (ns - far.writing_ns) / 2;
    return (struct rally_result){fmax(1e-9, seconds_of(ns) / (double)rally.count),
                                 own.lost_ns > far.lost_ns ? own.lost_ns : far.lost_ns};
}

struct rally_result rally_lead(const struct player *player, struct rally rally)
{
    struct cpu_use before = cpu_use();
    player->transport->send(player->peer, &rally, sizeof rally);
    return play(player, rally, before);
}

void rally_follow(const struct player *player)
{
    for (;;) {
        struct rally rally;
        struct cpu_use before = cpu_use();
        player->transport->receive(player->peer, &rally, sizeof rally);
        if (!rally.count)
            return;
        play(player, rally, before);
    }
}

void rally_dismiss(const struct player *player)
{
    player->transport->send(player->peer, &(struct rally){0}, sizeof(struct rally));
}
