#include "analysis/profile/contexts.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "symbols/demangle.h"

struct function_traits {
    enum runtime runtime;
    enum purpose purpose;
    bool is_runtime;
};

struct source_place place_of_location(const struct pivot *pivot, int64_t location)
{
    if (location == NO_ROW)
        return (struct source_place){0};
    struct source_place place = {pivot->functions.items[function_at(pivot, location)].name};
    size_t at = array_count_below(pivot->scopes.items, pivot->scopes.count,
                                  sizeof *pivot->scopes.items, (uint64_t)location);
    for (; at < pivot->scopes.count && pivot->scopes.items[at].location == location; at++) {
        const struct scope_row *scope = &pivot->scopes.items[at];
        if (scope->file && scope->line > 0 && !is_system_header(scope->file))
            place = (struct source_place){scope->name, scope->file, scope->line};
    }
    return place;
}

void place_add_text(struct buffer *text, struct source_place place)
{
    if (place.function)
        buffer_printf(text, "`%s`", place.function);
    else
        buffer_add_text(text, "code whose callers are unknown");
    if (place.file)
        buffer_printf(text, " (`%s:%" PRId64 "`)", path_base(place.file), place.line);
}

/* The outermost name tells the purpose: a condition variable also takes a lock. */
static void enter(struct context *context, enum runtime runtime, enum purpose purpose)
{
    if (!context->runtime || runtime == RUNTIME_MPI_IO)
        context->runtime = runtime;
    if (!context->purpose)
        context->purpose = purpose;
}

static void enter_users_code(struct context *context, const struct pivot *pivot, int64_t location,
                             struct function_traits traits)
{
    bool has_line = place_of_location(pivot, location).file;
    const char *name = pivot->functions.items[function_at(pivot, location)].name;
    if (context->entry == NO_ROW && !text_equal(name, "_start"))
        context->entry = (int32_t)function_at(pivot, location);
    /* The name tells where a large frame has cut the runtime off the stack. */
    if (context->runtime == RUNTIME_OPENMP ||
        (context->site == NO_ROW && text_ends_with(name, REGION_SUFFIX))) {
        context->region =
            context->region == NO_ROW ? (int32_t)function_at(pivot, location) : context->region;
        context->runtime = RUNTIME_NONE;
        context->purpose = PURPOSE_NONE;
    }
    /* A library without lines counts for its caller, and so does one that MPI has called. */
    if (has_line ||
        !(context->site_has_line || context->runtime || context->purpose || traits.purpose))
        *context = (struct context){(int32_t)location, context->region, context->entry,
                                    .site_has_line = has_line, .is_in_pool = context->is_in_pool};
    else
        enter(context, RUNTIME_NONE, traits.purpose);
}

struct context *contexts_of(const struct pivot *pivot)
{
    struct context *contexts = memory_new(pivot->frames.count, sizeof *contexts);
    struct function_traits *functions = memory_new(pivot->functions.count, sizeof *functions);
    array_each (function, &pivot->functions)
        functions[function->id] =
            (struct function_traits){runtime_of(pivot, function->id), purpose_of(function->name),
                                     is_runtime(pivot, function->id)};
    array_each (frame, &pivot->frames) {
        const struct location_row *location = &pivot->locations.items[frame->location];
        struct function_traits traits = functions[location->function];
        struct context *context = &contexts[frame->id];
        *context = frame->parent == NO_ROW ? (struct context){NO_ROW, NO_ROW, NO_ROW}
                                           : contexts[frame->parent];
        /* A stripped library that jumps on to a nameless function is known only by the call. */
        const char *callee =
            frame->parent == NO_ROW
                ? NULL
                : pivot->locations.items[pivot->frames.items[frame->parent].location].callee;
        if (callee)
            enter(context, runtime_named(callee), purpose_of(callee));
        context->is_in_pool |= traits.runtime == RUNTIME_OPENMP && context->site == NO_ROW;
        if (traits.is_runtime || traits.runtime)
            enter(context, traits.runtime, traits.purpose);
        else
            enter_users_code(context, pivot, location->id, traits);
    }
    free(functions);
    return contexts;
}
