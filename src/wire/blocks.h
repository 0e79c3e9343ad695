/* The layout of a journal, which its writer and its reader share. */
#ifndef FIRN_WIRE_BLOCKS_H
#define FIRN_WIRE_BLOCKS_H

#include <stddef.h>
#include <zlib.h>

#include "base/memory.h"
#include "wire/journal.h"

#define MAGIC_STEM "firn journal "
#define MAGIC MAGIC_STEM "1\n"
#define MAGIC_SIZE (sizeof MAGIC - 1)
#define MAX_BLOCK_BYTES (64 * MIB)

struct block_header {
    uint32_t size, checksum;
};

static inline uint32_t checksum_of(const char *bytes, size_t size)
{
    return (uint32_t)crc32_z(0, (const Bytef *)bytes, size);
}

/* A record's members in order: n for a number (a varint), s for a string (ended by NUL). */
extern const char *const record_layouts[RECORD_TYPE_COUNT];

union field {
    int64_t number;
    const char *string;
};
_Static_assert(sizeof(const char *) == sizeof(int64_t), "a record is a row of equal fields");

static inline size_t field_offset(size_t index)
{
    return offsetof(struct record, start) + index * sizeof(union field);
}

/* Later records name these by their position. */
static inline bool is_numbered(enum record_type type)
{
    return type == RECORD_MODULE || type == RECORD_WORK_EVENT || type == RECORD_SERIES ||
           type == RECORD_SENSOR || type == RECORD_METRIC || type == RECORD_PHASE ||
           type == RECORD_STATE;
}

/* Later blocks depend on these, so the next blocks repeat them. */
static inline bool is_declaration(enum record_type type)
{
    return is_numbered(type) || type == RECORD_START || type == RECORD_SENSOR_HOST ||
           type == RECORD_PYTHON_FUNCTION;
}

#endif
