/* The part of a run in which it is sampled, as --delay and --duration choose it. */
#ifndef FIRN_WIRE_WINDOW_H
#define FIRN_WIRE_WINDOW_H

#include <stdbool.h>
#include <stdint.h>

/* On CLOCK_MONOTONIC. A zeroed window is the whole run. */
struct window {
    int64_t from_ns;  /* INT64_MAX while a delay has not begun to count */
    int64_t until_ns; /* 0 if there is no end */
};

static inline bool window_is_over(struct window window, int64_t time_ns)
{
    return window.until_ns && time_ns >= window.until_ns;
}

static inline bool window_holds(struct window window, int64_t time_ns)
{
    return time_ns >= window.from_ns && !window_is_over(window, time_ns);
}

static inline bool window_is_whole_run(struct window window)
{
    return !window.from_ns && !window.until_ns;
}

/* When the window next opens or closes; INT64_MAX if it never does again. */
static inline int64_t window_next_edge_ns(struct window window, int64_t time_ns)
{
    if (time_ns < window.from_ns)
        return window.from_ns;
    return time_ns < window.until_ns ? window.until_ns : INT64_MAX;
}

#endif
