#include "job/simulate/ping_pong.h"

#include <math.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/distribution.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "format/timestamp.h"
#include "job/simulate/batch.h"

#define SIZE_NS (15 * NS_PER_MS)
#define SLOW_SIZE_NS (250 * NS_PER_MS)
#define BATCH_NS (1 * NS_PER_MS)
#define RETRYING_NS (400 * NS_PER_MS) /* in all */
#define MOST_LOST_SHARE 0.25          /* a median tolerates this much */
#define MOST_SPREAD 2.0               /* the upper quartile over the lower */
enum {
    HOST_BYTES = 256,
    LEAST_BATCHES = 3,
    LEAST_BATCHES_FOR_SPREAD = 8,
    LARGEST_JUMP_SIZE = 9, /* 256 KiB */
    JUMP_PRECISION_BYTES = 16,
};

struct reading {
    double seconds, lost_share, spread;
};

struct session {
    struct endpoint endpoint;
    int64_t retried_ns;
    double lost_share, spread; /* the worst of the readings that were kept */
};

/* The median of batches, which other work on the cores disturbs least. */
static struct reading take_reading(const struct endpoint *endpoint, int size, enum batch_kind kind,
                                   double smaller_seconds)
{
    struct distribution times = {0};
    double seconds = smaller_seconds < 0.01
                         ? batch_lead(endpoint, (struct batch){size, kind, 1}).seconds
                         : 4 * smaller_seconds;
    int64_t start_ns = now_ns(), lost_ns = 0;
    while (!times.count ||
           now_ns() - start_ns < (times.count < LEAST_BATCHES ? SLOW_SIZE_NS : SIZE_NS)) {
        int64_t least = kind == BATCH_BOTH_WAYS && seconds < 0.5 ? 2 : 1,
                more = kind > BATCH_BOTH_WAYS ? 0 : (int64_t)(BATCH_NS / (2e9 * seconds + 200));
        struct batch_result result = batch_lead(endpoint, (struct batch){size, kind, least + more});
        seconds = result.seconds;
        lost_ns += result.lost_ns;
        distribution_add(&times, &seconds, 1);
    }
    struct reading reading = {
        distribution_percentile(&times, 50), (double)lost_ns / (double)(now_ns() - start_ns),
        times.count < LEAST_BATCHES_FOR_SPREAD
            ? 1
            : distribution_percentile(&times, 75) / distribution_percentile(&times, 25)};
    distribution_free(&times);
    return reading;
}

/* Above 1, the reading is not to be trusted. */
static double disturbance(struct reading reading)
{
    return fmax(reading.lost_share / MOST_LOST_SHARE, reading.spread / MOST_SPREAD);
}

/* A disturbance may pass, so it tries again for a while. */
static double measure(struct session *session, int64_t size, enum batch_kind kind,
                      double smaller_seconds)
{
    struct reading best = take_reading(&session->endpoint, (int)size, kind, smaller_seconds);
    while (disturbance(best) > 1 && session->retried_ns < RETRYING_NS) {
        int64_t start_ns = now_ns();
        struct reading next = take_reading(&session->endpoint, (int)size, kind, smaller_seconds);
        best = disturbance(next) < disturbance(best) ? next : best;
        session->retried_ns += now_ns() - start_ns;
    }
    session->lost_share = fmax(session->lost_share, best.lost_share);
    session->spread = fmax(session->spread, best.spread);
    return best.seconds;
}

/* A size that took longer than the next one was disturbed, and gets a second try. */
static void measure_sizes(struct session *session, enum batch_kind kind, double *seconds)
{
    for (int i = 0; i < LINK_SIZES; i++)
        seconds[i] = measure(session, link_size(i), kind, i ? seconds[i - 1] : 0);
    for (int i = LINK_SIZES - 2; i >= 0; i--)
        if (seconds[i] > 1.2 * seconds[i + 1])
            seconds[i] = fmin(seconds[i], measure(session, link_size(i), kind, 0));
}

/* Where MPI changes its protocol, the time jumps, and a line between two sizes would be far off. */
static void find_jump(struct session *session, struct measured_link *link)
{
    const double *seconds = link->seconds[ONE_WAY];
    int above = 2;
    for (int i = above; i <= LARGEST_JUMP_SIZE; i++)
        above = seconds[i] / seconds[i - 1] > seconds[above] / seconds[above - 1] ? i : above;
    struct link_point *low = &link->jump[0], *high = &link->jump[1];
    *low = (struct link_point){link_size(above - 1), {seconds[above - 1]}};
    *high = (struct link_point){link_size(above), {seconds[above]}};
    while (high->bytes - low->bytes > JUMP_PRECISION_BYTES) {
        int64_t bytes = (low->bytes + high->bytes) / 2;
        double middle = measure(session, bytes, BATCH_ONE_WAY, 0);
        *(2 * middle > low->seconds[ONE_WAY] + high->seconds[ONE_WAY] ? high : low) =
            (struct link_point){bytes, {middle}};
    }
    low->seconds[BOTH_WAYS] = measure(session, low->bytes, BATCH_BOTH_WAYS, 0);
    high->seconds[BOTH_WAYS] = measure(session, high->bytes, BATCH_BOTH_WAYS, 0);
}

