/* Names the journal's addresses, one module at a time. No name is better than a wrong one. */
#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "ingest/draft.h"
#include "symbols/demangle.h"
#include "symbols/names.h"
#include "symbols/unoptimised.h"

struct function_key {
    int64_t module;
    uint64_t start;
};

/* A location, in the order in which they are named: by module, then by offset. */
struct sorted_location {
    struct location_key key;
    int64_t row;
};

struct attribution {
    struct draft *draft;
    struct run *run;
    struct map functions; /* struct function_key, in the order of the functions table */

    /* The module in hand. */
    struct module_row *module;
    struct draft_module *facts;
    struct binary *binary;
    struct names names;
};

static struct binary *open_if_same(const char *path, const struct module_record *record)
{
    struct error ignored;
    struct binary *binary = binary_open(path, &ignored);
    if (binary && (record->build_id ? text_equal(binary_build_id(binary), record->build_id)
                                    : binary_is(binary, record->size, record->mtime_ns)))
        return binary;
    binary_close(binary);
    return NULL;
}

struct binary *draft_open_binary(const struct draft *draft, int64_t module)
{
    const struct module_record *record = &draft->modules.items[module].record;
    if (record->kind != MODULE_FILE || !draft->options->opens_files)
        return NULL;
    pid_t holder = draft->options->holder;
    struct binary *held = NULL;
    if (holder && record->held_fd)
        held = open_if_same(path_of("/proc/%d/fd/%" PRId64, holder, record->held_fd).text, record);
    return held ? held : open_if_same(record->path, record);
}

static void open_binary(struct attribution *at, bool sampled)
{
    const struct module_record *record = &at->facts->record;
    at->binary = draft_open_binary(at->draft, at->module->id);

    struct error err;
    if (!at->binary) {
        at->module->problem =
            pool_printf(&at->run->strings,
                        "'%s' is gone, unreadable or no longer the file that ran", record->path);
        if (sampled)
            run_degrade(at->run, DEGRADED_MODULE_CHANGED, "%s, so its code is shown as offsets",
                        at->module->problem);
    } else if (names_load(&at->names, at->binary, record->path, &err) < 0) {
        at->module->problem = pool_printf(&at->run->strings, "'%s': %s", record->path, err.text);
    }
    at->facts->binary_mtime_ns = at->binary ? binary_mtime_ns(at->binary) : 0;
}

static void open_module(struct attribution *at, int64_t module, bool sampled)
{
    at->module = &at->run->pivot.modules.items[module];
    at->facts = &at->draft->modules.items[module];
    int64_t kind = at->facts->record.kind;
    if (kind != MODULE_FILE && kind != MODULE_GENERATED)
        return;
    if (!at->draft->options->opens_files) {
        at->module->problem = "its file was not opened, as the run was recorded elsewhere";
        run_degrade(at->run, DEGRADED_NAMES_WITHHELD,
                    "the run has no names yet and was not recorded by you in this directory, so "
                    "its code is shown as offsets");
    } else if (kind == MODULE_GENERATED) {
        symtab_load_jit_map(&at->names.symtab, at->module->path, at->facts->record.mtime_ns);
    } else {
        open_binary(at, sampled);
    }
}

static void close_module(struct attribution *at)
{
    names_free(&at->names);
    binary_close(at->binary);
    at->binary = NULL;
}

static int by_address(const void *a, const void *b)
{
    return COMPARE(((const struct place *)a)->address, ((const struct place *)b)->address);
}

/* Resolves the places in order of address, and then finds each location's result by its address. */
static void resolve_lines(struct attribution *at, const struct sorted_location *locations,
                          size_t count)
{
    struct place *places = memory_new(count, sizeof *places);
    for (size_t i = 0; i < count; i++)
        places[i].address = draft_location_at(at->draft, locations[i].row)->place.address;
    qsort(places, count, sizeof *places, by_address);
    struct error err;
    if (debug_info_resolve(at->names.dwarf, places, count, &at->run->strings, &err) < 0)
        at->module->problem =
            pool_printf(&at->run->strings, "'%s': %s", at->module->path, err.text);
    for (size_t i = 0; i < count; i++) {
        struct place *place = &draft_location_at(at->draft, locations[i].row)->place;
        struct place *found =
            &places[array_count_below(places, count, sizeof *places, place->address)];
        *place = *found;
        *found = (struct place){.address = place->address};
    }
    for (size_t i = 0; i < count; i++)
        array_free(&places[i].scopes);
    free(places);
}

