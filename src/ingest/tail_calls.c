/* A function that ends in a jump to a library leaves no frame on the stack. Its caller's call
 * instruction still names it, so this puts it back, and names the callee of each such call. */
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "ingest/draft.h"
#include "symbols/calls.h"
#include "symbols/demangle.h"
#include "symbols/names.h"

enum {
    MAX_ROUTE_HOPS = 4,
    MAX_FOLLOWED_JUMPS = 256, /* from one call */
};

/* One way out of a module: each hop is a function and the jump by which it leaves. */
struct route {
    struct hop {
        uint64_t function, jump; /* the jump is 0 if unknown */
    } hops[MAX_ROUTE_HOPS];
    size_t length;
    const char *import; /* NULL if unknown */
};

/* Of the routes from one function, those that fit the frame below best, and what they share. */
struct search {
    struct calls *calls;
    const char *arrival; /* the symbol of the frame below, or NULL */
    struct route path, agreed;
    bool agreed_fits;
    int jumps_left;
};

/* Each part is read when it is first needed. */
struct module_code {
    struct binary *binary;
    struct calls *calls;
    struct names names;
    bool tried_binary, tried_calls, tried_names;
};

/* A call whose next frame is in another module. */
struct crossing {
    struct crossing_key {
        int64_t caller, callee; /* locations */
    } key;
    int64_t lost[MAX_ROUTE_HOPS]; /* the locations between them */
    size_t lost_count;
};

struct frame_key {
    int64_t parent, location;
};

struct restoring {
    struct draft *draft;
    struct module_code *modules;
    struct map crossings; /* struct crossing */
    struct map frames;    /* struct frame_key, in the order of the new table */
};

/* Imports that end up in a function of another name. */
static const struct {
    const char *imports, *arrival;
} aliases[] = {
    {"memcpy __memcpy_chk __memmove_chk", "memmove"},
    {"memmove", "memcpy"},
    {"__memset_chk", "memset"},
    {"bcmp", "memcmp"},
    {"_Zdl* _Zda*", "free"},
};

/* As "memset" is in "__memset_avx2_unaligned". */
static bool has_word(const char *symbol, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = symbol; (at = strstr(at, word)); at++)
        if ((at == symbol || at[-1] == '_') && strchr("_.@", at[length]))
            return true;
    return false;
}

static bool leads_to(const char *import, const char *arrival)
{
    if (!import || !arrival)
        return false;
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (text_matches_any(import, aliases[i].imports) && has_word(arrival, aliases[i].arrival))
            return true;
    return has_word(arrival, import);
}

/* Keeps the hops up to the function in which the two part. */
static void keep_common(struct route *agreed, const struct route *other)
{
    size_t last = 0;
    while (last + 1 < agreed->length && last + 1 < other->length &&
           agreed->hops[last].jump == other->hops[last].jump)
        last++;
    agreed->length = last + 1;
    if (agreed->hops[last].jump != other->hops[last].jump)
        agreed->hops[last].jump = 0;
    if (!agreed->import || !text_equal(agreed->import, other->import))
        agreed->import = NULL;
}

static void weigh_path(struct search *search, const char *import)
{
    bool fits = leads_to(import, search->arrival);
    search->path.import = import;
    if (!search->agreed.length || fits > search->agreed_fits) {
        search->agreed = search->path;
        search->agreed_fits = fits;
    } else if (fits == search->agreed_fits) {
        keep_common(&search->agreed, &search->path);
    }
}

static bool passes_through(const struct route *route, uint64_t function)
{
    for (size_t i = 0; i < route->length; i++)
        if (route->hops[i].function == function)
            return true;
    return false;
}

static void follow(struct search *search, uint64_t function)
{
    struct route *path = &search->path;
    if (passes_through(path, function)) /* a cold part jumps back */
        return;
    struct departures departures = calls_departures(search->calls, function);
    struct hop *hop = &path->hops[path->length++];
    *hop = (struct hop){function};
    if (departures.is_partial)
        weigh_path(search, NULL);
    array_each (jump, &departures.jumps) {
        if (--search->jumps_left < 0)
            break;
        hop->jump = jump->address;
        if (jump->to.function && !jump->to.import && path->length < MAX_ROUTE_HOPS)
            follow(search, jump->to.function);
        else
            weigh_path(search, jump->to.import);
    }
    path->length--;
}

static struct route find_route(struct calls *calls, uint64_t function, const char *arrival)
{
    struct search search = {calls, arrival, .jumps_left = MAX_FOLLOWED_JUMPS};
    follow(&search, function);
    return search.jumps_left < 0 ? (struct route){{{function}}, .length = 1} : search.agreed;
}

/* NULL if the location's file cannot be read. */
static struct module_code *code_at(struct restoring *restoring, struct location_key location,
                                   uint64_t *address)
{
    struct module_code *code = &restoring->modules[location.module];
    if (!code->tried_binary)
        code->binary = draft_open_binary(restoring->draft, location.module);
    code->tried_binary = true;
    return code->binary && binary_address_at(code->binary, (uint64_t)location.offset, address)
               ? code
               : NULL;
}

