/* The names and lines of an interpreter's code objects. They are read once, and known again by
 * what they point to: the memory of one that has been freed soon holds another. */
#ifndef FIRN_PYTHON_CODES_H
#define FIRN_PYTHON_CODES_H

#include "base/map.h"
#include "base/pool.h"
#include "python/layout.h"
#include "wire/python.h"

struct code {
    struct code_key {
        uint64_t address, file, name, qualified_name, lines;
        int64_t first_line;
    } key;
    const char *file, *name, *qualified_name;
    struct buffer lines;
    int64_t last_offset, last_line; /* a caller stands at one instruction for many samples */
};

struct codes {
    const struct python_layout *layout;
    struct remote *remote;
    uint64_t code_type, text_type;
    struct map known;
    struct pool strings;
};

/* Borrows the layout and the memory. */
struct codes codes_new(const struct python_layout *layout, struct remote *remote,
                       uint64_t code_type, uint64_t text_type);
void codes_free(struct codes *codes);
/* Forgets them all if they have become too many. */
void codes_trim(struct codes *codes);

/* NULL if no code object is there. Valid until the next call, and its texts until a trimming. */
struct code *code_at(struct codes *codes, uint64_t address);
/* The line of the instruction so many bytes into the code. */
int32_t code_line(const struct codes *codes, struct code *code, int64_t offset);

#endif
