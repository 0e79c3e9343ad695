#include <string.h>

#include "decode/decoded.h"

bool begins_with_any(const char *name, const char *prefixes)
{
    for (size_t length; (length = strcspn(prefixes, " ")); prefixes += length + !!prefixes[length])
        if (strncmp(name, prefixes, length) == 0)
            return true;
    return false;
}

static int general_register(ZydisRegister name)
{
    static const int dwarf_numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15
               ? dwarf_numbers[whole - ZYDIS_REGISTER_RAX]
               : NO_REGISTER;
}

int register_number(ZydisRegister name)
{
    ZydisRegisterClass kind = ZydisRegisterGetClass(name);
    if (kind == ZYDIS_REGCLASS_FLAGS)
        return FLAGS_BIT;
    if (kind == ZYDIS_REGCLASS_XMM || kind == ZYDIS_REGCLASS_YMM || kind == ZYDIS_REGCLASS_ZMM)
        return FIRST_VECTOR_BIT + ZydisRegisterGetId(name);
    return kind == ZYDIS_REGCLASS_MASK ? FIRST_MASK_BIT + ZydisRegisterGetId(name)
                                       : general_register(name);
}

static uint64_t register_set(ZydisRegister name)
{
    int number = register_number(name);
    return number == NO_REGISTER ? 0 : UINT64_C(1) << number;
}

/* In each lane of the result. Two lanes make a complex number. */
static int64_t flops_per_lane(const char *name)
{
    if (begins_with_any(name, "dpbf16ps fmaddc fcmaddc"))
        return 4;
    if (begins_with_any(name, "fmulc fcmulc"))
        return 3;
    if (begins_with_any(name, "fmadd fmsub fnmadd fnmsub"))
        return 2;
    return begins_with_any(name, "add sub mul div sqrt min max hadd hsub rcp rsqrt");
}

static void count_arithmetic(const struct decoded *decoded, struct work *work)
{
    const char *name = decoded->name;
    if (decoded->head.meta.isa_ext == ZYDIS_ISA_EXT_X87 || begins_with_any(name, "dpp tdp")) {
        work->uncounted = 1;
        return;
    }
    const char *suffix = name + strlen(name) - 2;
    if (!strchr("ps", suffix[0]) || !strchr("sdh", suffix[1]) || !flops_per_lane(name))
        return;
    bool is_vector = suffix[0] == 'p', is_complex = strstr(name, "csh");
    int64_t lane_bits = suffix[1] == 'd' ? 64 : suffix[1] == 's' ? 32 : 16;
    int64_t lanes = is_vector ? decoded->operands[0].size / lane_bits : 1 + is_complex;
    int64_t *flops = lane_bits == 16 || begins_with_any(name, "dpbf16") ? &work->flops_half
                     : lane_bits == 32                                  ? &work->flops_single
                                                                        : &work->flops_double;
    *flops = lanes * flops_per_lane(name);
    work->arithmetic = 1;
    work->vector_arithmetic = is_vector;
    work->vector_bits = is_vector ? decoded->operands[0].size : 0;
    work->divides = begins_with_any(name, "div");
    work->square_roots = begins_with_any(name, "sqrt");
}

static int64_t gathered_bytes(const struct decoded *decoded, const ZydisDecodedOperand *memory)
{
    const char *name = decoded->name;
    int64_t index_bits = strstr(name, "gatherq") || strstr(name, "scatterq") ? 64 : 32;
    int64_t lanes =
        ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, memory->mem.index) / index_bits;
    bool scatters = memory == decoded->operands;
    const ZydisDecodedOperand *data =
        &decoded->operands[scatters ? decoded->head.operand_count_visible - 1 : 0];
    int64_t bits = lanes * memory->element_size;
    return (data->size < bits ? data->size : bits) / 8;
}

struct memory_operand memory_operand_of(const struct decoded *decoded,
                                        const ZydisDecodedOperand *operand,
                                        const struct instruction *instruction)
{
    bool relative = operand->mem.base == ZYDIS_REGISTER_RIP;
    return (struct memory_operand){
        .present = true,
        .written = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE,
        .affine = operand->mem.type != ZYDIS_MEMOP_TYPE_VSIB && decoded->head.address_width == 64,
        .base = general_register(operand->mem.base),
        .index = general_register(operand->mem.index),
        .scale = operand->mem.scale,
        .size = operand->size / 8,
        .displacement = operand->mem.disp.value +
                        (relative ? (int64_t)(instruction->address + instruction->length) : 0),
    };
}

