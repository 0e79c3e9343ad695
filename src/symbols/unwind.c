#include "symbols/unwind.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/memory.h"

enum {
    REMEMBERED_RULES = 256,
    ENTRY_STUB_SIZE = 64
};

struct unwind_table {
    Dwarf_CFI *cfi;
    uint64_t entry;
    struct remembered {
        uint64_t address;
        Dwarf_Frame *rules;
    } remembered[REMEMBERED_RULES];
};

/* The stack machine of DWARF expressions, with the operations that compilers and libc put into
 * unwinding rules: realigned stacks, PLT stubs and signal frames need them. */
struct machine {
    const struct unwind_frame *frame;
    uint64_t cfa;
    uint64_t stack[8];
    size_t depth;
    bool is_value; /* the result is the value itself, not where it lies */
    bool failed;
};

struct unwind_table *unwind_table_open(const struct binary *binary)
{
    Dwarf_CFI *cfi = dwarf_getcfi_elf(binary_elf(binary));
    if (!cfi)
        return NULL;
    struct unwind_table *table = memory_new(1, sizeof *table);
    table->cfi = cfi;
    GElf_Ehdr header;
    if (gelf_getehdr(binary_elf(binary), &header))
        table->entry = header.e_entry;
    return table;
}

void unwind_table_close(struct unwind_table *table)
{
    if (!table)
        return;
    for (size_t i = 0; i < REMEMBERED_RULES; i++)
        free(table->remembered[i].rules);
    dwarf_cfi_end(table->cfi);
    free(table);
}

static size_t slot_of(uint64_t address)
{
    return hash_bytes(&address, sizeof address) % REMEMBERED_RULES;
}

bool unwind_table_remembers(const struct unwind_table *table, uint64_t address)
{
    return table->remembered[slot_of(address)].address == address;
}

static Dwarf_Frame *rules_at(struct unwind_table *table, uint64_t address)
{
    struct remembered *slot = &table->remembered[slot_of(address)];
    if (slot->address != address) {
        free(slot->rules);
        slot->address = address;
        if (dwarf_cfi_addrframe(table->cfi, address, &slot->rules) != 0)
            slot->rules = NULL;
    }
    return slot->rules;
}

bool unwind_hangs_on(struct unwind_table *table, uint64_t address, unsigned number)
{
    Dwarf_Frame *rules = rules_at(table, address);
    Dwarf_Op *ops;
    size_t count;
    if (!rules || dwarf_frame_cfa(rules, &ops, &count) != 0)
        return false;
    for (const Dwarf_Op *op = ops; op < ops + count; op++)
        if (op->atom == DW_OP_breg0 + number || (op->atom == DW_OP_bregx && op->number == number))
            return true;
    return false;
}

static void push(struct machine *machine, uint64_t value)
{
    if (machine->depth < COUNT_OF(machine->stack))
        machine->stack[machine->depth++] = value;
    else
        machine->failed = true;
}

static uint64_t pop(struct machine *machine)
{
    machine->failed |= machine->depth == 0;
    return machine->depth ? machine->stack[--machine->depth] : 0;
}

static uint64_t register_value(struct machine *machine, uint64_t number)
{
    machine->failed |= number >= REGISTER_COUNT;
    return number < REGISTER_COUNT ? machine->frame->registers[number] : 0;
}

static uint64_t load(struct machine *machine, uint64_t address)
{
    const struct unwind_frame *frame = machine->frame;
    uint64_t value = 0, offset = address - frame->stack_address;
    if (offset < frame->stack_size && frame->stack_size - offset >= sizeof value)
        memcpy(&value, (const char *)frame->stack + offset, sizeof value);
    else
        machine->failed = true;
    return value;
}

static uint64_t combine(struct machine *machine, uint8_t operation)
{
    uint64_t right = pop(machine), left = pop(machine);
    switch (operation) {
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_and:
        return left & right;
    case DW_OP_shl:
        return left << (right & 63);
    case DW_OP_ge:
        return (int64_t)left >= (int64_t)right;
    default:
        machine->failed = true;
        return 0;
    }
}

