#include "inject/count/lanes.h"

#include "inject/count/emit.h"

enum {
    VECTOR_REGISTERS = FIRST_MASK_BIT - FIRST_VECTOR_BIT,
    MOST_LANES = 16,
    COUNTING_CYCLES = 6, /* in a loop, each addition to the counter waits for the one before */
};

/* Stands for a use of all lanes. */
static struct step unmasked;

/* Counting clobbers the flags. */
bool lanes_can_count(const struct step *step)
{
    int lanes = step->instruction.mask.lanes;
    return lanes > 0 && lanes <= MOST_LANES && !step->live_flags &&
           !step->instruction.work.flops_half;
}

/* `users` has, for each vector register, the masked step that alone uses its value, or NULL. */
static void trace_back(struct step *step, struct step **users)
{
    const struct instruction *instruction = &step->instruction;
    struct step *user = lanes_can_count(step) ? step : NULL;
    for (int i = 0; i < VECTOR_REGISTERS; i++) {
        if (!(instruction->writes >> (FIRST_VECTOR_BIT + i) & 1))
            continue;
        user = user ? user : users[i];
        users[i] = NULL;
    }
    user = user ? user : &unmasked;
    user->masked_work.flops_double += instruction->work.flops_double;
    user->masked_work.flops_single += instruction->work.flops_single;
    for (int i = 0; i < VECTOR_REGISTERS; i++) {
        int number = FIRST_VECTOR_BIT + i;
        bool keeps_idle_lanes = user == step && (instruction->writes >> number & 1 ||
                                                 number == instruction->mask.number ||
                                                 number == instruction->mask.fills_from);
        if (instruction->reads >> number & 1)
            users[i] = keeps_idle_lanes || (users[i] && users[i] != user) ? &unmasked : user;
    }
}

bool lanes_find_work(struct step *first)
{
    static struct step *steps[MOST_INSTRUCTIONS]; /* a signal's stack is small */
    struct step *users[VECTOR_REGISTERS] = {0};
    size_t count = 0;
    bool has_any = false;
    for (struct step *step = first; step && count < MOST_INSTRUCTIONS; step = step->next) {
        step->masked_work = (struct masked_work){0};
        steps[count++] = step;
    }
    while (count--)
        trace_back(steps[count], users);
    for (const struct step *step = first; step; step = step->next)
        has_any |= step_has_masked_work(step);
    return has_any;
}

/* Leaves a bit for each active lane in eax. */
static void emit_mask_bits(struct arena *arena, const struct mask *mask)
{
    if (mask->number >= FIRST_MASK_BIT) {
        /* kmovw */
        emit(arena, 0xc5, 0xf8, 0x93, (uint8_t)(0xc0 | (mask->number - FIRST_MASK_BIT)));
        return;
    }
    int number = mask->number - FIRST_VECTOR_BIT;
    bool is_wide = mask->lanes * mask->lane_bits == 256, is_double = mask->lane_bits == 64;
    emit(arena, 0xc4, number & 8 ? 0xc1 : 0xe1, (uint8_t)(0x78 | is_wide << 2 | is_double), 0x50,
         (uint8_t)(0xc0 | (number & 7))); /* vmovmskpd or vmovmskps */
}

void lanes_count(struct arena *arena, struct block *block, const struct step *step)
{
    const struct mask *mask = &step->instruction.mask;
    struct block *lane = arena_add_counter(arena, block);
    lane->counts.flops_double = step->masked_work.flops_double / mask->lanes;
    lane->counts.flops_single = step->masked_work.flops_single / mask->lanes;
    block->counts.flops_double -= lane->counts.flops_double * mask->lanes;
    block->counts.flops_single -= lane->counts.flops_single * mask->lanes;
    block->counts.added_cycles += COUNTING_CYCLES;

    emit_borrow(arena, added_before(step->instruction.address), RAX);
    emit_mask_bits(arena, mask);
    emit(arena, 0x25); /* and $LANES, %eax */
    emit_bytes(arena, &(uint32_t){(1U << mask->lanes) - 1}, 4);
    emit(arena, 0xf3, 0x0f, 0xb8, 0xc0); /* popcnt %eax, %eax */
    emit_with_counter(arena, OPCODE_ADD_TO, RAX, &arena->memory->counters[lane - arena->blocks]);
    emit_unspill(arena, RAX);
}
