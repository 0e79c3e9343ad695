/* Writes a trace in the binary form, numbering its nodes from 0. */
#ifndef FIRN_COMM_CHAKRA_WRITER_H
#define FIRN_COMM_CHAKRA_WRITER_H

#include "comm/chakra.h"

struct chakra_writer {
    struct buffer *out;
    int64_t next_id;
    int64_t carried_ns; /* what the durations so far have lost by rounding */
};

/* Replaces `out` with a header. */
struct chakra_writer chakra_begin_trace(struct buffer *out);
/* The caller adds further fields and attributes to `out`, and passes the result to chakra_end_node,
 * which returns the node's id. */
size_t chakra_begin_node(struct chakra_writer *writer, const char *name, enum chakra_type type);
int64_t chakra_end_node(struct chakra_writer *writer, size_t begun);
/* Chakra's durations are whole microseconds. Each passes its remainder on to the next, so that
 * their sum stays true. */
void chakra_put_micros(struct chakra_writer *writer, int64_t ns);
/* The inputs of a GROUPS_NODE, as PyTorch writes them. `groups` are JSON objects, separated by
 * commas. */
void chakra_put_groups(struct chakra_writer *writer, const char *groups);

#endif
