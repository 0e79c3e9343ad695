#include "python/stack.h"

#include <sys/uio.h>

enum {
    INSTRUCTION_BYTES = 2,
    FIRST_ENTRY_OWNER = 3, /* from 3.12 on, a frame with such an owner only marks a call from C */
    REFERENCE_TAGS = 7,
};

struct raw_frame {
    uint64_t code, instruction, copy, stack_address;
    size_t head; /* the index of its code's */
};

struct reader {
    struct interpreter *interpreter;
    const struct python_layout *layout;
    struct remote *remote;
    struct python_stack *stack;
    size_t frame_count, head_count, text_count;
    struct raw_frame frames[MOST_PYTHON_FRAMES];
    struct iovec sources[MOST_PYTHON_FRAMES];
    char heads[MOST_PYTHON_FRAMES][CODE_HEAD_BYTES];
    struct {
        const char *text; /* pooled */
        uint16_t offset;
    } texts[3 * MOST_PYTHON_FRAMES];
};

static void add_frame(struct reader *reader, uint64_t address, uint64_t stack_address)
{
    const struct python_layout *layout = reader->layout;
    struct remote *remote = reader->remote;
    struct raw_frame frame = {
        remote_word(remote, address + layout->frame_code) & ~(uint64_t)REFERENCE_TAGS,
        remote_word(remote, address + layout->frame_instruction),
        layout->frame_copy ? remote_number(remote, address + layout->frame_copy, sizeof(int32_t))
                           : 0,
        stack_address,
    };
    while (frame.head < reader->head_count &&
           reader->sources[frame.head].iov_base != (void *)frame.code)
        frame.head++;
    if (frame.head == reader->head_count)
        reader->sources[reader->head_count++] = (struct iovec){(void *)frame.code, CODE_HEAD_BYTES};
    reader->frames[reader->frame_count++] = frame;
}

/* One call of the evaluator runs several frames. In 3.11 the outermost of them has a flag, and the
 * call has a record on the C stack. Later, a frame on the C stack follows them. */
static void walk_frames(struct reader *reader, const struct python_thread *thread)
{
    const struct python_layout *layout = reader->layout;
    struct remote *remote = reader->remote;
    uint64_t record, frame = interpreter_top_frame(reader->interpreter, thread, &record);
    size_t placed = 0;
    for (size_t steps = 0; frame && reader->frame_count < MOST_PYTHON_FRAMES &&
                           steps <= 2 * (size_t)MOST_PYTHON_FRAMES;
         steps++, frame = remote_word(remote, frame + layout->frame_previous)) {
        uint64_t entry =
            layout->frame_entry ? remote_number(remote, frame + layout->frame_entry, 1) : 0;
        if (layout->minor <= 11) {
            add_frame(reader, frame, record);
            record = entry ? remote_word(remote, record + layout->record_previous) : record;
        } else if (entry < FIRST_ENTRY_OWNER) {
            add_frame(reader, frame, UINT64_MAX);
        } else {
            while (placed < reader->frame_count)
                reader->frames[placed++].stack_address = frame;
        }
    }
    reader->stack->head.is_cut = frame != 0;
}

/* All in one call, as the thread waits meanwhile. A small object may lie so near to the end of its
 * mapping that a whole head cannot be read, and the call stops there. */
static void read_heads(struct reader *reader)
{
    for (size_t done = 0; done < reader->head_count; done++) {
        size_t left = reader->head_count - done;
        struct iovec to = {reader->heads[done], left * CODE_HEAD_BYTES};
        ssize_t result =
            process_vm_readv(reader->remote->tid, &to, 1, reader->sources + done, left, 0);
        size_t size = result > 0 ? (size_t)result : 0, part = size % CODE_HEAD_BYTES;
        done += size / CODE_HEAD_BYTES;
        if (done < reader->head_count)
            memset(reader->heads[done] + part, 0, CODE_HEAD_BYTES - part);
    }
}

static int64_t offset_in_code(const struct reader *reader, const struct raw_frame *frame)
{
    const struct python_layout *layout = reader->layout;
    if (!layout->code_instructions)
        return (int64_t)(int32_t)frame->instruction * (layout->minor == 9 ? 1 : INSTRUCTION_BYTES);
    uint64_t start = frame->code + layout->code_instructions;
    /* Without the GIL, each further thread runs a copy. They are listed behind their number. */
    if (frame->copy)
        start =
            remote_word(reader->remote, word_in(reader->heads[frame->head], layout->code_copies) +
                                            (1 + frame->copy) * sizeof(uint64_t));
    return (int64_t)(frame->instruction - start);
}

/* False if there is no room. */
static bool add_text(struct reader *reader, const char *text, uint16_t *offset)
{
    struct python_stack *stack = reader->stack;
    for (size_t i = reader->text_count; i-- > 0;) {
        if (reader->texts[i].text == text) {
            *offset = reader->texts[i].offset;
            return true;
        }
    }
    size_t size = strlen(text) + 1;
    if (size > sizeof stack->texts - stack->head.text_size)
        return false;
    memcpy(stack->texts + stack->head.text_size, text, size);
    reader->texts[reader->text_count].text = text;
    reader->texts[reader->text_count++].offset = *offset = stack->head.text_size;
    stack->head.text_size += (uint16_t)size;
    return true;
}

static bool name_frame(struct reader *reader, const struct raw_frame *raw)
{
    struct codes *codes = &reader->interpreter->codes;
    struct code *code = code_at(codes, raw->code, reader->heads[raw->head]);
    if (!code || code->key.first_line <= 0) /* the second is a helper of the interpreter's */
        return code;
    struct python_frame frame = {raw->stack_address,
                                 code_line(codes, code, offset_in_code(reader, raw)),
                                 (int32_t)code->key.first_line};
    if (!add_text(reader, code->name, &frame.name) ||
        !add_text(reader, code->qualified_name, &frame.qualified_name) ||
        !add_text(reader, code->file, &frame.file))
        return false;
    reader->stack->frames[reader->stack->head.frame_count++] = frame;
    return true;
}

void python_read_stack(struct interpreter *interpreter, const struct python_thread *thread,
                       struct python_stack *stack)
{
    static struct reader reader; /* too large to be cleared for each sample */
    stack->head = (struct python_head){interpreter->evaluator.address, interpreter->evaluator.size};
    if (!thread)
        return;
    reader.interpreter = interpreter;
    reader.layout = &interpreter->layout;
    reader.remote = &interpreter->remote;
    reader.stack = stack;
    reader.frame_count = reader.head_count = reader.text_count = 0;
    codes_trim(&interpreter->codes);
    walk_frames(&reader, thread);
    read_heads(&reader);
    size_t named = 0;
    while (named < reader.frame_count && name_frame(&reader, &reader.frames[named]))
        named++;
    stack->head.is_cut |= named < reader.frame_count;
    stack->head.is_collecting =
        remote_number(reader.remote, thread->interpreter + reader.layout->interpreter_collecting,
                      sizeof(int)) != 0;
}
