/* The loop is emulated for a few passes from made-up registers. Addresses that are equal then are
 * equal in any run, which shows the dependences through memory. */
#include "symbols/loops/chains.h"

#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/memory.h"
#include "symbols/loops/emulator.h"

#define NO_NODE (-1)
#define OPERATION_BIT(operation) (UINT64_C(1) << (operation))
#define PLAIN_MOVES (OPERATION_BIT(OPERATION_MOVE) | OPERATION_BIT(OPERATION_MOVE_SIGNED))
enum {
    PASSES = 6, /* chains are sought from the second on, and may span the others */
    MOST_INPUTS = 8,
};

enum motion {
    MOTION_NONE,
    MOTION_EVEN,
    MOTION_INDIRECT,
};

struct input {
    int node;
    enum way {
        THROUGH_REGISTER,
        THROUGH_ADDEND,
        THROUGH_ADDRESS,
        THROUGH_MEMORY,
    } way;
};

/* One execution of one instruction. */
struct node {
    const struct effect *effect;
    struct input inputs[MOST_INPUTS];
    int input_count, divisor;
    struct value address;
    enum motion motion;
    bool varies, is_carried; /* from pass to pass; into a later one */

    /* The longest way from the node in hand. */
    double distance; /* negative if there is none */
    struct input from;
};

struct graph {
    const struct pipeline *pipeline;
    struct node *nodes;
    int length, count;
};

struct last_store {
    uint64_t key;
    int node;
};

static struct value made_up(void *context, uint64_t address, int bytes)
{
    (void)context, (void)bytes;
    return (struct value){hash_bytes(&address, sizeof address) & 0x3ffffff8, VALUE_SURE};
}

static void add_input(struct node *node, int producer, enum way way)
{
    if (producer != NO_NODE && node->input_count < MOST_INPUTS)
        node->inputs[node->input_count++] = (struct input){producer, way};
}

static void link_registers(struct node *node, const int *writers)
{
    const struct effect *effect = node->effect;
    const struct memory_operand *memory = &effect->instruction.memory;
    const struct operand *sources = effect->sources;
    for (int number = 0; number < REGISTER_BITS; number++) {
        bool is_addend = effect->operation == OPERATION_FLOAT_FMA && sources[2].number == number &&
                         sources[0].number != number && sources[1].number != number;
        if (number == STACK_POINTER)
            continue;
        if (effect->awaits >> number & 1)
            add_input(node, writers[number], is_addend ? THROUGH_ADDEND : THROUGH_REGISTER);
        if (effect->loads &&
            (memory->base == number || memory->index == number || effect->lane_index == number))
            add_input(node, writers[number], THROUGH_ADDRESS);
    }
    node->divisor = sources[1].kind == OPERAND_REGISTER ? writers[sources[1].number] : NO_NODE;
}

static void link_nodes(struct graph *graph, const struct effect *path)
{
    struct emulator *emulator = memory_new(1, sizeof *emulator);
    struct map stores = MAP_OF(struct last_store);
    int writers[REGISTER_BITS];
    emulator->read = made_up;
    for (int number = 0; number < REGISTER_BITS; number++) {
        emulator->registers[number] = made_up(NULL, (uint64_t)number, 8);
        writers[number] = NO_NODE;
    }
    for (int i = 0; i < graph->count; i++) {
        struct node *node = &graph->nodes[i];
        const struct effect *effect = node->effect = &path[i % graph->length];
        const struct instruction *instruction = &effect->instruction;
        node->address = emulator_address(emulator, effect);
        link_registers(node, writers);
        const struct last_store *store = map_find(&stores, &node->address.bits);
        if (store && effect->loads && node->address.certainty)
            add_input(node, store->node, THROUGH_MEMORY);
        if (instruction->memory.written && node->address.certainty)
            ((struct last_store *)map_add(&stores, &node->address.bits, NULL))->node = i;
        emulator_execute(emulator, effect);
        bool calls = instruction->control == CONTROL_CALL;
        if (calls)
            emulator_pass_call(emulator);
        for (int number = 0; number < REGISTER_BITS; number++)
            if (instruction->writes >> number & 1 ||
                (calls && !emulator->registers[number].certainty))
                writers[number] = i;
    }
    map_free(&stores);
    free(emulator);
}

