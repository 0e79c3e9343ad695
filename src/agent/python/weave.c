#include "agent/python/weave.h"

#include "base/text.h"
#include "run/tables/code.h"

#define OFFSET_MASK (INT64_MAX & ~PYTHON_LINE_MASK)
enum {
    MOST_DECLARED = 65536
};

struct declared_function {
    struct code_point key;
};

struct loom {
    struct weaver *weaver;
    struct threads_stacks stacks;
    struct woven_stack *woven;
    size_t next, end; /* of the Python frames */
};

struct weaver weaver_new(struct modules *modules, struct journal_writer *journal)
{
    return (struct weaver){modules, journal, MAP_OF(struct declared_function)};
}

void weaver_free(struct weaver *weaver)
{
    map_free(&weaver->declared);
}

static struct code_point point_of(struct weaver *weaver, const char *file,
                                  struct python_function_record function, int64_t line)
{
    uint64_t parts[] = {hash_bytes(function.qualified_name, strlen(function.qualified_name)),
                        (uint64_t)function.first_line};
    function.module = module_sampled(modules_for_python(weaver->modules, file));
    function.offset = (int64_t)hash_bytes(parts, sizeof parts) & OFFSET_MASK;
    bool is_new;
    if (weaver->declared.count >= MOST_DECLARED) /* declaring one again does no harm */
        map_clear(&weaver->declared);
    map_add(&weaver->declared, &(struct code_point){function.module, function.offset}, &is_new);
    if (is_new)
        journal_add(weaver->journal,
                    &(struct record){RECORD_PYTHON_FUNCTION, .python_function = function});
    return (struct code_point){function.module,
                               function.offset + (line > 0 && line <= PYTHON_LINE_MASK ? line : 0)};
}

static void add_point(struct loom *loom, struct code_point point)
{
    loom->woven->points[loom->woven->depth++] = point;
}

/* One for several in a row. */
static void add_mark(struct loom *loom, const char *name)
{
    struct woven_stack *woven = loom->woven;
    struct code_point point =
        point_of(loom->weaver, PYTHON_ITSELF,
                 (struct python_function_record){.name = name, .qualified_name = name}, 0);
    if (!woven->depth || memcmp(&woven->points[woven->depth - 1], &point, sizeof point) != 0)
        add_point(loom, point);
}

static void add_python_frame(struct loom *loom)
{
    const char *texts = loom->stacks.python->texts;
    const struct python_frame *frame = &loom->stacks.python->frames[loom->next++];
    if (text_starts_with(texts + frame->file, "<frozen importlib._bootstrap")) {
        loom->woven->is_importing = true;
        add_mark(loom, PYTHON_IMPORT);
        return;
    }
    struct python_function_record function = {.name = texts + frame->name,
                                              .qualified_name = texts + frame->qualified_name,
                                              .first_line = frame->first_line};
    add_point(loom, point_of(loom->weaver, texts + frame->file, function, frame->line));
}

static bool is_frame_of(const struct python_stack *python, size_t index, const char *name,
                        const char *file)
{
    const struct python_frame *frame = &python->frames[index];
    return text_equal(python->texts + frame->name, name) &&
           text_ends_with(python->texts + frame->file, file);
}

/* A forked worker still has the frames in which its parent started it, but works for none of them.
 * Returns the mark that takes their place, or NULL. */
static const char *find_worker(struct loom *loom)
{
    const struct python_stack *python = loom->stacks.python;
    const char *mark = PYTHON_WORKER;
    for (; loom->end < python->head.frame_count; loom->end++) {
        if (is_frame_of(python, loom->end, "_worker_loop", "/data/_utils/worker.py"))
            mark = PYTHON_LOADER_WORKER;
        if (is_frame_of(python, loom->end, "_bootstrap", "/process.py"))
            return mark;
    }
    return NULL;
}

/* The innermost frames go if they are the interpreter's, or the C library's on its behalf. Returns
 * how many those are. */
static size_t count_interpreting(const struct loom *loom)
{
    const struct native_stack *native = loom->stacks.native;
    const struct interpreter_code *code = &loom->stacks.interpreter;
    size_t count = 0;
    for (size_t i = 0; i < native->depth && is_scaffolding(code, native->frames[i]); i++)
        count = is_interpreter(code, native->frames[i]) ? i + 1 : count;
    return loom->stacks.is_in_call && !is_interpreter(code, native->frames[0]) ? 0 : count;
}

/* The callers of the outermost Python frame matter only in a program that embeds Python. */
static void add_embedder(struct loom *loom, size_t first)
{
    const struct native_stack *native = loom->stacks.native;
    size_t foreign = first;
    while (foreign < native->depth &&
           is_scaffolding(&loom->stacks.interpreter, native->frames[foreign]))
        foreign++;
    for (size_t i = foreign; i < native->depth; i++)
        add_point(loom, native->points[i]);
    loom->woven->is_cut |= foreign < native->depth && native->is_cut;
}

/* Returns the first native frame that lies outside all Python frames. */
static size_t interleave(struct loom *loom, size_t first)
{
    const struct native_stack *native = loom->stacks.native;
    const struct python_stack *python = loom->stacks.python;
    size_t at = 0;
    for (; at < native->depth; at++) {
        const struct native_frame *frame = &native->frames[at];
        while (loom->next < loom->end && python->frames[loom->next].stack_address &&
               python->frames[loom->next].stack_address < frame->stack_pointer)
            add_python_frame(loom);
        if (loom->next == loom->end)
            break;
        if (!python->frames[loom->next].stack_address &&
            frame->address - python->head.evaluator < python->head.evaluator_size)
            add_python_frame(loom);
        else if (at >= first && !is_interpreter(&loom->stacks.interpreter, *frame))
            add_point(loom, native->points[at]);
    }
    while (loom->next < loom->end) /* the copy of the native stack has ended */
        add_python_frame(loom);
    return at;
}

/* The collector's flag is the whole interpreter's, and stays up while a finaliser lets other
 * threads run. Bytecode that runs under it gives that away, and then the flag tells nothing until
 * it falls. */
static bool is_collecting(struct weaver *weaver, const struct threads_stacks *stacks)
{
    const struct python_head *head = &stacks->python->head;
    if (!head->is_collecting)
        weaver->finalising_pid = weaver->finalising_pid == stacks->pid ? 0 : weaver->finalising_pid;
    else if (stacks->native->frames->address - head->evaluator < head->evaluator_size)
        weaver->finalising_pid = stacks->pid;
    return head->is_collecting && weaver->finalising_pid != stacks->pid;
}

void weave(struct weaver *weaver, struct threads_stacks stacks, struct woven_stack *woven)
{
    const struct python_head *head = &stacks.python->head;
    struct loom loom = {weaver, stacks, woven};
    const char *worker = find_worker(&loom);
    size_t interpreting = count_interpreting(&loom);
    woven->depth = 0;
    woven->is_importing = false;
    woven->is_cut = head->is_cut && !worker;
    /* Only the thread that has the GIL can be in the interpreter. */
    if (is_collecting(weaver, &stacks) && interpreting && !stacks.is_in_call)
        add_mark(&loom, PYTHON_COLLECTION);
    if (!head->frame_count && !woven->depth) {
        memcpy(woven->points, stacks.native->points, stacks.native->depth * sizeof *woven->points);
        woven->depth = stacks.native->depth;
        woven->is_cut = stacks.native->is_cut;
        return;
    }
    size_t outside = interleave(&loom, interpreting);
    if (worker)
        add_mark(&loom, worker);
    else if (!head->is_cut)
        add_embedder(&loom, outside);
}
