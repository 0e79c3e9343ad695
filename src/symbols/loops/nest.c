#include "symbols/loops/nest.h"

#include <string.h>

#include "base/memory.h"

enum {
    MAX_BLOCKS = 2000, /* the searches are quadratic in the number of blocks */
    /* Rows, and time steps around them. A further loop may go over tiles and repeat each, with its
     * state where no sample sees it. */
    MAX_DEPTH = 2,
};

/* The registers and memory slots whose values differ from one row to the next. */
struct varying {
    uint64_t registers, slots;
};

struct study {
    const struct flow *flow;
    const bool *outer;
    size_t inner;
    struct nest *nest;        /* the result */
    struct varying *on_entry; /* of each block */
    bool *goes_one_way;       /* its branch is decided before the first row */
};

/* Any place in memory but these slots is taken to be constant, unless its address varies. */
static int slot_of(const struct nest *nest, const struct memory_operand *memory)
{
    if (!memory->present || memory->index != NO_REGISTER)
        return -1;
    for (size_t i = 0; i < nest->slot_count; i++)
        if (nest->slots[i].base == memory->base &&
            nest->slots[i].displacement == memory->displacement)
            return (int)i;
    return -1;
}

#define each_outer_instruction(at, study)                                              \
    for (size_t block_ = 0; block_ < (study)->flow->blocks.count; block_++)            \
        for (const struct instruction *at = (study)->flow->blocks.items[block_].first; \
             (study)->outer[block_] && (at) <= (study)->flow->blocks.items[block_].last; (at)++)

/* Finds the registers and the slots that the outer loop writes. Returns an obstacle, or NULL. */
static const char *find_writes(const struct study *study)
{
    struct nest *nest = study->nest;
    each_outer_instruction (at, study) {
        if (at->control == CONTROL_CALL)
            return "the loop around it makes a call";
        nest->written |= at->writes;
    }
    each_outer_instruction (at, study) {
        const struct memory_operand *memory = &at->memory;
        bool fixed = memory->affine && memory->index == NO_REGISTER &&
                     (memory->base == NO_REGISTER || !(nest->written >> memory->base & 1));
        if (!memory->written || !fixed || slot_of(nest, memory) >= 0)
            continue;
        if (nest->slot_count == MAX_SLOTS)
            return "the loop around it keeps too much of its state in memory";
        nest->slots[nest->slot_count++] = *memory;
    }
    return NULL;
}

static struct varying pass_through(const struct study *study, const struct block *block,
                                   struct varying state)
{
    for (const struct instruction *at = block->first; at <= block->last; at++) {
        int slot = slot_of(study->nest, &at->memory);
        uint64_t slot_bit = slot < 0 ? 0 : UINT64_C(1) << slot;
        /* A store that sets the flags, as `add` does, reads its place too. */
        bool overwrites = at->memory.written && !(at->writes >> FLAGS_BIT & 1);
        bool varies = state.registers & at->reads || (!overwrites && state.slots & slot_bit);
        state.registers = varies ? state.registers | at->writes : state.registers & ~at->writes;
        if (at->memory.written)
            state.slots = varies ? state.slots | slot_bit : state.slots & ~slot_bit;
    }
    return state;
}

/* Follows one turn of the outer loop, from the inner loop's exit to its next entry. */
static void trace_variation(struct study *study)
{
    const struct flow *flow = study->flow;
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = 0; i < flow->blocks.count; i++) {
            const struct block *block = &flow->blocks.items[i];
            if (!study->outer[i])
                continue;
            struct varying out = i == study->inner
                                     ? (struct varying){study->nest->written, UINT64_MAX}
                                     : pass_through(study, block, study->on_entry[i]);
            study->goes_one_way[i] =
                block->last->control == CONTROL_BRANCH && !(out.registers & block->last->reads);
            for (int way = 0; way < 2; way++) {
                if (block->next[way] == NO_BLOCK || block->next[way] == i)
                    continue;
                struct varying *in = &study->on_entry[block->next[way]];
                changed |= (out.registers & ~in->registers) || (out.slots & ~in->slots);
                *in = (struct varying){in->registers | out.registers, in->slots | out.slots};
            }
        }
    }
}

