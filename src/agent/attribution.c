#include "agent/attribution.h"

#include "agent/locator.h"
#include "agent/python/threads.h"
#include "agent/python/weave.h"
#include "agent/samplers/pairing.h"
#include "agent/samplers/walks.h"
#include "agent/tally.h"
#include "agent/waiters.h"
#include "base/clock.h"
#include "base/memory.h"
#include "run/degradation.h"

#define TIDYING_NS NS_PER_S
/* How long a sample may wait for news of the library that it fell into. */
#define PATIENCE_NS (250 * NS_PER_MS)

struct attribution {
    struct modules *modules;
    struct phases *phases;
    struct journal_writer *journal;
    struct apply_rules rules; /* of the round in hand */
    struct locator locator;
    struct spaces spaces;
    struct tally tally;
    struct pairing *pairing;
    struct walks *walks;
    struct waiters waiters;
    struct weaver weaver;
    struct python_threads python_threads;
    int64_t late_samples; /* since the last bucket */
    int64_t tidied_ns;
};

struct attribution *attribution_new(struct modules *modules, struct phases *phases,
                                    struct journal_writer *journal)
{
    struct attribution *attribution = memory_new(1, sizeof *attribution);
    *attribution = (struct attribution){modules,
                                        phases,
                                        journal,
                                        .pairing = pairing_new(),
                                        .walks = walks_new(modules),
                                        .weaver = weaver_new(modules, journal),
                                        .python_threads = python_threads_new(),
                                        .tidied_ns = now_ns()};
    spaces_init(&attribution->spaces);
    tally_init(&attribution->tally);
    waiters_init(&attribution->waiters);
    return attribution;
}

void attribution_free(struct attribution *attribution)
{
    tally_free(&attribution->tally);
    waiters_free(&attribution->waiters);
    weaver_free(&attribution->weaver);
    python_threads_free(&attribution->python_threads);
    pairing_free(attribution->pairing);
    walks_free(attribution->walks);
    spaces_free(&attribution->spaces);
    free(attribution);
}

static void count_points(struct attribution *attribution, struct thread_record thread,
                         const struct sample *sample, const struct code_point *points, size_t depth,
                         bool is_cut)
{
    tally_stack(&attribution->tally, thread, points, depth, is_cut, sample->weight);
    if (sample->role == SAMPLE_WAIT)
        waiters_note_stack(&attribution->waiters, sample->tid, points, depth, is_cut);
}

static void count_stack(struct attribution *attribution, struct space *space,
                        struct thread_record thread, const struct sample *sample)
{
    struct native_stack stack;
    locator_unwind(&attribution->locator, space, sample, &stack);
    if (stack.depth)
        count_points(attribution, thread, sample, stack.points, stack.depth, stack.is_cut);
}

static struct thread_record thread_of(struct attribution *attribution, const struct event *event)
{
    const struct sample *sample = &event->sample;
    return (struct thread_record){event->pid, sample->tid,
                                  phases_of_thread(attribution->phases, event->pid, sample->tid),
                                  sample->metric, sample->state};
}

/* False if the sample has no Python frames. */
static bool count_python(struct attribution *attribution, struct space *space,
                         const struct event *event)
{
    const struct sample *sample = &event->sample;
    const struct snapshot *snapshot = sample->snapshot;
    struct python_stack python;
    struct native_stack native;
    struct woven_stack woven;
    if (!snapshot ||
        !python_unpack(&python, snapshot->stack + snapshot->size, snapshot->python_size))
        return false;
    locator_unwind(&attribution->locator, space, sample, &native);
    const struct mapping *mapping =
        locator_mapping_at(&attribution->locator, space, python.head.evaluator);
    if (!mapping || !native.depth)
        return false;
    struct interpreter_code interpreter = {mapping->module, python.head.evaluator,
                                           python.head.evaluator_size};
    weave(&attribution->weaver,
          (struct threads_stacks){&native, &python, interpreter, event->pid,
                                  sample->state || sample->moves_data},
          &woven);
    if (!sample->state)
        python_threads_add(&attribution->python_threads, sample->tid, interpreter);
    /* Only where the running thread is stopped too, or the end of its imports would go unseen. */
    if (python_threads_interpreter(&attribution->python_threads, sample->tid))
        phases_note_imports(attribution->phases, event->pid, sample->tid, woven.is_importing,
                            event->time_ns);
    struct thread_record thread = thread_of(attribution, event);
    if (sample->role != SAMPLE_PYTHON)
        tally_sample(&attribution->tally, thread, woven.points[0], sample->weight);
    else if (is_scaffolding(&interpreter, native.frames[0]))
        python_threads_claim(&attribution->python_threads, thread, woven.points[0], sample->weight);
    if (!sample->in_kernel || attribution->rules.sampler->sees_kernel)
        count_points(attribution, thread, sample, woven.points, woven.depth, woven.is_cut);
    return true;
}