static struct function_row named_function(struct attribution *at, const struct symbol *symbol)
{
    struct pool *strings = &at->run->strings;
    bool generated = at->facts->record.kind == MODULE_GENERATED;
    return (struct function_row){
        .name = generated ? pool_add(strings, symbol->name) : demangle_name(strings, symbol->name),
        .signature = generated ? NULL : demangle_signature(strings, symbol->name),
        .resolution = at->names.stripped ? RESOLUTION_SYMBOL : RESOLUTION_FUNCTION,
        .file = pool_add(strings, symbol->file),
    };
}

static struct function_row nameless_function(struct attribution *at, uint64_t start)
{
    if (at->binary && binary_plt_at(at->binary, start))
        return (struct function_row){.name = PLT_STUBS, .resolution = RESOLUTION_FUNCTION};
    struct function_row row = {.name = at->module->path, .resolution = RESOLUTION_UNRESOLVED};
    if (at->facts->record.kind == MODULE_GENERATED)
        row.name = GENERATED_CODE;
    else if (at->facts->record.kind == MODULE_FILE)
        row.name =
            pool_printf(&at->run->strings, "%s+0x%" PRIx64, path_base(at->module->path), start);
    return row;
}

static struct function_row *function_around(struct attribution *at, uint64_t address)
{
    const struct symbol *symbol = symtab_find(&at->names.symtab, address);
    const struct extent *plt = at->binary ? binary_plt_at(at->binary, address) : NULL;
    struct extent extent;
    if (symbol)
        extent = (struct extent){symbol->start, symbol->size};
    else if (plt)
        extent = *plt;
    else if (!at->binary || !binary_function_extent(at->binary, address, &extent))
        extent = (struct extent){.start = at->facts->record.kind == MODULE_FILE ? address : 0};

    bool added;
    struct function_key key = {at->module->id, extent.start};
    int64_t id = map_intern(&at->functions, &key, &added);
    if (added) {
        struct function_row row =
            symbol ? named_function(at, symbol) : nameless_function(at, extent.start);
        row.id = id;
        row.module = at->module->id;
        row.address = (int64_t)extent.start;
        row.size = (int64_t)extent.size;
        *array_push(&at->run->pivot.functions) = row;
    }
    return &at->run->pivot.functions.items[id];
}

/* DWARF raises a function's resolution, and names what the symbol table could not. */
static void refine_function(struct function_row *function, const struct inline_scope *outermost)
{
    if (text_equal(function->resolution, RESOLUTION_LINE) || !outermost->file.path)
        return;
    bool nameless = text_equal(function->resolution, RESOLUTION_UNRESOLVED);
    if (nameless && !outermost->name)
        return;
    if (outermost->name && (nameless || text_equal(function->name, ANONYMOUS_REGION) ||
                            text_equal(function->name, "MAIN__")))
        function->name = outermost->name;
    function->resolution = RESOLUTION_LINE;
    function->file =
        outermost->declared_in.path ? outermost->declared_in.path : outermost->file.path;
    function->line = outermost->declared_line;
}

/* Unpacking the debug file of a library such as libc takes longer than all the rest of a report,
 * so one that holds too few samples to be ranked gets names but no lines. */
static bool worth_reading_lines(const struct attribution *at, int64_t samples)
{
    return at->names.dwarf && (at->names.dwarf == at->binary ||
                               (double)samples >= at->run->manifest.thresholds.floor_samples);
}

static void survey_code(struct attribution *at, const struct sorted_location *locations,
                        size_t count)
{
    const struct pivot *pivot = &at->run->pivot;
    double *samples = memory_new(pivot->functions.count, sizeof *samples);
    for (size_t i = 0; i < count; i++)
        samples[function_at(pivot, locations[i].row)] +=
            (double)draft_location_at(at->draft, locations[i].row)->samples;
    array_each (function, &pivot->functions) {
        struct extent extent = {(uint64_t)function->address, (uint64_t)function->size};
        if (samples[function->id] > 0)
            function->is_unoptimised = looks_unoptimised(at->binary, extent);
        if (samples[function->id] >= at->run->manifest.thresholds.floor_samples)
            draft_survey_loops(at->draft, at->binary, function);
    }
    free(samples);
}

