#include "decode/effect.h"

#include <string.h>

#include "base/memory.h"
#include "decode/decoded.h"

static bool is_vector(const struct operand *operand)
{
    return operand->kind == OPERAND_REGISTER && operand->number >= FIRST_VECTOR_BIT;
}

static struct operand constant(int64_t value)
{
    return (struct operand){OPERAND_CONSTANT, .bytes = 8, .constant = value};
}

static struct operand operand_of(const ZydisDecodedOperand *operand)
{
    int bytes = (operand->element_count > 1 ? operand->element_size : operand->size) / 8;
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return constant(operand->imm.value.s);
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
        return (struct operand){OPERAND_MEMORY, .bytes = bytes};
    ZydisRegister name = operand->reg.value;
    bool is_high_byte = name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_BH;
    if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER || register_number(name) == NO_REGISTER ||
        is_high_byte)
        return (struct operand){OPERAND_NONE};
    return (struct operand){OPERAND_REGISTER, register_number(name), bytes};
}

static enum operation general_operation(const struct decoded *decoded)
{
    static const struct {
        enum operation operation;
        const char *names;
    } table[] = {
        {OPERATION_NOTHING, "nop endbr prefetch zeroupper"},
        {OPERATION_OTHER, "andn movbe cmpxchg shld shrd mulx"},
        {OPERATION_MOVE_SIGNED, "movsx cdqe"},
        {OPERATION_MOVE, "mov"},
        {OPERATION_MOVE_IF, "cmov"},
        {OPERATION_LEAVE, "leave"},
        {OPERATION_ADDRESS, "lea"},
        {OPERATION_ADD, "add inc"},
        {OPERATION_SUBTRACT, "sub dec neg"},
        {OPERATION_MULTIPLY, "imul mul"},
        {OPERATION_DIVIDE, "idiv div"},
        {OPERATION_AND, "and"},
        {OPERATION_OR, "or"},
        {OPERATION_XOR, "xor not"},
        {OPERATION_SHIFT_LEFT, "shl sal"},
        {OPERATION_SHIFT_RIGHT, "shr"},
        {OPERATION_SHIFT_SIGNED, "sar"},
        {OPERATION_ROTATE_LEFT, "rol"},
        {OPERATION_ROTATE_RIGHT, "ror"},
        {OPERATION_COMPARE, "cmp"},
        {OPERATION_TEST, "test"},
        {OPERATION_PUSH, "push"},
        {OPERATION_OTHER, "popcnt"},
        {OPERATION_POP, "pop"},
    };
    if (decoded->head.meta.category == ZYDIS_CATEGORY_STRINGOP)
        return OPERATION_OTHER;
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (begins_with_any(decoded->name, table[i].names))
            return table[i].operation;
    return OPERATION_OTHER;
}

static enum operation vector_operation(const char *name, const struct work *work)
{
    if (work->gathers)
        return OPERATION_GATHER;
    if (work->arithmetic)
        return work->divides                            ? OPERATION_FLOAT_DIVIDE
               : work->square_roots                     ? OPERATION_FLOAT_ROOT
               : begins_with_any(name, "f dp")          ? OPERATION_FLOAT_FMA
               : begins_with_any(name, "mul rcp rsqrt") ? OPERATION_FLOAT_MULTIPLY
                                                        : OPERATION_FLOAT_ADD;
    if (begins_with_any(name, "pmovsx"))
        return OPERATION_MOVE_SIGNED;
    if (begins_with_any(name, "perm pshuf shuf unpck punpck extract pextr movh movl align"))
        return OPERATION_SHUFFLE;
    if (begins_with_any(name, "mov pmovzx broadcast pbroadcast") && !strstr(name, "msk"))
        return OPERATION_MOVE;
    if (begins_with_any(name, "cvt round rndscale pmul"))
        return OPERATION_CONVERT;
    return begins_with_any(name, "comis ucomis cmp") ? OPERATION_FLOAT_COMPARE : OPERATION_VECTOR;
}

/* The operands that the instruction names, without a mask. A target that it reads is a source. */
static void list_operands(const struct decoded *decoded, struct effect *effect)
{
    size_t count = 0;
    for (size_t i = 0; i < decoded->head.operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->encoding == ZYDIS_OPERAND_ENCODING_MASK)
            continue;
        bool is_written = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
        if (i == 0 && is_written)
            effect->target = operand_of(operand);
        if (count < 3 && (!is_written || operand->actions & ZYDIS_OPERAND_ACTION_READ))
            effect->sources[count++] = operand_of(operand);
    }
}

