#include "agent/collector.h"

#include <poll.h>
#include <string.h>

#include "agent/interrupt_cost.h"
#include "agent/pairing.h"
#include "agent/spaces.h"
#include "agent/tally.h"
#include "base/clock.h"
#include "base/memory.h"
#include "run/degradation.h"
#include "wire/pace.h"

#define EARLY_NS (200 * NS_PER_MS)
#define TIDYING_NS NS_PER_S
/* Records of different CPUs reach their rings within this much of their time stamps. */
#define SETTLING_NS (5 * NS_PER_MS)
/* How long a sample may wait for news of the library that it fell into. */
#define PATIENCE_NS (250 * NS_PER_MS)
/* An interrupt is timed once the application has ended, unless it runs so long that it may be
 * killed. */
#define LONG_RUN_NS (10 * NS_PER_S)
#define LEAVING_NS (200 * NS_PER_MS)
enum {
    MAX_STACK_DEPTH = 256,
    MAX_TALLY_ENTRIES = 50000, /* a bucket closes early rather than grow past this */
};

struct collector {
    struct sampler *sampler;
    struct copy_watch *counting;
    struct journal_writer *journal;
    struct event_queue queue;
    struct modules *modules;
    struct spaces spaces;
    struct tally tally;
    struct pairing *pairing;
    size_t pairs;
    int64_t late_samples; /* since the last bucket */
    bool knows_interrupt_cost;
    int64_t launch_ns, bucket_start_ns, tidied_ns;
    uint64_t round;
};

struct collector *collector_new(struct sampler *sampler, struct copy_watch *counting,
                                struct modules *modules, struct journal_writer *journal)
{
    struct collector *collector = memory_new(1, sizeof *collector);
    collector->sampler = sampler;
    collector->counting = counting;
    collector->journal = journal;
    collector->modules = modules;
    spaces_init(&collector->spaces);
    tally_init(&collector->tally);
    collector->pairing = pairing_new();
    collector->launch_ns = collector->bucket_start_ns = collector->tidied_ns = now_ns();
    journal_add(journal,
                &(struct record){
                    .type = RECORD_START,
                    .start = {sampler->backend->name, sampler->period_ns, sampler->sees_kernel},
                });
    for (size_t i = 0; i < sampler->work_event_count; i++)
        journal_add(journal, &(struct record){.type = RECORD_WORK_EVENT,
                                              .work_event = sampler->work_events[i]});
    return collector;
}

void collector_free(struct collector *collector)
{
    event_queue_drop_first(&collector->queue, collector->queue.events.count);
    array_free(&collector->queue.events);
    tally_free(&collector->tally);
    pairing_free(collector->pairing);
    spaces_free(&collector->spaces);

    free(collector);
}

static void add_mapping(struct collector *collector, struct space *space,
                        const struct map_event *map)
{
    struct module *module = modules_for_mapping(collector->modules, space->key, map);
    uint64_t offset = module_kind(module) == MODULE_GENERATED ? map->start : map->offset;
    space_map(space, (struct mapping){map->start, map->end, offset, module});
}

/* Adds what /proc shows and the space lacks; what it has may be of an earlier image, and stays. */
static void ask_proc(struct collector *collector, struct space *space)
{
    struct buffer text = {0};
    struct error ignored;
    struct map_event map = {.seen_ns = now_ns()};
    file_read(path_of("/proc/%d/maps", space->key).text, 0, 16 * MIB, &text, &ignored);
    bool trusted = !collector->sampler->backend->maps_moved(collector->sampler);
    for (char *rest = text.data; trusted && maps_next(&rest, &map);)
        if (!space_find(space, map.start) && !space_find(space, map.end - 1))
            add_mapping(collector, space, &map);
    buffer_free(&text);
}

static const struct mapping *find_mapping(struct collector *collector, struct space *space,
                                          uint64_t address)
{
    if (!space_find(space, address) && collector->sampler->backend->maps_moved &&
        space->asked_proc_in_round != collector->round) {
        space->asked_proc_in_round = collector->round;
        ask_proc(collector, space);
    }
    return space_find(space, address);
}

static struct code_point special_point(struct collector *collector, enum module_kind kind)
{
    return (struct code_point){module_sampled(modules_special(collector->modules, kind)), 0};
}

