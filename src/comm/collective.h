/* Collectives and their algorithms. An algorithm tells a member its steps one at a time, so that no
 * expansion is ever held whole. */
#ifndef FIRN_COMM_COLLECTIVE_H
#define FIRN_COMM_COLLECTIVE_H

#include <stdbool.h>
#include <stdint.h>

/* In the order of Chakra's comm_type. */
enum collective {
    ALL_REDUCE,
    REDUCE,
    ALL_GATHER,
    GATHER,
    SCATTER,
    BROADCAST,
    ALL_TO_ALL,
    REDUCE_SCATTER,
    REDUCE_SCATTER_BLOCK,
    BARRIER,
    COLLECTIVE_COUNT,
};

extern const char *const collective_names[COLLECTIVE_COUNT];
/* Ignores case and underscores; -1 if no collective has the name. */
int collective_named(const char *name);

/* A library's overhead: the share of the links' rates that it reaches, and its delay before the
 * first byte. */
struct overhead {
    float scale_up_efficiency, card_efficiency;
    int64_t delay_ps;
};

#define NO_OVERHEAD ((struct overhead){1, 1, 0})

/* One member's part in one collective. */
struct part {
    const struct algorithm *algorithm;
    int32_t members, member, root;
    int64_t bytes;               /* comm_size */
    const struct layout *layout; /* where the members are; only NCCL's algorithms ask */
    bool reduces_in_node;        /* the node's switch does the reduction */
    const char *protocol;
};

/* `count` members from `first` on, modulo the size of the group. */
struct peers {
    int32_t first, count, stride;
    int32_t tag, tag_stride;
};

/* One step of one member. Its transfers start together. */
struct step {
    struct peers to, from;
    int64_t bytes;
    enum {
        AWAITS_ALL, /* before the next step */
        AWAITS_SENDS,
        AWAITS_NOTHING,
    } awaits;
    bool awaits_strands; /* it starts only when the other strand has come as far */
    int32_t alike;       /* how many further steps send and receive just as much */
    int32_t coflow_size; /* how many transfers its pattern ties together */
};

/* How an algorithm's transfers depend on each other. */
enum transfer_pattern {
    PATTERN_NONE,
    PATTERN_ORDERED,  /* a receiver takes them one after another, in the order of their tags */
    PATTERN_RING,     /* all steps are alike, so that long flows can stand for them */
    PATTERN_MESH,     /* as for a ring, but in each step every member sends to every other */
    PATTERN_PIPELINE, /* one long transfer on each connection, and all end together */
};

enum {
    MOST_STRANDS = 2
};

struct algorithm {
    enum collective collective;
    const char *name;
    /* Fills in a zeroed step; false after the last. A strand is a sequence of steps: a double tree
     * has two, which run side by side. */
    bool (*step)(const struct part *part, int strand, int32_t number, struct step *step);
    /* The ideal time, in units of the time that a link takes for comm_size. NULL for a pipeline. */
    double (*ideal)(double members);
    enum transfer_pattern pattern;
    enum trait {
        TRAIT_TWO_STRANDS = 1,
        TRAIT_POWER_OF_TWO = 2, /* the number of members must be one */
        TRAIT_DIRECT = 4,       /* no member forwards data */
        TRAIT_ONE_AT_A_TIME = 8,
        TRAIT_NCCL = 16,
    } traits;
};

/* Grouped by collective, the plainest first. Ends with an entry that has no name. */
extern const struct algorithm algorithms[];
/* The plainest for a NULL name; NULL if the collective has none of this name. */
const struct algorithm *algorithm_of(enum collective collective, const char *name);

static inline int algorithm_strands(const struct algorithm *algorithm)
{
    return algorithm->traits & TRAIT_TWO_STRANDS ? 2 : 1;
}

bool part_step(const struct part *part, int strand, int32_t number, struct step *step);
/* The index-th of the peers, as an index in the group. */
int32_t peers_at(const struct peers *peers, int32_t index, int32_t members);
/* A hash of the group's name and the collective's number in it, so the same on all ranks. */
uint64_t collective_hash(const char *group, int64_t number);

#endif
