#include "symbols/calls.h"

#include "base/map.h"
#include "base/memory.h"
#include "decode/instruction.h"

enum {
    MAX_SEARCHED_BYTES = 16 << 20,
    CALL_OPCODE = 0xe8,
    MAX_FUNCTION_BYTES = 1 << 20,
    MAX_STUB_INSTRUCTIONS = 3, /* endbr64, a move of the stub's number, and the jump */
    DIRECT_CALL_BYTES = 5,
    SHORTEST_CALL_BYTES = 2,
    LONGEST_CALL_BYTES = 7, /* without prefixes */
};

struct slot {
    uint64_t key; /* its address in the GOT */
    struct destination to;
};

struct decoded_function {
    uint64_t key; /* its start */
    struct departures departures;
};

struct calls {
    const struct binary *binary;
    struct map slots;     /* struct slot */
    struct map functions; /* struct decoded_function */
};

static void read_slots(struct calls *calls, const char *section_name)
{
    Elf *elf = binary_elf(calls->binary);
    Elf_Scn *section = binary_section(calls->binary, section_name);
    GElf_Shdr header;
    if (!section || !gelf_getshdr(section, &header))
        return;
    Elf_Scn *symbol_section = elf_getscn(elf, header.sh_link);
    if (!symbol_section || !gelf_getshdr(symbol_section, &header))
        return;
    Elf_Data *relocations = elf_getdata(section, NULL);
    Elf_Data *symbols = elf_getdata(symbol_section, NULL);
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
        uint64_t type = GELF_R_TYPE(relocation.r_info);
        GElf_Sym symbol;
        if ((type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) ||
            !gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol))
            continue;
        const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
        int kind = GELF_ST_TYPE(symbol.st_info);
        if (!name || !*name || kind == STT_OBJECT)
            continue;
        bool is_own = symbol.st_shndx != SHN_UNDEF && kind == STT_FUNC;
        struct slot *slot = map_add(&calls->slots, &relocation.r_offset, NULL);
        slot->to = (struct destination){name, is_own ? symbol.st_value : 0};
    }
}

struct calls *calls_open(const struct binary *binary)
{
    if (!binary_is_x86_64(binary))
        return NULL;
    struct calls *calls = memory_new(1, sizeof *calls);
    *calls = (struct calls){.binary = binary,
                            .slots = MAP_OF(struct slot),
                            .functions = MAP_OF(struct decoded_function)};
    read_slots(calls, ".rela.plt");
    read_slots(calls, ".rela.dyn");
    return calls;
}

void calls_close(struct calls *calls)
{
    if (!calls)
        return;
    map_each (struct decoded_function, function, &calls->functions)
        array_free(&function->departures.jumps);
    map_free(&calls->functions);
    map_free(&calls->slots);
    free(calls);
}

static bool decode_at(const struct calls *calls, uint64_t address, struct instruction *instruction)
{
    struct cursor code = binary_bytes_from(calls->binary, address);
    return code.left && instruction_decode(code.at, code.left, address, instruction);
}

static struct destination through_slot(const struct calls *calls, const struct instruction *branch)
{
    if (!branch->encoding.displacement_at)
        return (struct destination){0};
    /* Not from its memory operand, which for a call is the stack. */
    struct cursor operand =
        binary_bytes_from(calls->binary, branch->address + branch->encoding.displacement_at);
    uint64_t address =
        branch->address + branch->length + (uint64_t)(int32_t)cursor_uint(&operand, 4);
    const struct slot *slot = map_find(&calls->slots, &address);
    return slot ? slot->to : (struct destination){0};
}

static struct destination through_stub(const struct calls *calls, uint64_t address)
{
    struct instruction step;
    for (int i = 0; i < MAX_STUB_INSTRUCTIONS && decode_at(calls, address, &step); i++) {
        if (step.encoding.form == FORM_INDIRECT_JUMP)
            return through_slot(calls, &step);
        if (step.control != CONTROL_NEXT)
            break;
        address += step.length;
    }
    return (struct destination){0};
}

static struct destination destination_of(const struct calls *calls,
                                         const struct instruction *branch)
{
    if (!branch->target)
        return through_slot(calls, branch);
    if (binary_plt_at(calls->binary, branch->target))
        return through_stub(calls, branch->target);
    struct extent extent;
    bool is_known = binary_function_extent(calls->binary, branch->target, &extent);
    return (struct destination){.function = is_known ? extent.start : 0};
}

