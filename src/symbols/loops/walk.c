#include "symbols/loops/walk.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define NEAR_STACK_BYTES 65536
enum {
    MOST_PASSES = 8,
    LEAST_PASSES = 3, /* of a long loop: two steps tell whether a stride is regular */
    ENOUGH_INSTRUCTIONS = 600,
    MOST_INSTRUCTIONS = 4000,
    LONGEST_PASS = 1600,
    LONGEST_CALL = 150, /* the rest of a longer one is passed over */
    MOST_DECODED = 6000,
    LOW_VECTORS = 16,
};

struct known_effect {
    struct effect_key {
        int64_t module;
        uint64_t address;
    } key;
    struct effect effect;
    bool is_valid;
    uint64_t guessed_in_pass;
};

struct walker {
    struct map effects, sites;
    struct emulator emulator;
    uint64_t pass; /* counts through all walks */

    /* The walk in hand. */
    const struct walk_start *start;
    uint64_t address;
    int64_t passes, instructions, bytes;
    uint64_t written; /* registers */
    struct {
        int depth;
        int64_t began;
        uint64_t returns_to;
        struct value kept[GENERAL_REGISTERS];
    } call; /* the outermost that it is in */
    bool met_denormal;
    bool has_guessed; /* a branch, so that the thread may never come here */
};

struct walker *walker_new(void)
{
    struct walker *walker = memory_new(1, sizeof *walker);
    walker->effects = MAP_OF(struct known_effect);
    walker->sites = MAP_OF(struct site);
    return walker;
}

void walker_free(struct walker *walker)
{
    map_free(&walker->effects);
    map_free(&walker->sites);
    free(walker);
}

/* Valid until the next call. */
static struct known_effect *effect_at(struct walker *walker, uint64_t address)
{
    bool added;
    struct known_effect *known =
        map_add(&walker->effects, &(struct effect_key){walker->start->module, address}, &added);
    if (added) {
        struct cursor code = walker->start->code_at(walker->start->context, address);
        known->is_valid = code.left && effect_decode(code.at, code.left, address, &known->effect);
    }
    return known->is_valid ? known : NULL;
}

static void load_registers(struct emulator *emulator, const struct walk_start *start)
{
    for (int number = 0; number < GENERAL_REGISTERS; number++)
        emulator->registers[number] = (struct value){start->registers[number], VALUE_SURE};
    for (int number = 0; start->vectors && number < LOW_VECTORS; number++)
        emulator->registers[FIRST_VECTOR_BIT + number] =
            (struct value){start->vectors[number], VALUE_SURE};
}

/* The address that the instruction before the sample has used, if its registers still tell. */
static struct value awaited_address(const struct walker *walker, const struct effect *effect)
{
    const struct instruction *instruction = &effect->instruction;
    const struct memory_operand *memory = &instruction->memory;
    const uint64_t *registers = walker->start->registers;
    if (!memory->affine || effect->is_thread_local || memory->base == NO_REGISTER ||
        instruction->writes >> memory->base & 1 ||
        (memory->index != NO_REGISTER && instruction->writes >> memory->index & 1))
        return (struct value){0};
    uint64_t index = memory->index == NO_REGISTER ? 0 : registers[memory->index];
    return (struct value){registers[memory->base] + index * (uint64_t)memory->scale +
                              (uint64_t)memory->displacement,
                          VALUE_SURE};
}

static bool is_spill(const struct walker *walker, const struct memory_operand *memory,
                     uint64_t address)
{
    return memory->index == NO_REGISTER &&
           (memory->base == STACK_POINTER ||
            (memory->base == FRAME_POINTER && memory->displacement < 0 &&
             address - walker->start->registers[STACK_POINTER] + NEAR_STACK_BYTES <
                 2 * NEAR_STACK_BYTES));
}

