#include "job/ping_pong.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/distribution.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/output.h"
#include "base/text.h"
#include "format/timestamp.h"
#include "job/parts.h"
#include "process/helper.h"

#define SIZE_NS (15 * NS_PER_MS)
#define SLOW_SIZE_NS (250 * NS_PER_MS)
#define BATCH_NS (1 * NS_PER_MS)
#define FRESH_SECONDS (7 * 86400)
#define TRANSPORT_VARIABLES                                                                  \
    "OMPI_MCA_* UCX_* FI_* I_MPI_* MPICH_* MPIR_CVAR_* SLURM_JOB_NODELIST=* PBS_NODEFILE=* " \
    "LOADEDMODULES=*"
enum {
    PATIENCE_SECONDS = 60,
    HOST_BYTES = 256,
    LEAST_BATCHES = 3,
    LEAST_WRITTEN_BYTES = 4096,
};

struct player {
    const struct transport *transport;
    int peer;
    bool serves;
    char *in, *out;
};

struct rally {
    int32_t size;
    enum ways ways;
    int64_t count;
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
    while (player->serves && player->transport->poll(player->peer) < 0)
        continue;
    for (int i = 0; i < 2; i++)
        player->transport->swap(player->peer, player->out, player->in, size);
}

/* Returns the time of one message. */
static double play(const struct player *player, struct rally rally)
{
    const struct transport *transport = player->transport;
    if (rally.ways == BOTH_WAYS && rally.count > 1)
        fall_out_of_step(player, rally.size);
    int64_t start_ns = now_ns(), writing_ns = 0, far_ns = 0;
    for (int64_t i = 0; i < rally.count; i++) {
        if (rally.ways == ONE_WAY && !player->serves)
            transport->receive(player->peer, player->in, rally.size);
        writing_ns += write_message(player, rally.size);
        if (rally.ways == BOTH_WAYS)
            transport->swap(player->peer, player->out, player->in, rally.size);
        else
            transport->send(player->peer, player->out, rally.size);
        if (rally.ways == ONE_WAY && player->serves)
            transport->receive(player->peer, player->in, rally.size);
    }
    int64_t own_ns = now_ns() - start_ns - writing_ns;
    transport->swap(player->peer, &writing_ns, &far_ns, sizeof far_ns);
    return seconds_of(rally.ways == BOTH_WAYS ? own_ns : (own_ns - far_ns) / 2) /
           (double)rally.count;
}

static double lead_rally(const struct player *player, struct rally rally)
{
    player->transport->send(player->peer, &rally, sizeof rally);
    return rally.count ? fmax(1e-9, play(player, rally)) : 0;
}

/* The median of batches, which other work on the cores disturbs least. */
static double measure(const struct player *player, int size, enum ways ways, double smaller_seconds)
{
    struct distribution times = {0};
    double seconds = smaller_seconds < 0.01 ? lead_rally(player, (struct rally){size, ways, 1})
                                            : 4 * smaller_seconds;
    for (int64_t start_ns = now_ns();
         !times.count ||
         now_ns() - start_ns < (times.count < LEAST_BATCHES ? SLOW_SIZE_NS : SIZE_NS);) {
        int64_t least = ways == BOTH_WAYS && seconds < 0.5 ? 2 : 1;
        seconds =
            lead_rally(player, (struct rally){size, ways,
                                              least + (int64_t)(BATCH_NS / (2e9 * seconds + 200))});
        distribution_add(&times, &seconds, 1);
    }
    seconds = distribution_percentile(&times, 50);
    distribution_free(&times);
    return seconds;
}

/* A size that took longer than the next one was disturbed, and gets a second try. */
static void measure_sizes(const struct player *player, enum ways ways, double *seconds)
{
    for (int i = 0; i < LINK_SIZES; i++)
        seconds[i] = measure(player, (int)link_size(i), ways, i ? seconds[i - 1] : 0);
    for (int i = LINK_SIZES - 2; i >= 0; i--)
        if (seconds[i] > 1.2 * seconds[i + 1])
            seconds[i] = fmin(seconds[i], measure(player, (int)link_size(i), ways, 0));
}

