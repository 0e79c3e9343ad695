#include "inject/count/emit.h"

#include <string.h>

enum {
    PREFIX_FS = 0x64,
    REX_WIDE = 0x48,
    MODRM_SIB = 0x04,
    MODRM_RELATIVE = 0x05,
    SIB_ABSOLUTE = 0x25,
};

PER_THREAD struct aside aside;

static uint8_t encoded(int number)
{
    static const uint8_t numbers[] = {0, 2, 1, 3, 6, 7, 5, 4, 8, 9, 10, 11, 12, 13, 14, 15};
    return numbers[number];
}

/* The two parts of a register's number, when it is the operand that is not in memory. */
static uint8_t rex_for(int number)
{
    return REX_WIDE | (encoded(number) & 8) >> 1;
}

static uint8_t modrm_for(int number, uint8_t mode)
{
    return (uint8_t)((encoded(number) & 7) << 3 | mode);
}

void emit_piece(struct arena *arena, struct piece piece)
{
    if (arena->piece_count && !arena->pieces[arena->piece_count - 1].size)
        arena->piece_count--;
    piece.copy = (uint64_t)arena->top;
    piece.size = 0;
    arena->pieces[arena->piece_count++] = piece;
}

void emit_bytes(struct arena *arena, const void *bytes, size_t size)
{
    memcpy(arena->top, bytes, size);
    arena->top += size;
    arena->pieces[arena->piece_count - 1].size += (uint32_t)size;
}

void patch_distance(uint8_t *at, const uint8_t *from, uint64_t target)
{
    memcpy(at, &(uint32_t){(uint32_t)(target - (uint64_t)from)}, 4);
}

void emit_distance_to(struct arena *arena, const void *target)
{
    emit(arena, 0, 0, 0, 0);
    patch_distance(arena->top - 4, arena->top, (uint64_t)target);
}

void emit_padding(struct arena *arena, size_t size)
{
    static const uint8_t nops[8][8] = {
        {0x90},
        {0x66, 0x90},
        {0x0f, 0x1f, 0x00},
        {0x0f, 0x1f, 0x40},
        {0x0f, 0x1f, 0x44},
        {0x66, 0x0f, 0x1f, 0x44},
        {0x0f, 0x1f, 0x80},
        {0x0f, 0x1f, 0x84},
    };
    for (size_t part; size; size -= part) {
        part = size < 8 ? size : 8;
        emit_bytes(arena, nops[part - 1], part);
    }
}

void emit_jump(struct arena *arena, const uint8_t *target)
{
    emit(arena, 0xe9);
    emit_distance_to(arena, target);
}

static void emit_constant(struct arena *arena, uint64_t value)
{
    uint64_t *constant = &arena->memory->constants[arena->constant_count++];
    *constant = value;
    emit_distance_to(arena, constant);
}

void emit_jump_far(struct arena *arena, uint64_t target)
{
    emit(arena, 0xff, 0x25);
    emit_constant(arena, target);
}

void emit_push(struct arena *arena, uint64_t value)
{
    emit(arena, 0xff, 0x35);
    emit_constant(arena, value);
}

void emit_set(struct arena *arena, int number, uint64_t value)
{
    emit(arena, REX_WIDE | encoded(number) >> 3, 0xb8 | (encoded(number) & 7));
    emit_bytes(arena, &value, sizeof value);
}

/* A thread-local slot's offset from the thread pointer, which is the same in every thread. */
static void emit_thread_offset(struct arena *arena, const void *slot)
{
    uint64_t thread;
    __asm__("mov %%fs:0, %0" : "=r"(thread));
    emit_bytes(arena, &(uint32_t){(uint32_t)((uint64_t)slot - thread)}, 4);
}

void emit_put_aside(struct arena *arena, const uint64_t *slot, int number)
{
    emit(arena, PREFIX_FS, rex_for(number), OPCODE_STORE, modrm_for(number, MODRM_SIB),
         SIB_ABSOLUTE);
    emit_thread_offset(arena, slot);
}

void emit_take_back(struct arena *arena, int number, const uint64_t *slot)
{
    emit(arena, PREFIX_FS, rex_for(number), OPCODE_LOAD, modrm_for(number, MODRM_SIB),
         SIB_ABSOLUTE);
    emit_thread_offset(arena, slot);
}

void emit_set_target(struct arena *arena, uint64_t target)
{
    for (size_t half = 0; half < sizeof target; half += 4) {
        emit(arena, PREFIX_FS, 0xc7, MODRM_SIB, SIB_ABSOLUTE);
        emit_thread_offset(arena, (const uint8_t *)&aside.target + half);
        emit_bytes(arena, (const uint8_t *)&target + half, 4);
    }
}

void emit_jump_to_target(struct arena *arena)
{
    emit(arena, PREFIX_FS, 0xff, 0x20 | MODRM_SIB, SIB_ABSOLUTE);
    emit_thread_offset(arena, &aside.target);
}

void emit_with_counter(struct arena *arena, enum memory_opcode opcode, int number,
                       const int64_t *counter)
{
    emit(arena, rex_for(number), (uint8_t)opcode, modrm_for(number, MODRM_RELATIVE));
    emit_distance_to(arena, counter);
}

void emit_increment(struct arena *arena, const int64_t *counter)
{
    emit(arena, REX_WIDE, 0xff, MODRM_RELATIVE);
    emit_distance_to(arena, counter);
}

/* lea, for a first register below r8 that is neither rsp nor rbp. */
void emit_sum(struct arena *arena, int number, int other)
{
    if (other == NO_REGISTER)
        emit(arena, REX_WIDE, 0x8d, modrm_for(number, 0x40 | encoded(number)), 1);
    else
        emit(arena, REX_WIDE | (encoded(other) & 8) >> 2, 0x8d, modrm_for(number, MODRM_SIB),
             modrm_for(other, encoded(number)));
}

void emit_spill(struct arena *arena, int number)
{
    emit_put_aside(arena, &aside.registers[number], number);
}

void emit_unspill(struct arena *arena, int number)
{
    emit_take_back(arena, number, &aside.registers[number]);
}

struct piece emit_borrow(struct arena *arena, struct piece piece, int number)
{
    emit_piece(arena, piece);
    emit_spill(arena, number);
    piece.spilled = (uint16_t)BIT(number);
    emit_piece(arena, piece);
    return piece;
}

void emit_copy(struct arena *arena, const struct step *step, size_t skipped)
{
    const struct instruction *instruction = &step->instruction;
    emit_bytes(arena, (const uint8_t *)instruction->address + skipped,
               instruction->length - skipped);
    if (instruction->encoding.displacement_at)
        patch_distance(arena->top - instruction->length + instruction->encoding.displacement_at,
                       arena->top, step_relative_target(step));
}
