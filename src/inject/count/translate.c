#include "inject/count/translate.h"

#include "inject/count/discover.h"
#include "inject/count/emit.h"
#include "inject/count/lanes.h"
#include "inject/count/stores.h"
#include "inject/count/transit.h"

enum {
    MOST_EXECUTED_PADDING = 32,
    WIDEST_NARROW_STRIDE = 8, /* a 32-bit register must not come round within an episode */

    /* The most that each kind of added code may cost. */
    INCREMENT_CYCLES = 1,
    CAREFUL_ADDITION_CYCLES = 3,
    TIGHT_LOOP_CYCLES = 6, /* each increment waits for the one before */
    CALL_CYCLES = 2,
    LOOKUP_CYCLES = 12,
};

/* Ends a jump whose opcode is written. */
static void link_to(struct arena *arena, uint64_t target)
{
    emit_distance_to(arena, arena->top);
    arena->links[arena->link_count++] = (struct link){arena->top, target};
}

static void jump_to(struct arena *arena, uint64_t target)
{
    emit_piece(arena, added_before(target));
    emit(arena, 0xe9);
    link_to(arena, target);
}

/* New links whose target has no copy go to a stub that traps. */
static void resolve_links(struct arena *arena, size_t first_new)
{
    size_t kept = 0;
    for (size_t i = 0; i < arena->link_count; i++) {
        struct link link = arena->links[i];
        const struct block *block = block_at(link.target);
        if (block && arena_reaches(arena, (uint64_t)block->copy)) {
            patch_distance(link.end - 4, link.end, (uint64_t)block->copy);
            continue;
        }
        arena->links[kept++] = link;
        if (i < first_new)
            continue;
        patch_distance(link.end - 4, link.end, (uint64_t)arena->top);
        emit_piece(arena, added_before(link.target));
        emit_set_target(arena, link.target);
        emit_jump(arena, arena->leave);
    }
    arena->link_count = kept;
}

/* Adds a register, or 1 for NO_REGISTER, and spares the flags. */
static void add_carefully(struct arena *arena, const int64_t *counter, int number,
                          struct piece piece)
{
    int scratch = number == RAX ? RCX : RAX;
    piece = emit_borrow(arena, piece, scratch);
    emit_with_counter(arena, OPCODE_LOAD, scratch, counter);
    emit_sum(arena, scratch, number);
    emit_with_counter(arena, OPCODE_STORE, scratch, counter);
    piece.loop = NO_LOOP;
    emit_piece(arena, piece);
    emit_unspill(arena, scratch);
}

static const struct step *last_step(const struct step *step)
{
    while (step->next)
        step = step->next;
    return step;
}

static bool is_loop(const struct step *first)
{
    const struct instruction *last = &last_step(first)->instruction;
    return last->encoding.form == FORM_BRANCH && last->target == first->instruction.address;
}

static struct induction find_induction(const struct step *first)
{
    uint64_t written = 0, written_twice = 0;
    for (const struct step *step = first; step; step = step->next) {
        written_twice |= written & step->instruction.writes;
        written |= step->instruction.writes;
    }
    for (const struct step *step = first; step && is_loop(first) && !first->live_flags;
         step = step->next) {
        const struct counting *counting = &step->instruction.counting;
        bool is_short = counting->constant >= -WIDEST_NARROW_STRIDE &&
                        counting->constant <= WIDEST_NARROW_STRIDE;
        if (counting->kind == COUNTING_ASSIGN && counting->first == counting->second &&
            counting->constant && counting->first != STACK_POINTER &&
            !(written_twice >> counting->first & 1) && (counting->bits == 64 || is_short))
            return (struct induction){counting->first, counting->bits, counting->constant};
    }
    return (struct induction){0};
}

static struct counts counts_of(const struct step *first)
{
    struct counts counts = {0};
    bool has_masked_move = false, is_counted = false;
    for (const struct step *step = first; step; step = step->next) {
        const struct work *work = &step->instruction.work;
        counts.instructions++;
        counts.flops_double += work->flops_double;
        counts.flops_single += work->flops_single;
        counts.flops_half += work->flops_half;
        counts.bytes += work->bytes;
        counts.uncounted += work->uncounted;
        bool is_blind = step->instruction.mask.lanes && !lanes_can_count(step);
        counts.masked_flops += is_blind ? work_flops(work) : 0;
        has_masked_move |= step->instruction.is_masked_move;
        is_counted |= lanes_can_count(step);
    }
    if (has_masked_move && !is_counted)
        counts.masked_flops = counts_flops(&counts);
    return counts;
}

