#include "wire/python.h"

#include <string.h>

static size_t size_before_texts(const struct python_head *head)
{
    return offsetof(struct python_stack, frames) + head->frame_count * sizeof(struct python_frame);
}

size_t python_packed_size(const struct python_head *head)
{
    return size_before_texts(head) + head->text_size;
}

size_t python_pack(const struct python_stack *stack, char *bytes)
{
    memcpy(mempcpy(bytes, stack, size_before_texts(&stack->head)), stack->texts,
           stack->head.text_size);
    return python_packed_size(&stack->head);
}

bool python_unpack(struct python_stack *stack, const char *bytes, size_t size)
{
    const struct python_head *head = &stack->head;
    if (size < sizeof *head)
        return false;
    memcpy(&stack->head, bytes, sizeof *head);
    if (head->frame_count > MOST_PYTHON_FRAMES || head->text_size > sizeof stack->texts ||
        python_packed_size(head) != size)
        return false;
    memcpy(stack, bytes, size_before_texts(head));
    memcpy(stack->texts, bytes + size_before_texts(head), head->text_size);
    for (const struct python_frame *frame = stack->frames;
         frame < stack->frames + head->frame_count; frame++)
        if (frame->name >= head->text_size || frame->qualified_name >= head->text_size ||
            frame->file >= head->text_size)
            return false;
    return !head->text_size || stack->texts[head->text_size - 1] == '\0';
}
