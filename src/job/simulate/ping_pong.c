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
#include "job/simulate/rally.h"

#define SIZE_NS (15 * NS_PER_MS)
#define SLOW_SIZE_NS (250 * NS_PER_MS)
#define BATCH_NS (1 * NS_PER_MS)
#define RETRYING_NS (400 * NS_PER_MS) /* in all */
#define MOST_LOST_SHARE 0.25          /* a median bears so much */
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

struct match {
    struct player player;
    int64_t retried_ns;
    double lost_share, spread; /* the worst of the readings that were kept */
};

/* The median of batches, which other work on the cores disturbs least. */
static struct reading take_reading(const struct player *player, int size, enum stroke stroke,
                                   double smaller_seconds)
{
    struct distribution times = {0};
    double seconds = smaller_seconds < 0.01
                         ? rally_lead(player, (struct rally){size, stroke, 1}).seconds
                         : 4 * smaller_seconds;
    int64_t start_ns = now_ns(), lost_ns = 0;
    while (!times.count ||
           now_ns() - start_ns < (times.count < LEAST_BATCHES ? SLOW_SIZE_NS : SIZE_NS)) {
        int64_t least = stroke == STROKE_BOTH_WAYS && seconds < 0.5 ? 2 : 1,
                more = stroke > STROKE_BOTH_WAYS ? 0 : (int64_t)(BATCH_NS / (2e9 * seconds + 200));
        struct rally_result result = rally_lead(player, (struct rally){size, stroke, least + more});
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

/* Above 1, it is not to be trusted. */
static double disturbance(struct reading reading)
{
    return fmax(reading.lost_share / MOST_LOST_SHARE, reading.spread / MOST_SPREAD);
}

/* A disturbance may pass, so it tries again for a while. */
static double measure(struct match *match, int64_t size, enum stroke stroke, double smaller_seconds)
{
    struct reading best = take_reading(&match->player, (int)size, stroke, smaller_seconds);
    while (disturbance(best) > 1 && match->retried_ns < RETRYING_NS) {
        int64_t start_ns = now_ns();
        struct reading next = take_reading(&match->player, (int)size, stroke, smaller_seconds);
        best = disturbance(next) < disturbance(best) ? next : best;
        match->retried_ns += now_ns() - start_ns;
    }
    match->lost_share = fmax(match->lost_share, best.lost_share);
    match->spread = fmax(match->spread, best.spread);
    return best.seconds;
}

/* A size that took longer than the next one was disturbed, and gets a second try. */
static void measure_sizes(struct match *match, enum stroke stroke, double *seconds)
{
    for (int i = 0; i < LINK_SIZES; i++)
        seconds[i] = measure(match, link_size(i), stroke, i ? seconds[i - 1] : 0);
    for (int i = LINK_SIZES - 2; i >= 0; i--)
        if (seconds[i] > 1.2 * seconds[i + 1])
            seconds[i] = fmin(seconds[i], measure(match, link_size(i), stroke, 0));
}

/* Where MPI changes its protocol, the time jumps, and a line between two sizes would be far off. */
static void find_jump(struct match *match, struct measured_link *link)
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
        double middle = measure(match, bytes, STROKE_ONE_WAY, 0);
        *(2 * middle > low->seconds[ONE_WAY] + high->seconds[ONE_WAY] ? high : low) =
            (struct link_point){bytes, {middle}};
    }
    low->seconds[BOTH_WAYS] = measure(match, low->bytes, STROKE_BOTH_WAYS, 0);
    high->seconds[BOTH_WAYS] = measure(match, high->bytes, STROKE_BOTH_WAYS, 0);
}

struct seat {
    char host[HOST_BYTES];
    cpu_set_t cpus; /* none if they are not known */
};

/* Those of all processes, in the first. Returns the first on another node, or 0, in all. */
static int gather_seats(const struct shards *shards, struct buffer *gathered)
{
    struct seat own = {0};
    gethostname(own.host, sizeof own.host - 1);
    sched_getaffinity(0, sizeof own.cpus, &own.cpus);
    buffer_add(gathered, &own, sizeof own);
    shards_gather(shards, gathered);
    const struct seat *seats = (const struct seat *)gathered->data;
    int peer = 1;
    while (!shards->index && peer < shards->count && text_equal(own.host, seats[peer].host))
        peer++;
    struct buffer answer = {0};
    buffer_printf(&answer, "%d", peer % shards->count);
    shards_spread(shards, &answer);
    peer = (int)strtol(answer.data, NULL, 10);
    buffer_free(&answer);
    return peer;
}

/* The others sleep during the ping-pong, but will not during the job. */
static const char *crowding(const struct seat *seats, int count, int player, struct pool *strings)
{
    cpu_set_t cpus = {0};
    int ranks = 0;
    for (int i = 0; i < count; i++) {
        if (text_equal(seats[i].host, seats[player].host)) {
            CPU_OR(&cpus, &cpus, &seats[i].cpus);
            ranks++;
        }
    }
    int usable = CPU_COUNT(&cpus);
    return usable && usable < ranks ? pool_printf(strings, "%d ranks shared %d CPU%s", ranks,
                                                  usable, usable > 1 ? "s" : "")
                                    : NULL;
}

static const char *doubt_about(const struct match *match, const struct seat *seats, int count,
                               struct pool *strings)
{
    const char *reason = crowding(seats, count, 0, strings);
    if (reason || (reason = crowding(seats, count, match->player.peer, strings)))
        return reason;
    if (match->lost_share > MOST_LOST_SHARE)
        return pool_printf(strings, "other load took up to %s of a rank's CPU",
                           show_share(fmin(1, match->lost_share)).text);
    return match->spread > MOST_SPREAD ? "its repetitions were scattered" : NULL;
}

static void measure_link(struct match *match, struct measured_link *link)
{
    measure_sizes(match, STROKE_ONE_WAY, link->seconds[ONE_WAY]);
    measure_sizes(match, STROKE_BOTH_WAYS, link->seconds[BOTH_WAYS]);
    find_jump(match, link);
    link->calls.send_seconds = measure(match, 0, STROKE_SENDS, 0);
    link->calls.receive_seconds = measure(match, 0, STROKE_RECEIVES, 0);
    rally_dismiss(&match->player);
}

void ping_pong(const struct shards *shards, struct measured_link *link, struct pool *strings)
{
    alarm(PING_PONG_SECONDS); /* it must not outlive a launcher that was given up on */
    struct buffer seats = {0};
    int elsewhere = gather_seats(shards, &seats), partner = elsewhere ? elsewhere : 1;
    size_t most = (size_t)link_size(LINK_SIZES - 1);
    struct match match = {{shards->transport, shards->index ? 0 : partner, !shards->index,
                           memory_new(most, 1), memory_new(most, 1)}};
    if (match.player.leads) {
        *link = (struct measured_link){true, !elsewhere,
                                       pool_add(strings, timestamp_iso((double)time(NULL)).text)};
        measure_link(&match, link);
        link->reason = doubt_about(&match, (const struct seat *)seats.data, shards->count, strings);
        link->quality = link->reason ? QUALITY_ESTIMATED : QUALITY_MEASURED;
    } else if (shards->index == partner) {
        rally_follow(&match.player);
    }
    buffer_truncate(&seats, 0);
    shards_spread(shards, &seats); /* the others sleep until this comes */
    buffer_free(&seats);
    free(match.player.in);
    free(match.player.out);
}