/* A loop's speed depends on where the lines of the instruction caches cut it. */
static void align_like(struct arena *arena, const struct block *block)
{
    uint64_t last = block->end - block->start - 1, top = (uint64_t)arena->top;
    size_t padding = (block->start - top) % 64;
    if (block->start % 32 + last < 32)
        padding = top % 32 + last < 32 ? 0 : -top % 32;
    if (padding > MOST_EXECUTED_PADDING) {
        padding -= 2;
        emit(arena, 0xeb, (uint8_t)padding); /* jmp */
    }
    emit_padding(arena, padding);
}

/* The loop runs as it is. Its counter takes the register's advance between entry and exit. */
static void translate_loop(struct arena *arena, struct block *block, const struct step *first)
{
    int32_t index = (int32_t)(block - arena->blocks);
    const int64_t *counter = &arena->memory->counters[index];
    int number = block->induction.number;
    struct piece piece = added_before(block->start);
    emit_piece(arena, piece);
    emit_with_counter(arena, OPCODE_SUBTRACT_FROM, number, counter);
    piece.loop = index;
    emit_piece(arena, piece);
    align_like(arena, block);
    emit_piece(arena,
               (struct piece){.original = block->start, .kind = PIECE_COPIED, .loop = index});
    for (const struct step *step = first; step; step = step->next)
        emit_copy(arena, step, 0);

    piece.original = block->end;
    if (live_flags_at(block->end)) {
        add_carefully(arena, counter, number, piece);
    } else {
        emit_piece(arena, piece);
        emit_with_counter(arena, OPCODE_ADD_TO, number, counter);
    }
}

static void translate_step(struct arena *arena, struct block *block, const struct step *step)
{
    const struct instruction *instruction = &step->instruction;
    switch (instruction->encoding.form) {
    case FORM_PLAIN:
        emit_copy(arena, step, 0);
        break;
    case FORM_BRANCH:
        emit(arena, 0x0f, 0x80 | instruction->encoding.condition);
        link_to(arena, instruction->target);
        break;
    case FORM_JUMP:
        emit(arena, 0xe9);
        link_to(arena, instruction->target);
        break;
    case FORM_CALL:
        emit_push(arena, step_end(step));
        jump_to(arena, instruction->target);
        block->counts.added_cycles += CALL_CYCLES;
        break;
    default:
        transit_begin(arena, step);
        block->counts.added_cycles += LOOKUP_CYCLES;
    }
}

static void translate_steps(struct arena *arena, struct block *block, const struct step *first)
{
    const struct counts *counts = &block->counts;
    const int64_t *counter = &arena->memory->counters[block - arena->blocks];
    bool matters = counts_flops(counts) || counts->bytes || counts->uncounted ||
                   block->start == block->entry || is_loop(first);
    const struct step *counted_at = matters ? first : NULL;
    while (counted_at && counted_at->live_flags & FLAGS_BUT_CARRY)
        counted_at = counted_at->next;
    if (matters && !counted_at)
        add_carefully(arena, counter, NO_REGISTER, added_before(block->start));
    block->counts.added_cycles = is_loop(first) ? TIGHT_LOOP_CYCLES
                                 : counted_at   ? INCREMENT_CYCLES
                                                : CAREFUL_ADDITION_CYCLES;

    for (const struct step *step = first; step; step = step->next) {
        uint64_t address = step->instruction.address;
        if (step == counted_at) {
            emit_piece(arena, added_before(address));
            emit_increment(arena, counter);
        }
        if (step_has_masked_work(step))
            lanes_count(arena, block, step);
        if (step == counted_at || step == first || step_has_masked_work(step))
            emit_piece(arena,
                       (struct piece){.original = address, .kind = PIECE_COPIED, .loop = NO_LOOP});
        translate_step(arena, block, step);
    }
}

void translate(struct arena *arena, const struct extent *extent, uint64_t seed, bool begins_block)
{
    const struct discovery *found = discover(arena, extent, seed, begins_block);
    size_t first_link = arena->link_count;
    for (size_t i = 0; i < found->count; i++) {
        bool has_masks = lanes_find_work(found->blocks[i]);
        const struct step *first = found->blocks[i], *last = last_step(first);
        struct block *block = arena_add_block(arena, first->instruction.address);
        block->end = step_end(last);
        block->entry = extent->is_function ? extent->start : 0;
        block->function = extent->is_function ? extent->start : seed;
        block->copy = arena->top;
        block->counts = counts_of(first);
        stores_study(block, first, is_loop(first));
        block->induction = has_masks ? (struct induction){0} : find_induction(first);
        if (block->induction.bits)
            translate_loop(arena, block, first);
        else
            translate_steps(arena, block, first);

        enum form form = last->instruction.encoding.form;
        bool is_followed =
            i + 1 < found->count && found->blocks[i + 1]->instruction.address == block->end;
        if ((form == FORM_PLAIN || form == FORM_BRANCH) && !is_followed)
            jump_to(arena, block->end);
    }
    if (found->count)
        resolve_links(arena, first_link);
}
