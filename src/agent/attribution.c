#include "agent/attribution.h"

#include <string.h>

#include "agent/samplers/pairing.h"
#include "agent/samplers/walks.h"
#include "agent/tally.h"
#include "agent/waiters.h"
#include "base/clock.h"
#include "base/memory.h"

#define TIDYING_NS NS_PER_S
/* How long a sample may wait for news of the library that it fell into. */
#define PATIENCE_NS (250 * NS_PER_MS)
enum {
    MAX_STACK_DEPTH = 256
};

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
    struct error ignored;
    struct map_event map = {.seen_ns = now_ns()};
    file_read(path_of("/proc/%d/maps", space->key).text, 0, 16 * MIB, &text, &ignored);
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

static void count_stack(struct attribution *attribution, struct space *space,
                        struct thread_record thread, const struct sample *sample)
{
    const struct snapshot *snapshot = sample->snapshot;
    struct unwind_frame frame = {
        .stack_address = snapshot->registers[REGISTER_SP],
        .stack = snapshot->stack,
        .stack_size = snapshot->size,
    };
    memcpy(frame.registers, snapshot->registers, sizeof frame.registers);

    struct code_point points[MAX_STACK_DEPTH];
    size_t depth = 0;
    if (sample->in_kernel)
        points[depth++] = special_point(attribution, MODULE_KERNEL);
    enum unwind_result step = UNWIND_CALLER;
    for (size_t seen = depth; step == UNWIND_CALLER && seen < MAX_STACK_DEPTH; seen++) {
        /* A signal's handler may have interrupted the copy. */
        if (!frame.after_call && !unwind_copy(space, &frame.registers[REGISTER_PC]))
            break;
        uint64_t address = frame.registers[REGISTER_PC] - frame.after_call;
        const struct mapping *mapping = find_mapping(attribution, space, address);
        if (!mapping && depth > 0)
            break;
        if (!is_firns(attribution, mapping))
            points[depth++] = point_in(attribution, mapping, address);
        step = mapping ? module_unwind(mapping->module, address - mapping->start + mapping->offset,
                                       &frame)
                       : UNWIND_CUT;
    }
    if (!depth)
        return;
    tally_stack(&attribution->tally, thread, points, depth, step != UNWIND_OUTERMOST,
                sample->weight);
    if (sample->role == SAMPLE_WAIT)
        waiters_note_stack(&attribution->waiters, sample->tid, points, depth,
                           step != UNWIND_OUTERMOST);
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

/* False when the sample had better wait for the next drain. */
static bool count_sample(struct attribution *attribution, struct event *event)
{
    struct sample *sample = &event->sample;
    const struct sampler *sampler = attribution->rules.sampler;
    struct thread_record thread = {event->pid, sample->tid,
                                   phases_of_thread(attribution->phases, event->pid, sample->tid),
                                   sample->metric, sample->state};
    if (sample->role == SAMPLE_AMOUNT || sample->role == SAMPLE_STILL ||
        (sample->state && !sample->snapshot)) {
        count_amount(attribution, thread, sample);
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
    if (sample->role == SAMPLE_TIME && !sample->metric)
        thread.state = waiters_take_holding(&attribution->waiters, sample->tid, event->time_ns);
    if (sample->role == SAMPLE_TIME || sample->role == SAMPLE_WAIT)
        tally_sample(&attribution->tally, thread, point, sample->weight);
    else if (sample->role == SAMPLE_WORK)
        tally_work(&attribution->tally, sample->stands_for, thread.phase, point);
    if (sample->snapshot && sample->has_stack)
        count_stack(attribution, space, thread, sample);
    else if (sample->snapshot && sample->role != SAMPLE_FLOATS)
        pairing_add(attribution->pairing, event, point, thread.phase);
    if (!sample->metric)
        note_details(attribution, event, point, thread.phase);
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
    tally_write(&attribution->tally, attribution->journal);
    pairing_write(attribution->pairing, attribution->modules, attribution->journal);
    walks_write(attribution->walks, attribution->journal);
    return pairs;
}

const struct spaces *attribution_spaces(const struct attribution *attribution)
{
    return &attribution->spaces;
}
