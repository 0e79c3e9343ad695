/* A member's last step ends the longest chain of steps that leads to it. A chain begins at some
 * member's start, and with each step either moves on round the ring or stays. The longest does all
 * its staying at the slowest member that it passes. So for each pace that members have, take the
 * chains that pass one so slow: a maximum over a sliding window of beginnings. */
#include "sim/ring_times.h"

#include <math.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/statistics.h"

#define SAME_PACE 1.001

/* A position on the unrolled ring, which reaches back by as many members as there are steps. */
struct walker {
    int64_t place;
    const struct ring_member *member;
    double travelled;
};

struct beginning {
    int64_t place;
    double lead;
};

struct window {
    ARRAY(struct beginning) best; /* from `first` on, by falling lead */
    size_t first;
};

static void walk(struct walker *walker, const struct ring_member *ring, int32_t members)
{
    walker->travelled += walker->member->sending + walker->member->latency;
    walker->member = walker->member + 1 < ring + members ? walker->member + 1 : ring;
    walker->place++;
}

static void admit(struct window *window, const struct walker *at, double pace)
{
    struct beginning new = {at->place,
                            at->member->start - at->travelled + (double)at->place * pace};
    while (window->best.count > window->first &&
           window->best.items[window->best.count - 1].lead <= new.lead)
        window->best.count--;
    *array_push(&window->best) = new;
}

static void follow_chains(struct ring_member *ring, int32_t members, int32_t steps, double pace)
{
    struct window window = {0};
    struct walker end = {1 - steps, &ring[(members - (steps - 1) % members) % members]},
                  admitted = end;
    for (; end.place < members; walk(&end, ring, members)) {
        for (; end.member->sending >= pace && admitted.place <= end.place;
             walk(&admitted, ring, members))
            admit(&window, &admitted, pace);
        while (window.first < window.best.count &&
               window.best.items[window.first].place <= end.place - steps)
            window.first++;
        if (end.place >= 0 && window.first < window.best.count)
            ring[end.place].left = fmax(
                end.member->left, window.best.items[window.first].lead + end.travelled +
                                      end.member->sending + (double)(steps - 1 - end.place) * pace);
    }
    array_free(&window.best);
}

void ring_times(struct ring_member *ring, int32_t members, int32_t steps)
{
    double *paces = memory_new((size_t)members, sizeof *paces), last = -1;
    for (int32_t i = 0; i < members; i++) {
        paces[i] = ring[i].sending;
        ring[i].left = 0;
    }
    sort_values(paces, (size_t)members);
    for (int32_t i = 0; i < members; i++)
        if (paces[i] > last * SAME_PACE)
            follow_chains(ring, members, steps, last = paces[i]);
    free(paces);
}
