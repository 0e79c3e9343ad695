/* What a simulation will take, worked out before it starts. */
#include <libgen.h>
#include <math.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/text.h"
#include "machine/cgroup.h"
#include "sim/simulation.h"

#define MOST_KEPT_TRANSFERS 1e5
#define MOST_REPEATED_TRANSFERS 6e7 /* a little more than the records' limit allows */

/* Bytes of memory for each send, receive, hop and link in use, and bytes of record files for each
 * transfer and node. */
#define SEND_BYTES 900.0
#define RECEIVE_BYTES 200.0
#define HOP_BYTES 50.0
#define LINK_BYTES 500.0
#define RECORDED_TRANSFER_BYTES 750.0
#define RECORDED_NODE_BYTES 300.0
#define USUAL_HOPS 6.0

struct effort {
    double transfers; /* that are simulated one by one */
    double routes;    /* routing work beyond that of the transfers, in routes of USUAL_HOPS */
    double memory;
};

/* Holds only doubles, so that the shards can add their forecasts up as arrays. */
struct forecast {
    double totals[TALLY_COUNT], nodes;
    struct effort exact, fast;
};

struct forecaster {
    struct forecast sum;
    double mean_hops;             /* between two ranks, on average */
    bool pairs_have_own_links;    /* as in a full mesh */
    double exact_peak, fast_peak; /* the most memory that the current rank needs */
};

static double step_bytes(const struct plan *plan, int phase, const struct step *step)
{
    double bytes = plan->sizes ? 0 : step->to.count * (double)step->bytes;
    for (int32_t i = 0; plan->sizes && i < step->to.count; i++)
        bytes += (double)plan_bytes(plan, step, plan_peer(plan, phase, &step->to, i));
    return bytes;
}

/* Returns how many steps it has counted: identical ones are counted in one go. */
static int32_t add_step(struct forecaster *forecaster, const struct plan *plan, int phase,
                        const struct part *part, const struct step *step)
{
    struct forecast *sum = &forecaster->sum;
    bool is_mesh = part->algorithm->pattern == PATTERN_MESH,
         is_between_neighbours = part->algorithm->pattern == PATTERN_RING ||
                                 part->algorithm->pattern == PATTERN_PIPELINE,
         is_long = plan_has_long_flow(plan, part, step);
    int32_t steps = plan->sizes ? 1 : 1 + step->alike;
    double times = (double)steps * plan->chunks, sends = times * step->to.count,
           hops = plan->phase_count == 1 && !is_between_neighbours ? forecaster->mean_hops : 0,
           links = is_mesh && forecaster->pairs_have_own_links ? step->to.count * LINK_BYTES : 0,
           memory = plan->active_chunks * (step->to.count * (SEND_BYTES + hops * HOP_BYTES) +
                                           step->from.count * RECEIVE_BYTES);
    sum->totals[TALLY_BYTES] += times * step_bytes(plan, phase, step);
    sum->totals[TALLY_SENDS] += sends;
    sum->totals[TALLY_RECEIVES] += times * step->from.count;
    sum->exact.transfers += sends;
    sum->exact.routes += sends * floor(hops / USUAL_HOPS);
    sum->fast.transfers += is_long ? plan->chunks : sends;
    sum->fast.routes += sends * (floor(hops / USUAL_HOPS) + (is_long && is_mesh));
    forecaster->exact_peak = fmax(forecaster->exact_peak, memory + links);
    forecaster->fast_peak =
        fmax(forecaster->fast_peak, (is_long ? SEND_BYTES + RECEIVE_BYTES : memory) + links);
    return steps;
}

static void add_collective(struct forecaster *forecaster, const struct plan *plan)
{
    struct step step;
    for (int phase = 0; phase < plan->phase_count; phase++) {
        struct part part = plan_part(plan, phase);
        for (int strand = 0; strand < MOST_STRANDS; strand++)
            for (int32_t number = 0; part_step(&part, strand, number, &step);)
                number += add_step(forecaster, plan, phase, &part, &step);
    }
}

static void add_rank(struct forecaster *forecaster, const struct replay *replay,
                     const struct rank *rank)
{
    struct forecast *sum = &forecaster->sum;
    forecaster->exact_peak = forecaster->fast_peak = 0;
    array_each (task, &rank->workload.tasks) {
        bool sends = task->kind == TASK_SEND;
        double transfers = sends;
        if (task->kind == TASK_COLLECTIVE) {
            struct plan plan;
            replay_plan(replay, rank, (uint32_t)(task - rank->workload.tasks.items), &plan);
            add_collective(forecaster, &plan);
            transfers = replay->settings->synchronizes ? 2 : 0;
        }
        sum->totals[TALLY_SENDS] += sends;
        sum->totals[TALLY_BYTES] += sends * (double)task->bytes;
        sum->totals[TALLY_RECEIVES] += task->kind == TASK_RECEIVE;
        sum->totals[TALLY_COMPUTATIONS] += task->kind == TASK_HOST || task->kind == TASK_DEVICE;
        sum->exact.transfers += transfers;
        sum->fast.transfers += transfers;
    }
    sum->nodes += (double)rank->workload.tasks.count;
    sum->exact.memory += forecaster->exact_peak;
    sum->fast.memory += forecaster->fast_peak;
}

