/* The receiving side of a mailbox. */
#ifndef FIRN_AGENT_MAILBOX_H
#define FIRN_AGENT_MAILBOX_H

#include <stdbool.h>
#include <stddef.h>

#include "agent/shared.h"
#include "wire/mailbox.h"

/* -1 and errno on failure. */
int mailbox_create(struct shared *shared);
void mailbox_set_window(struct mailbox *mailbox, struct window window);
/* A clause about the process or thread that a library has stayed out of. */
const char *obstacle_text(const struct note *note);

/* Visits each note that is ready, and frees its slots. `payload` may be NULL. */
void mailbox_drain(struct mailbox *mailbox,
                   void (*visit)(void *context, struct note note, const struct payload *payload),
                   void *context);
size_t payload_size(const struct payload *payload);

#endif
