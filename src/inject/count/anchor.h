/* A thread's anchor: a hot function whose calls a hardware breakpoint counts. Every so many calls
 * it signals, and that call runs in the copy; so the copy's speed does not enter the estimate. */
#ifndef FIRN_INJECT_COUNT_ANCHOR_H
#define FIRN_INJECT_COUNT_ANCHOR_H

#include "inject/count/copy.h"

bool anchors_prepare(void);
/* Ends the breakpoints of all threads. */
void anchors_unmap(void);

/* Chooses, keeps or drops the anchor by what a window has executed. */
void anchor_note_window(const struct function_counts *functions, size_t count,
                        const struct episode *window);
bool anchor_sent(const siginfo_t *info);
/* After the anchor's signal: whether the thread stands at a call that may be counted. If so,
 * anchor_postpone, anchor_fail or anchor_note_call must follow. */
bool anchor_is_at_call(const ucontext_t *context);
void anchor_postpone(void);
void anchor_fail(void);
/* Fills in the call's facts; false if the function was not entered exactly once. */
bool anchor_note_call(const struct function_counts *functions, size_t count, struct episode *call,
                      double stretch, uint64_t return_address);
void anchor_drop(void);
/* In the child of a fork, which has no breakpoint. */
void anchor_forget(void);

#endif
