/* The sending side of wire/gpu.h. Any thread may post; it never waits for the agent. */
#ifndef FIRN_INJECT_CUDA_OUTBOX_H
#define FIRN_INJECT_CUDA_OUTBOX_H

#include <stdbool.h>

#include "wire/gpu.h"

/* NULL if there is no agent. */
struct gpu_mailbox *outbox_open(void);
/* Whether entries are wanted. A child of fork posts none. */
bool outbox_is_open(void);
/* Fills in the entry's name. `text` may be NULL. */
void outbox_post(struct gpu_entry entry, const char *name, const char *text);
/* Hands what has been posted to the agent. */
void outbox_send(void);
void outbox_close(void);

#endif
