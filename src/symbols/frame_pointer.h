/* Unwinds a frame that hangs on a frame pointer whose value is unknown, as it is for a blocked
 * thread: /proc gives only its stack pointer and program counter. */
#ifndef FIRN_SYMBOLS_FRAME_POINTER_H
#define FIRN_SYMBOLS_FRAME_POINTER_H

#include "symbols/unwind.h"

/* Borrows both. */
struct frame_finder *frame_finder_open(const struct binary *binary, struct unwind_table *table);
void frame_finder_close(struct frame_finder *finder); /* accepts NULL */

/* Whether the frame's rules need the frame pointer, and it is 0. */
bool frame_lacks_pointer(struct unwind_table *table, uint64_t address,
                         const struct unwind_frame *frame);
/* As unwind_step, for such a frame on x86-64. Where there is doubt about the caller, the stack is
 * cut. */
enum unwind_result frame_finder_step(struct frame_finder *finder, uint64_t address,
                                     struct unwind_frame *frame);

#endif
