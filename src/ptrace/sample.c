#include "ptrace/sample.h"

#include <sys/syscall.h>

#include "base/clock.h"
#include "ptrace/interpreters.h"
#include "ptrace/thread_state.h"
#include "ptrace/weights.h"

#define PROMPT_STOP_NS 250000
#define CONTENTION_NS 700000 /* of waiting between two looks; firn and its agent cause less */
#define FLOATS_GAP_NS (20 * NS_PER_MS) /* between two stops for a floating-point state */
enum {
    CONTENDED_ROUNDS = 32,
    CLEAN_FLOATS_GAPS = 12, /* for which a thread that has met no denormal is left alone */
    FREE_RESTARTS = 3,
};

/* A thread that had waited for a CPU since before the round was not spending CPU time. The one that
 * we displaced began to wait when we woke. */
static bool was_on_cpu(const struct thread *thread, const struct schedstat *now)
{
    return now->waiting_ns - thread->seen.waiting_ns <= now_ns() - thread->visit.start_ns;
}

/* What is read of a thread while it stands. */
struct sample {
    struct note cpu;    /* for the timer; or else for its Python frames or floating-point state */
    struct note kernel; /* if it is of the kind NOTE_STATE */
};

bool sample_wants_floats(const struct sampler *sampler, const struct thread *thread)
{
    int64_t now = now_ns();
    return sampler->mailbox->wants_floats && now >= sampler->floats_due_ns &&
           now >= thread->floats_due_ns;
}

void sample_plan_floats(struct sampler *sampler, struct thread *thread, bool may_be_denormal)
{
    int64_t now = now_ns(), gap_ns = FLOATS_GAP_NS * sampler->mailbox->thinning;
    sampler->floats_due_ns = now + gap_ns;
    thread->floats_due_ns = now + gap_ns * (may_be_denormal ? 2 : CLEAN_FLOATS_GAPS);
}

static void read_registers(struct sampler *sampler, struct thread *thread,
                           const struct python_stack *python, struct note *note)
{
    struct float_state floats = {0};
    uint64_t registers[REGISTER_COUNT];
    registers_to_dwarf(&thread->stop.registers, registers);
    bool wants_floats = sampler->is_timer || !python || sample_wants_floats(sampler, thread);
    if (wants_floats)
        floats_get(thread->key, &floats);
    if ((sampler->is_timer || python || floats.may_be_denormal) &&
        thread_copy_stack(thread, python, registers, sampler->mailbox, note))
        sampler->mailbox->payloads[note->payload].floats = floats;
    if (wants_floats)
        sample_plan_floats(sampler, thread, floats.may_be_denormal);
}

static struct sample read_sample(struct sampler *sampler, struct thread *thread, bool counts)
{
    struct sample sample = {{NOTE_SAMPLE, NO_PAYLOAD, thread->pid, thread->key,
                             .is_late = thread->visit.is_late, .time_ns = now_ns()}};
    const struct python_stack *python =
        counts ? thread_python_stack(&sampler->tasks, thread) : NULL;
    if (counts && (sampler->is_timer || python || sample_wants_floats(sampler, thread)))
        read_registers(sampler, thread, python, &sample.cpu);
    if (sampler->observer.mailbox && (counts || syscall_was_interrupted(&thread->stop.registers)))
        sample.kernel = observer_see_stop(&sampler->observer, thread, python);
    sample.cpu.state = sample.kernel.state;
    return sample;
}

static void post_sample(struct sampler *sampler, struct thread *thread, struct sample sample,
                        const struct schedstat *now)
{
    struct mailbox *mailbox = sampler->mailbox;
    struct process *process = tasks_process(&sampler->tasks, thread->pid);
    tasks_tell_mappings(&sampler->tasks, thread, sample.cpu.pc, sample.cpu.time_ns);
    if (process)
        sample.cpu.weight = sample.kernel.weight =
            weigh_sample(thread, process, now, mailbox->period_ns * mailbox->thinning);
    thread->sampled_in_round = sampler->round;
    if (sampler->is_timer)
        sample_post(mailbox, &sample.cpu);
    else if (sample.cpu.payload != NO_PAYLOAD)
        note_post(mailbox, &sample.cpu);
    if (sample.kernel.kind == NOTE_STATE)
        note_post(sampler->observer.mailbox, &sample.kernel);
}

