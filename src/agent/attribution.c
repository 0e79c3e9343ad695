#include "agent/attribution.h"

#include <string.h>

#include "agent/python/threads.h"
#include "agent/python/weave.h"
#include "agent/samplers/pairing.h"
#include "agent/samplers/walks.h"
#include "agent/tally.h"
#include "agent/waiters.h"
#include "base/clock.h"
#include "base/memory.h"
#include "process/procfs.h"
#include "run/degradation.h"

#define TIDYING_NS NS_PER_S
/* How long a sample may wait for news of the library that it fell into. */
#define PATIENCE_NS (250 * NS_PER_MS)

struct attribution {
    struct modules *modules;
    struct phases *phases;
    struct journal_writer *journal;
    struct apply_rules rules; /* of the round in hand */
    struct spaces spaces;
    struct tally tally;
    struct pairing *pairing;
    struct walks *walks;
    struct waiters waiters;
    struct weaver weaver;
    struct python_threads python_threads;
    int64_t late_samples; /* since the last bucket */
    int64_t tidied_ns;
    uint64_t round;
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

static void add_mapping(struct attribution *attribution, struct space *space,
                        const struct map_event *map)
{
    struct module *module = modules_for_mapping(attribution->modules, space->key, map);
    uint64_t offset = module_kind(module) == MODULE_GENERATED ? map->start : map->offset;
    space_map(space, (struct mapping){map->start, map->end, offset, module});
}

/* Adds what /proc shows and the space lacks; what it has may be of an earlier image, and stays. */
static void ask_proc(struct attribution *attribution, struct space *space)
{
    struct buffer text = {0};
    struct map_event map = {.seen_ns = now_ns()};
    proc_read_all(space->key, "maps", &text);
    bool trusted = !attribution->rules.sampler->backend->maps_moved(attribution->rules.sampler);
    for (char *rest = text.data; trusted && maps_next(&rest, &map);)
        if (!space_find(space, map.start) && !space_find(space, map.end - 1))
            add_mapping(attribution, space, &map);
    buffer_free(&text);
}

static const struct mapping *find_mapping(struct attribution *attribution, struct space *space,
                                          uint64_t address)
{
    if (!space_find(space, address) && attribution->rules.sampler->backend->maps_moved &&
        space->asked_proc_in_round != attribution->round) {
        space->asked_proc_in_round = attribution->round;
        ask_proc(attribution, space);
    }
    return space_find(space, address);
}

static struct code_point special_point(struct attribution *attribution, enum module_kind kind)
{
    return (struct code_point){module_sampled(modules_special(attribution->modules, kind)), 0};
}

static struct code_point point_in(struct attribution *attribution, const struct mapping *mapping,
                                  uint64_t address)
{
    if (!mapping)
        return special_point(attribution, MODULE_UNKNOWN);
    return (struct code_point){module_sampled(mapping->module),
                               (int64_t)(address - mapping->start + mapping->offset)};
}

/* Turns an address in the counted copy into that of the code that was copied. False if the
 * registers there are not the original's, so that nothing can be unwound from it. */
static bool unwind_copy(const struct space *space, uint64_t *pc)
{
    const struct piece *piece = space_find_piece(space, *pc);
    if (piece && (piece->kind == PIECE_IN_TRANSIT || piece->spilled))
        return false;
    *pc = piece ? piece_original(piece, *pc) : *pc;
    return true;
}

/* The profile is the application's: firn's own frames and samples are left out. */
static bool is_firns(const struct attribution *attribution, const struct mapping *mapping)
{
    return mapping && module_is_firns(mapping->module, attribution->rules.counts_flops);
}

static void add_frame(struct native_stack *stack, struct code_point point,
                      struct native_frame frame)
{
    stack->points[stack->depth] = point;
    stack->frames[stack->depth++] = frame;
}

static void unwind(struct attribution *attribution, struct space *space,
                   const struct sample *sample, struct native_stack *stack)
{
    const struct snapshot *snapshot = sample->snapshot;
    struct unwind_frame frame = {
        .stack_address = snapshot->registers[REGISTER_SP],
        .stack = snapshot->stack,
        .stack_size = snapshot->size,
    };
    memcpy(frame.registers, snapshot->registers, sizeof frame.registers);

    stack->depth = 0;
    if (sample->in_kernel)
        add_frame(stack, special_point(attribution, MODULE_KERNEL), (struct native_frame){0});
    enum unwind_result step = UNWIND_CALLER;
    for (size_t seen = stack->depth; step == UNWIND_CALLER && seen < MOST_NATIVE_FRAMES; seen++) {
        /* A signal's handler may have interrupted the copy. */
        if (!frame.after_call && !unwind_copy(space, &frame.registers[REGISTER_PC]))
            break;
        uint64_t address = frame.registers[REGISTER_PC] - frame.after_call;
        const struct mapping *mapping = find_mapping(attribution, space, address);
        if (!mapping && stack->depth > 0)
            break;
        if (!is_firns(attribution, mapping))
            add_frame(stack, point_in(attribution, mapping, address),
                      (struct native_frame){mapping ? mapping->module : NULL, address,
                                            frame.registers[REGISTER_SP]});
        step = mapping ? module_unwind(mapping->module, address - mapping->start + mapping->offset,
                                       &frame)
                       : UNWIND_CUT;
    }
    stack->is_cut = step != UNWIND_OUTERMOST;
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
    unwind(attribution, space, sample, &stack);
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

/* False if the sample has no Python frames. Without stops of a running thread, the end of its
 * imports would go unseen. */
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
    unwind(attribution, space, sample, &native);
    const struct mapping *mapping = find_mapping(attribution, space, python.head.evaluator);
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
                 has_stack ? waiter->stack.items[0] : special_point(attribution, MODULE_UNKNOWN),
                 sample->weight);
    if (has_stack)
        tally_stack(&attribution->tally, thread, waiter->stack.items, waiter->stack.count,
                    waiter->is_cut, sample->weight);
}

