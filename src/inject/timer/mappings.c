#include "inject/timer/mappings.h"

#include <string.h>

#include "inject/host/host.h"

static _Atomic bool are_due;

struct listing {
    struct note note;
    struct payload *payload;
};

static void add_if_executable(void *context, const char *line, size_t length)
{
    struct listing *listing = context;
    const char *permissions = memchr(line, ' ', length);
    if (!permissions || permissions + 3 >= line + length || permissions[3] != 'x')
        return;
    if (listing->payload && listing->payload->size + length > sizeof listing->payload->bytes) {
        note_post(mailbox, &listing->note);
        listing->payload = NULL;
    }
    if (!listing->payload) {
        listing->payload = payload_claim(mailbox, &listing->note);
        if (!listing->payload)
            return;
        listing->payload->size = 0;
    }
    memcpy(listing->payload->bytes + listing->payload->size, line, length);
    listing->payload->size += length;
}

static void post(int64_t seen_ns)
{
    struct listing listing = {
        .note = {.kind = NOTE_MAPPINGS,
                 .pid = reported_pid,
                 .time_ns = announced_ns + 1,
                 .seen_ns = seen_ns},
    };
    char text[MAPS_LINE_BYTES];
    maps_visit(text, add_if_executable, &listing);
    if (listing.payload)
        note_post(mailbox, &listing.note);
}

void mappings_post_first(void)
{
    post(time_on(CLOCK_MONOTONIC));
}

void mappings_fall_due(void)
{
    are_due = true;
}

/* A file's time lags the clock, yet one that is overwritten after our exit must count as newer. */
void mappings_post_due(void)
{
    if (!mailbox->closed && atomic_exchange(&are_due, false))
        post(time_on(CLOCK_MONOTONIC) - 2 * mailbox->tick_ns);
}

void mappings_inherit(void)
{
    are_due = false;
}
