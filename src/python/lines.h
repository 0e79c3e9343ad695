/* The tables that give a bytecode instruction its source line. */
#ifndef FIRN_PYTHON_LINES_H
#define FIRN_PYTHON_LINES_H

#include "base/cursor.h"

/* The line of the instruction so many bytes into the code, counted from the function's first line.
 * An instruction that the compiler has added has the line of the one before it. */
int64_t python_line_at(int minor, struct cursor table, int64_t offset);

#endif
