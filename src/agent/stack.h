/* A sample's call stack, from the innermost frame outwards. */
#ifndef FIRN_AGENT_STACK_H
#define FIRN_AGENT_STACK_H

#include "agent/modules.h"
#include "agent/tally.h"

enum {
    MOST_NATIVE_FRAMES = 256,
    MOST_WOVEN_FRAMES = MOST_NATIVE_FRAMES + MOST_PYTHON_FRAMES + 2,
};

struct native_stack {
    size_t depth;
    bool is_cut;
    struct code_point points[MOST_NATIVE_FRAMES];
    struct native_frame {
        const struct module *module; /* NULL for the kernel, and for unknown code */
        uint64_t address, stack_pointer;
    } frames[MOST_NATIVE_FRAMES];
};

/* With the Python frames in place of the interpreter's own. */
struct woven_stack {
    size_t depth;
    bool is_cut, is_importing;
    struct code_point points[MOST_WOVEN_FRAMES];
};

#endif
