#include "comm/collective.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

#include "comm/nccl.h"

const char *const collective_names[] = {
    "AllReduce", "Reduce",        "AllGather",          "Gather", "Scatter", "Broadcast",
    "AllToAll",  "ReduceScatter", "ReduceScatterBlock", "Barrier"};

int collective_named(const char *name)
{
    for (int collective = 0; collective < COLLECTIVE_COUNT; collective++) {
        const char *given = name, *known = collective_names[collective];
        for (; *given && (*given == '_' || *given == '-' ||
                          tolower((unsigned char)*given) == tolower(*known));
             given++)
            known += *given != '_' && *given != '-';
        if (!*given && !*known)
            return collective;
    }
    return -1;
}

static int32_t wrap(int32_t member, int32_t members)
{
    return member < 0 ? member + members : member >= members ? member - members : member;
}

int32_t peers_at(const struct peers *peers, int32_t index, int32_t members)
{
    return wrap(wrap(peers->first, members) + index * peers->stride, members);
}

static void set_one(struct peers *peers, int32_t member, int32_t tag)
{
    peers->first = member;
    peers->count = 1;
    peers->tag = tag;
}

static struct peers all_others(const struct part *part, int32_t stride)
{
    return (struct peers){part->member + stride, part->members - 1, stride};
}

static int32_t from_root(const struct part *part)
{
    return wrap(part->member - part->root, part->members);
}

static int64_t chunk(const struct part *part)
{
    return (part->bytes + part->members - 1) / part->members;
}

/* The bytes that one member owes to, or needs from, one other. */
static int64_t piece(const struct part *part)
{
    return part->algorithm->collective == ALL_GATHER ? part->bytes : chunk(part);
}

static int laps(const struct part *part)
{
    enum collective collective = part->algorithm->collective;
    return collective == ALL_REDUCE || collective == BARRIER ? 2 : 1;
}

/* In an all-to-all each piece is forwarded until it reaches its destination. */
static bool ring(const struct part *part, int strand, int32_t number, struct step *step)
{
    (void)strand;
    int32_t steps = part->algorithm->collective == ALL_TO_ALL
                        ? (int32_t)((int64_t)part->members * (part->members - 1) / 2)
                        : laps(part) * (part->members - 1);
    set_one(&step->to, part->member + 1, number);
    set_one(&step->from, part->member - 1, number);
    step->bytes = piece(part);
    step->alike = steps - 1 - number;
    return number < steps;
}

/* From the member after the root, all the way round. */
static bool chain(const struct part *part, int strand, int32_t number, struct step *step)
{
    (void)strand;
    int32_t hops = wrap(from_root(part) - 1, part->members);
    step->bytes = part->bytes;
    if (number == 0 && hops > 0)
        set_one(&step->from, part->member - 1, hops - 1);
    if (number == 1 && part->member != part->root)
        set_one(&step->to, part->member + 1, hops);
    return number < 2;
}

/* Up the tree, then down again except for a Reduce. The second strand's tree is the mirror image. A
 * member sends up both trees before it sends down either. */
static bool tree(const struct part *part, int strand, int32_t number, struct step *step)
{
    enum {
        FROM_CHILDREN,
        TO_PARENT,
        FROM_PARENT,
        TO_CHILDREN,
    };
    bool comes_down = part->algorithm->collective != REDUCE;
    int32_t top = strand ? part->members - 1 : comes_down ? 0 : part->root;
    int32_t direction = strand ? -1 : 1, up_tag = 2 * strand, down_tag = up_tag + 1;
    /* Places count from the top. The children of place p are 2p and 2p + 1; the top has only 1. */
    int32_t place = wrap(direction * (part->member - top), part->members),
            child = place ? 2 * place : 1,
            end = 2 * place + 2 < part->members ? 2 * place + 2 : part->members,
            parent = top + direction * (place / 2);
    struct peers children = {top + direction * child, end > child ? end - child : 0, direction,
                             number == FROM_CHILDREN ? up_tag : down_tag};
    if (number == FROM_CHILDREN)
        step->from = children;
    else if (number == TO_PARENT && place)
        set_one(&step->to, parent, up_tag);
    else if (number == FROM_PARENT && place)
        set_one(&step->from, parent, down_tag);
    else if (number == TO_CHILDREN)
        step->to = children;
    step->bytes = algorithm_strands(part->algorithm) == 2 ? (part->bytes + 1) / 2 : part->bytes;
    step->awaits_strands = number == FROM_PARENT;
    return number <= (comes_down ? TO_CHILDREN : TO_PARENT);
}