static void attribute_module(struct attribution *at, const struct sorted_location *locations,
                             size_t count)
{
    int64_t samples = 0;
    for (size_t i = 0; i < count; i++)
        samples += draft_location_at(at->draft, locations[i].row)->samples;
    open_module(at, locations->key.module, samples > 0);
    for (size_t i = 0; i < count; i++) {
        uint64_t *address = &draft_location_at(at->draft, locations[i].row)->place.address;
        *address = (uint64_t)locations[i].key.offset;
        if (at->binary)
            binary_address_at(at->binary, *address, address);
    }
    if (worth_reading_lines(at, samples))
        resolve_lines(at, locations, count);
    if (at->binary && at->module->problem && samples > 0)
        run_degrade(at->run, DEGRADED_DEBUG_INFO_UNREADABLE, "%s", at->module->problem);

    for (size_t i = 0; i < count; i++) {
        struct draft_location *location = draft_location_at(at->draft, locations[i].row);
        struct place *place = &location->place;
        struct function_row *function = function_around(at, place->address);
        function->producer = function->producer ? function->producer : place->producer;
        if (place->scopes.count)
            refine_function(function, place->scopes.items);
        if (location->key.somewhere_calling)
            array_free(&place->scopes);
        at->run->pivot.locations.items[locations[i].row] = (struct location_row){
            .id = locations[i].row,
            .function = function->id,
            .address = (int64_t)place->address,
            .loop = NO_ROW,
            .callee = location->callee,
        };
    }
    if (at->binary)
        survey_code(at, locations, count);
    close_module(at);
}

/* The journal has the names, and each offset holds its line. */
static void attribute_python(struct attribution *at, const struct sorted_location *sorted)
{
    struct pivot *pivot = &at->run->pivot;
    struct draft_module *module = &at->draft->modules.items[sorted->key.module];
    int64_t start = sorted->key.offset & ~PYTHON_LINE_MASK;
    const struct draft_python_function *known =
        map_find(&at->draft->python_functions, (int64_t[]){sorted->key.module, start});
    const char *file = known && known->first_line ? module->record.path : NULL;
    bool added;
    struct function_key key = {sorted->key.module, (uint64_t)start};
    int64_t id = map_intern(&at->functions, &key, &added);
    if (added)
        *array_push(&pivot->functions) = (struct function_row){
            .id = id,
            .module = key.module,
            .name = known ? known->name : "[unnamed]",
            .signature = known ? known->qualified_name : NULL,
            .resolution = file ? RESOLUTION_LINE : RESOLUTION_FUNCTION,
            .address = start,
            .file = file,
            .line = known ? known->first_line : 0,
        };
    const struct function_row *function = &pivot->functions.items[id];
    if (file)
        *array_push(&draft_location_at(at->draft, sorted->row)->place.scopes) =
            (struct inline_scope){
                .name = function->name,
                .declared_in.path = file,
                .declared_line = (int)function->line,
                .file.path = file,
                .line = (int)(sorted->key.offset & PYTHON_LINE_MASK),
            };
    pivot->locations.items[sorted->row] =
        (struct location_row){sorted->row, id, sorted->key.offset, NO_ROW};
    module->binary_mtime_ns = module->record.mtime_ns;
}

static void add_scope_rows(struct attribution *at)
{
    struct pivot *pivot = &at->run->pivot;
    array_each (location, &pivot->locations) {
        const struct place *place = &draft_location_at(at->draft, location->id)->place;
        array_each (scope, &place->scopes) {
            int64_t depth = scope - place->scopes.items;
            const char *name =
                depth ? scope->name : pivot->functions.items[location->function].name;
            *array_push(&pivot->scopes) = (struct scope_row){
                location->id, depth, name ? name : "[unnamed]", scope->file.path, scope->line};
        }
    }
}

static int by_module_and_offset(const void *a_pointer, const void *b_pointer)
{
    const struct location_key *a = a_pointer, *b = b_pointer;
    if (a->module != b->module)
        return COMPARE(a->module, b->module);
    /* Of the locations at one address only the first gets its lines. */
    return a->offset != b->offset ? COMPARE(a->offset, b->offset)
                                  : COMPARE(!!a->somewhere_calling, !!b->somewhere_calling);
}

void draft_attribute(struct draft *draft)
{
    struct attribution at = {
        .draft = draft, .run = draft->run, .functions = SET_OF(struct function_key)};
    ARRAY(struct sorted_location) sorted = {0};
    map_each (struct draft_location, location, &draft->locations) {
        int64_t id = (int64_t)map_index(&draft->locations, location);
        *array_push(&sorted) = (struct sorted_location){location->key, id};
        *array_push(&draft->run->pivot.locations) = (struct location_row){id, NO_ROW};
    }
    array_sort(&sorted, by_module_and_offset);
    for (size_t first = 0, end = 0; first < sorted.count; first = end) {
        while (end < sorted.count && sorted.items[end].key.module == sorted.items[first].key.module)
            end++;
        if (draft->modules.items[sorted.items[first].key.module].record.kind != MODULE_PYTHON)
            attribute_module(&at, sorted.items + first, end - first);
        else
            for (size_t i = first; i < end; i++)
                attribute_python(&at, &sorted.items[i]);
    }
    add_scope_rows(&at);
    array_free(&sorted);
    map_free(&at.functions);
}
