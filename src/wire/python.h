/* A thread's Python frames, as firn posts them behind the copy of its native stack: this head, the
 * frames from the innermost outwards, and then their texts. Each sample carries its own names, so
 * one that is lost spoils no other. */
#ifndef FIRN_WIRE_PYTHON_H
#define FIRN_WIRE_PYTHON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The names of an interpreter's program and library. */
#define PYTHON_FILES "python python[0-9]* libpython[0-9]* platform-python*"
#define OTHER_PYTHON_FILES "libpypy* libpythonvm*"

enum {
    MOST_PYTHON_FRAMES = 384,
    MOST_PYTHON_TEXT_BYTES = 10240,
};

struct python_head {
    uint64_t evaluator, evaluator_size; /* the C function that runs bytecode */
    uint16_t frame_count, text_size;
    uint16_t is_cut;
    uint16_t is_collecting; /* the garbage collector is at work, in some thread */
};

struct python_frame {
    /* A place in the native frame that runs it; 0 where the evaluator runs one frame a call. */
    uint64_t stack_address;
    int32_t line, first_line;
    uint16_t name, qualified_name, file; /* offsets into the texts */
};

struct python_stack {
    struct python_head head;
    struct python_frame frames[MOST_PYTHON_FRAMES];
    char texts[MOST_PYTHON_TEXT_BYTES];
};

size_t python_packed_size(const struct python_head *head);
/* Returns that size. */
size_t python_pack(const struct python_stack *stack, char *bytes);
/* False unless the bytes are such a stack, and all its texts end. */
bool python_unpack(struct python_stack *stack, const char *bytes, size_t size);

/* Why a process's Python frames cannot be read. */
enum python_obstacle {
    PYTHON_READABLE,
    PYTHON_TOO_OLD,
    PYTHON_UNKNOWN_VERSION,
    PYTHON_OTHER_IMPLEMENTATION,
};

#endif
