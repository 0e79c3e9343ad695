/* The sending side. All is signal-safe. */
#include "wire/mailbox.h"

#include <stddef.h>

enum {
    CLAIM_ATTEMPTS = 64,
    PAYLOADS_FOR_MAPPINGS = 128, /* a stack can be done without, a mapping cannot */
};

static bool try_claim(_Atomic uint8_t *state)
{
    uint8_t expected = SLOT_FREE;
    return atomic_compare_exchange_strong(state, &expected, SLOT_CLAIMED);
}

static int claim_slot(_Atomic uint8_t *states, uint32_t count, _Atomic uint32_t *next)
{
    for (int attempt = 0; attempt < CLAIM_ATTEMPTS; attempt++) {
        uint32_t slot = atomic_fetch_add(next, 1) % count;
        if (try_claim(&states[slot]))
            return (int)slot;
    }
    return -1;
}

struct payload *payload_claim(struct mailbox *mailbox, struct note *note)
{
    int slot = claim_slot(mailbox->payload_states, MAILBOX_PAYLOADS - PAYLOADS_FOR_MAPPINGS,
                          &mailbox->next_payload);
    for (int spare = MAILBOX_PAYLOADS - PAYLOADS_FOR_MAPPINGS;
         slot < 0 && (note->kind == NOTE_MAPPINGS || note->kind == NOTE_PIECES) &&
         spare < MAILBOX_PAYLOADS;
         spare++)
        slot = try_claim(&mailbox->payload_states[spare]) ? spare : -1;
    note->payload = slot < 0 ? NO_PAYLOAD : (uint32_t)slot;
    if (slot < 0)
        return NULL;
    mailbox->payloads[slot].python_size = 0;
    return &mailbox->payloads[slot];
}

void payload_give_back(struct mailbox *mailbox, struct note *note)
{
    mailbox->payload_states[note->payload] = SLOT_FREE;
    note->payload = NO_PAYLOAD;
}

bool note_post(struct mailbox *mailbox, const struct note *note)
{
    int slot = claim_slot(mailbox->note_states, MAILBOX_NOTES, &mailbox->next_note);
    if (slot < 0) {
        if (note->payload != NO_PAYLOAD)
            mailbox->payload_states[note->payload] = SLOT_FREE;
        return false;
    }
    mailbox->notes[slot] = *note;
    mailbox->note_states[slot] = SLOT_READY;
    return true;
}

void sample_post(struct mailbox *mailbox, const struct note *note)
{
    if (!note_post(mailbox, note))
        mailbox->lost_ns += note->weight;
}
