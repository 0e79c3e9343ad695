#include "sim/shards.h"

#include <poll.h>
#include <sched.h>
#include <string.h>

#include "base/clock.h"

/* Messages are sent in pieces of this size; a shorter piece is the last. */
#define PIECE_BYTES (1 << 30)
#define EAGER_NS (20 * NS_PER_MS)

int32_t shards_first_rank(const struct shards *shards, int index, int32_t ranks)
{
    return (int32_t)(((int64_t)ranks * index + shards->count - 1) / shards->count);
}

int shards_owner(const struct shards *shards, int32_t rank, int32_t ranks)
{
    return shards->count == 1 ? 0 : (int)((int64_t)rank * shards->count / ranks);
}

void shards_send(const struct shards *shards, int peer, const struct buffer *message)
{
    for (size_t at = 0; at <= message->size; at += PIECE_BYTES)
        shards->transport->send(peer, buffer_text(message) + at,
                                message->size - at < PIECE_BYTES ? (int)(message->size - at)
                                                                 : PIECE_BYTES);
}

/* Polls and yields: a blocking receive would spin on a core that the awaited shard may need. */
static int await_piece(const struct shards *shards, int peer)
{
    int size;
    for (int64_t since_ns = now_ns(); (size = shards->transport->poll(peer)) < 0;) {
        if (now_ns() - since_ns < EAGER_NS)
            sched_yield();
        else
            poll(NULL, 0, 1);
    }
    return size;
}

void shards_receive(const struct shards *shards, int peer, struct buffer *message)
{
    for (int size = PIECE_BYTES; size == PIECE_BYTES;) {
        size = await_piece(shards, peer);
        shards->transport->receive(peer, buffer_extend(message, (size_t)size), size);
    }
}

void shards_gather(const struct shards *shards, struct buffer *message)
{
    if (shards->index)
        shards_send(shards, 0, message);
    for (int peer = 1; !shards->index && peer < shards->count; peer++)
        shards_receive(shards, peer, message);
}

void shards_spread(const struct shards *shards, struct buffer *message)
{
    if (shards->index) {
        buffer_truncate(message, 0);
        shards_receive(shards, 0, message);
    }
    for (int peer = 1; !shards->index && peer < shards->count; peer++)
        shards_send(shards, peer, message);
}

int shards_agree(const struct shards *shards, int result, struct error *err)
{
    struct buffer errors = {0};
    if (result < 0)
        buffer_add(&errors, err->text, strlen(err->text) + 1);
    shards_gather(shards, &errors);
    shards_spread(shards, &errors);
    result = errors.size ? error_set(err, "%s", errors.data) : 0;
    buffer_free(&errors);
    return result;
}
