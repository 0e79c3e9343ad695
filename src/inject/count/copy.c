#include "inject/count/copy.h"

#include "inject/count/emit.h"
#include "inject/count/stores.h"
#include "inject/count/transit.h"
#include "inject/count/translate.h"
#include "inject/raw_syscall.h"
#include "wire/registers.h"

enum {
    LONG_BLOCK_BYTES = 256,
};

static siginfo_t trap = {.si_code = SI_QUEUE, .si_value.sival_ptr = &trap};

static uint64_t pc_of(const ucontext_t *context)
{
    return register_from_context(context, REGISTER_PC);
}

static void set_register(ucontext_t *context, int number, uint64_t value)
{
    context->uc_mcontext.gregs[context_slot(number)] = (greg_t)value;
}

bool copy_prepare(int trap_signal)
{
    trap.si_signo = trap_signal;
    /* The first arena now, while there is room beside the libraries. */
    return arenas_prepare() && landings_prepare() && arena_near(NULL);
}

void copy_unmap(void)
{
    regions_forget();
    arenas_unmap();
    landings_unmap();
}

void copy_clear(void)
{
    arenas_empty();
    regions_forget();
}

bool copy_is_full(void)
{
    each_arena (arena)
        if (arena_is_full(arena))
            return true;
    return false;
}

static struct arena *started(struct arena *arena)
{
    if (arena && !arena->top) {
        transit_write_exit(arena, trap.si_signo, &trap);
        if (arena == arenas)
            landings_clear();
    }
    return arena;
}

static void copy_from(uint64_t address, bool begins_block)
{
    struct extent extent;
    if (copy_is_full() || !region_extent(address, &extent))
        return;
    started(arenas);
    struct arena *arena = started(arena_near(&extent));
    if (arena)
        translate(arena, &extent, address, begins_block);
}

/* A loop with an induction register is counted by that register's advance: entering subtracts the
 * register from the counter, and leaving adds it. */
static void follow_induction(const struct arena *arena, const struct piece *piece,
                             const ucontext_t *context, int sign)
{
    if (piece->loop == NO_LOOP)
        return;
    int64_t *counter = &arena->memory->counters[piece->loop];
    uint64_t value = register_from_context(context, arena->blocks[piece->loop].induction.number);
    *counter = (int64_t)((uint64_t)*counter + (uint64_t)sign * value);
}

/* Instructions may overlap, so it takes decoding to tell where one begins. */
static bool begins_instruction(const struct piece *piece, uint64_t address)
{
    struct instruction instruction = {0};
    uint64_t at = piece->original;
    for (; at < address; at += instruction.length)
        if (!instruction_decode((const void *)at, address - at, at, &instruction) ||
            instruction.encoding.form != FORM_PLAIN)
            return false;
    return true;
}

static bool enter_inside_block(ucontext_t *context)
{
    uint64_t pc = pc_of(context);
    each_arena (arena) {
        for (const struct piece *piece = arena->pieces; piece < arena->pieces + arena->piece_count;
             piece++) {
            if (pc - piece->original >= piece->size || piece->kind != PIECE_COPIED ||
                !begins_instruction(piece, pc))
                continue;
            follow_induction(arena, piece, context, -1);
            set_register(context, REGISTER_PC, piece->copy + pc - piece->original);
            return true;
        }
    }
    return false;
}

static bool enter_known(ucontext_t *context)
{
    const struct block *block = block_at(pc_of(context));
    if (block)
        set_register(context, REGISTER_PC, (uint64_t)block->copy);
    return block || enter_inside_block(context);
}

bool copy_enter(ucontext_t *context)
{
    aside.pid = (uint64_t)raw_syscall(SYS_getpid);
    aside.tid = (uint64_t)raw_syscall(SYS_gettid);
    if (enter_known(context))
        return true;
    copy_from(pc_of(context), false);
    return enter_known(context);
}

void copy_observe_stores(const ucontext_t *context)
{
    uint64_t pc = pc_of(context);
    for (uint64_t start = pc; start > pc - LONG_BLOCK_BYTES; start--) {
        struct block *block = block_at(start);
        if (block && block->end > pc)
            stores_observe(block, context);
    }
}

bool copy_holds(const ucontext_t *context)
{
    struct arena *arena;
    return piece_around(pc_of(context), &arena);
}

bool copy_is_trapped(const ucontext_t *context)
{
    each_arena (arena)
        if (arena->top && pc_of(context) >= (uint64_t)arena->leave &&
            pc_of(context) < (uint64_t)arena->shared_end)
            return true;
    return false;
}

