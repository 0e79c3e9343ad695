/* The processes of a simulation. Each has a block of the ranks; the first has the network too. */
#ifndef FIRN_SIM_SHARDS_H
#define FIRN_SIM_SHARDS_H

#include "base/buffer.h"
#include "wire/transport.h"

struct shards {
    int index, count;
    const struct transport *transport; /* NULL for one process */
};

int32_t shards_first_rank(const struct shards *shards, int index, int32_t ranks);
int shards_owner(const struct shards *shards, int32_t rank, int32_t ranks);

void shards_send(const struct shards *shards, int peer, const struct buffer *message);
/* Appends to `message`. */
void shards_receive(const struct shards *shards, int peer, struct buffer *message);

/* The next three are collective: all shards must call them, in the same order. */
/* Appends the other shards' messages to the first shard's, in order. */
void shards_gather(const struct shards *shards, struct buffer *message);
/* Broadcasts the first shard's message, which replaces the others'. */
void shards_spread(const struct shards *shards, struct buffer *message);
/* If `result` is a failure in any shard, fails in all, with the first error. */
int shards_agree(const struct shards *shards, int result, struct error *err);

#endif