/* The distances halve and then double. A ReduceScatter is the first half, an AllGather the second.
 */
static bool halving(const struct part *part, int strand, int32_t number, struct step *step)
{
    (void)strand;
    int32_t levels = __builtin_ctz((unsigned)part->members),
            level = number + (part->algorithm->collective == ALL_GATHER ? levels : 0);
    step->coflow_size = laps(part) * levels;
    if (number >= step->coflow_size)
        return false;
    int32_t distance = 1 << (level < levels ? levels - 1 - level : level - levels);
    set_one(&step->to, part->member ^ distance, number);
    step->from = step->to;
    step->bytes = piece(part) * distance;
    return true;
}

static bool star(const struct part *part, int strand, int32_t number, struct step *step)
{
    (void)strand;
    bool is_root = part->member == part->root, gathers = part->algorithm->collective == GATHER;
    struct peers peers = is_root ? all_others(part, 1) : (struct peers){part->root, 1};
    if (is_root == gathers)
        step->from = peers;
    else
        step->to = peers;
    step->bytes = part->algorithm->collective == SCATTER ? chunk(part) : part->bytes;
    return number == 0;
}

static bool star_in_turn(const struct part *part, int strand, int32_t number, struct step *step)
{
    (void)strand;
    *step = (struct step){.bytes = part->bytes, .awaits = AWAITS_SENDS};
    if (part->member == part->root)
        set_one(&step->to, part->root + number + 1, number);
    else
        set_one(&step->from, part->root, from_root(part) - 1);
    return number < (part->member == part->root ? part->members - 1 : 1);
}

static bool mesh(const struct part *part, int strand, int32_t number, struct step *step)
{
    (void)strand;
    *step = (struct step){all_others(part, 1), all_others(part, -1), piece(part)};
    step->to.tag = step->from.tag = number;
    return number < laps(part);
}

static bool mesh_in_turn(const struct part *part, int strand, int32_t number, struct step *step)
{
    (void)strand;
    *step = (struct step){.bytes = chunk(part),
                          .awaits = AWAITS_SENDS,
                          .alike = number ? part->members - 2 - number : 0,
                          .coflow_size = part->members - 1};
    set_one(&step->to, part->member + number + 1, number);
    if (number == 0)
        step->from = all_others(part, -1);
    step->from.tag_stride = 1;
    return number < part->members - 1;
}

static double each_other(double members)
{
    return members - 1;
}

static double others_share(double members)
{
    return (members - 1) / members;
}

static double twice_others_share(double members)
{
    return 2 * others_share(members);
}

static double half_way_round(double members)
{
    return (members - 1) / 2;
}

static double depth(double members)
{
    return ceil(log2(members));
}

static double twice_depth(double members)
{
    return 2 * depth(members);
}

#define NCCL(collective, name, step)                               \
    {                                                              \
        collective, name, step, NULL, PATTERN_PIPELINE, TRAIT_NCCL \
    }

