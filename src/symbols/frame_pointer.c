/* Mostly the function's code tells where its frame pointer is. After alloca or realignment it only
 * gives a range, in which the frames of calls that have long returned may lie too.
 *
 * Such a stale frame gives itself away further up. Its chain of callers joins the live stack at a
 * return address that a later call has overwritten, and that call is of another function. */
#include "symbols/frame_pointer.h"

#include "base/map.h"
#include "base/memory.h"
#include "symbols/calls.h"
#include "symbols/frame_depth.h"

enum {
    FRAME_ALIGNMENT = 16,
    MAX_TAIL_CALLS = 16, /* that are followed from one call */
    MAX_STEPS = 4096,    /* in all chains of one search */
    LOWEST_CODE_ADDRESS = 1 << 16,
    ADDRESS_BITS = 47,
};

struct known_site {
    uint64_t key; /* an address */
    struct frame_depth depth;
    bool only_called_directly; /* its function; not looked into where the depth is exact */
};

struct frame_finder {
    const struct binary *binary;
    struct unwind_table *table;
    struct calls *calls; /* opened for the first search */
    struct map sites;    /* struct known_site */
};

/* What a return address says of the function that is to return there. */
enum evidence {
    REFUTED,
    FOREIGN,  /* it lies in another module, if it is a return address at all */
    POSSIBLE, /* it follows a call through a pointer */
    CONFIRMED,
};

struct search {
    struct frame_finder *finder;
    const struct unwind_frame *frame;
    uint64_t address, function;
    uint64_t bias; /* from the binary's addresses to the process's */
    bool only_called_directly;
    int steps_left;
};

struct frame_finder *frame_finder_open(const struct binary *binary, struct unwind_table *table)
{
    struct frame_finder *finder = memory_new(1, sizeof *finder);
    *finder = (struct frame_finder){binary, table, .sites = MAP_OF(struct known_site)};
    return finder;
}

void frame_finder_close(struct frame_finder *finder)
{
    if (!finder)
        return;
    calls_close(finder->calls);
    map_free(&finder->sites);
    free(finder);
}

bool frame_lacks_pointer(struct unwind_table *table, uint64_t address,
                         const struct unwind_frame *frame)
{
    return !frame->registers[FRAME_POINTER] && unwind_hangs_on(table, address, FRAME_POINTER);
}

/* Whether a call leads to the function, at once or through tail calls. */
static enum evidence leads_to(struct calls *calls, struct destination to, uint64_t function)
{
    if (!to.function)
        return to.import ? REFUTED : POSSIBLE;
    uint64_t reached[MAX_TAIL_CALLS] = {to.function};
    enum evidence evidence = REFUTED;
    for (size_t next = 0, count = 1; next < count; next++) {
        if (reached[next] == function)
            return CONFIRMED;
        struct departures departures = calls_departures(calls, reached[next]);
        array_each (jump, &departures.jumps) {
            if (jump->to.function && count < MAX_TAIL_CALLS)
                reached[count++] = jump->to.function;
            else if (!jump->to.import)
                evidence = POSSIBLE;
        }
    }
    return evidence;
}

/* Also finds the function that the return address lies in, unless it is foreign. */
static enum evidence weigh_return(const struct search *search, uint64_t return_address,
                                  uint64_t callee, struct extent *caller)
{
    const struct frame_finder *finder = search->finder;
    uint64_t address = return_address - search->bias;
    if (return_address < LOWEST_CODE_ADDRESS || return_address >> ADDRESS_BITS ||
        return_address - search->frame->stack_address < search->frame->stack_size)
        return REFUTED;
    if (!binary_function_extent(finder->binary, address - 1, caller))
        return FOREIGN;
    struct destination to;
    return calls_before(finder->calls, address, &to) ? leads_to(finder->calls, to, callee)
                                                     : REFUTED;
}

static enum unwind_result step_with(const struct search *search, uint64_t pointer,
                                    struct unwind_frame *caller)
{
    struct unwind_frame frame = *search->frame;
    frame.registers[FRAME_POINTER] = pointer;
    enum unwind_result result = unwind_step(search->finder->table, search->address, &frame);
    if (result == UNWIND_CALLER)
        *caller = frame;
    return result;
}

