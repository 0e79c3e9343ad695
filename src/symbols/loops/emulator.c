#include "symbols/loops/emulator.h"

#define KEPT_BY_CALLS UINT64_C(0xf0c8) /* rbx, rbp, rsp, r12 to r15 */
enum {                                 /* in the numbering of DWARF */
    RAX,
    RDX,
};

static struct value sure(uint64_t bits)
{
    return (struct value){bits, VALUE_SURE};
}

static struct value from_both(uint64_t bits, struct value a, struct value b)
{
    return (struct value){bits, a.certainty < b.certainty ? a.certainty : b.certainty};
}

static uint64_t cut_to(uint64_t bits, int bytes)
{
    return bytes >= 8 ? bits : bits & ((UINT64_C(1) << 8 * bytes) - 1);
}

static int64_t signed_from(uint64_t bits, int bytes)
{
    int spare = bytes >= 8 || bytes <= 0 ? 0 : 64 - 8 * bytes;
    return (int64_t)(bits << spare) >> spare;
}

static struct remembered_store *store_at(struct emulator *emulator, uint64_t address)
{
    return &emulator->stores[address / 4 % REMEMBERED_STORES];
}

static struct value load(struct emulator *emulator, struct value address, int bytes)
{
    if (!address.certainty)
        return address;
    const struct remembered_store *store = store_at(emulator, address.bits);
    struct value value = store->address != address.bits
                             ? emulator->read(emulator->context, address.bits, bytes)
                         : store->bytes >= bytes ? store->value
                                                 : (struct value){0};
    return from_both(cut_to(value.bits, bytes), value, address);
}

static void store(struct emulator *emulator, struct value address, int bytes, struct value value)
{
    if (address.certainty)
        *store_at(emulator, address.bits) = (struct remembered_store){address.bits, bytes, value};
}

struct value emulator_address(const struct emulator *emulator, const struct effect *effect)
{
    const struct memory_operand *memory = &effect->instruction.memory;
    bool gathers = effect->lane_index != NO_REGISTER;
    int index_number = gathers ? effect->lane_index : memory->index;
    if (effect->is_thread_local)
        return (struct value){0};
    struct value index = index_number == NO_REGISTER ? sure(0) : emulator->registers[index_number],
                 base = memory->base != NO_REGISTER   ? emulator->registers[memory->base]
                        : index_number == NO_REGISTER ? sure(emulator->load_bias)
                                                      : sure(0);
    if (gathers)
        index.bits = (uint64_t)signed_from(index.bits, effect->lane_index_bytes);
    return from_both(base.bits + index.bits * (uint64_t)memory->scale +
                         (uint64_t)memory->displacement,
                     base, index);
}

struct value emulator_operand(struct emulator *emulator, const struct effect *effect,
                              const struct operand *operand)
{
    switch (operand->kind) {
    case OPERAND_CONSTANT:
        return sure((uint64_t)operand->constant);
    case OPERAND_REGISTER:
        return emulator->registers[operand->number];
    case OPERAND_MEMORY: {
        uint64_t size = effect->instruction.memory.size;
        return effect->holds_integers || emulator->reads_floats
                   ? load(emulator, emulator_address(emulator, effect), size < 8 ? (int)size : 8)
                   : (struct value){0};
    }
    default:
        return (struct value){0};
    }
}

void emulator_push(struct emulator *emulator, struct value value)
{
    emulator->registers[STACK_POINTER].bits -= 8;
    store(emulator, emulator->registers[STACK_POINTER], 8, value);
}

struct value emulator_pop(struct emulator *emulator)
{
    struct value value = load(emulator, emulator->registers[STACK_POINTER], 8);
    emulator->registers[STACK_POINTER].bits += 8;
    return value;
}

static void forget(struct emulator *emulator, uint64_t registers)
{
    for (uint64_t left = registers; left; left &= left - 1)
        emulator->registers[__builtin_ctzll(left)].certainty = VALUE_UNKNOWN;
    if (registers >> FLAGS_BIT & 1)
        emulator->compared[0].certainty = VALUE_UNKNOWN;
}