static struct forecast add_up(const struct simulation *simulation)
{
    const struct topology *topology = &simulation->topology;
    struct forecaster forecaster = {0};
    for (size_t i = 0; i < topology->dimension_count; i++) {
        const struct dimension *dimension = &topology->dimensions[i];
        forecaster.mean_hops += dimension->shape == SHAPE_RING ? (double)dimension->extent / 4 : 0;
        forecaster.pairs_have_own_links |= dimension->shape == SHAPE_FULL;
    }
    each_rank (rank, &simulation->replay)
        add_rank(&forecaster, &simulation->replay, rank);
    struct buffer packed = {0};
    double sums[sizeof forecaster.sum / sizeof(double)] = {0}, term;
    buffer_add(&packed, &forecaster.sum, sizeof sums);
    shards_gather(simulation->shards, &packed);
    shards_spread(simulation->shards, &packed);
    for (size_t i = 0; i < packed.size / sizeof term; i++) {
        memcpy(&term, packed.data + i * sizeof term, sizeof term);
        sums[i % (sizeof sums / sizeof term)] += term;
    }
    memcpy(&forecaster.sum, sums, sizeof sums);
    buffer_free(&packed);
    return forecaster.sum;
}

static double memory_limit(void)
{
    double bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE),
           of_group = (double)cgroup_limits().memory_bytes;
    struct rlimit space;
    if (getrlimit(RLIMIT_AS, &space) == 0)
        bytes = fmin(bytes, (double)space.rlim_cur);
    return of_group > 0 ? fmin(bytes, of_group) : bytes;
}

/* The directory may be yet to be made. */
static double free_space(const char *directory)
{
    struct path path = path_of("%s", directory);
    struct statvfs disk;
    for (char *at = path.text; statvfs(at, &disk) < 0; at = dirname(at))
        if (text_equal(at, ".") || text_equal(at, "/"))
            return INFINITY;
    return disk.f_blocks ? (double)disk.f_bavail * (double)disk.f_frsize : INFINITY;
}

/* The first shard has the network, so only its limits count, here and in check_effort. */
static int check_records(const struct simulation *simulation, const struct forecast *sum,
                         struct error *err)
{
    if (simulation->shards->index || !simulation->records_near)
        return 0;
    double bytes = sum->totals[TALLY_SENDS] * RECORDED_TRANSFER_BYTES +
                   sum->nodes * RECORDED_NODE_BYTES,
           limit = (double)simulation->settings->most_record_bytes,
           space = free_space(simulation->records_near);
    if (bytes <= fmin(limit, space))
        return 0;
    return error_set(err,
                     "the records of %s transfers would take about %s, and %s %s; add "
                     "--no-records%s",
                     show_count(sum->totals[TALLY_SENDS]).text, show_bytes(bytes).text,
                     limit < space ? "RecordsLimit is" : "the disk has only",
                     show_bytes(fmin(limit, space)).text,
                     limit < space ? ", or raise that setting"
                                   : ", or choose another place with -o");
}

static int check_effort(const struct simulation *simulation, const struct forecast *sum,
                        const struct effort *effort, struct error *err)
{
    if (simulation->shards->index)
        return 0;
    const struct sim_settings *settings = simulation->settings;
    const char *remedy =
        effort == &sum->exact && sum->fast.transfers < sum->exact.transfers / 2
            ? "add --no-records, and leave LongFlows at auto"
            : "use fewer ranks, smaller groups, or an algorithm with fewer transfers";
    double transfers = effort->transfers + effort->routes;
    if (effort->memory > memory_limit())
        return error_set(err,
                         "the transfers that are under way at once would need about %s of memory, "
                         "and there is %s; %s",
                         show_bytes(effort->memory).text, show_bytes(memory_limit()).text, remedy);
    if (settings->run_ps < 0 && transfers > (double)settings->most_transfers)
        return error_set(err,
                         "there are %s transfers to follow, some millions a second, and "
                         "TransferLimit is %s; %s, or raise that setting",
                         show_count(transfers).text,
                         show_count((double)settings->most_transfers).text, remedy);
    return 0;
}

int forecast(struct simulation *simulation, struct error *err)
{
    const struct shards *shards = simulation->shards;
    struct replay *replay = &simulation->replay;
    const char *wish = simulation->is_exact ? "never" : simulation->settings->long_flows;
    struct forecast sum = add_up(simulation);
    bool is_small = sum.totals[TALLY_SENDS] <= MOST_KEPT_TRANSFERS,
         is_auto = text_equal(wish, "auto");
    sum.totals[TALLY_ACKNOWLEDGED] = sum.totals[TALLY_SENDS];
    memcpy(simulation->totals, sum.totals, sizeof sum.totals);
    replay->takes_long_flows =
        is_auto ? !is_small && sum.fast.transfers < sum.exact.transfers / 2
                : text_equal(wish, "always") && sum.fast.transfers < sum.exact.transfers;
    replay->keeps_transfers = is_small && !replay->takes_long_flows;
    simulation->is_short = sum.exact.transfers <= MOST_REPEATED_TRANSFERS;
    struct error ignored;
    simulation->can_be_exact =
        is_auto &&
        shards_agree(shards, check_effort(simulation, &sum, &sum.exact, &ignored), &ignored) == 0;
    int result = check_records(simulation, &sum, err);
    if (result == 0)
        result =
            check_effort(simulation, &sum, replay->takes_long_flows ? &sum.fast : &sum.exact, err);
    return shards_agree(shards, result, err);
}
