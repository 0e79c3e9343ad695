#include "analysis/profile/contexts.h"

#include "base/memory.h"
#include "base/text.h"
#include "symbols/demangle.h"

struct function_traits {
    enum runtime runtime;
    enum purpose purpose;
    bool is_runtime, is_system;
    struct python_context python; /* what a frame of it changes */
};

/* The outermost name tells the purpose: a condition variable also takes a lock. */
static void enter(struct context *context, enum runtime runtime, enum purpose purpose)
{
    if (!context->runtime || runtime == RUNTIME_MPI_IO || runtime == RUNTIME_NCCL)
        context->runtime = runtime;
    if (!context->purpose)
        context->purpose = purpose;
}

static void enter_users_code(struct context *context, const struct pivot *pivot, int64_t location,
                             struct function_traits traits)
{
    bool has_line = place_of_location(pivot, location).file;
    const char *name = function_name_at(pivot, location);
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
        *context = (struct context){(int32_t)location,
                                    context->region,
                                    context->entry,
                                    .site_has_line = has_line,
                                    .is_in_pool = context->is_in_pool,
                                    .python = context->python};
    else
        enter(context, RUNTIME_NONE, traits.purpose);
}

/* The start of a spawned worker, and the helper processes of multiprocessing. */
static bool serves_workers(const char *name, const char *file)
{
    return text_matches_any(name, "main spawn_main") &&
           text_matches_any(file, "*/multiprocessing/spawn.py */multiprocessing/forkserver.py "
                                  "*/multiprocessing/resource_tracker.py");
}

static void add_python_traits(struct function_traits *traits, const struct function_row *function)
{
    const char *name = function->name, *file = function->file ? function->file : "";
    traits->python = (struct python_context){
        .part = text_equal(name, PYTHON_IMPORT)       ? PYTHON_IMPORTS
                : text_equal(name, PYTHON_COLLECTION) ? PYTHON_GARBAGE
                                                      : PYTHON_INTERPRETER,
        .role = text_equal(name, PYTHON_LOADER_WORKER)                          ? PROCESS_LOADER
                : text_equal(name, PYTHON_WORKER) || serves_workers(name, file) ? PROCESS_WORKER
                                                                                : PROCESS_MAIN,
        .is_joining = traits->is_runtime && (text_equal(name, "init_process_group") ||
                                             (text_equal(name, "__init__") &&
                                              text_ends_with(file, "/nn/parallel/distributed.py"))),
        .is_in_event_loop =
            text_equal(name, "_run_once") && text_ends_with(file, "/asyncio/base_events.py"),
        .has_users_line = !traits->is_runtime,
    };
    if (text_ends_with(file, "/utils/data/dataloader.py") && text_equal(name, "__next__"))
        traits->python.loading = LOADING_AWAITED;
    else if (text_ends_with(file, "/utils/data/_utils/fetch.py"))
        traits->python.loading = LOADING_FETCHED;
    traits->purpose =
        (text_ends_with(file, "/threading.py") && text_matches_any(name, "join _shutdown")) ||
                (text_ends_with(file, "/subprocess.py") && text_equal(name, "wait"))
            ? PURPOSE_JOIN
            : PURPOSE_NONE;
}

static struct function_traits traits_of(const struct pivot *pivot,
                                        const struct function_row *function)
{
    struct function_traits traits = {runtime_of(pivot, function->id), purpose_of(function->name),
                                     is_runtime(pivot, function->id),
                                     is_system(pivot, function->id)};
    if (is_python(pivot, function->id))
        add_python_traits(&traits, function);
    /* The C library works for whoever has called it, but a runtime such as MPI is native code. */
    else if ((!traits.is_system || traits.runtime) &&
             !text_equal(module_of(pivot, function->id)->package, PACKAGE_INTERPRETER))
        traits.python.part = PYTHON_NATIVE;
    return traits;
}

static void enter_python(struct python_context *context, struct python_context frame,
                         int64_t location, bool has_line)
{
    if (!frame.part || (frame.part == PYTHON_NATIVE && !context->part))
        return;
    if (context->part < PYTHON_GARBAGE)
        context->part = frame.part;
    if (frame.part == PYTHON_INTERPRETER && has_line &&
        (frame.has_users_line || !context->has_users_line))
        context->line = (int32_t)location;
    context->role = frame.role ? frame.role : context->role;
    context->loading = frame.loading > context->loading ? frame.loading : context->loading;
    context->is_joining |= frame.is_joining;
    context->is_in_event_loop =
        frame.is_in_event_loop || (context->is_in_event_loop && !frame.has_users_line);
    context->has_users_line |= frame.has_users_line;
    context->is_at_users_line = frame.has_users_line;
}

struct context *contexts_of(const struct pivot *pivot)
{
    struct context *contexts = memory_new(pivot->frames.count, sizeof *contexts);
    struct function_traits *functions = memory_new(pivot->functions.count, sizeof *functions);
    array_each (function, &pivot->functions)
        functions[function->id] = traits_of(pivot, function);
    array_each (frame, &pivot->frames) {
        const struct location_row *location = &pivot->locations.items[frame->location];
        struct function_traits traits = functions[location->function];
        struct context *context = &contexts[frame->id];
        *context = frame->parent == NO_ROW ? NO_CONTEXT : contexts[frame->parent];
        /* A stripped library that jumps on to a nameless function is known only by the call. */
        const char *callee =
            frame->parent == NO_ROW
                ? NULL
                : pivot->locations.items[pivot->frames.items[frame->parent].location].callee;
        if (callee)
            enter(context, runtime_named(callee), purpose_of(callee));
        context->is_in_pool |= traits.runtime == RUNTIME_OPENMP && context->site == NO_ROW;
        enter_python(&context->python, traits.python, location->id,
                     pivot->functions.items[location->function].file);
        /* A package that OpenMP has called works, and does not wait. */
        if (context->runtime == RUNTIME_OPENMP && traits.is_runtime && !traits.is_system)
            context->runtime = RUNTIME_NONE;
        if (traits.is_runtime || traits.runtime)
            enter(context, traits.runtime, traits.purpose);
        else
            enter_users_code(context, pivot, location->id, traits);
    }
    free(functions);
    return contexts;
}
