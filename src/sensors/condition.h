/* Condition variables whose deadlines are on the clock of now_ns. pthread_cond_clockwait would need
 * glibc 2.30. */
#ifndef FIRN_SENSORS_CONDITION_H
#define FIRN_SENSORS_CONDITION_H

#include <pthread.h>
#include <stdbool.h>

#include "base/clock.h"

static inline void condition_init(pthread_cond_t *condition)
{
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &monotonic);
    pthread_condattr_destroy(&monotonic);
}

/* False if the deadline has passed. */
static inline bool condition_wait(pthread_cond_t *condition, pthread_mutex_t *lock,
                                  int64_t deadline_ns)
{
    struct timespec deadline = {deadline_ns / NS_PER_S, deadline_ns % NS_PER_S};
    return pthread_cond_timedwait(condition, lock, &deadline) == 0;
}

#endif