/* A sample that has no place of its own. */
static void count_amount(struct attribution *attribution, struct thread_record thread,
                         const struct sample *sample)
{
    const struct waiter *waiter =
        sample->role == SAMPLE_STILL ? waiters_find(&attribution->waiters, sample->tid) : NULL;
    bool has_stack = waiter && waiter->stack.count;
    tally_sample(&attribution->tally, thread,
                 has_stack ? waiter->stack.items[0]
                           : locator_special_point(&attribution->locator, MODULE_UNKNOWN),
                 sample->weight);
    if (has_stack)
        tally_stack(&attribution->tally, thread, waiter->stack.items, waiter->stack.count,
                    waiter->is_cut, sample->weight);
}

/* What is kept of a sample of CPU time beside its tally. */
static void note_details(struct attribution *attribution, const struct event *event,
                         struct code_point point, int64_t phase)
{
    const struct sample *sample = &event->sample;
    const struct apply_rules *rules = &attribution->rules;
    if (rules->walks_loops && sample->snapshot && !sample->in_kernel)
        walks_offer(attribution->walks, event, point, phase);
    if (rules->keeps_times && sample->role == SAMPLE_TIME && event->time_ns >= rules->launch_ns)
        journal_add(
            attribution->journal,
            &(struct record){RECORD_SAMPLE_TIME, .sample_time = {event->time_ns - rules->launch_ns,
                                                                 point.module, point.offset}});
}

/* The stacks of a thread that firn stops for its Python frames come from those stops alone. */
static void count_native(struct attribution *attribution, struct space *space, struct event *event,
                         const struct module *module, struct code_point point)
{
    const struct sample *sample = &event->sample;
    const struct interpreter_code *interpreter =
        sample->state || attribution->rules.sampler->mailbox_fd
            ? NULL
            : python_threads_interpreter(&attribution->python_threads, sample->tid);
    struct thread_record thread = thread_of(attribution, event);
    bool is_cpu_time = sample->role == SAMPLE_TIME && !sample->metric;
    bool is_held = is_cpu_time && interpreter &&
                   is_scaffolding(interpreter, (struct native_frame){module, sample->pc});
    if (is_cpu_time && !is_held) {
        thread.state = waiters_take_holding(&attribution->waiters, sample->tid, event->time_ns);
        attribution->python_threads.other_ns += sample->weight;
    }
    if (is_held)
        python_threads_hold(&attribution->python_threads, thread, point, sample->weight);
    else if (sample->role == SAMPLE_TIME || sample->role == SAMPLE_WAIT)
        tally_sample(&attribution->tally, thread, point, sample->weight);
    else if (sample->role == SAMPLE_WORK)
        tally_work(&attribution->tally, sample->stands_for, thread.phase, point);
    if (sample->snapshot && sample->has_stack && !interpreter)
        count_stack(attribution, space, thread, sample);
    else if (sample->snapshot && !sample->has_stack && sample->role != SAMPLE_FLOATS &&
             sample->role != SAMPLE_PYTHON)
        pairing_add(attribution->pairing, event, point, thread.phase);
}