static void note_memory(const struct decoded *decoded, const ZydisDecodedOperand *operand,
                        struct instruction *instruction)
{
    instruction->reads |= register_set(operand->mem.base) | register_set(operand->mem.index);
    if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN ||
        begins_with_any(decoded->name, "nop prefetch"))
        return;
    bool gathers = operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB,
         read = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
    instruction->memory = memory_operand_of(decoded, operand, instruction);
    instruction->work.gathers |= gathers;
    instruction->work.bytes += gathers ? gathered_bytes(decoded, operand)
                                       : operand->size / 8 * (read + instruction->memory.written);
}

static void note_operands(const struct decoded *decoded, struct instruction *instruction)
{
    const ZydisDecodedOperand *operands = decoded->operands;
    for (const ZydisDecodedOperand *operand = operands;
         operand < operands + decoded->head.operand_count; operand++) {
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
            note_memory(decoded, operand, instruction);
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
            continue;
        if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            instruction->writes |= register_set(operand->reg.value);
        if (operand->actions & (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE))
            instruction->reads |= register_set(operand->reg.value);
    }
    if ((decoded->head.mnemonic == ZYDIS_MNEMONIC_XOR ||
         decoded->head.mnemonic == ZYDIS_MNEMONIC_SUB) &&
        operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER && operands[0].type == operands[1].type &&
        operands[0].reg.value == operands[1].reg.value)
        instruction->reads = 0; /* the idiom for zero */
}

static int register_operand(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->size >= 32
               ? general_register(operand->reg.value)
               : NO_REGISTER;
}

static struct counting counting_of(const struct decoded *decoded)
{
    const ZydisDecodedOperand *other = &decoded->operands[1];
    int first = register_operand(&decoded->operands[0]), second = register_operand(other);
    bool immediate = other->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    int64_t constant = immediate ? other->imm.value.s : 0;
    int bits = decoded->operands[0].size;
    struct counting none = {COUNTING_NONE};
    bool with_memory = decoded->operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY ||
                       other->type == ZYDIS_OPERAND_TYPE_MEMORY;
    if (decoded->head.mnemonic == ZYDIS_MNEMONIC_CMP && with_memory && first != second)
        return (struct counting){COUNTING_COMPARE_WITH_MEMORY,
                                 first == NO_REGISTER ? second : first, NO_REGISTER, bits, 0};
    if (decoded->head.operand_count == 0 || first == NO_REGISTER)
        return none;
    switch (decoded->head.mnemonic) {
    case ZYDIS_MNEMONIC_INC:
        return (struct counting){COUNTING_ASSIGN, first, first, bits, 1};
    case ZYDIS_MNEMONIC_DEC:
        return (struct counting){COUNTING_ASSIGN, first, first, bits, -1};
    case ZYDIS_MNEMONIC_ADD:
        return immediate ? (struct counting){COUNTING_ASSIGN, first, first, bits, constant} : none;
    case ZYDIS_MNEMONIC_SUB:
        return immediate ? (struct counting){COUNTING_ASSIGN, first, first, bits, -constant} : none;
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVSXD:
        return second != NO_REGISTER
                   ? (struct counting){COUNTING_ASSIGN, first, second, other->size, 0}
                   : none;
    case ZYDIS_MNEMONIC_LEA:
        second = other->mem.index == ZYDIS_REGISTER_NONE ? general_register(other->mem.base)
                                                         : NO_REGISTER;
        return second != NO_REGISTER
                   ? (struct counting){COUNTING_ASSIGN, first, second, bits, other->mem.disp.value}
                   : none;
    case ZYDIS_MNEMONIC_CMP:
        return immediate || second != NO_REGISTER
                   ? (struct counting){COUNTING_COMPARE, first, second, bits, constant}
                   : none;
    case ZYDIS_MNEMONIC_TEST:
        return first == second ? (struct counting){COUNTING_COMPARE, first, NO_REGISTER, bits, 0}
                               : none;
    default:
        return none;
    }
}