/* A call that loses its work when it starts again, as a large fork does on old kernels, must get
 * the time to finish. */
static void note_restart(const struct sampler *sampler, struct thread *thread, bool restarts)
{
    thread->restarts = restarts ? thread->restarts + 1 : 0;
    if (thread->restarts > FREE_RESTARTS)
        thread->resting_until_round =
            sampler->round + (thread->restarts - FREE_RESTARTS) * thread->restarts;
}

void sample_note_contention(struct thread *thread, const struct schedstat *before,
                            const struct schedstat *after)
{
    if (after->waiting_ns - before->waiting_ns > CONTENTION_NS)
        thread->contended_rounds = CONTENDED_ROUNDS;
}

void sample_take_floats(struct sampler *sampler, struct thread *thread)
{
    struct note note = {NOTE_SAMPLE, NO_PAYLOAD, thread->pid, thread->key, .time_ns = now_ns()};
    if (syscall_was_interrupted(&thread->stop.registers))
        observer_see_stop(&sampler->observer, thread, NULL);
    else
        read_registers(sampler, thread, NULL, &note);
    stop_release(&thread->stop);
    if (note.payload != NO_PAYLOAD)
        note_post(sampler->mailbox, &note);
}

/* Where firn loses its CPU to the thread in the middle of a round, it gets it back when the thread
 * next asks the scheduler, as for its CPU time. The thread has then chosen the moment. */
static bool has_chosen_moment(const struct thread *thread, int64_t met_ns)
{
    int64_t call = syscall_at_stop(&thread->stop.registers).number;
    return !thread->visit.is_from_afar && met_ns - thread->visit.start_ns > PROMPT_STOP_NS &&
           (call == SYS_clock_gettime || call == SYS_getrusage || call == SYS_times);
}

void sample_take(struct sampler *sampler, struct thread *thread)
{
    struct schedstat now = thread->seen;
    int64_t met_ns = now_ns();
    bool restarts = syscall_was_interrupted(&thread->stop.registers);
    bool counts =
        schedstat_read(thread->schedstat_fd, &now) && was_on_cpu(thread, &now) && !restarts;
    if (counts && has_chosen_moment(thread, met_ns)) {
        thread->passed_over_ns += thread->visit.period_ns;
        counts = false;
    }
    struct sample sample = read_sample(sampler, thread, counts);
    stop_release(&thread->stop);
    /* The accounts leave this time over, but it is no wait of the thread's own. */
    int64_t stood_ns = now_ns() - met_ns + LEAST_SWITCH_NS;
    thread->observed.owed_ns -= stood_ns;
    sampler->budget.python_stood_ns += thread->runs_python ? stood_ns : 0;

    note_restart(sampler, thread, restarts);
    if (counts || restarts)
        affinity_note_stop(thread, thread->visit.is_from_afar,
                           syscall_is_returning(&thread->stop.registers) ||
                               sample.kernel.kind == NOTE_STATE);
    if (affinity_is_needed(thread)) { /* it may have woken on another CPU */
        int cpu = thread->cpu;
        thread_state(&sampler->tasks, thread);
        /* Perf events tell how long it is in the kernel, so those stops may be biased. */
        if (!sampler->is_timer && thread->cpu != cpu)
            affinity_give_up(thread);
    }
    if (counts)
        post_sample(sampler, thread, sample, &now);
    sample_note_contention(thread, &thread->seen, &now);
    thread->seen = now;
}

void sample_repeat(struct sampler *sampler, struct thread *thread)
{
    post_sample(sampler, thread, read_sample(sampler, thread, true), &thread->seen);
}
