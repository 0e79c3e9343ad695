/* The lock that lets one thread at a time into the copy. Nobody waits for it, except to change
 * code. */
#ifndef FIRN_INJECT_COUNT_COPY_LOCK_H
#define FIRN_INJECT_COUNT_COPY_LOCK_H

#include <stdbool.h>

/* On success the copy is fit for use. Call it with signals blocked. */
bool copy_lock_try(void);
void copy_lock_release(void);
bool copy_lock_is_free(void);
bool copy_lock_is_mine(void);
/* Code is about to change: waits a moment for the lock's release, and lets nobody else take it. */
void copy_lock_suspend(void);
void copy_lock_resume(void);
/* In the child of a fork, where the other threads are gone. */
void copy_lock_reset(void);
/* Tells the agent what is new in the copy, so that samples there get their names. */
void report_pieces(void);

#endif
