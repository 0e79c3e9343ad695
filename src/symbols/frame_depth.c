/* Follows every path from the function's entry, as the prologue alone does not tell: arguments are
 * pushed, and alloca may come anywhere. */
#include "symbols/frame_depth.h"

#include "base/array.h"
#include "base/memory.h"

enum {
    MAX_FUNCTION_BYTES = 1 << 18,
    WORD_BYTES = 8,
};

static const struct frame_depth unknown = {0, UNBOUNDED_DEPTH};

struct state {
    /* A later stage wins where paths meet: one without a frame has run past a call of abort. */
    enum {
        UNREACHED,
        FRAMELESS,
        FRAMED,
    } stage;
    struct frame_depth depth;
};

struct walk {
    struct extent function;
    const uint8_t *code;
    struct state *states; /* for each byte */
    ARRAY(uint64_t) pending;
    uint64_t wanted; /* an address */
    struct state found, at_switch;
};

static struct frame_depth deeper(struct frame_depth depth, int64_t least, int64_t most)
{
    least += depth.least;
    most += depth.most;
    if (least < 0 || least >= UNBOUNDED_DEPTH)
        return unknown;
    bool is_bounded = depth.most < UNBOUNDED_DEPTH && most < UNBOUNDED_DEPTH;
    return (struct frame_depth){(int32_t)least, is_bounded ? (int32_t)most : UNBOUNDED_DEPTH};
}

/* N, if the instruction is `and $-N, %rsp`; else 0. */
static int64_t alignment_of(const uint8_t *code, size_t length)
{
    if (length < 4 || code[0] != 0x48 || (code[1] != 0x83 && code[1] != 0x81) || code[2] != 0xe4)
        return 0;
    struct cursor operand = cursor_over(code + 3, length - 3);
    return code[1] == 0x83 ? -(int8_t)code[3] : -(int64_t)(int32_t)cursor_uint(&operand, 4);
}

static struct frame_depth moved_by(const struct instruction *step, const uint8_t *code,
                                   struct frame_depth depth)
{
    const struct counting *sum = &step->counting;
    if (sum->kind == COUNTING_ASSIGN && sum->second == STACK_POINTER)
        return deeper(depth, -sum->constant, -sum->constant);
    int64_t alignment = alignment_of(code, step->length);
    if (alignment >= WORD_BYTES)
        return deeper(depth, 0, alignment - WORD_BYTES);
    const struct memory_operand *slot = &step->memory;
    bool is_on_top = slot->present && slot->base == STACK_POINTER && slot->size == WORD_BYTES;
    bool is_pop = (code[step->length - 1] & 0xf8) == 0x58 && step->length <= 2;
    if (is_on_top && slot->written)
        return deeper(depth, WORD_BYTES, WORD_BYTES);
    return is_pop ? deeper(depth, -WORD_BYTES, -WORD_BYTES) : unknown;
}

static struct state after(const struct instruction *step, const uint8_t *code, struct state state)
{
    if (step->writes >> FRAME_POINTER & 1) {
        const struct counting *sum = &step->counting;
        if (sum->kind != COUNTING_ASSIGN || sum->second != STACK_POINTER || sum->bits != 64)
            return (struct state){FRAMELESS};
        return (struct state){FRAMED,
                              deeper((struct frame_depth){0}, sum->constant, sum->constant)};
    }
    if (state.stage == FRAMED && step->writes >> STACK_POINTER & 1 && step->control == CONTROL_NEXT)
        state.depth = moved_by(step, code, state.depth);
    return state;
}

/* A bound that two paths disagree on is given up, so that each state changes only a few times. */
static bool merge(struct state *known, struct state other)
{
    if (other.stage > known->stage) {
        *known = other;
        return true;
    }
    if (other.stage != FRAMED)
        return false;
    bool lower = other.depth.least < known->depth.least;
    bool higher = other.depth.most > known->depth.most;
    if (lower)
        known->depth.least = 0;
    if (higher)
        known->depth.most = UNBOUNDED_DEPTH;
    return lower || higher;
}

static void reach(struct walk *walk, uint64_t address, struct state state)
{
    uint64_t offset = address - walk->function.start;
    if (offset < walk->function.size && merge(&walk->states[offset], state))
        *array_push(&walk->pending) = offset;
}

static bool decode(const struct walk *walk, uint64_t offset, struct instruction *step)
{
    return instruction_decode(walk->code + offset, walk->function.size - offset,
                              walk->function.start + offset, step);
}

static void follow_pending(struct walk *walk)
{
    while (walk->pending.count) {
        uint64_t offset = walk->pending.items[--walk->pending.count];
        struct instruction step;
        if (!decode(walk, offset, &step))
            continue;
        if (walk->wanted - step.address < step.length)
            walk->found = walk->states[offset];
        struct state state = after(&step, walk->code + offset, walk->states[offset]);
        if (step.control == CONTROL_JUMP || step.control == CONTROL_BRANCH)
            reach(walk, step.target, state);
        if (step.control != CONTROL_JUMP && step.control != CONTROL_LEAVE)
            reach(walk, step.address + step.length, state);
        if (step.encoding.form == FORM_INDIRECT_JUMP)
            merge(&walk->at_switch, state);
    }
}

/* Code that no jump names is taken for the cases of a `switch`. */
static void follow_cases(struct walk *walk)
{
    struct instruction step;
    for (uint64_t offset = 0; offset < walk->function.size && decode(walk, offset, &step);
         offset += step.length) {
        bool is_padding = step.control == CONTROL_NEXT && !step.writes && !step.memory.present;
        if (walk->states[offset].stage == UNREACHED && !is_padding) {
            reach(walk, step.address, walk->at_switch);
            follow_pending(walk);
        }
    }
}

struct frame_depth frame_depth_at(const struct binary *binary, uint64_t address)
{
    struct walk walk = {.wanted = address};
    if (!binary_function_extent(binary, address, &walk.function) ||
        walk.function.size > MAX_FUNCTION_BYTES)
        return unknown;
    struct cursor code = binary_bytes_from(binary, walk.function.start);
    walk.code = cursor_bytes(&code, walk.function.size);
    if (!walk.code)
        return unknown;
    walk.states = memory_new(walk.function.size, sizeof *walk.states);
    reach(&walk, walk.function.start, (struct state){FRAMELESS});
    follow_pending(&walk);
    if (walk.at_switch.stage == FRAMED)
        follow_cases(&walk);
    free(walk.states);
    array_free(&walk.pending);
    return walk.found.stage == FRAMED ? walk.found.depth : unknown;
}
