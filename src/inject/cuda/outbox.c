#include "inject/cuda/outbox.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "inject/preload.h"
#include "wire/mailbox.h"

enum {
    NAME_SLOTS = 1 << 14, /* a name that has lost its slot is told again */
    NAME_BITS = 49,       /* seven bytes in a journal */
};

static struct gpu_mailbox *mailbox;
static _Atomic bool is_open;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gpu_block *block; /* the one that is being filled, or NULL */
static int64_t told_names[NAME_SLOTS];

static void close_in_child(void)
{
    is_open = false;
}

struct gpu_mailbox *outbox_open(void)
{
    mailbox = shared_attach(GPU_VARIABLE, sizeof *mailbox);
    is_open = mailbox && pthread_atfork(NULL, NULL, close_in_child) == 0;
    return is_open ? mailbox : NULL;
}

bool outbox_is_open(void)
{
    return is_open;
}

static void send_block(void)
{
    if (block)
        mailbox->states[block - mailbox->blocks] = SLOT_READY;
    block = NULL;
}

/* Taking the first that is free leaves the pages of the rest untouched. */
static void claim_block(void)
{
    for (size_t i = 0; i < GPU_BLOCKS && !block; i++) {
        uint8_t state = SLOT_FREE;
        if (mailbox->states[i] == SLOT_FREE &&
            atomic_compare_exchange_strong(&mailbox->states[i], &state, SLOT_CLAIMED)) {
            block = &mailbox->blocks[i];
            block->pid = getpid();
            block->size = 0;
        }
    }
}

static bool append(struct gpu_entry entry, const char *text)
{
    entry.text_size = (uint16_t)(text ? strnlen(text, GPU_TEXT_BYTES) : 0);
    if (block && block->size > GPU_BLOCK_BYTES - gpu_entry_bytes(&entry))
        send_block();
    claim_block();
    if (!block)
        return false;
    char *after = mempcpy(block->bytes + block->size, &entry, sizeof entry);
    if (text)
        memcpy(after, text, entry.text_size);
    block->size += gpu_entry_bytes(&entry);
    return true;
}

static int64_t short_hash(const char *name)
{
    uint64_t hash = hash_name(name);
    return (int64_t)((hash ^ hash >> NAME_BITS) & ((UINT64_C(1) << NAME_BITS) - 1));
}

void outbox_post(struct gpu_entry entry, const char *name, const char *text)
{
    if (!is_open)
        return;
    entry.name = short_hash(name);
    int64_t *told = &told_names[entry.name % NAME_SLOTS];
    pthread_mutex_lock(&lock);
    if (*told != entry.name && append((struct gpu_entry){GPU_ENTRY_NAME, .name = entry.name}, name))
        *told = entry.name;
    if (*told != entry.name || !append(entry, text))
        mailbox->dropped++;
    pthread_mutex_unlock(&lock);
}

void outbox_send(void)
{
    if (!is_open)
        return;
    pthread_mutex_lock(&lock);
    send_block();
    pthread_mutex_unlock(&lock);
}

void outbox_close(void)
{
    outbox_send();
    is_open = false;
}
