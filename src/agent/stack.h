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

/* Where a process has Python's interpreter. */
struct interpreter_code {
    const struct module *module; /* NULL if it has none */
    uint64_t evaluator, evaluator_size;
};

/* In a program that has Python linked in, only the evaluator can be told from the user's code. */
static inline bool is_interpreter(const struct interpreter_code *code, struct native_frame frame)
{
    return frame.module && frame.module == code->module &&
           (module_is_python(frame.module) ||
            frame.address - code->evaluator < code->evaluator_size);
}

/* The interpreter, or the C library, which may be working for it. */
static inline bool is_scaffolding(const struct interpreter_code *code, struct native_frame frame)
{
    return is_interpreter(code, frame) || (frame.module && module_is_under_python(frame.module));
}

#endif