/* A sample in the counted copy belongs to the code that was copied. */
static void leave_copy(const struct space *space, struct sample *sample)
{
    const struct piece *piece = space_find_piece(space, sample->pc);
    if (piece)
        sample->pc = piece_original(piece, sample->pc);
    if (sample->snapshot && !unwind_copy(space, &sample->snapshot->registers[REGISTER_PC])) {
        free(sample->snapshot);
        sample->snapshot = NULL;
    }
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
    bool is_held = sample->role == SAMPLE_TIME && !sample->metric && interpreter &&
                   is_scaffolding(interpreter, (struct native_frame){module, sample->pc});
    if (sample->role == SAMPLE_TIME && !sample->metric && !is_held) {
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

/* False when the sample had better wait for the next drain. */
static bool count_sample(struct attribution *attribution, struct event *event)
{
    struct sample *sample = &event->sample;
    const struct sampler *sampler = attribution->rules.sampler;
    if (sample->role == SAMPLE_AMOUNT || sample->role == SAMPLE_STILL ||
        (sample->state && !sample->snapshot)) {
        count_amount(attribution, thread_of(attribution, event), sample);
        return true;
    }
    struct space *space = spaces_get(&attribution->spaces, event->pid);
    leave_copy(space, sample);
    const struct mapping *mapping =
        sample->in_kernel ? NULL : find_mapping(attribution, space, sample->pc);
    if (!mapping && attribution->rules.may_postpone && sampler->backend->maps_moved &&
        sampler->backend->maps_moved(sampler) &&
        attribution->rules.until_ns - event->time_ns < PATIENCE_NS)
        return false;
    if (is_firns(attribution, mapping) && sample->role != SAMPLE_WAIT)
        return true;
    struct code_point point = sample->in_kernel ? special_point(attribution, MODULE_KERNEL)
                                                : point_in(attribution, mapping, sample->pc);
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

static struct code_point point_at(struct attribution *attribution, struct space *space,
                                  uint64_t address)
{
    return point_in(attribution, find_mapping(attribution, space, address), address);
}

static void write_episode(struct attribution *attribution, const struct event *event)
{
    struct space *space = spaces_get(&attribution->spaces, event->pid);
    const struct episode *episode = (const void *)event->posted.bytes.data;
    int32_t phase = phases_of_thread(attribution->phases, event->pid, event->posted.tid);
    struct code_point anchor =
        episode->anchor ? point_at(attribution, space, episode->anchor) : (struct code_point){-1};
    journal_add(attribution->journal,
                &(struct record){.type = RECORD_EPISODE,
                                 .episode = {anchor.module, anchor.offset, episode->facts, phase}});
    for (size_t i = 0; i < episode->count; i++) {
        struct code_point point = point_at(attribution, space, episode->functions[i].address);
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
        add_mapping(attribution, spaces_get(spaces, event->pid), &event->map);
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
    attribution->round++;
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
