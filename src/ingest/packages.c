/* What a Python job calls is the user's own code or an installed package, and only its path tells
 * which. The package that the job was started from is the user's, wherever it is installed. */
#include "base/memory.h"
#include "base/text.h"
#include "ingest/draft.h"
#include "wire/python.h"

#define PACKAGE_GENERATED "code compiled from strings"

static bool is_python(const struct module_row *module)
{
    return text_equal(module->kind, KIND_PYTHON);
}

static const char *first_part(struct pool *strings, const char *path)
{
    return pool_add_bytes(strings, path, strcspn(path, "/.>"));
}

/* What follows the last such directory, or NULL. */
static const char *below(const char *path, const char *directories)
{
    const char *rest = NULL;
    for (const char *at = path, *slash; (slash = strchr(at, '/')); at = slash + 1)
        if (text_matches_any(path_of("%.*s", (int)(slash - at), at).text, directories))
            rest = slash + 1;
    return rest;
}

static bool is_standard(const char *path)
{
    return text_starts_with(path, "<frozen ") ||
           (text_matches_any(path, "*/lib/python3.* */lib64/python3.*") &&
            !below(path, "site-packages dist-packages"));
}

static const char *package_by_path(struct pool *strings, const char *path)
{
    if (text_equal(path, PYTHON_ITSELF))
        return PACKAGE_INTERPRETER;
    if (text_starts_with(path, "<frozen "))
        return first_part(strings, path + strlen("<frozen "));
    const char *rest =
        below(path, is_standard(path) ? "python3.* lib-dynload" : "site-packages dist-packages");
    /* The C half of a standard module has its name behind an underscore. */
    return rest ? first_part(strings, rest + (*rest == '_' && rest[1] != '_')) : NULL;
}

/* Conda keeps the libraries of packages beside the interpreter's own, as distributions do. */
static bool lies_beside_interpreter(const struct pivot *pivot, const char *path)
{
    if (text_matches_any(path, "/usr/lib* /lib/* /lib64/*"))
        return true;
    array_each (module, &pivot->modules)
        if (text_equal(module->package, PACKAGE_INTERPRETER) && !is_python(module) &&
            text_starts_with(
                path, path_of("%s/lib", path_parent(path_parent(module->path).text).text).text))
            return true;
    return false;
}

static const struct module_row *module_at(const struct pivot *pivot, const struct frame_row *frame)
{
    return module_of(pivot, function_at(pivot, frame->location));
}

/* Other programs of the job keep their libraries as they are. */
static void find_libraries(struct run *run)
{
    struct pivot *pivot = &run->pivot;
    bool *is_under = memory_new(pivot->frames.count, sizeof *is_under),
         *is_called = memory_new(pivot->modules.count, sizeof *is_called);
    array_each (frame, &pivot->frames) {
        const struct module_row *module = module_at(pivot, frame);
        is_under[frame->id] = module->package || is_python(module) ||
                              (frame->parent != NO_ROW && is_under[frame->parent]);
        is_called[module->id] |= is_under[frame->id];
    }
    array_each (module, &pivot->modules)
        if (is_called[module->id] && !module->package && text_equal(module->kind, KIND_FILE) &&
            lies_beside_interpreter(pivot, module->path))
            module->package = first_part(&run->strings, path_base(module->path));
    free(is_under);
    free(is_called);
}

static bool is_outermost(const struct pivot *pivot, const struct frame_row *frame)
{
    while (frame->parent != NO_ROW)
        if (is_python(module_at(pivot, frame = &pivot->frames.items[frame->parent])))
            return false;
    return true;
}

/* Packages compile code from strings, as dataclasses does, and it counts for its caller. Such code
 * is the user's if the program starts in it, as with `python -c`, or if it is a notebook's cell. */
static void find_generated_code(struct pivot *pivot)
{
    array_each (module, &pivot->modules)
        if (is_python(module) && !module->package && module->path[0] == '<' &&
            !text_matches_any(module->path, "<stdin* <*python-input*"))
            module->package = PACKAGE_GENERATED;
    array_each (frame, &pivot->frames) {
        struct module_row *module = &pivot->modules.items[module_at(pivot, frame)->id];
        if (text_equal(module->package, PACKAGE_GENERATED) && is_outermost(pivot, frame))
            module->package = NULL;
    }
}

/* As with `python -m package`, or the script that installing a package puts into bin/. */
static bool starts_application(const struct pivot *pivot, const struct frame_row *caller)
{
    const struct function_row *function =
        &pivot->functions.items[function_at(pivot, caller->location)];
    const char *path = module_at(pivot, caller)->path;
    return text_equal(function->name, "_run_code")
               ? text_matches_any(path, "*runpy*")
               : caller->parent == NO_ROW && text_equal(function->name, "<module>") &&
                     text_equal(path_base(path_parent(path).text), "bin") &&
                     !strchr(path_base(path), '.');
}

static void find_application(struct pivot *pivot)
{
    array_each (frame, &pivot->frames) {
        const struct module_row *called = module_at(pivot, frame);
        const char *package = called->package;
        if (!package || !is_python(called) || is_standard(called->path) ||
            text_matches_any(package, "torch the?interpreter") || frame->parent == NO_ROW ||
            !starts_application(pivot, &pivot->frames.items[frame->parent]))
            continue;
        array_each (module, &pivot->modules)
            module->package = module->package == package ? NULL : module->package;
    }
}

/* So that the run keeps the source of lines whose time is all in libraries. */
static void charge_lines(struct draft *draft)
{
    const struct pivot *pivot = &draft->run->pivot;
    int64_t *lines = memory_new(pivot->frames.count, sizeof *lines);
    array_each (frame, &pivot->frames) {
        const struct module_row *module = module_at(pivot, frame);
        lines[frame->id] = is_python(module) && !module->package ? frame->location
                           : frame->parent == NO_ROW             ? NO_ROW
                                                                 : lines[frame->parent];
    }
    array_each (stack, &pivot->stacks)
        if (lines[stack->frame] != NO_ROW)
            draft_location_at(draft, lines[stack->frame])->charged_stacks += stack->count;
    free(lines);
}

void draft_find_packages(struct draft *draft)
{
    struct run *run = draft->run;
    if (!draft->python_functions.count)
        return;
    array_each (module, &run->pivot.modules)
        module->package =
            !is_python(module) && text_matches_any(path_base(module->path), PYTHON_FILES)
                ? PACKAGE_INTERPRETER
                : package_by_path(&run->strings, module->path);
    find_generated_code(&run->pivot);
    find_libraries(run);
    find_application(&run->pivot);
    charge_lines(draft);
}
