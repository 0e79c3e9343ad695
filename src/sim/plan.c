#include "sim/plan.h"

#include <math.h>

#include "base/text.h"
#include "comm/nccl.h"

#define MOST_GATHERED_BYTES 0x1p56

enum {
    LEAST_LONG_RING = 8, /* this and the next two count members */
    LEAST_LONG_MESH = 32,
    MOST_IN_AN_ALL_TO_ALL_RING = 1 << 15,
    MOST_LONG_STEPS = 1 << 22,
};

static void plan_one_phase(struct plan *plan, struct part whole)
{
    plan->whole = whole;
    plan->overhead = NO_OVERHEAD;
    plan->sizes = NULL;
    plan->is_uneven = false;
    plan->chunks = plan->active_chunks = plan->phase_count = 1;
    plan->phases[0] = (struct phase){whole.algorithm, 1, whole.members, whole.bytes};
}

void plan_barrier(struct plan *plan, const struct group *group, int32_t member)
{
    static const struct algorithm *tree; /* looked up once, as every collective may need it */
    if (!tree)
        tree = algorithm_of(BARRIER, "tree");
    plan_one_phase(plan, (struct part){tree, group->size, member});
}

/* How many of a server's links the algorithm keeps busy at once. */
static double ports_used(const struct algorithm *algorithm, int32_t ports, int32_t others)
{
    return (algorithm->traits & (TRAIT_DIRECT | TRAIT_ONE_AT_A_TIME)) == TRAIT_DIRECT
               ? fmax(1, fmin(ports, others))
               : 1;
}

/* Fills in a row for each dimension that the group spans, and returns their number. */
static int list_dimensions(const struct planner *planner, const struct group *group,
                           enum collective collective, struct phase *rows)
{
    const struct choice *choice = &planner->settings->choices[collective];
    int count = 0, last = choice->dimensions - 1;
    bool joins = false;
    int32_t stride = 1;
    for (int i = 0; i < planner->grid->count; i++) {
        int32_t extent = planner->grid->extents[i];
        const struct dimension *dimension = &planner->topology->dimensions[i];
        const struct algorithm *algorithm =
            last < 0 ? algorithm_of(collective, NULL) : choice->by_dimension[i < last ? i : last];
        double bandwidth =
            dimension->bandwidth * ports_used(algorithm, dimension_ports(dimension), extent - 1);
        if (extent == 1 || group->idle_dimensions >> i & 1)
            continue;
        if (joins) {
            rows[count - 1].extent *= extent;
            rows[count - 1].bandwidth = fmin(rows[count - 1].bandwidth, bandwidth);
        } else {
            rows[count++] = (struct phase){algorithm, stride, extent, 0, bandwidth};
        }
        joins = choice->spans_the_rest && i >= last;
        stride *= extent;
    }
    return count;
}

/* The same algorithm for another collective; NULL if there is none. */
static const struct algorithm *sibling(const struct algorithm *of, enum collective collective)
{
    for (const struct algorithm *algorithm = algorithms; algorithm->name; algorithm++)
        if (algorithm->collective == collective && algorithm->step == of->step)
            return algorithm;
    return NULL;
}

/* Returns the bytes that the phase leaves each member with. */
static int64_t add_phase(struct plan *plan, struct phase row, const struct algorithm *algorithm,
                         int64_t bytes)
{
    row.algorithm = algorithm;
    row.bytes = bytes;
    plan->phases[plan->phase_count++] = row;
    return algorithm->collective == REDUCE_SCATTER ? (bytes + row.extent - 1) / row.extent
           : algorithm->collective == ALL_GATHER   ? bytes * row.extent
                                                   : bytes;
}

/* In ASTRA-sim's order: up the dimensions, but AllGather phases go down them. */
static void plan_by_dimension(struct plan *plan, const struct planner *planner,
                              const struct group *group, enum collective collective)
{
    const struct sim_settings *settings = planner->settings;
    struct phase rows[MOST_DIMENSIONS];
    bool gathers[MOST_DIMENSIONS],
        scatters = collective == ALL_REDUCE && !text_equal(settings->optimization, "baseline");
    int count = list_dimensions(planner, group, collective, rows);
    if (!count)
        return;
    plan->chunks = plan->whole.bytes < settings->splits ? 1 : (int)settings->splits;
    plan->active_chunks =
        (int)(settings->active_chunks < plan->chunks ? settings->active_chunks : plan->chunks);
    plan->phase_count = 0;
    int64_t bytes = (plan->whole.bytes + plan->chunks - 1) / plan->chunks;
    for (int i = 0; i < count; i++) {
        const struct algorithm *scatter =
            scatters && i < count - 1 ? sibling(rows[i].algorithm, REDUCE_SCATTER) : NULL;
        gathers[i] = scatter || collective == ALL_GATHER;
        if (collective != ALL_GATHER)
            bytes = add_phase(plan, rows[i], scatter ? scatter : rows[i].algorithm, bytes);
    }
    for (int i = count; i-- > 0;)
        if (gathers[i])
            bytes = add_phase(plan, rows[i], sibling(rows[i].algorithm, ALL_GATHER), bytes);
}

