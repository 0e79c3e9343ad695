/* A process that was running before firn, which firn can neither hold nor wait for. */
#ifndef FIRN_PROCESS_TARGET_H
#define FIRN_PROCESS_TARGET_H

#include <sys/types.h>

#include "base/array.h"
#include "base/file.h"

struct target {
    pid_t pid;
    int stat_fd; /* unlike the ID, it never passes to another process */
    struct path executable;
    struct buffer command_line;
    ARRAY(char *) argv; /* lies in command_line or executable, and ends with NULL */

    int64_t look_at_ns;
    bool has_ended, is_released;
};

/* Fails, with the remedy, unless it is a living process that this user may watch. Call target_close
 * either way. */
int target_open(struct target *target, pid_t pid, struct error *err);
void target_close(struct target *target);

/* Has a signal release it after so long, or never if that is 0. Call signals_take_over first. */
void target_release_after(double seconds);
/* Takes a signal that firn got. None is passed on; one that asks firn to end releases it. */
void target_take_signal(struct target *target, int number);
/* Whether it is released or has ended. It is cheap enough to ask at every sample. */
bool target_is_done(struct target *target);
/* Takes signals until it is done. */
void target_await(struct target *target);

#endif