/* A branch that always goes one way must go the way that reaches the inner loop, since we have seen
 * that loop run. */
static bool is_possible(const struct study *study, size_t from, size_t to)
{
    if (!study->goes_one_way[from] || to == study->inner)
        return true;
    size_t count = study->flow->blocks.count;
    bool *within = memcpy(memory_new(count, sizeof *within), study->outer, count);
    within[from] = false;
    bool *reached = flow_reach(study->flow, to, within), possible = reached[study->inner];
    free(reached);
    free(within);
    return possible;
}

enum colour {
    UNSEEN,
    OPEN,
    DONE
};

/* Looks for a way round the outer loop without an arithmetic loop on it: a row left out. */
static bool finds_idle_cycle(const struct study *study, size_t at, enum colour *colours)
{
    const struct block *block = &study->flow->blocks.items[at];
    if (at == study->inner || (flow_is_own_loop(study->flow, at) && block->work.arithmetic) ||
        colours[at] == DONE)
        return false;
    if (colours[at] == OPEN)
        return true;
    colours[at] = OPEN;
    for (int way = 0; way < 2; way++) {
        size_t next = block->next[way];
        if (next != NO_BLOCK && study->outer[next] && is_possible(study, at, next) &&
            finds_idle_cycle(study, next, colours))
            return true;
    }
    colours[at] = DONE;
    return false;
}

static bool may_skip_rows(const struct study *study)
{
    enum colour *colours = memory_new(study->flow->blocks.count, sizeof *colours);
    size_t exit = study->flow->blocks.items[study->inner].next[0];
    bool found = exit != NO_BLOCK && finds_idle_cycle(study, exit, colours);
    free(colours);
    return found;
}

static bool term_varies(const struct study *study, struct term term)
{
    return term.origin != NO_REGISTER && study->on_entry[study->inner].registers >> term.origin & 1;
}

/* A stream that is written is the least likely to be an operand that several rows share. */
static const char *choose_stream(const struct study *study, const struct counter *counter)
{
    const struct stream *chosen = NULL;
    for (const struct stream *stream = counter->streams;
         stream < counter->streams + counter->stream_count; stream++)
        if ((term_varies(study, stream->base) || term_varies(study, stream->index)) &&
            (!chosen || (stream->written && !chosen->written)))
            chosen = stream;
    if (!chosen)
        return "the loop around it goes over the same addresses again";
    study->nest->stream = (size_t)(chosen - counter->streams);
    return NULL;
}

const char *nest_find(struct nest *nest, const struct flow *flow, size_t inner,
                      const struct counter *counter)
{
    *nest = (struct nest){0};
    if (flow->blocks.count > MAX_BLOCKS)
        return "its function is too large to study";
    int depth;
    bool *outer = flow_loop_around(flow, inner, &depth);
    if (!outer)
        return "its function has no loop around it";
    struct study study = {
        .flow = flow,
        .outer = outer,
        .inner = inner,
        .nest = nest,
        .on_entry = memory_new(flow->blocks.count, sizeof *study.on_entry),
        .goes_one_way = memory_new(flow->blocks.count, sizeof(bool)),
    };
    const char *obstacle =
        depth > MAX_DEPTH ? "it lies too deep in a nest of loops" : find_writes(&study);
    if (!obstacle) {
        trace_variation(&study);
        obstacle = may_skip_rows(&study) ? "the loop around it may leave rows out"
                                         : choose_stream(&study, counter);
    }
    free(study.goes_one_way);
    free(study.on_entry);
    free(outer);
    return obstacle;
}

uint64_t nest_stack_words(const struct nest *nest, const uint64_t *stack_distances)
{
    uint64_t words = 0;
    for (const struct memory_operand *slot = nest->slots; slot < nest->slots + nest->slot_count;
         slot++) {
        if (slot->base == NO_REGISTER || !stack_distances[slot->base])
            continue;
        uint64_t offset = stack_distances[slot->base] - stack_distances[STACK_POINTER] +
                          (uint64_t)slot->displacement;
        for (uint64_t byte = offset; byte != offset + slot->size; byte++)
            words |= byte / 8 < 64 ? UINT64_C(1) << byte / 8 : 0;
    }
    return words;
}
