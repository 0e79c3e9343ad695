/* The counted copy of the application's code, made as it is needed. The stack always holds original
 * return addresses, and a thread can be put back into the original from any instruction of the
 * copy. One thread at a time may use it, from a signal handler. */
#ifndef FIRN_INJECT_COUNT_COPY_H
#define FIRN_INJECT_COUNT_COPY_H

#include <signal.h>
#include <stdbool.h>
#include <ucontext.h>

#include "wire/episode.h"

/* The copy raises this signal when it needs help. False if executable memory is refused. */
bool copy_prepare(int trap_signal);
/* Unmaps the copy for good. No thread may be inside. */
void copy_unmap(void);
/* Drops all that was copied. No thread may be inside. */
void copy_clear(void);
/* Whether another function may not fit. */
bool copy_is_full(void);

/* Moves the thread into the copy; false if that code cannot be copied. */
bool copy_enter(ucontext_t *context);
bool copy_holds(const ucontext_t *context);
/* Whether the copy is raising its signal: it does not know where to go on. */
bool copy_is_trapped(const ucontext_t *context);
bool copy_sent(const siginfo_t *info);
/* Gives the context the state that the original would have. */
void copy_leave(ucontext_t *context);
/* After leaving at a trap: copies that target, so that it traps no more, and enters there. */
bool copy_resume(ucontext_t *context);
/* Makes returns to this address trap; 0 ends that. */
void copy_trap_returns_to(uint64_t address);

/* Notes whether the vector stores around the thread, which is in the original, are aligned. */
void copy_observe_stores(const ucontext_t *context);

/* The most that a breakpoint may delay stores, less the time of the work that runs beside them. */
struct store_delay {
    double in_loops_ns;  /* in one-block loops, where no other block's work hides it */
    double elsewhere_ns; /* negative where there is work to spare */
};

struct function_counts {
    uint64_t address; /* somewhere in it */
    uint64_t entry;   /* 0 if that is unknown */
    int64_t entries;
    struct counts counts;
    struct store_delay store_delay;
};

/* What has been executed since the last call, by function. Valid until the next call. */
const struct function_counts *copy_harvest(size_t *count);
/* The passes in the last harvest of the blocks that share this address's cache line. */
int64_t copy_passes_around(uint64_t address);
/* Offers the pieces that are new; `take` returns how many it took, and the rest come again. */
void copy_offer_pieces(size_t (*take)(const struct piece *pieces, size_t count));

#endif
