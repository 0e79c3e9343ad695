#include "inject/count/discover.h"

#include <linux/rseq.h>
#include <string.h>

enum {
    NEIGHBOURHOOD_BYTES = 1 << 16,
    NEAR_BYTES = 256, /* a restartable sequence begins so soon after its description is named */
};

static struct {
    const struct arena *arena;
    const struct extent *extent;
    uint64_t base; /* of the neighbourhood */
    size_t count;
    struct step steps[MOST_INSTRUCTIONS];
    uint16_t numbers[NEIGHBOURHOOD_BYTES]; /* of the step at each address, from 1 */
    uint64_t waiting[2 * MOST_INSTRUCTIONS + 1];
    size_t waiting_count;
} found;

static struct step *step_at(uint64_t address)
{
    uint64_t offset = address - found.base;
    return offset < NEIGHBOURHOOD_BYTES && found.numbers[offset]
               ? &found.steps[found.numbers[offset] - 1]
               : NULL;
}

uint64_t step_relative_target(const struct step *step)
{
    int32_t displacement;
    memcpy(&displacement,
           (const uint8_t *)step->instruction.address + step->instruction.encoding.displacement_at,
           sizeof displacement);
    return step_end(step) + (uint64_t)displacement;
}

/* The kernel knows a restartable sequence by its addresses, so it must run where it is. It is
 * entered by taking the address of its description. */
static bool begins_restartable_sequence(const struct step *step)
{
    uint64_t target = step_relative_target(step);
    if (step->instruction.memory.present || target % sizeof(struct rseq_cs) ||
        target >= found.extent->image_end || target < found.extent->image_start)
        return false;
    struct rseq_cs description;
    return region_read(&description, target, sizeof description) && description.version == 0 &&
           description.start_ip - step->instruction.address < NEAR_BYTES;
}

static struct step *add_step(uint64_t address)
{
    const struct extent *extent = found.extent;
    if (found.count == MOST_INSTRUCTIONS || address < extent->start || address >= extent->end ||
        address - found.base >= NEIGHBOURHOOD_BYTES || block_at(address))
        return NULL;
    struct step *step = &found.steps[found.count];
    *step = (struct step){0};
    struct encoding *encoding = &step->instruction.encoding;
    if (!instruction_decode((const void *)address, extent->end - address, address,
                            &step->instruction) ||
        encoding->form == FORM_FIXED)
        return NULL;
    if (encoding->displacement_at && (!arena_reaches(found.arena, step_relative_target(step)) ||
                                      begins_restartable_sequence(step)))
        return NULL;
    found.numbers[address - found.base] = (uint16_t)++found.count;
    return step;
}

static void await(uint64_t address)
{
    found.waiting[found.waiting_count++] = address;
}

/* Decodes up to the next jump, or to code that is known already. */
static void follow(uint64_t address)
{
    for (struct step *step = step_at(address) ? NULL : add_step(address); step;) {
        enum form form = step->instruction.encoding.form;
        if (form == FORM_BRANCH || form == FORM_JUMP)
            await(step->instruction.target);
        if (form == FORM_BRANCH || form == FORM_CALL || form == FORM_INDIRECT_CALL)
            await(step_end(step));
        if (form != FORM_PLAIN)
            return;
        struct step *known = step_at(step_end(step)),
                    *next = known ? known : add_step(step_end(step));
        if (next) {
            next->begins_block |= next->is_fallen_into; /* instructions may overlap */
            next->is_fallen_into = true;
        }
        step = known ? NULL : next;
    }
}

/* Breadth first: a loop around the seed is whole before the limit is met. */
static void follow_waiting(void)
{
    for (size_t i = 0; i < found.waiting_count; i++) {
        follow(found.waiting[i]);
        struct step *step = step_at(found.waiting[i]);
        if (step)
            step->begins_block = true;
    }
    found.waiting_count = 0;
}

unsigned live_flags_at(uint64_t address)
{
    const struct step *step = step_at(address);
    return step ? step->live_flags : ALL_FLAGS;
}

static unsigned live_flags_after(const struct step *step)
{
    switch (step->instruction.encoding.form) {
    case FORM_PLAIN:
        return live_flags_at(step_end(step));
    case FORM_BRANCH:
        return live_flags_at(step_end(step)) | live_flags_at(step->instruction.target);
    case FORM_JUMP:
        return live_flags_at(step->instruction.target);
    default:
        return ALL_FLAGS;
    }
}

static void find_live_flags(void)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = found.count; i-- > 0;) {
            struct step *step = &found.steps[i];
            const struct encoding *encoding = &step->instruction.encoding;
            unsigned live =
                encoding->reads_flags | (live_flags_after(step) & ~encoding->replaces_flags);
            changed |= live != step->live_flags;
            step->live_flags = live;
        }
    }
}

/* Compilers enter many a loop in its middle. It stays one block, and the entry gets its own copy of
 * the rest. */
static void join_rotated_loop(const struct step *branch)
{
    struct step *step = step_at(branch->instruction.target), *before_entry = NULL;
    while (step && step->instruction.encoding.form == FORM_PLAIN && (step->next || !before_entry)) {
        before_entry = step->next ? before_entry : step;
        step = step_at(step_end(step));
    }
    if (step == branch && before_entry)
        before_entry->next = step_at(step_end(before_entry));
}

static void list_blocks(struct discovery *discovery)
{
    uint64_t first = UINT64_MAX, last = 0;
    for (struct step *step = found.steps; step < found.steps + found.count; step++) {
        uint64_t address = step->instruction.address;
        struct step *next = step_at(step_end(step));
        if (step->instruction.encoding.form == FORM_PLAIN && next && !next->begins_block)
            step->next = next;
        first = address < first ? address : first;
        last = address > last ? address : last;
    }
    for (const struct step *step = found.steps; step < found.steps + found.count; step++)
        if (step->instruction.encoding.form == FORM_BRANCH)
            join_rotated_loop(step);
    discovery->count = 0;
    for (uint64_t address = first; address <= last; address++) {
        struct step *step = step_at(address);
        if (step && (step->begins_block || !step->is_fallen_into))
            discovery->blocks[discovery->count++] = step;
    }
}

const struct discovery *discover(const struct arena *arena, const struct extent *extent,
                                 uint64_t seed, bool begins_block)
{
    static struct discovery discovery;
    while (found.count)
        found.numbers[found.steps[--found.count].instruction.address - found.base] = 0;
    found.arena = arena;
    found.extent = extent;
    found.base = seed - NEIGHBOURHOOD_BYTES / 2;
    if (begins_block)
        await(seed);
    else
        follow(seed);
    follow_waiting();
    if (extent->is_function)
        await(extent->start);
    follow_waiting();
    find_live_flags();
    list_blocks(&discovery);
    return &discovery;
}