static uint64_t execute(struct machine *machine, const Dwarf_Op *op)
{
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        return op->atom - (uint64_t)DW_OP_lit0;
    if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
        return op->number;
    if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
        return register_value(machine, op->atom - (uint64_t)DW_OP_breg0) + op->number;
    switch (op->atom) {
    case DW_OP_call_frame_cfa:
        return machine->cfa;
    case DW_OP_bregx:
        return register_value(machine, op->number) + op->number2;
    case DW_OP_regx:
        machine->is_value = true;
        return register_value(machine, op->number);
    case DW_OP_stack_value:
        machine->is_value = true;
        return pop(machine);
    case DW_OP_plus_uconst:
        return pop(machine) + op->number;
    case DW_OP_deref:
        return load(machine, pop(machine));
    case DW_OP_drop:
        pop(machine);
        return pop(machine);
    default:
        return combine(machine, op->atom);
    }
}

static bool evaluate(struct machine machine, const Dwarf_Op *ops, size_t count, uint64_t *value)
{
    for (size_t i = 0; i < count; i++)
        push(&machine, execute(&machine, &ops[i]));
    uint64_t result = machine.is_value ? pop(&machine) : load(&machine, pop(&machine));
    if (!machine.failed)
        *value = result;
    return !machine.failed;
}

/* Leaves *value alone unless a rule gives the register's value in the caller. */
static enum unwind_result restore(Dwarf_Frame *rules, int number, struct machine machine,
                                  uint64_t *value)
{
    Dwarf_Op storage[3], *ops;
    size_t count;
    if (dwarf_frame_register(rules, number, storage, &ops, &count) != 0)
        return UNWIND_CUT;
    if (count == 0) /* libdw's way of saying "undefined" and "same value" */
        return ops ? UNWIND_OUTERMOST : UNWIND_CALLER;
    return evaluate(machine, ops, count, value) ? UNWIND_CALLER : UNWIND_CUT;
}

enum unwind_result unwind_step(struct unwind_table *table, uint64_t address,
                               struct unwind_frame *frame)
{
    Dwarf_Frame *rules = rules_at(table, address);
    /* The dynamic loader's entry has no rules that would say that nothing has called it. */
    if (!rules && frame->after_call && address - table->entry < ENTRY_STUB_SIZE)
        return UNWIND_OUTERMOST;
    Dwarf_Op *ops;
    size_t count;
    struct machine machine = {.frame = frame};
    if (!rules || dwarf_frame_cfa(rules, &ops, &count) != 0 ||
        !evaluate((struct machine){.frame = frame, .is_value = true}, ops, count, &machine.cfa))
        return UNWIND_CUT;

    bool interrupted;
    int link = dwarf_frame_info(rules, NULL, NULL, &interrupted);
    if (link < 0 || link >= REGISTER_COUNT)
        return UNWIND_CUT;
    uint64_t return_address = frame->registers[link];
    enum unwind_result result = restore(rules, link, machine, &return_address);
    /* On aarch64 a leaf keeps its return address in a register, which no blocked thread tells. */
    if (result == UNWIND_CALLER && return_address == 0 && !frame->after_call)
        return UNWIND_CUT;
    if (result != UNWIND_CALLER || return_address == 0)
        return result == UNWIND_CUT ? UNWIND_CUT : UNWIND_OUTERMOST;

    /* A register that cannot be restored keeps its value. In an epilogue that is right: its slot
     * is below the copy because it has just been popped. */
    struct unwind_frame caller = *frame;
    for (int number = 0; number < REGISTER_COUNT; number++)
        if (interrupted || PRESERVED_REGISTERS >> number & 1)
            restore(rules, number, machine, &caller.registers[number]);
    caller.registers[REGISTER_SP] = machine.cfa;
    caller.registers[REGISTER_PC] = return_address & CODE_ADDRESS_MASK;
    caller.after_call = !interrupted;

    bool climbs = machine.cfa > frame->registers[REGISTER_SP] ||
                  (machine.cfa == frame->registers[REGISTER_SP] && !frame->after_call);
    if (!climbs && !interrupted)
        return UNWIND_CUT;
    *frame = caller;
    return UNWIND_CALLER;
}
