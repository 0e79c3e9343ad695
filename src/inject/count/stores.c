#include "inject/count/stores.h"

#include <string.h>

#include "wire/registers.h"

#define SPLIT_STORE_NS 6.0 /* measured on Emerald Rapids; 0.6 without a breakpoint */
#define NS_PER_INSTRUCTION 0.1
enum {
    NARROWEST_VECTOR_BYTES = 16,
    SURELY_ALIGNED = 3, /* sightings */
    MISALIGNED = -1,
};

/* Whether the block changes the register only by steps that keep the store's alignment. */
static bool keeps_alignment(const struct step *first, int number, int scale, int64_t size)
{
    for (const struct step *step = first; step && number != NO_REGISTER; step = step->next) {
        const struct counting *counting = &step->instruction.counting;
        if (step->instruction.writes >> number & 1 &&
            !(counting->kind == COUNTING_ASSIGN && counting->second == number &&
              counting->constant * scale % size == 0))
            return false;
    }
    return true;
}

static void add_store(struct block *block, const struct step *first,
                      const struct memory_operand *memory)
{
    int64_t size = (int64_t)memory->size;
    struct vector_store store = {(int8_t)memory->base, (int8_t)memory->index,
                                 (uint8_t)memory->scale, (uint8_t)size,
                                 (uint8_t)(memory->displacement & (size - 1))},
                        *slot = block->stores;
    while (slot < block->stores + MOST_STORES && slot->size &&
           memcmp(slot, &store, sizeof store) != 0)
        slot++;
    if (slot == block->stores + MOST_STORES || !memory->affine ||
        !keeps_alignment(first, memory->base, 1, size) ||
        !keeps_alignment(first, memory->index, memory->scale, size))
        block->aligned_sightings = MISALIGNED;
    else
        *slot = store;
}

/* Those that cross a cache line queue up. */
void stores_study(struct block *block, const struct step *first, bool is_loop)
{
    double ns = 0;
    for (const struct step *step = first; step; step = step->next) {
        const struct memory_operand *memory = &step->instruction.memory;
        ns -= NS_PER_INSTRUCTION;
        if (!memory->written || memory->size < NARROWEST_VECTOR_BYTES || memory->size > LINE_BYTES)
            continue;
        ns += SPLIT_STORE_NS * (double)memory->size / LINE_BYTES;
        add_store(block, first, memory);
    }
    block->store_delay = is_loop ? (struct store_delay){.in_loops_ns = ns > 0 ? ns : 0}
                                 : (struct store_delay){.elsewhere_ns = ns};
}

static uint64_t value_of(const ucontext_t *context, int number)
{
    return number == NO_REGISTER ? 0 : register_from_context(context, number);
}

void stores_observe(struct block *block, const ucontext_t *context)
{
    for (const struct vector_store *store = block->stores;
         store < block->stores + MOST_STORES && store->size; store++)
        if ((value_of(context, store->base) + value_of(context, store->index) * store->scale +
             store->offset) %
            store->size)
            block->aligned_sightings = MISALIGNED;
    block->aligned_sightings +=
        block->aligned_sightings != MISALIGNED && block->aligned_sightings < SURELY_ALIGNED;
}

struct store_delay stores_delay(const struct block *block)
{
    return block->aligned_sightings == SURELY_ALIGNED && block->stores->size
               ? (struct store_delay){0}
               : block->store_delay;
}