static bool goes_by_dimension(const struct planner *planner, const struct group *group,
                              const struct operation *operation)
{
    const struct choice *choice = &planner->settings->choices[operation->type];
    enum collective type = operation->type;
    return planner->grid->count > 1 && (!choice->algorithm || choice->dimensions) &&
           (group->idle_dimensions ||
            (group->size == planner->placement->ranks && group->is_sorted)) &&
           (type == ALL_REDUCE || type == ALL_GATHER || type == REDUCE_SCATTER ||
            (type == ALL_TO_ALL && !operation->is_uneven));
}

/* NULL leaves the choice to the model of NCCL. */
static const struct algorithm *choose(struct planner *planner, const struct group *group,
                                      const struct operation *operation)
{
    const struct choice *choice = &planner->settings->choices[operation->type];
    const struct algorithm *named = choice->algorithm;
    if (!named && planner->placement->groups.count &&
        isfinite(planner_layout(planner, group)->scale_up_bandwidth))
        return NULL;
    /* Fall back to the plainest algorithm if the choice was made per dimension, or if the members'
     * sizes differ and the chosen one forwards data, which needs one size. */
    if (!named || (choice->dimensions > 1 && planner->grid->count > 1) ||
        (operation->is_uneven && !(named->traits & TRAIT_DIRECT)))
        return algorithm_of(operation->type, NULL);
    return named;
}

static bool no_step(const struct part *part, int strand, int32_t number, struct step *step)
{
    (void)part, (void)strand, (void)number, (void)step;
    return false;
}

void plan_collective(struct plan *plan, struct planner *planner, const struct group *group,
                     const struct operation *operation, int64_t bytes)
{
    static const struct algorithm measured = {BARRIER, "measured", no_step};
    if (operation->keeps_duration) {
        plan_one_phase(plan, (struct part){&measured, group->size});
        return;
    }
    struct part whole = {
        choose(planner, group, operation), group->size, 0, operation->root,
        operation->type == BARRIER ? 0 : scaled_bytes(bytes, sim_scale(planner->settings))};
    struct overhead overhead = NO_OVERHEAD;
    if (!whole.algorithm || whole.algorithm->traits & TRAIT_NCCL) {
        whole.layout = planner_layout(planner, group);
        overhead = nccl_tune(&whole, operation->type);
    }
    plan_one_phase(plan, whole);
    plan->overhead = overhead;
    plan->is_uneven = operation->is_uneven;
    if (!whole.layout && goes_by_dimension(planner, group, operation))
        plan_by_dimension(plan, planner, group, operation->type);
}

int plan_check(struct planner *planner, const struct group *group,
               const struct operation *operation, struct error *err)
{
    const char *name = collective_names[operation->type];
    struct plan plan;
    if (operation->type == ALL_GATHER &&
        (double)operation->bytes * group->size > MOST_GATHERED_BYTES)
        return error_set(err,
                         "an AllGather of the group '%s' gathers more than the limit of 64 "
                         "PiB; its comm_size must be one rank's part",
                         group->key);
    plan_collective(&plan, planner, group, operation, operation->bytes);
    for (const struct phase *phase = plan.phases; phase < plan.phases + plan.phase_count; phase++) {
        const struct algorithm *algorithm = phase->algorithm;
        if (algorithm->traits & TRAIT_POWER_OF_TWO && phase->extent & (phase->extent - 1))
            return error_set(err,
                             "%s needs a power of two of members, and %sthe group '%s' has %d; set "
                             "another %sAlgorithm",
                             algorithm->name, phase->extent < group->size ? "a dimension of " : "",
                             group->key, phase->extent, name);
        if (algorithm == algorithm_of(ALL_TO_ALL, "ring") &&
            phase->extent > MOST_IN_AN_ALL_TO_ALL_RING)
            return error_set(err,
                             "the ring of the group '%s' has %d members, and the limit is %d; set "
                             "another %sAlgorithm",
                             group->key, phase->extent, MOST_IN_AN_ALL_TO_ALL_RING, name);
    }
    return 0;
}

struct part plan_part(const struct plan *plan, int phase)
{
    const struct phase *own = &plan->phases[phase];
    struct part part = plan->whole;
    part.algorithm = own->algorithm;
    part.members = own->extent;
    part.member = part.member / own->stride % own->extent;
    part.bytes = own->bytes;
    return part;
}