/* Gives the forms with hidden operands the shape of the others. */
static void name_hidden_operands(const struct decoded *decoded, struct effect *effect)
{
    struct operand *sources = effect->sources, first = sources[0];
    switch (decoded->head.mnemonic) {
    case ZYDIS_MNEMONIC_INC:
    case ZYDIS_MNEMONIC_DEC:
        sources[1] = constant(1);
        break;
    case ZYDIS_MNEMONIC_NOT:
        sources[1] = constant(-1);
        break;
    case ZYDIS_MNEMONIC_NEG:
        sources[0] = constant(0);
        sources[1] = first;
        break;
    case ZYDIS_MNEMONIC_CDQE:
        effect->target = (struct operand){OPERAND_REGISTER, 0, 8};
        sources[0] = (struct operand){OPERAND_REGISTER, 0, 4};
        break;
    case ZYDIS_MNEMONIC_DIV:
    case ZYDIS_MNEMONIC_IDIV:
    case ZYDIS_MNEMONIC_MUL:
    case ZYDIS_MNEMONIC_IMUL:
        if (effect->target.kind == OPERAND_NONE) {
            sources[0] = (struct operand){OPERAND_REGISTER, 0, first.bytes};
            sources[1] = first;
        }
        break;
    default:
        break;
    }
}

/* The digits of the mnemonic tell the order: two factors, and then the addend. */
static void put_addend_last(const char *name, struct operand sources[3])
{
    int addend = strstr(name, "231") ? 0 : strstr(name, "132") ? 1 : 2;
    SWAP(sources[2], sources[addend]);
}

static bool is_zero_idiom(const struct effect *effect, const char *name)
{
    const struct operand *sources = effect->sources;
    return begins_with_any(name, "xor pxor psub sub") && !is_float_arithmetic(effect->operation) &&
           sources[0].kind == OPERAND_REGISTER && sources[1].kind == OPERAND_REGISTER &&
           sources[0].number == sources[1].number;
}

static void note_inputs(const struct decoded *decoded, struct effect *effect)
{
    for (size_t i = 0; i < decoded->head.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        bool is_read =
            operand->actions & (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE);
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && is_read &&
            register_number(operand->reg.value) != NO_REGISTER)
            effect->awaits |= UINT64_C(1) << register_number(operand->reg.value);
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
            continue;
        effect->loads |=
            effect->instruction.memory.present && operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
        effect->is_thread_local =
            operand->mem.segment == ZYDIS_REGISTER_FS || operand->mem.segment == ZYDIS_REGISTER_GS;
        if (operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB) {
            effect->lane_index = register_number(operand->mem.index);
            effect->lane_index_bytes = strstr(decoded->name, "erq") ? 8 : 4;
        }
        if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN) {
            effect->awaits |= effect->instruction.reads;
            effect->instruction.memory = memory_operand_of(decoded, operand, &effect->instruction);
            effect->instruction.memory.present = false;
        }
    }
}

static int vector_bits_of(const struct decoded *decoded)
{
    int bits = 0;
    for (size_t i = 0; i < decoded->head.operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.type == ZYDIS_MEMOP_TYPE_MEM)
            return operand->size >= 128 ? operand->size : 0;
        bits = operand->size >= 128 && operand->size > bits ? operand->size : bits;
    }
    return bits;
}

bool effect_decode(const void *code, size_t size, uint64_t address, struct effect *effect)
{
    struct decoded decoded;
    *effect = (struct effect){.lane_index = NO_REGISTER};
    if (!decode_fully(code, size, address, &decoded, &effect->instruction))
        return false;
    const struct work *work = &effect->instruction.work;
    list_operands(&decoded, effect);
    name_hidden_operands(&decoded, effect);
    note_inputs(&decoded, effect);
    bool has_vectors = is_vector(&effect->target) || is_vector(&effect->sources[0]) ||
                       is_vector(&effect->sources[1]);
    effect->operation =
        has_vectors ? vector_operation(decoded.name, work) : general_operation(&decoded);
    effect->is_avx = has_vectors && decoded.head.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY;
    effect->vector_bits = work->arithmetic ? (int)work->vector_bits
                          : has_vectors    ? vector_bits_of(&decoded)
                                           : 0;
    effect->holds_integers = !has_vectors || decoded.name[0] == 'p' ||
                             strstr(decoded.name, "movdq") || strcmp(decoded.name, "movd") == 0 ||
                             strcmp(decoded.name, "movq") == 0;
    effect->is_atomic = decoded.head.attributes & ZYDIS_ATTRIB_HAS_LOCK ||
                        (decoded.head.mnemonic == ZYDIS_MNEMONIC_XCHG && effect->loads);
    if (effect->operation == OPERATION_FLOAT_FMA)
        put_addend_last(decoded.name, effect->sources);
    if (effect->operation == OPERATION_GATHER && effect->loads)
        effect->awaits = 0; /* its mask is full, so it keeps nothing of its target */
    if (is_zero_idiom(effect, decoded.name)) {
        effect->operation = OPERATION_MOVE;
        effect->sources[0] = constant(0);
        effect->sources[1] = (struct operand){OPERAND_NONE};
        effect->awaits = 0;
    }
    return true;
}
