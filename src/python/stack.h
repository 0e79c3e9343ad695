/* Reads the Python frames of a thread that stands still. */
#ifndef FIRN_PYTHON_STACK_H
#define FIRN_PYTHON_STACK_H

#include "python/interpreter.h"

/* `thread` may be NULL, and then there are no frames. */
void python_read_stack(struct interpreter *interpreter, const struct python_thread *thread,
                       struct python_stack *stack);

#endif
