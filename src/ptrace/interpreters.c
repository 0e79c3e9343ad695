#include "ptrace/interpreters.h"

#include <sys/syscall.h>

#include "base/clock.h"
#include "python/stack.h"

enum {
    SEARCH_REST = 100 /* the pause after a search, as a multiple of the cost of all so far */
};

static struct interpreter *interpreter_of(const struct tasks *tasks, const struct thread *thread)
{
    const struct process *process = tasks_process(tasks, thread->pid);
    return process ? process->python.interpreter : NULL;
}

/* A program may load libpython at any time, so one that maps more is searched again. */
static void search(struct python_search *python, const struct thread *thread,
                   struct mailbox *mailbox)
{
    if (python->image != thread->image) {
        interpreter_free(python->interpreter);
        *python = (struct python_search){.image = thread->image};
    }
    if (python->is_over || python->virtual_bytes == thread->virtual_bytes ||
        now_ns() < python->due_ns)
        return;
    struct python_sighting sighting;
    python->spent_ns -= thread_cpu_ns();
    python->interpreter = interpreter_find(thread->key, &sighting);
    python->spent_ns += thread_cpu_ns();
    python->due_ns = now_ns() + SEARCH_REST * python->spent_ns;
    python->virtual_bytes = thread->virtual_bytes;
    python->is_over = python->interpreter || sighting.obstacle;
    if (sighting.obstacle)
        note_post(mailbox, &(struct note){NOTE_PYTHON_UNKNOWN, NO_PAYLOAD, thread->pid,
                                          .time_ns = now_ns(), .obstacle = sighting.obstacle,
                                          .python_version = sighting.version});
}

void thread_leave_python(struct thread *thread, struct mailbox *mailbox)
{
    if (thread->runs_python)
        note_post(mailbox, &(struct note){NOTE_PYTHON_LEFT, NO_PAYLOAD, thread->pid, thread->key,
                                          .time_ns = now_ns()});
    thread->runs_python = false;
}

void thread_follow_python(struct tasks *tasks, struct thread *thread, struct mailbox *mailbox)
{
    struct process *process = tasks_process(tasks, thread->pid);
    if (!process || !thread->image) /* it is in the middle of an exec, or ends */
        return;
    if (process->python.image != thread->image)
        thread_leave_python(thread, mailbox);
    search(&process->python, thread, mailbox);
    if (thread->runs_python || !process->python.interpreter)
        return;
    if (!thread->inner_tid)
        thread->inner_tid = proc_inner_tid(thread->key);
    remote_begin(thread->key, NULL);
    thread->runs_python = interpreter_thread(process->python.interpreter, thread->inner_tid);
}

const struct python_stack *thread_python_stack(const struct tasks *tasks, struct thread *thread)
{
    static struct python_stack stack;
    struct interpreter *interpreter = thread->runs_python ? interpreter_of(tasks, thread) : NULL;
    if (!interpreter)
        return NULL;
    struct remote *remote = remote_begin(thread->key, &thread->python_blocks);
    python_read_stack(interpreter, interpreter_thread(interpreter, thread->inner_tid), &stack);
    remote_list_used(remote, &thread->python_blocks);
    return &stack;
}

bool thread_waits_for_gil(const struct tasks *tasks, const struct thread *thread,
                          const struct call *call)
{
    const struct interpreter *interpreter = interpreter_of(tasks, thread);
    return interpreter && call->number == SYS_futex &&
           interpreter_has_gil_at(interpreter, call->arguments[0]);
}
