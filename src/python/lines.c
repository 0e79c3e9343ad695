#include "python/lines.h"

enum {
    INSTRUCTION_BYTES = 2,
    NO_LINE = -128,
};

/* The kinds of entry from 3.11 on. The lower ones keep the line. */
enum {
    SAME_LINE = 10, /* and the next two, for one and two lines on */
    WITHOUT_COLUMNS = 13,
    LONG_FORM = 14,
};

/* 3.9: pairs of steps, in bytes and in lines, to the start of each next line. */
static int64_t line_by_starts(struct cursor table, int64_t offset)
{
    int64_t line = 0;
    while (table.left >= 2 && (offset -= (int64_t)cursor_uint(&table, 1)) >= 0)
        line += (int8_t)cursor_uint(&table, 1);
    return line;
}

/* 3.10: pairs of a range's length and the step to its line. */
static int64_t line_by_ranges(struct cursor table, int64_t offset)
{
    int64_t line = 0;
    while (table.left >= 2 && offset >= 0) {
        offset -= (int64_t)cursor_uint(&table, 1);
        int8_t step = (int8_t)cursor_uint(&table, 1);
        line += step == NO_LINE ? 0 : step;
    }
    return line;
}

/* Six bits at a time, with the sign in the lowest. */
static int64_t read_step(struct cursor *table)
{
    uint64_t bits = 0, byte = 0x40;
    for (int shift = 0; byte & 0x40 && shift < 32; shift += 6) {
        byte = cursor_uint(table, 1);
        bits |= (byte & 0x3f) << shift;
    }
    return bits & 1 ? -(int64_t)(bits >> 1) : (int64_t)(bits >> 1);
}

/* Only an entry's first byte has its top bit set, so its columns need no decoding. */
static int64_t line_by_entries(struct cursor table, int64_t offset)
{
    int64_t line = 0;
    while (table.left && offset >= 0) {
        int64_t first = (int64_t)cursor_uint(&table, 1), kind = first >> 3 & 15;
        if (!(first & 0x80))
            continue;
        offset -= ((first & 7) + 1) * INSTRUCTION_BYTES;
        if (kind == WITHOUT_COLUMNS || kind == LONG_FORM)
            line += read_step(&table);
        else if (kind >= SAME_LINE && kind < WITHOUT_COLUMNS)
            line += kind - SAME_LINE;
    }
    return line;
}

int64_t python_line_at(int minor, struct cursor table, int64_t offset)
{
    return minor == 9    ? line_by_starts(table, offset)
           : minor == 10 ? line_by_ranges(table, offset)
                         : line_by_entries(table, offset);
}
