/* The receiving side of a mailbox. */
#ifndef FIRN_AGENT_MAILBOX_H
#define FIRN_AGENT_MAILBOX_H

#include <stdbool.h>
#include <stddef.h>

#include "agent/event.h"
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
/* Until the next drain, if the last pause has filled so many payloads. */
int64_t mailbox_pause_ns(int64_t last_pause_ns, int64_t payloads, int64_t most_ns);
size_t payload_size(const struct payload *payload);
/* Its registers and stack; NULL for NULL. */
struct snapshot *payload_snapshot(const struct payload *payload);
/* False if it is no news of an interpreter. */
bool queue_python_note(struct event_queue *queue, const struct note *note);

#endif