static struct code_point point_in(struct collector *collector, const struct mapping *mapping,
                                  uint64_t address)
{
    if (!mapping)
        return special_point(collector, MODULE_UNKNOWN);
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

static void count_stack(struct collector *collector, struct space *space,
                        const struct sample *sample)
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
        points[depth++] = special_point(collector, MODULE_KERNEL);
    enum unwind_result step = UNWIND_CALLER;
    while (step == UNWIND_CALLER && depth < MAX_STACK_DEPTH) {
        /* A signal's handler may have interrupted the copy. */
        if (!frame.after_call && !unwind_copy(space, &frame.registers[REGISTER_PC]))
            break;
        uint64_t address = frame.registers[REGISTER_PC] - frame.after_call;
        const struct mapping *mapping = find_mapping(collector, space, address);
        if (!mapping && depth > 0)
            break;
        struct code_point point = points[depth++] = point_in(collector, mapping, address);
        step =
            mapping ? module_unwind(mapping->module, (uint64_t)point.offset, &frame) : UNWIND_CUT;
    }
    tally_stack(&collector->tally, (struct thread_record){space->key, sample->tid}, points, depth,
                step != UNWIND_OUTERMOST, sample->weight_ns);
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

/* False when the sample had better wait for the next drain. */
static bool count_sample(struct collector *collector, struct event *event, int64_t horizon_ns)
{
    struct sample *sample = &event->sample;
    const struct sampler *sampler = collector->sampler;
    struct space *space = spaces_get(&collector->spaces, event->pid);
    leave_copy(space, sample);
    const struct mapping *mapping =
        sample->in_kernel ? NULL : find_mapping(collector, space, sample->pc);
    if (!mapping && sampler->backend->maps_moved && sampler->backend->maps_moved(sampler) &&
        horizon_ns - event->time_ns < PATIENCE_NS)
        return false;
    struct code_point point = sample->in_kernel ? special_point(collector, MODULE_KERNEL)
                                                : point_in(collector, mapping, sample->pc);
    collector->late_samples += sample->is_late;
    if (sample->role == SAMPLE_TIME)
        tally_sample(&collector->tally, (struct thread_record){event->pid, sample->tid}, point,
                     sample->weight_ns);
    else if (sample->role == SAMPLE_WORK)
        tally_work(&collector->tally, sample->stands_for, point);
    if (sample->snapshot && sample->has_stack)
        count_stack(collector, space, sample);
    else if (sample->snapshot)
        pairing_add(collector->pairing, event, point);
    return true;
}

static struct code_point point_at(struct collector *collector, struct space *space,
                                  uint64_t address)
{
    return point_in(collector, find_mapping(collector, space, address), address);
}

static void write_episode(struct collector *collector, struct space *space,
                          const struct episode *episode)
{
    struct code_point anchor =
        episode->anchor ? point_at(collector, space, episode->anchor) : (struct code_point){-1};
    journal_add(collector->journal,
                &(struct record){.type = RECORD_EPISODE,
                                 .episode = {anchor.module, anchor.offset, episode->facts}});
    for (size_t i = 0; i < episode->count; i++) {
        struct code_point point = point_at(collector, space, episode->functions[i].address);
        journal_add(collector->journal, &(struct record){.type = RECORD_COUNTS,
                                                         .counts = {point.module, point.offset,
                                                                    episode->functions[i].counts}});
    }
}

static void apply_posted(struct collector *collector, const struct event *event)
{
    struct space *space = spaces_get(&collector->spaces, event->pid);
    const void *posted = event->posted.data;
    if (event->kind == EVENT_EPISODE)
        write_episode(collector, space, posted);
    else if (event->posted.size >= sizeof(struct piece))
        space_add_pieces(space, posted, event->posted.size / sizeof(struct piece));
    else
        space->pieces.count = 0;
}

static void apply_events(struct collector *collector, int64_t horizon_ns)
{
    size_t done = 0;
    collector->round++;
    event_queue_sort(&collector->queue);
    array_each (event, &collector->queue.events) {
        if (event->time_ns > horizon_ns ||
            (event->kind == EVENT_SAMPLE && !count_sample(collector, event, horizon_ns)))
            break;
        if (event->kind == EVENT_MAP) {
            add_mapping(collector, spaces_get(&collector->spaces, event->pid), &event->map);
        } else if (event->kind == EVENT_UNMAP_ALL) {
            struct space *space = spaces_get(&collector->spaces, event->pid);
            space->mappings.count = 0;
            space->asked_proc_in_round = 0;
        } else if (event->kind == EVENT_FORK) {
            spaces_fork(&collector->spaces, event->pid, event->parent_pid);
        } else if (event->kind == EVENT_SWITCH) {
            pairing_break(collector->pairing, event->tid);
        } else if (event->kind == EVENT_PIECES || event->kind == EVENT_EPISODE) {
            apply_posted(collector, event);
        }
        done++;
    }
    event_queue_drop_first(&collector->queue, done);
}

static void write_work(struct collector *collector)
{
    const struct sampler *sampler = collector->sampler;
    struct journal_writer *journal = collector->journal;
    for (size_t i = 0; i < sampler->work_event_count; i++)
        journal_add(journal, &(struct record){
                                 .type = RECORD_WORK_TOTAL,
                                 .work_total = sampler->backend->work_total(sampler, (int64_t)i)});
    collector->pairs += pairing_count(collector->pairing);
    pairing_write(collector->pairing, collector->modules, journal);
}

static void write_interrupt_cost(struct collector *collector)
{
    if (collector->knows_interrupt_cost || !collector->pairs)
        return;
    journal_add(collector->journal, &(struct record){.type = RECORD_INTERRUPT,
                                                     .interrupt.cost_ns = interrupt_cost_ns()});
    collector->knows_interrupt_cost = true;
}

static void write_bucket(struct collector *collector, int64_t end_ns)
{
    if (collector->sampler->backend == &no_sampler)
        return;
    struct event_queue *queue = &collector->queue;
    struct bucket_record bucket = {
        .start_ns = collector->bucket_start_ns - collector->launch_ns,
        .end_ns = end_ns - collector->launch_ns,
        .lost_samples = queue->lost_samples,
        .throttled_ns = queue->throttled_ns,
        .lost_stacks = queue->lost_stacks,
        .late_samples = collector->late_samples,
    };
    journal_add(collector->journal, &(struct record){.type = RECORD_BUCKET, .bucket = bucket});
    tally_write(&collector->tally, collector->journal);
    write_work(collector);
    queue->lost_samples = queue->lost_stacks = queue->throttled_ns = collector->late_samples = 0;
    collector->bucket_start_ns = end_ns;
}

void collector_poll(struct collector *collector, bool before_flush)
{
    int64_t horizon_ns = now_ns() - SETTLING_NS;
    collector->sampler->backend->drain(collector->sampler, &collector->queue);
    copy_watch_drain(collector->counting, &collector->queue);
    apply_events(collector, horizon_ns);
    modules_end_round(collector->modules);
    int64_t age_ns = horizon_ns - collector->launch_ns, width_ns = pace_ns(age_ns);
    if (horizon_ns - collector->bucket_start_ns >=
            width_ns - (before_flush ? EARLY_NS : width_ns / 16) ||
        tally_size(&collector->tally) >= MAX_TALLY_ENTRIES)
        write_bucket(collector, horizon_ns);
    if (horizon_ns - collector->tidied_ns < TIDYING_NS)
        return;
    collector->tidied_ns = horizon_ns;
    if (age_ns > LONG_RUN_NS)
        write_interrupt_cost(collector);
    spaces_prune(&collector->spaces);
    modules_tidy(collector->modules);
}

int64_t collector_processes(const struct collector *collector)
{
    return collector->spaces.ever_seen;
}

/* Not getrusage's figure, which also covers the image that this process ran before its exec. */
static int64_t peak_rss_bytes(void)
{
    struct buffer status = {0};
    struct error ignored;
    file_read("/proc/self/status", 0, MIB, &status, &ignored);
    const char *line = strstr(buffer_text(&status), "VmHWM:");
    int64_t kib = line ? strtoll(line + strlen("VmHWM:"), NULL, 10) : 0;
    buffer_free(&status);
    return kib * 1024;
}

/* A helper that leaves when its parent has left, such as Open MPI's, gets a moment to do so. */
static int64_t count_outliving(const struct collector *collector, struct buffer *names)
{
    for (int64_t deadline_ns = now_ns() + LEAVING_NS;; poll(NULL, 0, 2)) {
        buffer_truncate(names, 0);
        int64_t count = spaces_count_running(&collector->spaces, names);
        if (count == 0 || now_ns() > deadline_ns)
            return count;
    }
}

void collector_finish(struct collector *collector)
{
    int64_t end_ns = now_ns();
    collector->sampler->backend->stop(collector->sampler, &collector->queue);
    copy_watch_stop(collector->counting, &collector->queue);
    apply_events(collector, INT64_MAX);
    write_bucket(collector, end_ns);
    write_interrupt_cost(collector);
    if (collector->sampler->obstacle)
        journal_add(
            collector->journal,
            &(struct record){.type = RECORD_DEGRADATION,
                             .degradation = {degradation_of(DEGRADED_SAMPLING_INCOMPLETE, "").name,
                                             collector->sampler->obstacle}});
    struct buffer names = {0};
    int64_t outlived = count_outliving(collector, &names);
    struct end_record end = {
        .processes = collector->spaces.ever_seen,
        .outlived = outlived,
        .outlived_names = buffer_text(&names),
        .cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID),
        .peak_rss_bytes = peak_rss_bytes(),
    };
    journal_add(collector->journal, &(struct record){.type = RECORD_END, .end = end});
    buffer_free(&names);
}
