#include "symbols/line_table.h"

#include <dwarf.h>

struct header {
    uint64_t version, instruction_size, line_range, opcode_base;
    int64_t line_base;
    size_t offset_size;
    const uint8_t *operand_counts;
    struct cursor entries, program;
};

/* The line program's registers. A row ends where the next begins, so each waits for the next. */
struct machine {
    uint64_t address, file, line;
    struct line_row waiting;
    bool started, discarded;
    void (*visit)(const struct line_row *row, void *context);
    void *context;
};

static struct header read_header(struct cursor in)
{
    uint64_t length = cursor_uint(&in, 4);
    struct header header = {.offset_size = length == UINT32_MAX ? 8 : 4};
    header.program = cursor_slice(&in, length == UINT32_MAX ? cursor_uint(&in, 8) : length);
    header.version = cursor_uint(&header.program, 2);
    if (header.version >= 5)
        cursor_bytes(&header.program, 2); /* the sizes of an address and a selector */
    struct cursor *rest = &header.entries;
    *rest = cursor_slice(&header.program, cursor_uint(&header.program, header.offset_size));
    header.instruction_size = cursor_uint(rest, 1);
    cursor_bytes(rest, header.version >= 4 ? 2 : 1); /* operations in an instruction; is_stmt */
    header.line_base = (int64_t)(cursor_uint(rest, 1) ^ 0x80) - 0x80;
    header.line_range = cursor_uint(rest, 1);
    header.opcode_base = cursor_uint(rest, 1);
    header.operand_counts = cursor_bytes(rest, header.opcode_base - 1);
    return header;
}

static struct cursor take_value(struct cursor *in, uint64_t form, size_t offset_size)
{
    static const uint8_t sizes[] = {
        [DW_FORM_data1] = 1, [DW_FORM_data2] = 2,   [DW_FORM_data4] = 4,
        [DW_FORM_data8] = 8, [DW_FORM_data16] = 16, [DW_FORM_strx1] = 1,
        [DW_FORM_strx2] = 2, [DW_FORM_strx3] = 3,   [DW_FORM_strx4] = 4,
    };
    if (form < sizeof sizes && sizes[form])
        return cursor_slice(in, sizes[form]);
    if (form == DW_FORM_strp || form == DW_FORM_line_strp || form == DW_FORM_strp_sup)
        cursor_bytes(in, offset_size);
    else if (form == DW_FORM_udata || form == DW_FORM_strx)
        cursor_varint(in);
    else if (form == DW_FORM_string)
        cursor_string(in);
    else if (form == DW_FORM_block)
        cursor_bytes(in, cursor_varint(in));
    else
        cursor_fail(in);
    return cursor_over("", 0);
}

/* Walks a list of directories or files: the format of an entry, a count, the entries. */
static const uint8_t *walk_entries(struct cursor *in, size_t offset_size, uint64_t wanted)
{
    uint64_t field_count = cursor_uint(in, 1);
    struct cursor format = *in;
    for (uint64_t i = 0; i < field_count * 2; i++)
        cursor_varint(in);
    uint64_t count = cursor_varint(in);
    for (uint64_t entry = 0; entry < count && field_count && !in->failed; entry++) {
        struct cursor fields = format;
        for (uint64_t i = 0; i < field_count; i++) {
            uint64_t content = cursor_varint(&fields);
            struct cursor value = take_value(in, cursor_varint(&fields), offset_size);
            if (entry == wanted && content == DW_LNCT_MD5 && value.left == MD5_SIZE)
                return value.at;
        }
    }
    return NULL;
}

const uint8_t *line_table_md5(struct cursor table, uint64_t file_index)
{
    struct header header = read_header(table);
    if (header.version != 5)
        return NULL;
    walk_entries(&header.entries, header.offset_size, UINT64_MAX);
    return walk_entries(&header.entries, header.offset_size, file_index);
}

static void add_row(struct machine *machine)
{
    if (!machine->started)
        machine->discarded = is_discarded(machine->address);
    machine->waiting.end = machine->address;
    if (machine->started && !machine->discarded && machine->waiting.end > machine->waiting.start)
        machine->visit(&machine->waiting, machine->context);
    machine->waiting =
        (struct line_row){.start = machine->address, .file = machine->file, .line = machine->line};
    machine->started = true;
}

static void start_sequence(struct machine *machine)
{
    *machine = (struct machine){
        .file = 1, .line = 1, .visit = machine->visit, .context = machine->context};
}

static void run_extended(struct machine *machine, struct cursor operation)
{
    uint64_t opcode = cursor_uint(&operation, 1);
    if (opcode == DW_LNE_set_address && operation.left <= sizeof machine->address) {
        machine->address = cursor_uint(&operation, operation.left);
    } else if (opcode == DW_LNE_end_sequence) {
        add_row(machine);
        start_sequence(machine);
    }
}

static uint64_t take_signed(struct cursor *in)
{
    size_t before = in->left;
    uint64_t value = cursor_varint(in);
    size_t bits = 7 * (before - in->left);
    return bits > 0 && bits < 64 && value >> (bits - 1) ? value | UINT64_MAX << bits : value;
}

static void run_standard(struct machine *machine, struct header *header, uint64_t opcode)
{
    struct cursor *in = &header->program;
    switch (opcode) {
    case DW_LNS_copy:
        add_row(machine);
        break;
    case DW_LNS_advance_pc:
        machine->address += cursor_varint(in) * header->instruction_size;
        break;
    case DW_LNS_advance_line:
        machine->line += take_signed(in);
        break;
    case DW_LNS_set_file:
        machine->file = cursor_varint(in);
        break;
    case DW_LNS_const_add_pc:
        machine->address +=
            (255 - header->opcode_base) / header->line_range * header->instruction_size;
        break;
    case DW_LNS_fixed_advance_pc:
        machine->address += cursor_uint(in, 2);
        break;
    default:
        for (int i = 0; i < header->operand_counts[opcode - 1]; i++)
            cursor_varint(in);
    }
}

void line_table_walk(struct cursor table, void (*visit)(const struct line_row *row, void *context),
                     void *context)
{
    struct header header = read_header(table);
    struct machine machine = {.visit = visit, .context = context};
    start_sequence(&machine);
    while (header.operand_counts && header.line_range && header.program.left) {
        uint64_t opcode = cursor_uint(&header.program, 1), special = opcode - header.opcode_base;
        if (opcode == 0) {
            run_extended(&machine, cursor_slice(&header.program, cursor_varint(&header.program)));
        } else if (opcode < header.opcode_base) {
            run_standard(&machine, &header, opcode);
        } else {
            machine.address += special / header.line_range * header.instruction_size;
            machine.line += (uint64_t)header.line_base + special % header.line_range;
            add_row(&machine);
        }
    }
}