/* 0 if all are on one node. */
static int first_elsewhere(const struct shards *shards)
{
    struct buffer hosts = {0};
    gethostname(memset(buffer_extend(&hosts, HOST_BYTES), 0, HOST_BYTES), HOST_BYTES - 1);
    shards_gather(shards, &hosts);
    int peer = 1;
    while (!shards->index && peer < shards->count &&
           text_equal(hosts.data, hosts.data + peer * HOST_BYTES))
        peer++;
    buffer_truncate(&hosts, 0);
    buffer_printf(&hosts, "%d", peer % shards->count);
    shards_spread(shards, &hosts);
    peer = (int)strtol(hosts.data, NULL, 10);
    buffer_free(&hosts);
    return peer;
}

void ping_pong(const struct shards *shards, struct measured_link *link, struct pool *strings)
{
    alarm(PATIENCE_SECONDS); /* it must not outlive a launcher that was given up on */
    int elsewhere = first_elsewhere(shards), partner = elsewhere ? elsewhere : 1;
    size_t most = (size_t)link_size(LINK_SIZES - 1);
    struct player player = {shards->transport, shards->index ? 0 : partner, !shards->index,
                            memory_new(most, 1), memory_new(most, 1)};
    if (player.serves) {
        *link = (struct measured_link){true, !elsewhere,
                                       pool_add(strings, timestamp_iso((double)time(NULL)).text)};
        for (enum ways ways = ONE_WAY; ways <= BOTH_WAYS; ways++)
            measure_sizes(&player, ways, link->seconds[ways]);
        lead_rally(&player, (struct rally){0});
    }
    for (struct rally rally = {.count = 1}; shards->index == partner && rally.count;) {
        player.transport->receive(0, &rally, sizeof rally);
        if (rally.count)
            play(&player, rally);
    }
    struct buffer nothing = {0}; /* the others sleep until this comes */
    shards_spread(shards, &nothing);
    buffer_free(&nothing);
    free(player.in);
    free(player.out);
}

static struct path cache_path(const char *const *words)
{
    struct buffer key = {0};
    char host[HOST_BYTES] = "";
    gethostname(host, sizeof host - 1);
    buffer_add_text(&key, host);
    for (; *words; words++)
        buffer_printf(&key, " %s", *words);
    for (char **variable = environ; *variable; variable++)
        if (text_matches_any(*variable, TRANSPORT_VARIABLES))
            buffer_printf(&key, " %s", *variable);
    struct path name = path_of("firn/link-%016" PRIx64 ".json", hash_bytes(key.data, key.size));
    buffer_free(&key);
    return user_path("XDG_CACHE_HOME", ".cache", name.text);
}

/* A launcher may put its own words before and after a rank's. */
static bool read_result(const struct buffer *text, struct measured_link *link, struct pool *strings)
{
    const char *start = strstr(buffer_text(text), "{\"latency\"");
    json_t *json = start ? json_loads(start, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
    link_from_json(link, json, strings);
    json_decref(json);
    return link->is_known;
}

int link_of_launch(const struct launch_line *line, void (*starting)(void),
                   struct measured_link *link, struct pool *strings, struct error *err)
{
    if (line->interpreter || text_equal(line->launcher, "torchrun"))
        return error_set(err, "torchrun starts no MPI");
    if (text_equal(line->launcher, "srun") && !getenv("SLURM_JOB_ID"))
        return error_set(
            err, "outside an allocation, a ping-pong would have to queue as a job of its own");
    struct path self = own_path();
    const char **words =
        launch_line_replace(line, (const char *[]){self.text, "ping-pong", "--json", NULL});
    struct path cache = cache_path(words);
    struct buffer text = {0};
    struct stat status;
    struct error ignored;
    int result = 0;
    if (stat(cache.text, &status) == 0 && time(NULL) - status.st_mtime < FRESH_SECONDS)
        file_read(cache.text, 0, MIB, &text, &ignored);
    if (!read_result(&text, link, strings)) {
        if (starting)
            starting();
        buffer_truncate(&text, 0);
        result = helper_capture(words, 1000 * PATIENCE_SECONDS, &text, err);
        if (read_result(&text, link, strings) &&
            directory_create(path_parent(cache.text).text, &ignored) == 0)
            file_replace(cache.text, &text, &ignored);
    }
    buffer_free(&text);
    free(words);
    return link->is_known ? 0
           : result < 0
               ? error_wrap(err, "a ping-pong")
               : error_set(err, "the ping-pong's result did not reach the launcher's output");
}
