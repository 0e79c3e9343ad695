#include "inject/count/transit.h"

#include <sys/syscall.h>

#include "inject/count/emit.h"
#include "inject/preload.h"

enum {
    LANDINGS = 1 << 16,
    TRAP_ATTEMPTS = 3,
};

static const uint8_t **landings;
static const uint8_t **withheld_slot, *withheld_landing;

static struct piece in_transit(uint64_t original, int spilled)
{
    return (struct piece){.original = original,
                          .kind = PIECE_IN_TRANSIT,
                          .spilled = (uint16_t)spilled,
                          .loop = NO_LOOP};
}

void transit_write_exit(struct arena *arena, int trap_signal, const void *info)
{
    static const int used[] = {RAX, RCX, RDX, RSI, RDI, R10, R11};
    uint64_t charged_to = (uint64_t)transit_write_exit;
    int spilled = 0;
    arena->missed = arena->top = arena->memory->code;
    emit_piece(arena, in_transit(charged_to, BIT(RAX) | BIT(RCX)));
    emit_unspill(arena, RAX);
    emit_unspill(arena, RCX);

    arena->leave = arena->top;
    emit_piece(arena, in_transit(charged_to, 0));
    for (size_t i = 0; i < COUNT_OF(used); i++) {
        emit_spill(arena, used[i]);
        spilled |= BIT(used[i]);
    }
    emit_piece(arena, in_transit(charged_to, spilled));
    emit_take_back(arena, RDI, &aside.pid);
    emit_take_back(arena, RSI, &aside.tid);
    emit_set(arena, RDX, (uint64_t)trap_signal);
    emit_set(arena, R10, (uint64_t)info);
    /* The signal is lost if another is pending. If no handler comes at all, the thread goes on in
     * the original. */
    for (int attempt = 0; attempt < TRAP_ATTEMPTS; attempt++) {
        emit_set(arena, RAX, SYS_rt_tgsigqueueinfo);
        emit(arena, 0x0f, 0x05); /* syscall */
    }
    for (size_t i = 0; i < COUNT_OF(used); i++)
        emit_unspill(arena, used[i]);
    emit_jump_to_target(arena);
    arena->shared_end = arena->top;
}

bool landings_prepare(void)
{
    landings = landings ? landings : map_table(LANDINGS * sizeof *landings);
    return landings;
}

void landings_unmap(void)
{
    if (landings)
        unmap_raw(landings, LANDINGS * sizeof *landings);
    landings = NULL;
}

void landings_clear(void)
{
    withheld_slot = NULL;
    for (size_t i = 0; i < LANDINGS; i++)
        landings[i] = arenas->missed;
}

void landing_add(struct arena *arena, struct block *block)
{
    const uint8_t **slot = &landings[block->start % LANDINGS];
    if (block->has_landing || slot == withheld_slot)
        return;
    const uint8_t *landing = arena->top;
    emit_piece(arena, in_transit(block->start, BIT(RAX) | BIT(RCX)));
    emit_take_back(arena, RCX, &aside.target);
    emit_set(arena, RAX, -block->start);
    emit_sum(arena, RCX, RAX);
    emit(arena, 0xe3, 6); /* jrcxz, the one branch that needs no flags, over the next jump */
    emit_jump_far(arena, (uint64_t)*slot);
    emit_unspill(arena, RAX);
    emit_unspill(arena, RCX);
    emit_jump(arena, block->copy);
    *slot = landing;
    block->has_landing = true;
}

void landing_withhold(uint64_t address)
{
    if (withheld_slot)
        *withheld_slot = withheld_landing;
    withheld_slot = address ? &landings[address % LANDINGS] : NULL;
    if (withheld_slot) {
        withheld_landing = *withheld_slot;
        *withheld_slot = arenas->missed;
    }
}

/* Whatever may fault comes before the one instruction that moves the stack pointer. */
void transit_begin(struct arena *arena, const struct step *step)
{
    const struct encoding *encoding = &step->instruction.encoding;
    emit_borrow(arena, added_before(step->instruction.address), RCX);
    if (encoding->form == FORM_RETURN) {
        emit(arena, 0x48, OPCODE_LOAD, 0x0c, 0x24); /* mov (%rsp), %rcx */
    } else {
        uint8_t modrm = ((const uint8_t *)step->instruction.address)[encoding->modrm_at];
        emit(arena, 0x48 | encoding->rex, OPCODE_LOAD,
             (modrm & 0xc7) | 0x08); /* mov OPERAND, %rcx */
        emit_copy(arena, step, encoding->modrm_at + 1U);
    }
    emit_put_aside(arena, &aside.target, RCX);
    emit_spill(arena, RAX);
    if (encoding->form == FORM_RETURN)
        emit(arena, 0x48, 0x8d, 0x64, 0x24, 0x08); /* lea 8(%rsp), %rsp */
    else if (encoding->form == FORM_INDIRECT_CALL)
        emit_push(arena, step_end(step));

    emit_piece(arena, in_transit(step->instruction.address, BIT(RAX) | BIT(RCX)));
    emit(arena, 0x0f, 0xb7, 0xc9); /* movzwl %cx, %ecx */
    emit_set(arena, RAX, (uint64_t)landings);
    emit(arena, 0xff, 0x24, 0xc8); /* jmp *(%rax,%rcx,8) */
}