/* Follows the callers for as long as they are in this module, and tells where their frames end. */
static enum evidence weigh_chain(struct search *search, struct unwind_frame frame,
                                 uint64_t function, uint64_t *end)
{
    while (search->steps_left-- > 0) {
        uint64_t address = frame.registers[REGISTER_PC] - 1 - search->bias;
        enum unwind_result result = unwind_step(search->finder->table, address, &frame);
        *end = frame.registers[REGISTER_SP];
        if (result != UNWIND_CALLER)
            return result == UNWIND_OUTERMOST ? CONFIRMED : POSSIBLE;
        struct extent caller;
        enum evidence link = weigh_return(search, frame.registers[REGISTER_PC], function, &caller);
        if (link == REFUTED || link == FOREIGN)
            return link == FOREIGN ? CONFIRMED : REFUTED;
        function = caller.start;
    }
    return POSSIBLE;
}

/* The frame pointer points to its caller's, and the return address follows. */
static enum evidence weigh_pointer(struct search *search, uint64_t pointer, uint64_t *chain_end)
{
    uint64_t return_address;
    const struct unwind_frame *frame = search->frame;
    memcpy(&return_address, (const char *)frame->stack + (pointer + 8 - frame->stack_address), 8);
    struct extent function;
    enum evidence first = weigh_return(search, return_address, search->function, &function);
    if (first != CONFIRMED && search->only_called_directly)
        return REFUTED;
    if (first == REFUTED || first == FOREIGN)
        return first;
    struct unwind_frame caller;
    if (step_with(search, pointer, &caller) != UNWIND_CALLER ||
        caller.registers[REGISTER_PC] != return_address)
        return REFUTED;
    enum evidence rest = weigh_chain(search, caller, function.start, chain_end);
    return rest < first ? rest : first;
}

/* The one value in the range that can be the frame pointer, or 0. */
static uint64_t search_range(struct search *search, struct frame_depth depth)
{
    const struct unwind_frame *frame = search->frame;
    uint64_t top = frame->registers[REGISTER_SP], last = top + (uint64_t)depth.most;
    uint64_t pointer = top + (uint64_t)depth.least;
    pointer += -pointer % FRAME_ALIGNMENT;
    size_t counts[CONFIRMED + 1] = {0};
    uint64_t found[CONFIRMED + 1] = {0}, callers_end = 0;
    while (pointer <= last && pointer - frame->stack_address < frame->stack_size &&
           frame->stack_size - (pointer - frame->stack_address) >= FRAME_ALIGNMENT) {
        uint64_t chain_end = 0;
        enum evidence evidence = weigh_pointer(search, pointer, &chain_end);
        /* In a recursion the callers of a confirmed frame are confirmed too, but are no rivals. */
        if (evidence != CONFIRMED || pointer >= callers_end) {
            counts[evidence]++;
            found[evidence] = pointer;
            callers_end = evidence == CONFIRMED ? chain_end : callers_end;
        }
        pointer += FRAME_ALIGNMENT;
    }
    if (counts[CONFIRMED] + counts[POSSIBLE] > 1)
        return 0;
    if (counts[CONFIRMED])
        return found[CONFIRMED];
    /* The true one is never refuted, so in a range that was seen whole the last one left is it. */
    bool is_last_left = pointer > last && counts[POSSIBLE] + counts[FOREIGN] == 1;
    return is_last_left ? found[counts[POSSIBLE] ? POSSIBLE : FOREIGN] : 0;
}

static const struct known_site *study_site(struct frame_finder *finder, uint64_t address,
                                           uint64_t function)
{
    bool added;
    struct known_site *site = map_add(&finder->sites, &address, &added);
    if (!added)
        return site;
    site->depth = frame_depth_at(finder->binary, address);
    if (site->depth.least != site->depth.most) {
        if (!finder->calls)
            finder->calls = calls_open(finder->binary);
        site->only_called_directly = calls_are_only_way_to(finder->calls, function);
    }
    return site;
}

enum unwind_result frame_finder_step(struct frame_finder *finder, uint64_t address,
                                     struct unwind_frame *frame)
{
    struct extent function;
    if (!binary_is_x86_64(finder->binary) ||
        !binary_function_extent(finder->binary, address, &function))
        return UNWIND_CUT;
    const struct known_site *site = study_site(finder, address, function.start);
    struct search search = {
        .finder = finder,
        .frame = frame,
        .address = address,
        .function = function.start,
        .bias = frame->registers[REGISTER_PC] - frame->after_call - address,
        .only_called_directly = site->only_called_directly,
        .steps_left = MAX_STEPS,
    };
    uint64_t pointer = site->depth.least == site->depth.most
                           ? frame->registers[REGISTER_SP] + (uint64_t)site->depth.least
                           : search_range(&search, site->depth);
    return pointer ? step_with(&search, pointer, frame) : UNWIND_CUT;
}