static bool may_await_mapping(const struct apply_rules *rules, const struct event *event)
{
    const struct sampler_backend *backend = rules->sampler->backend;
    return rules->may_postpone && backend->maps_moved && backend->maps_moved(rules->sampler) &&
           rules->until_ns - event->time_ns < PATIENCE_NS;
}

/* False when the sample had better wait for the next drain. */
static bool count_sample(struct attribution *attribution, struct event *event)
{
    struct sample *sample = &event->sample;
    if (sample->role == SAMPLE_AMOUNT || sample->role == SAMPLE_STILL ||
        (sample->state && !sample->snapshot)) {
        count_amount(attribution, thread_of(attribution, event), sample);
        return true;
    }
    struct space *space = spaces_get(&attribution->spaces, event->pid);
    sample_leave_copy(space, sample);
    const struct mapping *mapping =
        sample->in_kernel ? NULL : locator_mapping_at(&attribution->locator, space, sample->pc);
    if (!mapping && may_await_mapping(&attribution->rules, event))
        return false;
    if (locator_is_firns(&attribution->locator, mapping) && sample->role != SAMPLE_WAIT)
        return true;
    struct code_point point = sample->in_kernel
                                  ? locator_special_point(&attribution->locator, MODULE_KERNEL)
                                  : locator_point_in(&attribution->locator, mapping, sample->pc);
    attribution->late_samples += sample->is_late;
    const struct module *module = mapping ? mapping->module : NULL;
    if (!count_python(attribution, space, event))
        count_native(attribution, space, event, module, point);
    if (sample->role == SAMPLE_PYTHON && sample->snapshot &&
        sample->snapshot->floats.may_be_denormal)
        sample->role = SAMPLE_FLOATS;
    if (!sample->metric && sample->role != SAMPLE_PYTHON)
        note_details(attribution, event, point,
                     phases_of_thread(attribution->phases, event->pid, sample->tid));
    return true;
}

static void write_episode(struct attribution *attribution, const struct event *event)
{
    struct space *space = spaces_get(&attribution->spaces, event->pid);
    const struct episode *episode = (const void *)event->posted.bytes.data;
    int32_t phase = phases_of_thread(attribution->phases, event->pid, event->posted.tid);
    struct code_point anchor = episode->anchor
                                   ? locator_point_at(&attribution->locator, space, episode->anchor)
                                   : (struct code_point){-1};
    journal_add(attribution->journal,
                &(struct record){.type = RECORD_EPISODE,
                                 .episode = {anchor.module, anchor.offset, episode->facts, phase}});
    for (size_t i = 0; i < episode->count; i++) {
        struct code_point point =
            locator_point_at(&attribution->locator, space, episode->functions[i].address);
        journal_add(
            attribution->journal,
            &(struct record){.type = RECORD_COUNTS,
                             .counts = {point.module, point.offset, episode->functions[i].counts}});
    }
}

static void apply_pieces(struct space *space, const struct buffer *pieces)
{
    if (pieces->size >= sizeof(struct piece))
        space_add_pieces(space, (const void *)pieces->data, pieces->size / sizeof(struct piece));
    else
        space->pieces.count = 0;
}

static void unmap_all(struct space *space)
{
    space->mappings.count = 0;
    space->asked_proc_in_round = 0;
}

static void leave_python(struct attribution *attribution, const struct event *event)
{
    python_threads_remove(&attribution->python_threads, event->tid);
    phases_note_imports(attribution->phases, event->pid, event->tid, false, event->time_ns);
}

static void note_unknown_python(struct attribution *attribution, struct unknown_python python)
{
    struct path name = python.obstacle == PYTHON_TOO_OLD ? path_of("a CPython before 3.9")
                       : python.obstacle == PYTHON_OTHER_IMPLEMENTATION
                           ? path_of("a Python that is not CPython")
                           : path_of("this build of CPython %u.%u", python.version >> 24,
                                     python.version >> 16 & 0xff);
    struct path reason = path_of(
        "firn cannot read the frames of %s, so its time shows as the interpreter's own functions",
        name.text);
    journal_add(attribution->journal,
                &(struct record){RECORD_DEGRADATION,
                                 .degradation = {degradation_of(DEGRADED_PYTHON_UNKNOWN, "").name,
                                                 reason.text}});
}

