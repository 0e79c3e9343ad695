#include "python/layout.h"

#include <stddef.h>
#include <string.h>

#include "base/memory.h"

enum {
    FIRST_MINOR = 9,
    FIRST_PUBLISHING_MINOR = 13,
    LAST_MINOR = 14,
    RELEASE_CANDIDATE = 0xc0, /* before it, a version's layout still changes */
    PUBLISHED_BYTES = 664,
    FREE_THREADED_AT = 16,
    WIDE_TEXT_EXTRA_BYTES = 16,
};

/* clang-format off */
#define OBJECTS(ascii, wide) \
    .object_type = 8, .bytes_size = 16, .bytes_data = 32, \
    .text_length = 16, .text_state = 32, .text_ascii_data = (ascii), .text_wide_data = (wide)
#define BEFORE_3_11(instruction) \
    .runtime_interpreters = 32, .interpreter_threads = 8, .interpreter_collecting = 816, \
    .thread_next = 8, .thread_handle = 176, .thread_frame = 24, \
    .frame_previous = 24, .frame_code = 32, .frame_instruction = (instruction), \
    .code_file = 104, .code_name = 112, .code_qualified_name = 112, .code_first_line = 40, .code_lines = 120, \
    OBJECTS(48, 72)

/* They hold for every release of a version, on any 64-bit Linux. */
static const struct python_layout fixed_layouts[] = {
    {9, BEFORE_3_11(104)},
    {10, BEFORE_3_11(96)},
    {11, .runtime_interpreters = 40, .interpreter_threads = 16, .interpreter_collecting = 848,
     .thread_next = 8, .thread_handle = 152, .thread_id = 160,
     .thread_frame = 56, .record_frame = 8, .record_previous = 16,
     .frame_previous = 48, .frame_code = 32, .frame_instruction = 56, .frame_entry = 68,
     .code_file = 112, .code_name = 120, .code_qualified_name = 128, .code_first_line = 72,
     .code_lines = 136, .code_instructions = 184, OBJECTS(48, 72)},
    {12, .runtime_interpreters = 40, .interpreter_threads = 72, .interpreter_collecting = 312,
     .thread_next = 8, .thread_handle = 136, .thread_id = 144,
     .thread_frame = 56, .record_frame = 0, .record_previous = 8,
     .frame_previous = 8, .frame_code = 0, .frame_instruction = 56, .frame_entry = 70,
     .code_file = 112, .code_name = 120, .code_qualified_name = 128, .code_first_line = 68,
     .code_lines = 136, .code_instructions = 192, OBJECTS(40, 56)},
};

/* From 3.13 on an interpreter publishes its offsets, at the start of _PyRuntime. This is where each
 * stands there, in 3.13 and in 3.14. A member that is listed twice is their sum. */
#define AT(member, ...) {offsetof(struct python_layout, member), {__VA_ARGS__}}
static const struct published_offset {
    size_t member;
    uint16_t places[LAST_MINOR - FIRST_PUBLISHING_MINOR + 1];
} published_offsets[] = {
    AT(runtime_interpreters, 40, 40),   AT(interpreter_next, 64, 64),
    AT(interpreter_threads, 72, 72),    AT(interpreter_collecting, 80, 88),
    AT(interpreter_collecting, 576, 656),
    AT(thread_next, 168, 192),          AT(thread_frame, 184, 208),
    AT(thread_handle, 192, 216),        AT(thread_id, 200, 224),
    AT(frame_previous, 232, 256),       AT(frame_code, 240, 264),
    AT(frame_instruction, 248, 272),    AT(frame_entry, 264, 288),
    AT(frame_copy, 0, 304),
    AT(code_file, 280, 320),            AT(code_name, 288, 328),
    AT(code_qualified_name, 296, 336),  AT(code_lines, 304, 344),
    AT(code_first_line, 312, 352),      AT(code_instructions, 344, 384),
    AT(code_copies, 0, 392),            AT(object_type, 360, 408),
    AT(bytes_size, 520, 600),           AT(bytes_data, 528, 608),
    AT(text_state, 544, 624),           AT(text_length, 552, 632),
    AT(text_ascii_data, 560, 640),
};
/* clang-format on */

static bool read_published(struct python_layout *layout, struct remote *remote, uint64_t runtime)
{
    uint64_t words[PUBLISHED_BYTES / sizeof(uint64_t)];
    if (!remote_read(remote, runtime, words, sizeof words) || memcmp(words, "xdebugpy", 8) != 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(published_offsets); i++) {
        size_t place = published_offsets[i].places[layout->minor - FIRST_PUBLISHING_MINOR];
        *(uint32_t *)((char *)layout + published_offsets[i].member) +=
            place ? (uint32_t)words[place / sizeof *words] : 0;
    }
    layout->text_wide_data = layout->text_ascii_data + WIDE_TEXT_EXTRA_BYTES;
    /* Without the GIL, 3.14 gives the first two bits of a string's state a byte of their own. */
    layout->text_state_shift =
        layout->minor >= 14 && words[FREE_THREADED_AT / sizeof *words] ? 6 : 0;
    return true;
}

bool python_layout_of(struct python_layout *layout, uint32_t version, struct remote *remote,
                      uint64_t runtime)
{
    int minor = (uint8_t)(version >> 16);
    if (version >> 24 != 3 || minor < FIRST_MINOR || minor > LAST_MINOR ||
        (version & 0xff) < RELEASE_CANDIDATE)
        return false;
    if (minor < FIRST_PUBLISHING_MINOR) {
        *layout = fixed_layouts[minor - FIRST_MINOR];
        return true;
    }
    *layout = (struct python_layout){minor};
    return read_published(layout, remote, runtime);
}
