#include "python/interpreter.h"

#include "base/clock.h"
#include "base/memory.h"
#include "wire/registers.h"

enum {
    MOST_LISTED = 4096, /* a list that changes while it is read may lead in a circle */
    LISTING_REST = 200, /* the pause after a listing, as a multiple of its cost */
};

/* Before 3.11 no variable holds the version, but each has added functions. */
static uint32_t version_of(const struct exports *exports, struct remote *remote)
{
    uint64_t variable = export_named(exports, remote, "Py_Version").address;
    if (variable)
        return (uint32_t)remote_word(remote, variable);
    return export_named(exports, remote, "Py_NewRef").address         ? PYTHON_VERSION(10)
           : export_named(exports, remote, "PyFrame_GetCode").address ? PYTHON_VERSION(9)
                                                                      : 0;
}

static enum python_obstacle examine(struct interpreter *interpreter, const struct exports *exports,
                                    uint32_t version)
{
    struct remote *remote = interpreter->remote;
    if (!version)
        return PYTHON_TOO_OLD;
    interpreter->runtime = export_named(exports, remote, "_PyRuntime");
    interpreter->evaluator = export_named(exports, remote, "_PyEval_EvalFrameDefault");
    interpreter->codes = codes_new(&interpreter->layout, remote,
                                   export_named(exports, remote, "PyCode_Type").address,
                                   export_named(exports, remote, "PyUnicode_Type").address);
    bool is_known =
        interpreter->runtime.address && interpreter->evaluator.address &&
        python_layout_of(&interpreter->layout, version, remote, interpreter->runtime.address);
    return is_known ? PYTHON_READABLE : PYTHON_UNKNOWN_VERSION;
}

struct interpreter *interpreter_find(pid_t tid, struct python_sighting *sighting)
{
    struct interpreter *interpreter = memory_new(1, sizeof *interpreter);
    struct remote *remote = interpreter->remote = remote_begin(tid, NULL);
    struct exports exports = exports_of(tid, remote);
    *sighting = (struct python_sighting){0};
    if (export_named(&exports, remote, "PyEval_EvalFrameEx").address) {
        sighting->version = version_of(&exports, remote);
        sighting->obstacle = examine(interpreter, &exports, sighting->version);
        if (sighting->obstacle == PYTHON_READABLE)
            return interpreter;
        /* The reads also fail if the process has ended, or has started another program. */
        if (!export_named(&exports, remote_begin(tid, NULL), "PyEval_EvalFrameEx").address)
            sighting->obstacle = PYTHON_READABLE;
    } else if (exports.has_other_python) {
        sighting->obstacle = PYTHON_OTHER_IMPLEMENTATION;
    }
    interpreter_free(interpreter);
    return NULL;
}

void interpreter_free(struct interpreter *interpreter)
{
    if (!interpreter)
        return;
    codes_free(&interpreter->codes);
    array_free(&interpreter->threads);
    free(interpreter);
}

/* Python notes a thread's ID only from 3.11 on, and at first not anew after a fork. The C library's
 * own note is always right, if that library is glibc. */
static void list_thread(struct interpreter *interpreter, uint64_t owner, uint64_t address)
{
    const struct python_layout *layout = &interpreter->layout;
    struct remote *remote = interpreter->remote;
    struct python_thread thread = {address, owner,
                                   remote_word(remote, address + layout->thread_handle)};
    pid_t noted = layout->thread_id ? (pid_t)remote_word(remote, address + layout->thread_id) : 0;
    thread.id = (pid_t)remote_number(remote, thread.handle + GLIBC_TID_OFFSET, sizeof(pid_t));
    *array_push(&interpreter->threads) = thread;
    if (noted && noted != thread.id) {
        thread.id = noted;
        *array_push(&interpreter->threads) = thread;
    }
}

static void list_threads(struct interpreter *interpreter)
{
    const struct python_layout *layout = &interpreter->layout;
    struct remote *remote = interpreter->remote;
    int64_t start_ns = thread_cpu_ns();
    size_t listed = 0;
    interpreter->threads.count = 0;
    for (uint64_t owner =
             remote_word(remote, interpreter->runtime.address + layout->runtime_interpreters);
         owner && listed++ < MOST_LISTED;
         owner = remote_word(remote, owner + layout->interpreter_next))
        for (uint64_t thread = remote_word(remote, owner + layout->interpreter_threads);
             thread && listed++ < MOST_LISTED;
             thread = remote_word(remote, thread + layout->thread_next))
            list_thread(interpreter, owner, thread);
    interpreter->list_at_ns = now_ns() + LISTING_REST * (thread_cpu_ns() - start_ns);
}

uint64_t interpreter_top_frame(struct interpreter *interpreter, const struct python_thread *thread,
                               uint64_t *record)
{
    const struct python_layout *layout = &interpreter->layout;
    uint64_t frame = remote_word(interpreter->remote, thread->address + layout->thread_frame);
    *record = layout->record_previous ? frame : 0;
    return *record ? remote_word(interpreter->remote, *record + layout->record_frame) : frame;
}

/* A record that was made for a thread yet to start is still in its creator's name, so one with a
 * frame goes first. */
static const struct python_thread *listed_thread(struct interpreter *interpreter, pid_t id,
                                                 bool *has_frame)
{
    const struct python_thread *found = NULL;
    uint64_t record;
    array_each (thread, &interpreter->threads) {
        if (thread->id != id ||
            remote_word(interpreter->remote, thread->address + interpreter->layout.thread_handle) !=
                thread->handle)
            continue;
        found = thread;
        if ((*has_frame = interpreter_top_frame(interpreter, thread, &record)))
            break;
    }
    return found;
}

const struct python_thread *interpreter_thread(struct interpreter *interpreter, pid_t inner_tid)
{
    bool has_frame = false;
    const struct python_thread *thread = listed_thread(interpreter, inner_tid, &has_frame);
    if (has_frame || now_ns() < interpreter->list_at_ns)
        return thread;
    list_threads(interpreter);
    return listed_thread(interpreter, inner_tid, &has_frame);
}
