/* The application's signal handlers must never see the copy, so the kernel gets a relay in their
 * place, which first puts the thread back into the original. */
#ifndef FIRN_INJECT_COUNT_HANDLERS_H
#define FIRN_INJECT_COUNT_HANDLERS_H

#include <signal.h>
#include <stdbool.h>

/* `evict` is called with all signals blocked, if the thread was in the copy. */
void handlers_prepare(void (*evict)(ucontext_t *context));
/* False if a handler was installed past our wrappers. Call it with the copy's lock. */
bool handlers_are_guarded(void);
/* glibc cancels a thread with a handler of its own, which unwinds; that signal has to wait. */
void handlers_hold_cancellation(ucontext_t *context);
void handlers_release_cancellation(ucontext_t *context);

#endif
