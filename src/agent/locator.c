#include "agent/locator.h"

#include <string.h>

#include "base/clock.h"
#include "process/procfs.h"

void locator_add_mapping(const struct locator *locator, struct space *space,
                         const struct map_event *map)
{
    struct module *module = modules_for_mapping(locator->modules, space->key, map);
    uint64_t offset = module_kind(module) == MODULE_GENERATED ? map->start : map->offset;
    space_map(space, (struct mapping){map->start, map->end, offset, module});
}

/* Adds what /proc shows and the space lacks; what it has may be of an earlier image, and stays. */
static void ask_proc(const struct locator *locator, struct space *space)
{
    struct buffer text = {0};
    struct map_event map = {.seen_ns = now_ns()};
    proc_read_all(space->key, "maps", &text);
    bool trusted = !locator->sampler->backend->maps_moved(locator->sampler);
    for (char *rest = text.data; trusted && maps_next(&rest, &map);)
        if (!space_find(space, map.start) && !space_find(space, map.end - 1))
            locator_add_mapping(locator, space, &map);
    buffer_free(&text);
}

const struct mapping *locator_mapping_at(const struct locator *locator, struct space *space,
                                         uint64_t address)
{
    if (!space_find(space, address) && locator->sampler->backend->maps_moved &&
        space->asked_proc_in_round != locator->round) {
        space->asked_proc_in_round = locator->round;
        ask_proc(locator, space);
    }
    return space_find(space, address);
}

struct code_point locator_special_point(const struct locator *locator, enum module_kind kind)
{
    return (struct code_point){module_sampled(modules_special(locator->modules, kind)), 0};
}

struct code_point locator_point_in(const struct locator *locator, const struct mapping *mapping,
                                   uint64_t address)
{
    if (!mapping)
        return locator_special_point(locator, MODULE_UNKNOWN);
    return (struct code_point){module_sampled(mapping->module),
                               (int64_t)(address - mapping->start + mapping->offset)};
}

struct code_point locator_point_at(const struct locator *locator, struct space *space,
                                   uint64_t address)
{
    return locator_point_in(locator, locator_mapping_at(locator, space, address), address);
}

bool locator_is_firns(const struct locator *locator, const struct mapping *mapping)
{
    return mapping && module_is_firns(mapping->module, locator->counts_flops);
}

/* Turns an address in the counted copy into that of the code that was copied. False if the
 * registers there are not the original's, so that nothing can be unwound from it. */
static bool unwind_copy(const struct space *space, uint64_t *pc)
{
    const struct piece *piece = space_find_piece(space, *pc);
    if (piece && (piece->kind == PIECE_IN_TRANSIT || piece->spilled))
        return false;
    *pc = piece ? piece_original(piece, *pc) : *pc;
    return true;
}

void sample_leave_copy(const struct space *space, struct sample *sample)
{
    const struct piece *piece = space_find_piece(space, sample->pc);
    if (piece)
        sample->pc = piece_original(piece, sample->pc);
    if (sample->snapshot && !unwind_copy(space, &sample->snapshot->registers[REGISTER_PC])) {
        free(sample->snapshot);
        sample->snapshot = NULL;
    }
}

static void add_frame(struct native_stack *stack, struct code_point point,
                      struct native_frame frame)
{
    stack->points[stack->depth] = point;
    stack->frames[stack->depth++] = frame;
}

void locator_unwind(const struct locator *locator, struct space *space, const struct sample *sample,
                    struct native_stack *stack)
{
    const struct snapshot *snapshot = sample->snapshot;
    struct unwind_frame frame = {
        .stack_address = snapshot->registers[REGISTER_SP],
        .stack = snapshot->stack,
        .stack_size = snapshot->size,
    };
    memcpy(frame.registers, snapshot->registers, sizeof frame.registers);

    stack->depth = 0;
    if (sample->in_kernel)
        add_frame(stack, locator_special_point(locator, MODULE_KERNEL), (struct native_frame){0});
    enum unwind_result step = UNWIND_CALLER;
    for (size_t seen = stack->depth; step == UNWIND_CALLER && seen < MOST_NATIVE_FRAMES; seen++) {
        /* A signal's handler may have interrupted the copy. */
        if (!frame.after_call && !unwind_copy(space, &frame.registers[REGISTER_PC]))
            break;
        uint64_t address = frame.registers[REGISTER_PC] - frame.after_call;
        const struct mapping *mapping = locator_mapping_at(locator, space, address);
        if (!mapping && stack->depth > 0)
            break;
        if (!locator_is_firns(locator, mapping))
            add_frame(stack, locator_point_in(locator, mapping, address),
                      (struct native_frame){mapping ? mapping->module : NULL, address,
                                            frame.registers[REGISTER_SP]});
        step = mapping ? module_unwind(mapping->module, address - mapping->start + mapping->offset,
                                       &frame)
                       : UNWIND_CUT;
    }
    stack->is_cut = step != UNWIND_OUTERMOST;
}