static enum motion motion_of(const struct graph *graph, int instruction)
{
    const struct node *last = &graph->nodes[graph->count - graph->length + instruction],
                      *middle = last - graph->length, *first = middle - graph->length;
    uint64_t step = last->address.bits - middle->address.bits;
    if (!last->effect->instruction.memory.present || last->effect->is_thread_local)
        return MOTION_NONE;
    if (!last->address.certainty || step != middle->address.bits - first->address.bits)
        return MOTION_INDIRECT;
    return step ? MOTION_EVEN : MOTION_NONE;
}

static void find_variation(struct graph *graph)
{
    for (int i = 0; i < graph->count; i++) {
        struct node *node = &graph->nodes[i];
        node->motion = motion_of(graph, i % graph->length);
        node->varies =
            node->motion != MOTION_NONE || node->effect->instruction.control == CONTROL_CALL;
        for (const struct input *input = node->inputs; input < node->inputs + node->input_count;
             input++) {
            bool is_earlier = input->node / graph->length < i / graph->length;
            graph->nodes[input->node].is_carried |= is_earlier;
            node->varies |= is_earlier || graph->nodes[input->node].varies;
        }
    }
}

static void measure_from(struct graph *graph, int source)
{
    for (int i = 0; i < graph->count; i++) {
        struct node *node = &graph->nodes[i];
        node->distance = i == source ? 0 : -1;
        for (int j = 0; i > source && j < node->input_count; j++) {
            struct input input = node->inputs[j];
            double before = graph->nodes[input.node].distance,
                   distance = before + pipeline_latency(graph->pipeline, node->effect) +
                              (input.way >= THROUGH_ADDRESS ? LOAD_LATENCY : 0);
            if (before >= 0 && distance > node->distance) {
                node->distance = distance;
                node->from = input;
            }
        }
    }
}

struct chain {
    double cycles;
    uint64_t operations; /* a multiply-add through its addend counts as an add */
    int64_t count, divides;
    bool has_pointer, takes_data, passes_through_array;
};

static enum operation role_of(const struct node *node)
{
    return node->from.way == THROUGH_ADDEND ? OPERATION_FLOAT_ADD : node->effect->operation;
}

/* The longest chain from the source to the same instruction in a later pass. */
static struct chain trace_chain(const struct graph *graph, int source)
{
    struct chain chain = {0};
    int end = source, passes = 1;
    for (int i = source + graph->length, spanned = 1; i < graph->count;
         i += graph->length, spanned++) {
        if (graph->nodes[i].distance / spanned > chain.cycles) {
            chain.cycles = graph->nodes[i].distance / spanned;
            end = i;
            passes = spanned;
        }
    }
    for (const struct node *node = &graph->nodes[end]; node != &graph->nodes[source];
         node = &graph->nodes[node->from.node]) {
        chain.operations |= OPERATION_BIT(role_of(node));
        chain.count += !(OPERATION_BIT(role_of(node)) & PLAIN_MOVES);
        chain.divides += pipeline_divider_cycles(graph->pipeline, node->effect) > 0;
        chain.has_pointer |= node->from.way == THROUGH_ADDRESS;
        chain.passes_through_array |= node->from.way == THROUGH_MEMORY && node->motion;
        chain.takes_data |= node->effect->loads && node->motion;
        for (int j = 0; j < node->input_count; j++) {
            const struct node *input = &graph->nodes[node->inputs[j].node];
            chain.takes_data |= input->distance < 0 && input->motion;
        }
    }
    chain.count = (chain.count + passes - 1) / passes;
    return chain;
}

