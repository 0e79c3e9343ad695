#include "python/codes.h"

#include <utf8proc.h>

#include "base/memory.h"
#include "python/lines.h"

#define LONGEST_LINE_TABLE (4 * MIB)
#define UNREADABLE_NAME "[unnamed]"
enum {
    MOST_CODES = 4096,
    LONGEST_TEXT = 1024, /* in characters */
    /* In the state of a string. */
    WIDTH_SHIFT = 2,
    IS_COMPACT = 0x20,
    IS_ASCII = 0x40,
    /* Python holds a byte of a file's name that is no UTF-8 as one of these. */
    FIRST_ESCAPE = 0xdc80,
    LAST_ESCAPE = 0xdcff,
};

struct codes codes_new(const struct python_layout *layout, struct remote *remote,
                       uint64_t code_type, uint64_t text_type)
{
    return (struct codes){layout, remote, code_type, text_type, MAP_OF(struct code)};
}

void codes_free(struct codes *codes)
{
    map_each (struct code, code, &codes->known)
        buffer_free(&code->lines);
    map_free(&codes->known);
    pool_free(&codes->strings);
}

void codes_trim(struct codes *codes)
{
    if (codes->known.count < MOST_CODES)
        return;
    codes_free(codes);
    *codes = codes_new(codes->layout, codes->remote, codes->code_type, codes->text_type);
}

static const char *read_text(struct codes *codes, uint64_t address)
{
    const struct python_layout *layout = codes->layout;
    struct remote *remote = codes->remote;
    uint64_t state =
        remote_number(remote, address + layout->text_state, 2) >> layout->text_state_shift;
    uint64_t length = remote_word(remote, address + layout->text_length);
    uint64_t width = state >> WIDTH_SHIFT & 7;
    uint64_t data = address + (state & IS_ASCII ? layout->text_ascii_data : layout->text_wide_data);
    if (remote_word(remote, address + layout->object_type) != codes->text_type ||
        !(state & IS_COMPACT) || !length || width > sizeof(uint32_t))
        return UNREADABLE_NAME;
    char units[LONGEST_TEXT * sizeof(int32_t)];
    length = length < LONGEST_TEXT ? length : LONGEST_TEXT;
    if (!remote_read(remote, data, units, length * width))
        return UNREADABLE_NAME;
    struct buffer text = {0};
    for (uint64_t i = 0; i < length; i++) {
        int32_t character = 0;
        uint8_t bytes[4];
        memcpy(&character, units + i * width, width);
        if (character >= FIRST_ESCAPE && character <= LAST_ESCAPE)
            buffer_add_byte(&text, character & 0xff);
        else
            buffer_add(&text, bytes, (size_t)utf8proc_encode_char(character, bytes));
    }
    return pool_take(&codes->strings, &text);
}

static void read_code(struct codes *codes, struct code *code)
{
    const struct python_layout *layout = codes->layout;
    code->file = read_text(codes, code->key.file);
    code->name = read_text(codes, code->key.name);
    code->qualified_name = read_text(codes, code->key.qualified_name);
    code->last_offset = -1;
    uint64_t size = remote_word(codes->remote, code->key.lines + layout->bytes_size);
    if (size <= LONGEST_LINE_TABLE &&
        !remote_read(codes->remote, code->key.lines + layout->bytes_data,
                     buffer_extend(&code->lines, size), size))
        buffer_truncate(&code->lines, 0);
}

struct code *code_at(struct codes *codes, uint64_t address)
{
    const struct python_layout *layout = codes->layout;
    if (remote_word(codes->remote, address + layout->object_type) != codes->code_type)
        return NULL;
    struct code_key key = {
        address,
        remote_word(codes->remote, address + layout->code_file),
        remote_word(codes->remote, address + layout->code_name),
        remote_word(codes->remote, address + layout->code_qualified_name),
        remote_word(codes->remote, address + layout->code_lines),
        (int32_t)remote_word(codes->remote, address + layout->code_first_line),
    };
    bool is_new;
    struct code *code = map_add(&codes->known, &key, &is_new);
    if (is_new)
        read_code(codes, code);
    return code;
}

int32_t code_line(const struct codes *codes, struct code *code, int64_t offset)
{
    if (offset != code->last_offset)
        code->last_line = python_line_at(codes->layout->minor,
                                         cursor_over(code->lines.data, code->lines.size), offset);
    code->last_offset = offset;
    /* A module begins with an instruction on line 0. */
    return (int32_t)(code->key.first_line + (code->last_line > 0 ? code->last_line : 0));
}
