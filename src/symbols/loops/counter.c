#include "symbols/loops/counter.h"

struct state {
    struct term registers[GENERAL_REGISTERS];
};

static struct state starting_state(void)
{
    struct state state;
    for (int number = 0; number < GENERAL_REGISTERS; number++)
        state.registers[number] = (struct term){.origin = number, .known = true};
    return state;
}

static struct term term_of(const struct state *state, int number, int64_t plus)
{
    struct term term = number == NO_REGISTER ? (struct term){.origin = NO_REGISTER, .known = true}
                                             : state->registers[number];
    term.constant += plus;
    return term;
}

static void execute(struct state *state, const struct instruction *instruction)
{
    const struct counting *counting = &instruction->counting;
    struct term assigned = {0};
    if (counting->kind == COUNTING_ASSIGN)
        assigned = term_of(state, counting->second, counting->constant);
    for (int number = 0; number < GENERAL_REGISTERS; number++)
        if (instruction->writes >> number & 1)
            state->registers[number] = number == counting->first ? assigned : (struct term){0};
}

/* How much the term grows with each iteration; false if not by a constant. */
static bool step_of(const struct state *at_end, struct term term, int64_t *step)
{
    *step = 0;
    if (!term.known || term.origin == NO_REGISTER)
        return term.known;
    struct term after = at_end->registers[term.origin];
    *step = after.constant;
    return after.known && after.origin == term.origin;
}

/* Keeps what the latest instruction to set the flags compared. Adding sets them as comparing the
 * sum with zero would. */
static void note_comparison(struct counter *counter, const struct state *state,
                            const struct instruction *instruction)
{
    const struct counting *counting = &instruction->counting;
    counter->counted = counter->bound = (struct term){0};
    counter->bits = counting->bits;
    counter->bound_is_hidden = counting->kind == COUNTING_COMPARE_WITH_MEMORY;
    if (counting->kind == COUNTING_COMPARE || counter->bound_is_hidden) {
        counter->counted = term_of(state, counting->first, 0);
        counter->bound = term_of(state, counting->second, counting->constant);
    } else if (counting->kind == COUNTING_ASSIGN) {
        counter->counted = term_of(state, counting->second, counting->constant);
        counter->bound = term_of(state, NO_REGISTER, 0);
    }
}

static void note_stream(struct counter *counter, const struct state *state,
                        const struct state *at_end, const struct memory_operand *memory)
{
    struct stream stream = {
        .base = term_of(state, memory->base, 0),
        .index = term_of(state, memory->index, 0),
        .scale = memory->scale,
        .displacement = memory->displacement,
        .written = memory->written,
    };
    int64_t base_step, index_step;
    if (!step_of(at_end, stream.base, &base_step) || !step_of(at_end, stream.index, &index_step))
        return;
    stream.stride = base_step + index_step * stream.scale;
    if (stream.stride && counter->stream_count < MAX_STREAMS)
        counter->streams[counter->stream_count++] = stream;
}

const char *counter_find(struct counter *counter, const struct block *block)
{
    *counter = (struct counter){.block = block};
    struct state at_end = starting_state(), state = at_end;
    for (const struct instruction *at = block->first; at <= block->last; at++)
        execute(&at_end, at);
    for (const struct instruction *at = block->first; at <= block->last; at++) {
        if (at->memory.affine)
            note_stream(counter, &state, &at_end, &at->memory);
        if (at->writes >> FLAGS_BIT & 1)
            note_comparison(counter, &state, at);
        counter->written |= at->writes;
        execute(&state, at);
    }
    int64_t bound_step;
    if (block->last->control != CONTROL_BRANCH ||
        !step_of(&at_end, counter->counted, &counter->step) ||
        !step_of(&at_end, counter->bound, &bound_step) || counter->step == bound_step)
        return "its exit does not depend on a counter in a register";
    counter->step -= bound_step;
    return NULL;
}

/* The term's value in this iteration, through whichever register holds its origin now. */
static bool evaluate(const struct state *now, const uint64_t *registers, struct term term,
                     uint64_t *value)
{
    *value = (uint64_t)term.constant;
    if (term.origin == NO_REGISTER)
        return true;
    /* Its own register comes first, as a copy in another may have been narrowed. */
    for (int tried = 0; tried < GENERAL_REGISTERS; tried++) {
        int number = (term.origin + tried) % GENERAL_REGISTERS;
        if (now->registers[number].known && now->registers[number].origin == term.origin) {
            *value += registers[number] - (uint64_t)now->registers[number].constant;
            return true;
        }
    }
    return false;
}

bool counter_read(const struct counter *counter, uint64_t pc, const uint64_t *registers,
                  struct progress *progress)
{
    struct state now = starting_state();
    for (const struct instruction *at = counter->block->first;
         at <= counter->block->last && at->address < pc; at++)
        execute(&now, at);
    uint64_t counted, bound;
    if (!evaluate(&now, registers, counter->counted, &counted) ||
        !evaluate(&now, registers, counter->bound, &bound))
        return false;
    int64_t gap = counter->bits == 32 ? (int32_t)(bound - counted) : (int64_t)(bound - counted);
    if (gap == INT64_MIN)
        return false;
    /* A test for "less" ends up to a step beyond the bound. */
    progress->remaining =
        gap / counter->step + (gap % counter->step != 0 && (gap > 0) == (counter->step > 0));
    for (size_t i = 0; i < counter->stream_count; i++) {
        const struct stream *stream = &counter->streams[i];
        uint64_t base, index;
        if (!evaluate(&now, registers, stream->base, &base) ||
            !evaluate(&now, registers, stream->index, &index))
            return false;
        progress->ends[i] = base + index * (uint64_t)stream->scale +
                            (uint64_t)stream->displacement +
                            (uint64_t)progress->remaining * (uint64_t)stream->stride;
    }
    if (counter->bound_is_hidden)
        return progress->remaining > -INT32_MAX && progress->remaining < INT32_MAX;
    if (progress->remaining == -1) /* the last pass of a test for "less or equal" */
        progress->remaining = 0;
    return progress->remaining >= 0;
}
