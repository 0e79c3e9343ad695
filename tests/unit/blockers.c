/* Built with frame pointers, and without sanitizers, which would move the locals. */
#include "blockers.h"

#include <alloca.h>
#include <unistd.h>

#define APART __attribute__((noinline))
#define ENTER(blocker) \
    ((blocker)->returns[(blocker)->depth++] = (uint64_t)__builtin_return_address(0))
#define LEAVE(blocker) ((blocker)->depth--)
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

static volatile size_t little = 64, much = 8192, too_much = 65536;

/* It returns at once from a descriptor of -1. */
#define WAIT(fd)                                                                        \
    do {                                                                                \
        __asm__ volatile("lea 0(%%rip), %0" : "=r"(blocker->before_read) : : "memory"); \
        char byte;                                                                      \
        ssize_t got = read(fd, &byte, 1);                                               \
        KEEP(got);                                                                      \
    } while (0)

APART static void plain(struct blocker *blocker, int fd)
{
    ENTER(blocker);
    WAIT(fd);
    LEAVE(blocker);
}

APART static void with_locals(struct blocker *blocker, int fd)
{
    char untouched[8192];
    ENTER(blocker);
    KEEP(untouched);
    WAIT(fd);
    LEAVE(blocker);
}

APART static void with_alloca(struct blocker *blocker, int fd, size_t size, int levels)
{
    ENTER(blocker);
    KEEP(alloca(size));
    if (levels)
        with_alloca(blocker, fd, size, levels - 1);
    else
        WAIT(fd);
    LEAVE(blocker);
}

/* The one whose address is taken. */
APART static void handler(struct blocker *blocker, int fd, size_t size)
{
    ENTER(blocker);
    KEEP(alloca(size));
    WAIT(fd);
    LEAVE(blocker);
}

APART static void realigned(struct blocker *blocker, int fd)
{
    _Alignas(64) char line[64];
    ENTER(blocker);
    KEEP(line);
    WAIT(fd);
    LEAVE(blocker);
}

/* Leaves frames of those very functions where later locals will lie. */
APART static void leave_stale_frames(struct blocker *blocker, int levels)
{
    char gap[512];
    KEEP(gap);
    if (levels)
        leave_stale_frames(blocker, levels - 1);
    with_locals(blocker, -1);
    if (levels % 2) /* one would overwrite the other */
        with_alloca(blocker, -1, little, 0);
    else
        handler(blocker, -1, little);
    KEEP(gap);
}

void block_plainly(struct blocker *blocker)
{
    ENTER(blocker);
    plain(blocker, blocker->fd);
    LEAVE(blocker);
}

void block_in_a_switch(struct blocker *blocker)
{
    ENTER(blocker);
    switch (little) {
    case 60:
        plain(blocker, -1);
        break;
    case 61:
        with_locals(blocker, -1);
        break;
    case 62:
        realigned(blocker, -1);
        break;
    case 63:
        leave_stale_frames(blocker, 0);
        break;
    case 64:
        WAIT(blocker->fd);
        break;
    }
    LEAVE(blocker);
}

void block_over_stale_locals(struct blocker *blocker)
{
    ENTER(blocker);
    leave_stale_frames(blocker, 4);
    with_locals(blocker, blocker->fd);
    LEAVE(blocker);
}

void block_after_alloca(struct blocker *blocker)
{
    ENTER(blocker);
    with_alloca(blocker, blocker->fd, much, 0);
    LEAVE(blocker);
}

void block_over_stale_alloca(struct blocker *blocker)
{
    ENTER(blocker);
    leave_stale_frames(blocker, 4);
    with_alloca(blocker, blocker->fd, much, 0);
    LEAVE(blocker);
}

void block_in_recursion(struct blocker *blocker)
{
    ENTER(blocker);
    with_alloca(blocker, blocker->fd, little, 3);
    LEAVE(blocker);
}

void block_realigned(struct blocker *blocker)
{
    ENTER(blocker);
    realigned(blocker, blocker->fd);
    LEAVE(blocker);
}

void block_beyond_the_copy(struct blocker *blocker)
{
    ENTER(blocker);
    leave_stale_frames(blocker, 120);
    with_alloca(blocker, blocker->fd, too_much, 0);
    LEAVE(blocker);
}

void block_behind_a_pointer(struct blocker *blocker)
{
    void (*volatile pointer)(struct blocker *, int, size_t) = handler;
    ENTER(blocker);
    leave_stale_frames(blocker, 1);
    pointer(blocker, blocker->fd, much);
    LEAVE(blocker);
}