static bool ends_at(const struct calls *calls, uint64_t end, size_t length, enum form form,
                    struct instruction *call)
{
    return decode_at(calls, end - length, call) && call->length == length &&
           call->encoding.form == form;
}

/* Code cannot be decoded backwards with certainty, but other bytes hardly ever look like a call of
 * a stub or of a function's first instruction. */
bool calls_before(const struct calls *calls, uint64_t return_address, struct destination *to)
{
    struct instruction call;
    if (ends_at(calls, return_address, DIRECT_CALL_BYTES, FORM_CALL, &call)) {
        *to = destination_of(calls, &call);
        if (binary_plt_at(calls->binary, call.target) || to->function == call.target)
            return true;
    }
    bool found = false;
    *to = (struct destination){0};
    for (size_t length = SHORTEST_CALL_BYTES; length <= LONGEST_CALL_BYTES && !to->import;
         length++) {
        if (ends_at(calls, return_address, length, FORM_INDIRECT_CALL, &call)) {
            found = true;
            *to = through_slot(calls, &call);
        }
    }
    return found;
}

static struct departures find_departures(const struct calls *calls, uint64_t function)
{
    struct departures found = {.is_partial = true};
    struct extent extent;
    if (!binary_function_extent(calls->binary, function, &extent) ||
        extent.size > MAX_FUNCTION_BYTES)
        return found;
    struct instruction step;
    for (uint64_t at = extent.start; at - extent.start < extent.size; at += step.length) {
        if (!decode_at(calls, at, &step))
            return found;
        bool is_direct = step.control == CONTROL_JUMP || step.control == CONTROL_BRANCH;
        if (is_direct ? step.target - extent.start >= extent.size
                      : step.encoding.form == FORM_INDIRECT_JUMP)
            *array_push(&found.jumps) = (struct departure){at, destination_of(calls, &step)};
    }
    found.is_partial = false;
    return found;
}

struct departures calls_departures(struct calls *calls, uint64_t function)
{
    bool added;
    struct decoded_function *decoded = map_add(&calls->functions, &function, &added);
    if (added)
        decoded->departures = find_departures(calls, function);
    return decoded->departures;
}

static bool is_short_jump(uint8_t opcode)
{
    return opcode == 0xeb || opcode >> 4 == 7;
}

/* Other bytes may look like a reference by chance, which errs on the safe side. A module that may
 * be loaded anywhere has small addresses, and holds them only as whole words, to be relocated. */
static bool refers_to(struct cursor bytes, uint64_t start, bool is_code, bool is_movable,
                      uint64_t function)
{
    for (size_t i = 0; i + sizeof(int32_t) <= bytes.left; i++) {
        int32_t word;
        memcpy(&word, bytes.at + i, sizeof word);
        bool is_whole = (start + i) % sizeof function == 0 && i + sizeof function <= bytes.left &&
                        memcmp(bytes.at + i, &function, sizeof function) == 0;
        if (is_movable ? is_whole : (uint32_t)word == (uint32_t)function)
            return true;
        uint64_t distance = function - (start + i);
        uint8_t opcode = i ? bytes.at[i - 1] : 0;
        if (is_code && ((distance == 4 + (uint64_t)word && opcode != CALL_OPCODE) ||
                        (distance == 1 + (uint64_t)(int8_t)word && is_short_jump(opcode))))
            return true;
    }
    return false;
}

bool calls_are_only_way_to(const struct calls *calls, uint64_t function)
{
    size_t searched = 0;
    GElf_Ehdr header;
    GElf_Phdr segment;
    bool is_movable = gelf_getehdr(binary_elf(calls->binary), &header) && header.e_type == ET_DYN;
    for (int i = 0; gelf_getphdr(binary_elf(calls->binary), i, &segment); i++) {
        if (segment.p_type != PT_LOAD)
            continue;
        struct cursor bytes = binary_bytes_from(calls->binary, segment.p_vaddr);
        searched += bytes.left;
        if (searched > MAX_SEARCHED_BYTES ||
            refers_to(bytes, segment.p_vaddr, segment.p_flags & PF_X, is_movable, function))
            return false;
    }
    return true;
}