bool copy_sent(const siginfo_t *info)
{
    return info && info->si_code == SI_QUEUE && info->si_value.sival_ptr == &trap;
}

void copy_leave(ucontext_t *context)
{
    struct arena *arena;
    const struct piece *piece = piece_around(pc_of(context), &arena);
    if (!piece)
        return;
    for (int number = 0; number < GENERAL_REGISTERS; number++)
        if (piece->spilled >> number & 1)
            set_register(context, number, aside.registers[number]);
    follow_induction(arena, piece, context, 1);
    set_register(context, REGISTER_PC,
                 piece->kind == PIECE_IN_TRANSIT ? aside.target
                                                 : piece_original(piece, pc_of(context)));
}

bool copy_resume(ucontext_t *context)
{
    if (!block_at(pc_of(context)))
        copy_from(pc_of(context), true);
    struct block *block = block_at(pc_of(context));
    struct arena *arena;
    if (!block || !piece_around((uint64_t)block->copy, &arena))
        return false;
    if (!arena_is_full(arena))
        landing_add(arena, block);
    set_register(context, REGISTER_PC, (uint64_t)block->copy);
    return true;
}

void copy_trap_returns_to(uint64_t address)
{
    landing_withhold(address);
}

static int64_t passes_of(const struct block *block, int64_t counter)
{
    const struct induction *induction = &block->induction;
    if (!induction->bits)
        return counter;
    return (induction->bits == 32 ? (int32_t)counter : counter) / induction->stride;
}

static void add_passes(struct function_counts *function, const struct block *block, int64_t passes)
{
    struct counts *sum = &function->counts;
    sum->instructions += passes * block->counts.instructions;
    sum->flops_double += passes * block->counts.flops_double;
    sum->flops_single += passes * block->counts.flops_single;
    sum->flops_half += passes * block->counts.flops_half;
    sum->bytes += passes * block->counts.bytes;
    sum->masked_flops += passes * block->counts.masked_flops;
    sum->uncounted += passes * block->counts.uncounted;
    sum->added_cycles += passes * block->counts.added_cycles;
    function->store_delay.in_loops_ns += (double)passes * stores_delay(block).in_loops_ns;
    function->store_delay.elsewhere_ns += (double)passes * stores_delay(block).elsewhere_ns;
    function->entries += block->start == block->entry ? passes : 0;
}

static struct function_counts harvest[MOST_COUNTED_FUNCTIONS];
static int64_t harvests;

/* When there are too many functions, the least busy one loses its row. */
static struct function_counts *row_for(const struct block *block, size_t *count)
{
    struct function_counts *row = harvest;
    for (size_t i = *count; i-- > 0;) {
        if (harvest[i].address == block->function)
            return &harvest[i];
        if (harvest[i].counts.instructions < row->counts.instructions)
            row = &harvest[i];
    }
    if (*count < MOST_COUNTED_FUNCTIONS)
        row = &harvest[(*count)++];
    *row = (struct function_counts){block->function, block->entry};
    return row;
}

const struct function_counts *copy_harvest(size_t *count)
{
    *count = 0;
    harvests++;
    each_arena (arena) {
        int64_t *counters = arena->memory->counters;
        for (size_t i = 0; i < arena->block_count; i++) {
            if (!counters[i])
                continue;
            struct block *block = &arena->blocks[i];
            block->passes = passes_of(block, counters[i]);
            block->harvest = harvests;
            if (block->passes > 0)
                add_passes(row_for(block, count), block, block->passes);
            counters[i] = 0;
        }
    }
    return harvest;
}

int64_t copy_passes_around(uint64_t address)
{
    uint64_t line = address - address % LINE_BYTES;
    int64_t passes = 0;
    for (uint64_t start = line - LONG_BLOCK_BYTES; start < line + LINE_BYTES; start++) {
        const struct block *block = block_at(start);
        if (block && block->end > line && block->harvest == harvests)
            passes += block->passes;
    }
    return passes;
}

void copy_offer_pieces(size_t (*take)(const struct piece *pieces, size_t count))
{
    each_arena (arena)
        for (size_t taken = 1; taken && arena->pieces_taken < arena->piece_count;
             arena->pieces_taken += taken)
            taken =
                take(arena->pieces + arena->pieces_taken, arena->piece_count - arena->pieces_taken);
}