static void note_access(struct walker *walker, const struct effect *effect)
{
    const struct instruction *instruction = &effect->instruction;
    const struct memory_operand *memory = &instruction->memory;
    struct value address = emulator_address(&walker->emulator, effect);
    if (is_spill(walker, memory, address.bits) || effect->is_thread_local)
        return;
    struct site *site = map_add(&walker->sites, &instruction->address, NULL);
    site->count++;
    site->bytes = (int64_t)memory->size;
    site->lanes =
        instruction->work.gathers && site->bytes ? instruction->work.bytes / site->bytes : 1;
    site->is_written = memory->written;
    site->is_atomic = effect->is_atomic;
    site->is_awaited = instruction->address + instruction->length == walker->start->address;
    /* A gather whose indices never change picks fields at a stride from its base. */
    if (!address.certainty && effect->lane_index != NO_REGISTER && memory->base != NO_REGISTER &&
        walker->passes && !(walker->written >> effect->lane_index & 1))
        address = walker->emulator.registers[memory->base];
    if (!address.certainty && site->is_awaited && !site->known)
        address = awaited_address(walker, effect);
    if (address.certainty && site->known < ADDRESSES_OF_SITE) {
        site->is_doubtful |=
            !site->known && (address.certainty == VALUE_LATE || walker->has_guessed);
        site->addresses[site->known++] = address.bits;
    }
}

static bool is_denormal(struct value value, const struct work *work)
{
    double wide;
    float narrow;
    memcpy(&wide, &value.bits, sizeof wide);
    memcpy(&narrow, &value.bits, sizeof narrow);
    return value.certainty && ((work->flops_double && fpclassify(wide) == FP_SUBNORMAL) ||
                               (work->flops_single && fpclassify(narrow) == FP_SUBNORMAL));
}

static void check_operands(struct walker *walker, const struct effect *effect)
{
    const struct work *work = &effect->instruction.work;
    /* A scalar root takes only the upper lanes from its other operand. */
    for (int i = work->square_roots && effect->sources[1].kind; i < 3; i++)
        walker->met_denormal |=
            is_denormal(emulator_operand(&walker->emulator, effect, &effect->sources[i]), work);
    bool has_just_run =
        effect->instruction.address + effect->instruction.length == walker->start->address;
    int target = effect->target.number - FIRST_VECTOR_BIT;
    if (has_just_run && target >= 0 && target < LOW_VECTORS)
        walker->met_denormal |=
            is_denormal((struct value){walker->start->vectors[target], VALUE_SURE}, work);
}

/* Backwards goes round a loop, and forwards goes to a rare case. A branch that is met again in one
 * pass may hold the walk in an inner loop, or keep it from the sample's instruction. */
static bool is_taken(struct walker *walker, struct known_effect *known)
{
    const struct instruction *instruction = &known->effect.instruction;
    struct value holds = emulator_condition(&walker->emulator, &known->effect);
    walker->has_guessed |= holds.certainty != VALUE_SURE;
    if (holds.certainty)
        return holds.bits;
    bool is_repeat = known->guessed_in_pass == walker->pass;
    known->guessed_in_pass = walker->pass;
    return (instruction->target <= instruction->address) !=
           (is_repeat && hash_bytes(&walker->instructions, sizeof walker->instructions) % 3 == 0);
}

static void enter_call(struct walker *walker, const struct instruction *call)
{
    struct emulator *emulator = &walker->emulator;
    uint64_t next = call->address + call->length;
    if (call->encoding.form != FORM_CALL) {
        emulator_pass_call(emulator);
        walker->address = next;
        return;
    }
    if (walker->call.depth++ == 0) {
        walker->call.began = walker->instructions;
        walker->call.returns_to = next;
        memcpy(walker->call.kept, emulator->registers, sizeof walker->call.kept);
    }
    emulator_push(emulator, (struct value){next + emulator->load_bias, VALUE_SURE});
    walker->address = call->target;
}

static void pass_over_call(struct walker *walker)
{
    memcpy(walker->emulator.registers, walker->call.kept, sizeof walker->call.kept);
    emulator_pass_call(&walker->emulator);
    walker->address = walker->call.returns_to;
    walker->call.depth = 0;
}