/* False when the event had better wait for the next drain. */
static bool apply(struct attribution *attribution, struct event *event)
{
    struct spaces *spaces = &attribution->spaces;
    bool is_kept = event->time_ns >= attribution->rules.keeps_from_ns;
    switch (event->kind) {
    case EVENT_SAMPLE:
        return !is_kept || count_sample(attribution, event);
    case EVENT_MAP:
        locator_add_mapping(&attribution->locator, spaces_get(spaces, event->pid), &event->map);
        break;
    case EVENT_EXEC:
        phases_end_process(attribution->phases, event->pid, event->time_ns);
        unmap_all(spaces_get(spaces, event->pid));
        break;
    case EVENT_UNMAP_ALL:
        unmap_all(spaces_get(spaces, event->pid));
        break;
    case EVENT_FORK:
        spaces_fork(spaces, event->pid, event->parent_pid);
        break;
    case EVENT_SWITCH:
        pairing_break(attribution->pairing, event->tid);
        break;
    case EVENT_PIECES:
        apply_pieces(spaces_get(spaces, event->pid), &event->posted.bytes);
        break;
    case EVENT_EPISODE:
        if (is_kept)
            write_episode(attribution, event);
        break;
    case EVENT_PHASE:
        phases_apply(attribution->phases, event->pid, event->phase, event->time_ns);
        break;
    case EVENT_HOLDER:
        waiters_note_holder(&attribution->waiters, event->holder, event->time_ns);
        break;
    case EVENT_PYTHON_UNKNOWN:
        note_unknown_python(attribution, event->python);
        break;
    case EVENT_PYTHON_LEFT:
        leave_python(attribution, event);
        break;
    }
    return true;
}

static void tidy(struct attribution *attribution)
{
    modules_end_round(attribution->modules);
    if (!attribution->rules.may_postpone || now_ns() - attribution->tidied_ns < TIDYING_NS)
        return;
    attribution->tidied_ns = now_ns();
    spaces_prune(&attribution->spaces);
    waiters_prune(&attribution->waiters);
    modules_tidy(attribution->modules);
}

int64_t attribution_apply(struct attribution *attribution, struct event_queue *queue,
                          struct apply_rules rules)
{
    size_t done = 0;
    int64_t reached_ns = rules.until_ns;
    attribution->rules = rules;
    attribution->locator = (struct locator){attribution->modules, rules.sampler, rules.counts_flops,
                                            attribution->locator.round + 1};
    event_queue_sort(queue);
    array_each (event, &queue->events) {
        if (event->time_ns > rules.until_ns)
            break;
        if (!apply(attribution, event)) {
            reached_ns = event->time_ns;
            break;
        }
        done++;
    }
    event_queue_drop_first(queue, done);
    tidy(attribution);
    return reached_ns;
}

size_t attribution_size(const struct attribution *attribution)
{
    return tally_size(&attribution->tally);
}

size_t attribution_write(struct attribution *attribution, struct bucket_record bucket)
{
    size_t pairs = pairing_count(attribution->pairing);
    bucket.late_samples = attribution->late_samples;
    attribution->late_samples = 0;
    journal_add(attribution->journal, &(struct record){.type = RECORD_BUCKET, .bucket = bucket});
    python_threads_share_out(&attribution->python_threads, &attribution->tally);
    tally_write(&attribution->tally, attribution->journal);
    pairing_write(attribution->pairing, attribution->modules, attribution->journal);
    walks_write(attribution->walks, attribution->journal);
    return pairs;
}

bool attribution_only_interprets(const struct attribution *attribution)
{
    return attribution->python_threads.only_interpret;
}

const struct spaces *attribution_spaces(const struct attribution *attribution)
{
    return &attribution->spaces;
}