struct location {
    char host[HOST_BYTES];
    cpu_set_t cpus; /* none if they are not known */
};

/* Gathers all processes' locations in the first. In every process, returns the first one that is on
 * another node, or 0. */
static int gather_locations(const struct shards *shards, struct buffer *gathered)
{
    struct location own = {0};
    gethostname(own.host, sizeof own.host - 1);
    sched_getaffinity(0, sizeof own.cpus, &own.cpus);
    buffer_add(gathered, &own, sizeof own);
    shards_gather(shards, gathered);
    const struct location *locations = (const struct location *)gathered->data;
    int peer = 1;
    while (!shards->index && peer < shards->count && text_equal(own.host, locations[peer].host))
        peer++;
    struct buffer answer = {0};
    buffer_printf(&answer, "%d", peer % shards->count);
    shards_spread(shards, &answer);
    peer = (int)strtol(answer.data, NULL, 10);
    buffer_free(&answer);
    return peer;
}

/* Tells if a node has more ranks than CPUs: they sleep during the ping-pong, but not during the
 * job. */
static const char *crowding(const struct location *locations, int count, int endpoint,
                            struct pool *strings)
{
    cpu_set_t cpus = {0};
    int ranks = 0;
    for (int i = 0; i < count; i++) {
        if (text_equal(locations[i].host, locations[endpoint].host)) {
            CPU_OR(&cpus, &cpus, &locations[i].cpus);
            ranks++;
        }
    }
    int usable = CPU_COUNT(&cpus);
    return usable && usable < ranks ? pool_printf(strings, "%d ranks shared %d CPU%s", ranks,
                                                  usable, usable > 1 ? "s" : "")
                                    : NULL;
}

static const char *doubt_about(const struct session *session, const struct location *locations,
                               int count, struct pool *strings)
{
    const char *reason = crowding(locations, count, 0, strings);
    if (reason || (reason = crowding(locations, count, session->endpoint.peer, strings)))
        return reason;
    if (session->lost_share > MOST_LOST_SHARE)
        return pool_printf(strings, "other load took up to %s of a rank's CPU",
                           show_share(fmin(1, session->lost_share)).text);
    return session->spread > MOST_SPREAD ? "its repetitions were scattered" : NULL;
}

static void measure_link(struct session *session, struct measured_link *link)
{
    measure_sizes(session, BATCH_ONE_WAY, link->seconds[ONE_WAY]);
    measure_sizes(session, BATCH_BOTH_WAYS, link->seconds[BOTH_WAYS]);
    find_jump(session, link);
    link->calls.send_seconds = measure(session, 0, BATCH_SENDS, 0);
    link->calls.receive_seconds = measure(session, 0, BATCH_RECEIVES, 0);
    batch_dismiss(&session->endpoint);
}

void ping_pong(const struct shards *shards, struct measured_link *link, struct pool *strings)
{
    alarm(PING_PONG_SECONDS); /* it must not outlive a launcher that was given up on */
    struct buffer locations = {0};
    int elsewhere = gather_locations(shards, &locations), partner = elsewhere ? elsewhere : 1;
    size_t most = (size_t)link_size(LINK_SIZES - 1);
    struct session session = {{shards->transport, shards->index ? 0 : partner, !shards->index,
                               memory_new(most, 1), memory_new(most, 1)}};
    if (session.endpoint.leads) {
        *link = (struct measured_link){true, !elsewhere,
                                       pool_add(strings, timestamp_iso((double)time(NULL)).text)};
        measure_link(&session, link);
        link->reason =
            doubt_about(&session, (const struct location *)locations.data, shards->count, strings);
        link->quality = link->reason ? QUALITY_ESTIMATED : QUALITY_MEASURED;
    } else if (shards->index == partner) {
        batch_follow(&session.endpoint);
    }
    buffer_truncate(&locations, 0);
    shards_spread(shards, &locations); /* the others sleep until this comes */
    buffer_free(&locations);
    free(session.endpoint.in);
    free(session.endpoint.out);
}