static enum control control_of(const struct decoded *decoded, struct instruction *instruction)
{
    ZyanU64 target = 0;
    bool direct = decoded->head.operand_count &&
                  decoded->operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
                  ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&decoded->head, decoded->operands,
                                                        instruction->address, &target));
    instruction->target = target;
    switch (decoded->head.meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
        return CONTROL_BRANCH;
    case ZYDIS_CATEGORY_UNCOND_BR:
        return direct ? CONTROL_JUMP : CONTROL_LEAVE;
    case ZYDIS_CATEGORY_CALL:
    case ZYDIS_CATEGORY_SYSCALL:
        return CONTROL_CALL;
    case ZYDIS_CATEGORY_RET:
    case ZYDIS_CATEGORY_INTERRUPT:
        return CONTROL_LEAVE;
    default:
        return decoded->head.mnemonic == ZYDIS_MNEMONIC_UD2 ? CONTROL_LEAVE : CONTROL_NEXT;
    }
}

static bool stays_in_place(const ZydisDecodedInstruction *head)
{
    switch (head->mnemonic) {
    case ZYDIS_MNEMONIC_RDTSC:
    case ZYDIS_MNEMONIC_RDTSCP:
        return false;
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_POPF: /* may set the trap flag */
    case ZYDIS_MNEMONIC_POPFQ:
    case ZYDIS_MNEMONIC_WRFSBASE:
    case ZYDIS_MNEMONIC_WRPKRU: /* may revoke access to the copy's memory */
        return true;
    default:
        return head->meta.category == ZYDIS_CATEGORY_SYSTEM ||
               head->meta.category == ZYDIS_CATEGORY_SEGOP ||
               head->meta.category == ZYDIS_CATEGORY_SGX;
    }
}

static bool has_operand_register(const struct decoded *decoded, ZydisRegisterClass kind)
{
    for (size_t i = 0; i < decoded->head.operand_count; i++)
        if (decoded->operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
            ZydisRegisterGetClass(decoded->operands[i].reg.value) == kind)
            return true;
    return false;
}

static enum form form_of(const struct decoded *decoded)
{
    const ZydisDecodedInstruction *head = &decoded->head;
    bool direct = head->raw.imm[0].is_relative;
    if (stays_in_place(head) || has_operand_register(decoded, ZYDIS_REGCLASS_SEGMENT) ||
        ((head->attributes & ZYDIS_ATTRIB_IS_RELATIVE) && !direct && head->address_width != 64))
        return FORM_FIXED;
    if (!has_operand_register(decoded, ZYDIS_REGCLASS_IP))
        return direct ? FORM_FIXED : FORM_PLAIN;
    if (head->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
        ((head->attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE) && !head->raw.rex.W))
        return FORM_FIXED;
    switch (head->mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
        return direct ? FORM_JUMP : FORM_INDIRECT_JUMP;
    case ZYDIS_MNEMONIC_CALL:
        return direct ? FORM_CALL : FORM_INDIRECT_CALL;
    case ZYDIS_MNEMONIC_RET:
        return head->operand_count_visible ? FORM_FIXED : FORM_RETURN;
    default:
        return direct && head->opcode >> 4 == (head->opcode_map == ZYDIS_OPCODE_MAP_0F ? 8 : 7)
                   ? FORM_BRANCH
                   : FORM_FIXED;
    }
}

/* Whether it overwrites the flags. Not if it leaves one undefined, which a CPU may take to mean
 * unchanged. */
static bool replaces_flags(ZydisMnemonic mnemonic)
{
    return mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB ||
           mnemonic == ZYDIS_MNEMONIC_CMP || mnemonic == ZYDIS_MNEMONIC_NEG ||
           mnemonic == ZYDIS_MNEMONIC_TEST || mnemonic == ZYDIS_MNEMONIC_AND ||
           mnemonic == ZYDIS_MNEMONIC_OR || mnemonic == ZYDIS_MNEMONIC_XOR ||
           begins_with_any(ZydisMnemonicGetString(mnemonic), "comis ucomis vcomis vucomis");
}