void emulator_pass_call(struct emulator *emulator)
{
    forget(emulator, ((UINT64_C(1) << REGISTER_BITS) - 1) & ~KEPT_BY_CALLS);
}

struct value emulator_condition(const struct emulator *emulator, const struct effect *effect)
{
    const struct value *compared = emulator->compared;
    int bytes = emulator->compared_bytes, condition = effect->instruction.encoding.condition;
    uint64_t a = cut_to(compared[0].bits, bytes), b = cut_to(compared[1].bits, bytes);
    bool is_less = signed_from(a, bytes) < signed_from(b, bytes);
    /* In the order of the opcodes, which come in pairs of a condition and its opposite. Overflow
     * and parity are taken to be clear. */
    const bool holds[] = {false, a < b,   a == b,           a <= b, signed_from(a - b, bytes) < 0,
                          false, is_less, is_less || a == b};
    return from_both(holds[condition / 2] != condition % 2, compared[0], compared[1]);
}

static uint64_t rotated_left(uint64_t bits, uint64_t count, int bytes)
{
    uint64_t width = 8 * (uint64_t)bytes;
    return count % width ? bits << count % width | bits >> (width - count % width) : bits;
}

static struct value calculate(enum operation operation, struct value a, struct value b, int bytes)
{
    uint64_t count = b.bits % (bytes == 8 ? 64 : 32), narrow = cut_to(a.bits, bytes);
    switch (operation) {
    case OPERATION_ADD:
        return from_both(a.bits + b.bits, a, b);
    case OPERATION_SUBTRACT:
        return from_both(a.bits - b.bits, a, b);
    case OPERATION_MULTIPLY:
        return from_both(a.bits * b.bits, a, b);
    case OPERATION_AND:
    case OPERATION_TEST:
        return from_both(a.bits & b.bits, a, b);
    case OPERATION_OR:
        return from_both(a.bits | b.bits, a, b);
    case OPERATION_XOR:
        return from_both(a.bits ^ b.bits, a, b);
    case OPERATION_SHIFT_LEFT:
        return from_both(a.bits << count, a, b);
    case OPERATION_SHIFT_RIGHT:
        return from_both(narrow >> count, a, b);
    case OPERATION_SHIFT_SIGNED:
        return from_both((uint64_t)(signed_from(a.bits, bytes) >> count), a, b);
    case OPERATION_ROTATE_LEFT:
        return from_both(rotated_left(narrow, count, bytes), a, b);
    case OPERATION_ROTATE_RIGHT:
        return from_both(rotated_left(narrow, 64 - count, bytes), a, b);
    default:
        return (struct value){0};
    }
}

static void assign(struct emulator *emulator, const struct effect *effect, struct value address,
                   struct value value)
{
    const struct operand *target = &effect->target;
    if (target->kind == OPERAND_MEMORY) {
        uint64_t size = effect->instruction.memory.size;
        for (uint64_t at = 0; at < size; at += 8)
            store(emulator, (struct value){address.bits + at, address.certainty},
                  size < 8 ? (int)size : 8, at ? (struct value){0} : value);
    } else if (target->kind == OPERAND_REGISTER && target->number >= FIRST_VECTOR_BIT) {
        emulator->registers[target->number] = value;
    } else if (target->kind == OPERAND_REGISTER && target->bytes >= 4) {
        emulator->registers[target->number] =
            from_both(cut_to(value.bits, target->bytes), value, value);
    }
}