/* Whether the loop uses the chain's values on the way, and not only its last. */
static bool is_tapped(const struct graph *graph, const struct chain *chain)
{
    const uint64_t harmless = PLAIN_MOVES | OPERATION_BIT(OPERATION_SHUFFLE);
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++)
        if (node->distance > 0 &&
            ((node->effect->instruction.memory.written && node->motion) ||
             (node->effect->operation >= OPERATION_CONVERT &&
              !(OPERATION_BIT(role_of(node)) & (chain->operations | harmless)))))
            return true;
    return false;
}

/* NULL for a chain that a compiler takes in its stride: a counter, or a sum of integers. */
static const char *kind_of(const struct graph *graph, const struct chain *chain)
{
    const uint64_t counting = OPERATION_BIT(OPERATION_ADD) | OPERATION_BIT(OPERATION_SUBTRACT) |
                              OPERATION_BIT(OPERATION_ADDRESS) | OPERATION_BIT(OPERATION_VECTOR) |
                              OPERATION_BIT(OPERATION_SHUFFLE);
    uint64_t operations = chain->operations & ~PLAIN_MOVES;
    if (chain->has_pointer)
        return CHAIN_POINTERS;
    if (chain->passes_through_array)
        return CHAIN_RECURRENCE;
    if (!(operations & ~counting) || operations == OPERATION_BIT(OPERATION_XOR) ||
        operations == OPERATION_BIT(OPERATION_OR))
        return chain->takes_data && is_tapped(graph, chain) ? CHAIN_RECURRENCE : NULL;
    bool has_one_operation = operations == OPERATION_BIT(OPERATION_FLOAT_ADD) ||
                             operations == OPERATION_BIT(OPERATION_FLOAT_MULTIPLY);
    return has_one_operation && !is_tapped(graph, chain) ? CHAIN_REDUCTION : CHAIN_RECURRENCE;
}

static void note_chain(struct bounds *bounds, struct graph *graph, int source)
{
    measure_from(graph, source);
    struct chain chain = trace_chain(graph, source);
    const char *kind = chain.cycles > 0 ? kind_of(graph, &chain) : NULL;
    if (!kind)
        return;
    bounds->has_recurrence |= strcmp(kind, CHAIN_REDUCTION) != 0;
    if (chain.cycles <= bounds->chain_cycles)
        return;
    bounds->chain = kind;
    bounds->chain_cycles = chain.cycles;
    bounds->chain_operations = chain.count;
    bounds->chain_divides = chain.divides;
}

static bool has_fixed_divisor(const struct graph *graph, const struct node *node)
{
    const struct effect *effect = node->effect;
    if (effect->operation != OPERATION_DIVIDE && effect->operation != OPERATION_FLOAT_DIVIDE)
        return false;
    if (effect->sources[1].kind == OPERAND_REGISTER)
        return node->divisor == NO_NODE || !graph->nodes[node->divisor].varies;
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i].way == THROUGH_MEMORY && graph->nodes[node->inputs[i].node].varies)
            return false;
    return node->motion == MOTION_NONE;
}

void chains_find(struct bounds *bounds, const struct effect *path, size_t length,
                 const struct pipeline *pipeline)
{
    struct graph graph = {pipeline, memory_new(PASSES * length, sizeof *graph.nodes), (int)length,
                          PASSES * (int)length};
    link_nodes(&graph, path);
    find_variation(&graph);
    for (int i = graph.length; i < 2 * graph.length; i++) {
        const struct node *last = &graph.nodes[i + graph.count - 2 * graph.length];
        if (graph.nodes[i].is_carried)
            note_chain(bounds, &graph, i);
        bounds->streams += last->motion == MOTION_EVEN;
        bounds->indirect_accesses += last->motion == MOTION_INDIRECT;
        bounds->fixed_divisors += has_fixed_divisor(&graph, last);
    }
    free(graph.nodes);
}