/* clang-format off */
const struct algorithm algorithms[] = {
    {ALL_REDUCE, "ring", ring, twice_others_share, PATTERN_RING},
    {ALL_REDUCE, "tree", tree, twice_depth},
    {ALL_REDUCE, "double-tree", tree, depth, PATTERN_NONE, TRAIT_TWO_STRANDS},
    {ALL_REDUCE, "halving-doubling", halving, twice_others_share, PATTERN_ORDERED, TRAIT_POWER_OF_TWO},
    {ALL_REDUCE, "direct", mesh, twice_others_share, PATTERN_MESH, TRAIT_DIRECT},
    NCCL(ALL_REDUCE, "nccl-ring", nccl_ring),
    NCCL(ALL_REDUCE, "nccl-tree", nccl_tree),
    NCCL(ALL_REDUCE, "hierarchical", nccl_hierarchy),
    {REDUCE, "ring", chain, each_other},
    {REDUCE, "tree", tree, depth},
    NCCL(REDUCE, "nccl-ring", nccl_ring),
    {ALL_GATHER, "ring", ring, each_other, PATTERN_RING},
    {ALL_GATHER, "doubling", halving, each_other, PATTERN_ORDERED, TRAIT_POWER_OF_TWO},
    {ALL_GATHER, "direct", mesh, each_other, PATTERN_MESH, TRAIT_DIRECT},
    NCCL(ALL_GATHER, "nccl-ring", nccl_ring),
    {GATHER, "direct", star, each_other, PATTERN_NONE, TRAIT_DIRECT},
    {GATHER, "nccl-direct", star, each_other, PATTERN_NONE, TRAIT_DIRECT | TRAIT_NCCL},
    {SCATTER, "direct", star, others_share, PATTERN_NONE, TRAIT_DIRECT},
    {SCATTER, "nccl-direct", star, others_share, PATTERN_NONE, TRAIT_DIRECT | TRAIT_NCCL},
    {BROADCAST, "interleaved", star, each_other, PATTERN_NONE, TRAIT_DIRECT},
    {BROADCAST, "sequential", star_in_turn, each_other, PATTERN_NONE, TRAIT_DIRECT | TRAIT_ONE_AT_A_TIME},
    NCCL(BROADCAST, "nccl-ring", nccl_ring),
    {ALL_TO_ALL, "interleaved", mesh, others_share, PATTERN_MESH, TRAIT_DIRECT},
    {ALL_TO_ALL, "sequential", mesh_in_turn, others_share, PATTERN_ORDERED, TRAIT_DIRECT | TRAIT_ONE_AT_A_TIME},
    {ALL_TO_ALL, "ring", ring, half_way_round, PATTERN_RING},
    {ALL_TO_ALL, "nccl-direct", mesh, others_share, PATTERN_MESH, TRAIT_DIRECT | TRAIT_NCCL},
    {REDUCE_SCATTER, "ring", ring, others_share, PATTERN_RING},
    {REDUCE_SCATTER, "halving", halving, others_share, PATTERN_ORDERED, TRAIT_POWER_OF_TWO},
    {REDUCE_SCATTER, "direct", mesh, others_share, PATTERN_MESH, TRAIT_DIRECT},
    NCCL(REDUCE_SCATTER, "nccl-ring", nccl_ring),
    {REDUCE_SCATTER_BLOCK, "ring", ring, others_share, PATTERN_RING},
    NCCL(REDUCE_SCATTER_BLOCK, "nccl-ring", nccl_ring),
    {BARRIER, "ring", ring, twice_others_share, PATTERN_RING},
    {BARRIER, "tree", tree, twice_depth},
    {BARRIER, "double-tree", tree, depth, PATTERN_NONE, TRAIT_TWO_STRANDS},
    {BARRIER, "halving-doubling", halving, twice_others_share, PATTERN_ORDERED, TRAIT_POWER_OF_TWO},
    NCCL(BARRIER, "nccl-tree", nccl_tree),
    {0},
};
/* clang-format on */

const struct algorithm *algorithm_of(enum collective collective, const char *name)
{
    for (const struct algorithm *algorithm = algorithms; algorithm->name; algorithm++)
        if (algorithm->collective == collective &&
            (!name || strcasecmp(algorithm->name, name) == 0))
            return algorithm;
    return NULL;
}

bool part_step(const struct part *part, int strand, int32_t number, struct step *step)
{
    *step = (struct step){0};
    if (part->members < 2 || strand >= algorithm_strands(part->algorithm) ||
        !part->algorithm->step(part, strand, number, step))
        return false;
    step->bytes = part->algorithm->collective == BARRIER ? 0 : step->bytes;
    return true;
}

static uint64_t fnv_add(uint64_t hash, const char *text)
{
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
    return hash;
}

uint64_t collective_hash(const char *group, int64_t number)
{
    char suffix[24];
    snprintf(suffix, sizeof suffix, ":%" PRId64, number);
    return fnv_add(fnv_add(0xcbf29ce484222325, group), suffix) & INT64_MAX;
}