/* Indices are not negative, so signed forms count as unsigned, and the dividend as one word. */
static void multiply_or_divide(struct emulator *emulator, const struct effect *effect,
                               struct value a, struct value b)
{
    int bytes = effect->sources[1].bytes;
    uint64_t first = cut_to(a.bits, bytes), second = cut_to(b.bits, bytes);
    __extension__ unsigned __int128 product = (unsigned __int128)first * second;
    bool divides = effect->operation == OPERATION_DIVIDE;
    if (bytes < 4 || (divides && !second))
        return;
    emulator->registers[RAX] =
        from_both(divides ? first / second : cut_to((uint64_t)product, bytes), a, b);
    emulator->registers[RDX] =
        from_both(divides ? first % second : (uint64_t)(product >> 8 * bytes), a, b);
}

static void compare(struct emulator *emulator, struct value a, struct value b, int bytes)
{
    emulator->compared[0] = a;
    emulator->compared[1] = b;
    emulator->compared_bytes = bytes;
}

static bool moves_stack(struct emulator *emulator, const struct effect *effect)
{
    if (effect->operation == OPERATION_PUSH) {
        emulator_push(emulator, effect->sources[0].kind == OPERAND_MEMORY
                                    ? (struct value){0}
                                    : emulator_operand(emulator, effect, &effect->sources[0]));
    } else if (effect->operation == OPERATION_POP) {
        assign(emulator, effect, (struct value){0}, emulator_pop(emulator));
    } else if (effect->operation == OPERATION_LEAVE) {
        emulator->registers[STACK_POINTER] = emulator->registers[FRAME_POINTER];
        emulator->registers[FRAME_POINTER] = emulator_pop(emulator);
    } else {
        return false;
    }
    return true;
}

/* Another lane of the same vector stands for the one that a shuffle picks. */
static struct value moved(const struct operand *sources, struct value a, struct value b, int bytes)
{
    struct value result =
        sources[1].kind == OPERAND_REGISTER && sources[1].number >= FIRST_VECTOR_BIT ? b : a;
    if (sources[0].kind != OPERAND_CONSTANT && sources[0].bytes < bytes)
        result.bits = cut_to(result.bits, sources[0].bytes);
    return result;
}

void emulator_execute(struct emulator *emulator, const struct effect *effect)
{
    enum operation operation = effect->operation;
    if (operation == OPERATION_NOTHING || effect->instruction.control != CONTROL_NEXT ||
        moves_stack(emulator, effect))
        return;
    const struct operand *sources = effect->sources;
    struct value address = emulator_address(emulator, effect), a = {0}, b = {0}, result = {0};
    if (operation != OPERATION_OTHER && operation != OPERATION_ADDRESS &&
        (operation < OPERATION_VECTOR || operation == OPERATION_SHUFFLE)) {
        a = emulator_operand(emulator, effect, &sources[0]);
        b = emulator_operand(emulator, effect, &sources[1]);
    }
    int bytes = effect->target.kind ? effect->target.bytes : sources[0].bytes;
    if (operation == OPERATION_ADDRESS) {
        result = address;
    } else if (operation == OPERATION_MOVE || operation == OPERATION_SHUFFLE) {
        result = moved(sources, a, b, bytes);
    } else if (operation == OPERATION_MOVE_SIGNED) {
        result = from_both((uint64_t)signed_from(a.bits, sources[0].bytes), a, a);
    } else if (operation == OPERATION_MOVE_IF) {
        struct value holds = emulator_condition(emulator, effect);
        result = holds.bits ? a : emulator_operand(emulator, effect, &effect->target);
        result = from_both(result.bits, result, holds);
    } else if (bytes > 0) {
        result = calculate(operation, a, b, bytes);
    }

    forget(emulator, effect->instruction.writes);
    assign(emulator, effect, address, result);
    if ((operation == OPERATION_MULTIPLY || operation == OPERATION_DIVIDE) && !effect->target.kind)
        multiply_or_divide(emulator, effect, a, b);
    else if (operation == OPERATION_COMPARE || operation == OPERATION_SUBTRACT)
        compare(emulator, a, b, bytes);
    else if (effect->instruction.writes >> FLAGS_BIT & 1 && operation < OPERATION_VECTOR)
        compare(emulator, result, sure(0), bytes);
}