static const char *symbol_at(struct restoring *restoring, struct location_key location)
{
    uint64_t address;
    struct module_code *code = code_at(restoring, location, &address);
    if (!code)
        return NULL;
    struct error ignored;
    if (!code->tried_names)
        names_load(&code->names, code->binary,
                   restoring->draft->modules.items[location.module].record.path, &ignored);
    code->tried_names = true;
    const struct symbol *symbol = symtab_find(&code->names.symtab, address);
    return symbol ? symbol->name : NULL;
}

static const char *callee_name(struct restoring *restoring, const char *import)
{
    return import ? demangle_name(&restoring->draft->run->strings, import) : NULL;
}

static void locate_route(struct restoring *restoring, int64_t module, const struct route *route,
                         struct crossing *crossing)
{
    struct map *locations = &restoring->draft->locations;
    for (size_t i = 0; i < route->length; i++) {
        const struct hop *hop = &route->hops[i];
        uint64_t offset;
        if (!binary_offset_of(restoring->modules[module].binary,
                              hop->jump ? hop->jump : hop->function, &offset))
            return;
        const char *callee = i + 1 == route->length ? callee_name(restoring, route->import) : NULL;
        struct location_key key = {module, (int64_t)offset};
        if (!hop->jump)
            key.somewhere_calling = callee ? callee : "";
        struct draft_location *location = map_add(locations, &key, NULL);
        location->callee = callee;
        crossing->lost[crossing->lost_count++] = (int64_t)map_index(locations, location);
    }
}

static void study_crossing(struct restoring *restoring, struct crossing *crossing)
{
    struct location_key caller = draft_location_at(restoring->draft, crossing->key.caller)->key;
    uint64_t address;
    struct module_code *code = code_at(restoring, caller, &address);
    if (!code)
        return;
    if (!code->tried_calls)
        code->calls = calls_open(code->binary);
    code->tried_calls = true;
    struct destination to;
    if (!code->calls || !calls_before(code->calls, address + 1, &to))
        return;
    draft_location_at(restoring->draft, crossing->key.caller)->callee =
        callee_name(restoring, to.import);
    if (!to.function)
        return;
    const char *arrival =
        symbol_at(restoring, draft_location_at(restoring->draft, crossing->key.callee)->key);
    struct route route = find_route(code->calls, to.function, arrival);
    /* A library calls its own exports through the PLT, where another library may replace them. */
    if (!to.import || (!leads_to(to.import, arrival) && leads_to(route.import, arrival)))
        locate_route(restoring, caller.module, &route, crossing);
}

/* NULL where the call stays in its module, or enters the kernel. */
static const struct crossing *crossing_of(struct restoring *restoring, struct crossing_key key)
{
    int64_t module = draft_location_at(restoring->draft, key.callee)->key.module;
    if (module == draft_location_at(restoring->draft, key.caller)->key.module ||
        restoring->draft->modules.items[module].record.kind == MODULE_KERNEL)
        return NULL;
    bool added;
    struct crossing *crossing = map_add(&restoring->crossings, &key, &added);
    if (added)
        study_crossing(restoring, crossing);
    return crossing;
}

static int64_t frame_under(struct restoring *restoring, int64_t parent, int64_t location)
{
    struct frame_key key = {parent, location};
    return map_intern(&restoring->frames, &key, NULL);
}

static void rebuild_frames(struct restoring *restoring, struct pivot *pivot)
{
    int64_t *new_rows = memory_new(pivot->frames.count, sizeof *new_rows);
    array_each (frame, &pivot->frames) {
        int64_t parent = NO_ROW;
        if (frame->parent != NO_ROW) {
            struct crossing_key key = {pivot->frames.items[frame->parent].location,
                                       frame->location};
            const struct crossing *crossing = crossing_of(restoring, key);
            parent = new_rows[frame->parent];
            for (size_t i = 0; crossing && i < crossing->lost_count; i++)
                parent = frame_under(restoring, parent, crossing->lost[i]);
        }
        new_rows[frame->id] = frame_under(restoring, parent, frame->location);
    }
    pivot->frames.count = 0;
    map_each (struct frame_key, frame, &restoring->frames)
        *array_push(&pivot->frames) = (struct frame_row){
            (int64_t)map_index(&restoring->frames, frame), frame->parent, frame->location};
    array_each (stack, &pivot->stacks)
        stack->frame = new_rows[stack->frame];
    free(new_rows);
}

void draft_restore_tail_calls(struct draft *draft)
{
    struct restoring restoring = {
        .draft = draft,
        .modules = memory_new(draft->modules.count, sizeof *restoring.modules),
        .crossings = MAP_OF(struct crossing),
        .frames = SET_OF(struct frame_key),
    };
    rebuild_frames(&restoring, &draft->run->pivot);
    for (size_t i = 0; i < draft->modules.count; i++) {
        names_free(&restoring.modules[i].names);
        calls_close(restoring.modules[i].calls);
        binary_close(restoring.modules[i].binary);
    }
    free(restoring.modules);
    map_free(&restoring.crossings);
    map_free(&restoring.frames);
}
