/* Chakra's execution traces. In memory every trace has the binary form, whatever its file had: a
 * header and then nodes, each a protobuf message behind its length. */
#ifndef FIRN_COMM_CHAKRA_H
#define FIRN_COMM_CHAKRA_H

#include "format/protobuf.h"

#define MOST_TRACE_BYTES ((size_t)2 << 30)
#define GROUPS_NODE "## process_group:init ##"

enum chakra_field {
    CHAKRA_ID = 1,
    CHAKRA_NAME,
    CHAKRA_TYPE,
    CHAKRA_CONTROL_DEPS,
    CHAKRA_DATA_DEPS,
    CHAKRA_START,
    CHAKRA_DURATION,
    CHAKRA_INPUTS,
    CHAKRA_OUTPUTS,
    CHAKRA_ATTRIBUTE,
    CHAKRA_FIELD_END,
};

enum chakra_type {
    CHAKRA_INVALID,
    CHAKRA_METADATA,
    CHAKRA_LOAD,
    CHAKRA_STORE,
    CHAKRA_COMPUTE,
    CHAKRA_SEND,
    CHAKRA_RECEIVE,
    CHAKRA_COLLECTIVE,
    CHAKRA_TYPE_COUNT,
};

/* An attribute's field numbers. From ATTRIBUTE_DOUBLE on, each odd number is a single value, and
 * the next is a list of that type. */
enum {
    ATTRIBUTE_NAME = 1,
    ATTRIBUTE_DOC = 2,
    ATTRIBUTE_DOUBLE = 3,
    ATTRIBUTE_INT32 = 7,
    ATTRIBUTE_INT64 = 9,
    ATTRIBUTE_BOOL = 27,
    ATTRIBUTE_STRING = 29,
    ATTRIBUTE_END = 33,
    LIST_VALUES = 1,
    IO_PART_COUNT = 3,
};

struct chakra_slot {
    const char *name;
    enum proto_type type;
    enum {
        SLOT_REAL,
        SLOT_SIGNED,
        SLOT_UNSIGNED,
        SLOT_ZIGZAG,
        SLOT_BOOL,
        SLOT_TEXT,
        SLOT_BYTES,
    } kind;
    bool is_wide;
};

/* As Chakra's jsonizer spells them. */
extern const char *const chakra_field_names[CHAKRA_FIELD_END],
    *const chakra_type_names[CHAKRA_TYPE_COUNT], *const chakra_io_names[IO_PART_COUNT];

/* The type of an attribute's field, whether a value or a list; NULL for any other field. */
const struct chakra_slot *chakra_slot(uint64_t number);
int64_t chakra_integer(const struct chakra_slot *slot, uint64_t raw);
double chakra_real(const struct chakra_slot *slot, uint64_t raw);
void chakra_put_int(struct buffer *node, const char *name, unsigned number, int64_t value);
void chakra_put_text(struct buffer *node, const char *name, const char *text);

/* Replaces `trace` with a file in any form. */
int chakra_load(const char *path, struct buffer *trace, struct error *err);
int chakra_from_json(const char *start, const char *end, struct buffer *trace, struct error *err);
/* Appends a node's members as the jsonizer writes them, each followed by a comma. */
void chakra_add_json(struct buffer *out, struct cursor node);

struct chakra_reader {
    struct cursor rest;
    size_t size;   /* of the whole trace */
    size_t offset; /* of the current frame */
};

/* Checks the header, and passes over it. */
int chakra_open(struct chakra_reader *reader, const struct buffer *trace, struct error *err);
/* 1 for a node, 0 at the end. */
int chakra_next(struct chakra_reader *reader, struct cursor *node, struct error *err);
int chakra_refuse_old(struct error *err);

#endif
