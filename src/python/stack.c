#include "python/stack.h"

enum {
    INSTRUCTION_BYTES = 2,
    FIRST_ENTRY_OWNER = 3, /* from 3.12 on, a frame with such an owner only marks a call from C */
    REFERENCE_TAGS = 7,
    MOST_STEPS = 2 * MOST_PYTHON_FRAMES,
};

struct reader {
    struct interpreter *interpreter;
    const struct python_layout *layout;
    struct remote *remote;
    struct python_stack *stack;
    struct map texts;
};

struct placed_text {
    const char *key; /* pooled */
    uint16_t offset;
};

static int64_t offset_in_code(const struct reader *reader, uint64_t frame, uint64_t code)
{
    const struct python_layout *layout = reader->layout;
    struct remote *remote = reader->remote;
    uint64_t instruction = remote_word(remote, frame + layout->frame_instruction),
             start = code + layout->code_instructions,
             copy = layout->frame_copy
                        ? remote_number(remote, frame + layout->frame_copy, sizeof(int32_t))
                        : 0;
    if (!layout->code_instructions)
        return (int64_t)(int32_t)instruction * (layout->minor == 9 ? 1 : INSTRUCTION_BYTES);
    /* Without the GIL, each further thread runs a copy. They are listed behind their number. */
    if (copy)
        start = remote_word(remote, remote_word(remote, code + layout->code_copies) +
                                        (1 + copy) * sizeof(uint64_t));
    return (int64_t)(instruction - start);
}

/* False if there is no room. */
static bool add_text(struct reader *reader, const char *text, uint16_t *offset)
{
    struct python_stack *stack = reader->stack;
    bool is_new;
    struct placed_text *placed = map_add(&reader->texts, &text, &is_new);
    size_t size = is_new ? strlen(text) + 1 : 0;
    if (size > sizeof stack->texts - stack->head.text_size)
        return false;
    memcpy(stack->texts + stack->head.text_size, text, size);
    *offset = placed->offset = is_new ? stack->head.text_size : placed->offset;
    stack->head.text_size += (uint16_t)size;
    return true;
}

/* False if the stack ends here. */
static bool add_frame(struct reader *reader, uint64_t address, uint64_t stack_address)
{
    struct python_stack *stack = reader->stack;
    struct codes *codes = &reader->interpreter->codes;
    struct code *code =
        code_at(codes, remote_word(reader->remote, address + reader->layout->frame_code) &
                           ~(uint64_t)REFERENCE_TAGS);
    if (!code || stack->head.frame_count == MOST_PYTHON_FRAMES)
        return false;
    if (code->key.first_line <= 0) /* a helper of the interpreter's own */
        return true;
    struct python_frame frame = {
        stack_address, code_line(codes, code, offset_in_code(reader, address, code->key.address)),
        (int32_t)code->key.first_line};
    if (!add_text(reader, code->name, &frame.name) ||
        !add_text(reader, code->qualified_name, &frame.qualified_name) ||
        !add_text(reader, code->file, &frame.file))
        return false;
    stack->frames[stack->head.frame_count++] = frame;
    return true;
}

/* One call of the evaluator runs several frames. In 3.11 the outermost of them has a flag, and the
 * call has a record on the C stack. Later, a frame on the C stack follows them. Returns the frame
 * at which it has given up, or 0. */
static uint64_t walk_frames(struct reader *reader, const struct python_thread *thread)
{
    const struct python_layout *layout = reader->layout;
    struct remote *remote = reader->remote;
    struct python_stack *stack = reader->stack;
    uint64_t record, frame = interpreter_top_frame(reader->interpreter, thread, &record);
    size_t placed = 0;
    for (int steps = 0; frame && steps < MOST_STEPS; steps++) {
        uint64_t entry =
            layout->frame_entry ? remote_number(remote, frame + layout->frame_entry, 1) : 0;
        if (layout->minor > 11 && entry >= FIRST_ENTRY_OWNER)
            while (placed < stack->head.frame_count)
                stack->frames[placed++].stack_address = frame;
        else if (!add_frame(reader, frame, layout->minor > 11 ? UINT64_MAX : record))
            break;
        else if (layout->minor == 11 && entry)
            record = remote_word(remote, record + layout->record_previous);
        frame = remote_word(remote, frame + layout->frame_previous);
    }
    return frame;
}

void python_read_stack(struct interpreter *interpreter, const struct python_thread *thread,
                       struct python_stack *stack)
{
    stack->head = (struct python_head){interpreter->evaluator.address, interpreter->evaluator.size};
    if (!thread)
        return;
    struct reader reader = {interpreter, &interpreter->layout, interpreter->remote, stack,
                            MAP_OF(struct placed_text)};
    codes_trim(&interpreter->codes);
    stack->head.is_cut = walk_frames(&reader, thread) != 0;
    stack->head.is_collecting =
        remote_number(reader.remote, thread->interpreter + reader.layout->interpreter_collecting,
                      sizeof(int)) != 0;
    map_free(&reader.texts);
}