static struct encoding encoding_of(const struct decoded *decoded)
{
    const ZydisDecodedInstruction *head = &decoded->head;
    const ZydisAccessedFlagsMask status = ZYDIS_CPUFLAG_OF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_ZF |
                                          ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_PF;
    ZydisAccessedFlagsMask tested = head->cpu_flags ? head->cpu_flags->tested : 0;
    struct encoding encoding = {
        .form = form_of(decoded),
        .condition = head->opcode & 0xf,
        .modrm_at = head->raw.modrm.offset,
        .rex = (uint8_t)(head->raw.rex.X << 1 | head->raw.rex.B),
        .reads_flags =
            (tested & status ? FLAGS_BUT_CARRY : 0) | (tested & ZYDIS_CPUFLAG_CF ? FLAG_CARRY : 0),
    };
    if (replaces_flags(head->mnemonic))
        encoding.replaces_flags = ALL_FLAGS;
    else if (head->mnemonic == ZYDIS_MNEMONIC_INC || head->mnemonic == ZYDIS_MNEMONIC_DEC)
        encoding.replaces_flags = FLAGS_BUT_CARRY;
    for (size_t i = 0; i < head->operand_count_visible; i++)
        if (decoded->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
            decoded->operands[i].mem.base == ZYDIS_REGISTER_RIP)
            encoding.displacement_at = head->raw.disp.offset;
    bool is_indirect = encoding.form == FORM_INDIRECT_JUMP || encoding.form == FORM_INDIRECT_CALL;
    if (is_indirect &&
        (head->address_width != 64 ||
         (head->attributes & (ZYDIS_ATTRIB_HAS_SEGMENT_FS | ZYDIS_ATTRIB_HAS_SEGMENT_GS))))
        encoding.form = FORM_FIXED;
    return encoding;
}

static struct mask mask_of(const struct decoded *decoded, const struct instruction *instruction)
{
    const ZydisDecodedOperand *operands = decoded->operands;
    const char *name = decoded->name;
    bool is_load = instruction->memory.present && !instruction->memory.written &&
                   !instruction->work.arithmetic && !begins_with_any(name, "blendm"),
         is_scalar = name[strlen(name) - 2] == 's';
    if (is_load ||
        !(instruction->is_masked_move || (instruction->has_mask && instruction->work.arithmetic)))
        return (struct mask){0};
    return (struct mask){
        register_number(operands[1].reg.value),
        is_scalar ? 1 : operands[0].element_count,
        operands[0].element_size,
        begins_with_any(name, "blendm") ? register_number(operands[2].reg.value) : 0,
    };
}

static void note_masks(const struct decoded *decoded, struct instruction *instruction)
{
    const char *name = decoded->name;
    /* A gather has a mask that is always full. */
    instruction->has_mask =
        decoded->head.avx.mask.reg > ZYDIS_REGISTER_K0 && !instruction->work.gathers;
    instruction->is_masked_move = begins_with_any(name, "maskmovp") ||
                                  (instruction->has_mask && begins_with_any(name, "mov blendmp"));
    instruction->mask = mask_of(decoded, instruction);
    instruction->work.masked =
        instruction->has_mask ||
        begins_with_any(name, "cmpp cmpss cmpsd blendv pblendvb maskmov pmaskmov");
}

bool decode_fully(const void *code, size_t size, uint64_t address, struct decoded *decoded,
                  struct instruction *instruction)
{
    ZydisDecoder decoder;
    *decoded = (struct decoded){0};
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (ZYAN_FAILED(
            ZydisDecoderDecodeFull(&decoder, code, size, &decoded->head, decoded->operands)))
        return false;
    const char *mnemonic = ZydisMnemonicGetString(decoded->head.mnemonic);
    decoded->name = mnemonic[0] == 'v' ? mnemonic + 1 : mnemonic;
    *instruction = (struct instruction){
        .address = address, .length = decoded->head.length, .work.instructions = 1};
    instruction->control = control_of(decoded, instruction);
    instruction->work.calls = instruction->control == CONTROL_CALL;
    instruction->counting = counting_of(decoded);
    instruction->encoding = encoding_of(decoded);
    count_arithmetic(decoded, &instruction->work);
    note_operands(decoded, instruction);
    note_masks(decoded, instruction);
    if (decoded->head.attributes &
        (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE))
        instruction->work.uncounted = 1;
    return true;
}

bool instruction_decode(const void *code, size_t size, uint64_t address,
                        struct instruction *instruction)
{
    struct decoded decoded;
    return decode_fully(code, size, address, &decoded, instruction);
}