/* False if the walk cannot tell where it goes on. */
static bool advance(struct walker *walker, struct known_effect *known)
{
    const struct instruction *instruction = &known->effect.instruction;
    walker->address = instruction->address + instruction->length;
    if (instruction->control == CONTROL_JUMP ||
        (instruction->control == CONTROL_BRANCH && is_taken(walker, known))) {
        walker->address = instruction->target;
    } else if (instruction->control == CONTROL_CALL) {
        enter_call(walker, instruction);
    } else if (instruction->encoding.form == FORM_RETURN) {
        struct value caller = emulator_pop(&walker->emulator);
        walker->address = caller.bits - walker->emulator.load_bias;
        walker->call.depth -= walker->call.depth > 0;
        return caller.certainty == VALUE_SURE;
    } else if (instruction->control == CONTROL_LEAVE) {
        if (!walker->call.depth)
            return false;
        pass_over_call(walker); /* into another module */
    }
    if (walker->call.depth && walker->instructions - walker->call.began > LONGEST_CALL)
        pass_over_call(walker);
    return true;
}

static bool walk_pass(struct walker *walker)
{
    int64_t limit = walker->instructions + LONGEST_PASS;
    walker->pass++;
    do {
        struct known_effect *known = effect_at(walker, walker->address);
        if (!known || ++walker->instructions > limit)
            return false;
        const struct effect *effect = &known->effect;
        walker->written |= effect->instruction.writes;
        walker->bytes += effect->instruction.work.bytes;
        if (effect->instruction.memory.present)
            note_access(walker, effect);
        if (walker->emulator.reads_floats && is_float_arithmetic(effect->operation))
            check_operands(walker, effect);
        emulator_execute(&walker->emulator, effect);
        if (!advance(walker, known))
            return false;
    } while (walker->address != walker->start->address);
    walker->call.depth = 0;
    walker->passes++;
    return true;
}

static void begin_walk(struct walker *walker, const struct walk_start *start)
{
    if (walker->effects.count > MOST_DECODED)
        map_clear(&walker->effects);
    map_clear(&walker->sites);
    walker->emulator =
        (struct emulator){start->read, start->context, start->load_bias, start->vectors};
    load_registers(&walker->emulator, start);
    walker->start = start;
    walker->address = start->address;
    walker->written = 0;
    walker->passes = walker->instructions = walker->bytes = walker->call.depth = 0;
    walker->met_denormal = walker->has_guessed = false;
}

static bool has_seen_enough(const struct walk_facts *facts)
{
    return facts->passes == MOST_PASSES || facts->instructions > MOST_INSTRUCTIONS - LONGEST_PASS ||
           (facts->passes >= LEAST_PASSES && facts->instructions > ENOUGH_INSTRUCTIONS);
}

bool walker_walk(struct walker *walker, const struct walk_start *start, struct walk *walk)
{
    struct walk_facts facts = {0};
    int64_t shortest = INT64_MAX;
    begin_walk(walker, start);
    while (!has_seen_enough(&facts) && walk_pass(walker)) {
        int64_t length = walker->instructions - facts.instructions;
        facts.even_passes = length < shortest ? 1 : facts.even_passes + (length == shortest);
        shortest = length < shortest ? length : shortest;
        facts.passes = walker->passes;
        facts.instructions = walker->instructions;
        facts.bytes = walker->bytes;
        walker->emulator.reads_floats = false;
        map_each (struct site, site, &walker->sites) {
            site->whole_known = site->known;
            site->whole_count = site->count;
        }
    }
    facts.even_passes -= facts.passes && !has_seen_enough(&facts);
    map_each (struct site, site, &walker->sites)
        facts.lost_bytes += site->whole_known ? 0 : site->whole_count * site->lanes * site->bytes;
    if (start->vectors)
        facts.denormals = walker->met_denormal ? DENORMALS_MET : DENORMALS_ABSENT;
    walk->facts = facts;
    walk->access_count = sites_group(&walker->sites, walk->accesses);
    return facts.passes > 0;
}