static int32_t first_in_row(const struct plan *plan, const struct phase *phase)
{
    int32_t member = plan->whole.member;
    return phase->extent == plan->whole.members
               ? 0
               : member - member / phase->stride % phase->extent * phase->stride;
}

int32_t plan_peer(const struct plan *plan, int phase, const struct peers *peers, int32_t index)
{
    const struct phase *own = &plan->phases[phase];
    return first_in_row(plan, own) + peers_at(peers, index, own->extent) * own->stride;
}

uint64_t plan_channel(const struct plan *plan, int chunk, int phase)
{
    return (uint64_t)first_in_row(plan, &plan->phases[phase]) << 16 |
           (uint64_t)(chunk * MOST_PHASES + phase);
}

bool plan_has_long_flow(const struct plan *plan, const struct part *part, const struct step *step)
{
    enum transfer_pattern pattern = part->algorithm->pattern;
    return pattern == PATTERN_RING
               ? part->members >= LEAST_LONG_RING && step->alike < MOST_LONG_STEPS
               : pattern == PATTERN_MESH && part->members >= LEAST_LONG_MESH && !plan->is_uneven &&
                     step->bytes;
}

/* An AllReduce's AllGather phases mirror its earlier ones, so the name leaves them out. */
struct path plan_name(const struct plan *plan)
{
    const struct phase *first = plan->phases;
    const struct part *whole = &plan->whole;
    struct path name = path_of("%s", first->algorithm->name);
    if (whole->protocol)
        return path_of("%s/%s%s", name.text, whole->protocol,
                       whole->algorithm->step == nccl_hierarchy && whole->layout->nodes > 1 &&
                               whole->layout->network_reduces
                           ? "/sharp"
                           : "");
    for (const struct phase *phase = first + 1; phase < first + plan->phase_count; phase++)
        if (phase->algorithm->collective != ALL_GATHER ||
            first->algorithm->collective == ALL_GATHER)
            name = path_of("%s+%s", name.text, phase->algorithm->name);
    return name;
}

/* Chunks let the dimensions work at once. */
static double ideal_by_dimension(const struct plan *plan)
{
    const struct phase *end = plan->phases + plan->phase_count;
    double all = 0, busiest = 0;
    for (const struct phase *phase = plan->phases; phase < end; phase++) {
        double own = 0;
        for (const struct phase *same = plan->phases; same < end; same++)
            if (same->stride == phase->stride && (same == phase || plan->chunks > 1))
                own += same->algorithm->ideal(same->extent) * (double)same->bytes / same->bandwidth;
        all += own;
        busiest = fmax(busiest, own);
    }
    return plan->chunks > 1 ? busiest * plan->chunks : all;
}

/* The load of the busiest member: the root if there is one. Otherwise the scale-up load is that in
 * the largest node, and the card's load that in the smallest. */
static struct nccl_load direct_load(const struct part *whole, const struct layout *layout,
                                    int32_t ports)
{
    int32_t size = layout_node_size(layout, layout->positions[whole->root].node);
    enum collective collective = whole->algorithm->collective;
    bool has_root = collective == GATHER || collective == SCATTER || collective == BROADCAST;
    int32_t near = (has_root ? size : layout->widest) - 1,
            far = whole->members - (has_root ? size : layout->rails);
    double each =
        whole->algorithm->ideal(whole->members) * (double)whole->bytes / (whole->members - 1);
    return (struct nccl_load){each * near, each * far / ports_used(whole->algorithm, ports, far)};
}

/* The load under an algorithm that forwards data, which could go through any of a node's cards. */
static struct nccl_load passing_load(const struct part *whole, const struct layout *layout)
{
    double bytes = whole->algorithm->ideal(whole->members) * (double)whole->bytes;
    return (struct nccl_load){layout->widest > 1 ? bytes : 0,
                              layout->nodes > 1 ? bytes / layout->rails : 0};
}

double plan_ideal_seconds(const struct plan *plan, struct planner *planner,
                          const struct group *group)
{
    const struct part *whole = &plan->whole;
    if (whole->members < 2 || plan->is_uneven || whole->algorithm->step == no_step)
        return 0;
    if (plan->phases->bandwidth > 0)
        return ideal_by_dimension(plan);
    const struct layout *layout = planner_layout(planner, group);
    struct nccl_load load = whole->algorithm->pattern == PATTERN_PIPELINE ? nccl_load(whole)
                            : whole->algorithm->traits & TRAIT_DIRECT
                                ? direct_load(whole, layout, topology_ports(planner->topology))
                                : passing_load(whole, layout);
    return fmax(load.scale_up / layout->scale_up_bandwidth, load.card / layout->card_bandwidth);
}
