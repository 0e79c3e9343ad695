#include "symbols/loops/path.h"

#include <math.h>

#include "base/memory.h"
#include "symbols/loops/chains.h"

enum {
    LONGEST_PATH = 1500
};

struct search {
    const struct sampled_flow *code;
    const bool *loop;
    bool *is_tried;
    ARRAY(size_t) blocks;
};

/* Depth first, and the hotter way first. */
static bool find_way_back(struct search *search, size_t at)
{
    const size_t *next = search->code->flow->blocks.items[at].next;
    const double *samples = search->code->samples;
    search->is_tried[at] = true;
    *array_push(&search->blocks) = at;
    bool jumps_first =
        next[1] != NO_BLOCK && (next[0] == NO_BLOCK || samples[next[1]] > samples[next[0]]);
    for (int way = 0; way < 2 && search->blocks.count < LONGEST_PATH; way++) {
        size_t to = next[way != jumps_first];
        if (to != NO_BLOCK && search->loop[to] &&
            (to == search->blocks.items[0] || (!search->is_tried[to] && find_way_back(search, to))))
            return true;
    }
    search->blocks.count--;
    return false;
}

/* A branch to a call that no sample has met checks for an error, as before a root. */
static void count_branch(struct bounds *bounds, const struct search *search, size_t at, size_t on)
{
    const struct block *blocks = search->code->flow->blocks.items;
    size_t other = blocks[at].next[blocks[at].next[0] == on];
    if (blocks[at].last->control != CONTROL_BRANCH || other == at)
        return;
    if (other != NO_BLOCK && search->loop[other] && blocks[other].work.calls &&
        search->code->samples[other] <= 0)
        bounds->rare_calls++;
    else if (other != NO_BLOCK && search->loop[other])
        bounds->branches++;
    else
        bounds->exits++;
}

struct port_use {
    double issued, loads, stores, multiplies, arithmetic;
};

static void count_instruction(struct bounds *bounds, struct port_use *use,
                              const struct effect *effect, const struct pipeline *pipeline)
{
    const struct instruction *instruction = &effect->instruction;
    enum operation operation = effect->operation;
    double turns = fmax(1, (double)effect->vector_bits / pipeline->vector_bits),
           lanes = operation == OPERATION_GATHER
                       ? (double)instruction->work.bytes / fmax(1, (double)instruction->memory.size)
                       : turns,
           divider_cycles = pipeline_divider_cycles(pipeline, effect);
    bool multiplies = operation == OPERATION_FLOAT_MULTIPLY || operation == OPERATION_FLOAT_FMA;
    /* A branch fuses with the comparison before it. */
    use->issued += instruction->control != CONTROL_BRANCH;
    use->loads += effect->loads * lanes;
    use->stores += instruction->memory.written * lanes;
    use->multiplies += multiplies * turns;
    use->arithmetic += (operation >= OPERATION_CONVERT) * turns;
    bounds->divider_cycles += divider_cycles;
    bounds->divides += divider_cycles > 0;
    bounds->integer_divides += operation == OPERATION_DIVIDE;
    bounds->multiplies += multiplies;
    bounds->calls += instruction->control == CONTROL_CALL;
    bounds->is_avx |= effect->is_avx;
    bool is_vector_work =
        is_float_arithmetic(operation) ||
        (operation >= OPERATION_VECTOR && effect->holds_integers) ||
        (instruction->memory.present && instruction->memory.base != STACK_POINTER &&
         instruction->memory.base != NO_REGISTER);
    if (is_vector_work && effect->vector_bits > bounds->vector_bits)
        bounds->vector_bits = effect->vector_bits;
}

static bool study_path(struct bounds *bounds, const struct search *search,
                       const struct pipeline *pipeline)
{
    const struct flow *flow = search->code->flow;
    ARRAY(struct effect) path = {0};
    struct port_use use = {0};
    for (size_t i = 0; i < search->blocks.count; i++) {
        const struct block *block = &flow->blocks.items[search->blocks.items[i]];
        if (search->blocks.count > 1)
            count_branch(bounds, search, search->blocks.items[i],
                         search->blocks.items[(i + 1) % search->blocks.count]);
        for (const struct instruction *at = block->first; at <= block->last; at++) {
            struct cursor bytes = binary_bytes_from(search->code->binary, at->address);
            struct effect *effect = array_push(&path);
            effect_decode(bytes.at, bytes.left, at->address, effect);
            count_instruction(bounds, &use, effect, pipeline);
        }
    }
    bounds->exits += search->blocks.count == 1;
    bounds->issue_cycles = fmax(1, use.issued / pipeline->width);
    bounds->memory_cycles = fmax(use.loads / pipeline->loads, use.stores / pipeline->stores);
    bounds->arithmetic_cycles =
        fmax(use.multiplies / pipeline->multipliers, use.arithmetic / pipeline->float_units);
    bool fits = path.count <= LONGEST_PATH;
    if (fits)
        chains_find(bounds, path.items, path.count, pipeline);
    array_free(&path);
    return fits;
}

static enum nesting nesting_of(const struct flow *flow, size_t block, const bool *around, int depth)
{
    bool is_own = flow_is_own_loop(flow, block), has_call = false;
    for (size_t i = 0; around && i < flow->blocks.count; i++) {
        const size_t *next = flow->blocks.items[i].next;
        has_call |= around[i] && flow->blocks.items[i].work.calls;
        if (!is_own && around[i] && next[1] == i)
            return NESTING_OUTER;
    }
    return !has_call && depth > !is_own ? NESTING_INNER : NESTING_NONE;
}

bool path_bounds(struct bounds *bounds, const struct sampled_flow *code, size_t block,
                 const struct pipeline *pipeline)
{
    const struct flow *flow = code->flow;
    int depth;
    bool *around = flow_loop_around(flow, block, &depth), is_found = true;
    struct search search = {code, around, memory_new(flow->blocks.count, sizeof(bool))};
    *bounds = (struct bounds){.nesting = nesting_of(flow, block, around, depth)};
    if (flow_is_own_loop(flow, block))
        *array_push(&search.blocks) = block;
    else
        is_found = around && find_way_back(&search, block);
    is_found = is_found && study_path(bounds, &search, pipeline);
    array_free(&search.blocks);
    free(search.is_tried);
    free(around);
    return is_found;
}
