#include "agent/samplers/walks.h"

#include <math.h>

#include "agent/samplers/late_memory.h"
#include "base/clock.h"
#include "base/memory.h"
#include "symbols/loops/veil.h"
#include "symbols/loops/walk.h"

/* The CPU time for all walks, times one plus the root of the run's seconds. With a least cost for
 * each, it also bounds the journal. */
#define ALLOWANCE_NS (10 * NS_PER_MS)
#define LEAST_COST_NS 40000
#define LONGEST_SPACING_NS (25 * NS_PER_MS)
#define LEAST_HOT_SHARE 0.002
enum {
    STRETCH_BYTES = 256,
    LEAST_SAMPLES = 3,
    SURELY_WALKED = 16, /* of a stretch's n-th sample, the chance is this over n */
    /* These samples are rarer, and tell more. */
    FAVOUR_OF_FLOATS = 25,
    FAVOUR_OF_STACKS = 4,
    MOST_STRETCHES = 16384,
};

/* Of code. */
struct stretch {
    struct code_point key;
    int64_t samples, failures;
};

struct walked_thread {
    int32_t key;
    int64_t time_ns;
};

struct walks {
    struct modules *modules;
    struct walker *walker;
    struct map stretches, threads; /* the threads whose next sample is to be walked */
    struct veil veil;
    ARRAY(struct record) records;
    int64_t samples, first_ns, spent_ns;
};

struct subject {
    const struct binary *binary;
    struct late_memory memory;
};

struct walks *walks_new(struct modules *modules)
{
    struct walks *walks = memory_new(1, sizeof *walks);
    *walks = (struct walks){modules, walker_new(), MAP_OF(struct stretch),
                            MAP_OF(struct walked_thread), veil_new()};
    return walks;
}

void walks_free(struct walks *walks)
{
    walker_free(walks->walker);
    map_free(&walks->stretches);
    map_free(&walks->threads);
    array_free(&walks->records);
    free(walks);
}

static struct cursor code_at(void *context, uint64_t address)
{
    return binary_bytes_from(((struct subject *)context)->binary, address);
}

static struct value read_memory(void *context, uint64_t address, int bytes)
{
    return late_memory_read(&((struct subject *)context)->memory, address, bytes);
}

/* A doubtful address may be any value at all. It is kept only if it is an address indeed. */
static void keep(struct walks *walks, struct walk_record head, const struct walk *walk,
                 struct late_memory *memory)
{
    head.facts = walk->facts;
    *array_push(&walks->records) = (struct record){RECORD_WALK, .walk = head};
    for (const struct access *access = walk->accesses; access < walk->accesses + walk->access_count;
         access++) {
        uint64_t address = (uint64_t)access->facts.address;
        if (address >> 47 == 0 && (!access->is_doubtful || late_memory_is_mapped(memory, address)))
            *array_push(&walks->records) =
                (struct record){RECORD_ACCESS, .access = veil_cover(&walks->veil, access->facts)};
    }
}

static bool take_walk(struct walks *walks, const struct sample *sample, struct walk_record head)
{
    const struct snapshot *snapshot = sample->snapshot;
    struct subject subject = {modules_binary(walks->modules, head.module),
                              {(int32_t)head.pid, snapshot}};
    struct walk_start start = {head.module,
                               code_at,
                               read_memory,
                               &subject,
                               .registers = snapshot->registers,
                               .vectors = snapshot->floats.may_be_denormal ? snapshot->floats.lanes
                                                                           : NULL};
    if (!subject.binary || !binary_is_x86_64(subject.binary) ||
        !binary_address_at(subject.binary, (uint64_t)head.offset, &start.address))
        return false;
    start.load_bias = snapshot->registers[REGISTER_PC] - start.address;
    struct walk walk;
    bool comes_back = walker_walk(walks->walker, &start, &walk);
    if (comes_back)
        keep(walks, head, &walk, &subject.memory);
    late_memory_close(&subject.memory);
    return comes_back;
}

static bool is_drawn(struct walks *walks, const struct stretch *stretch, const struct event *event)
{
    double age_seconds = seconds_of(event->time_ns - walks->first_ns);
    if ((double)walks->spent_ns > ALLOWANCE_NS * (1 + sqrt(age_seconds)))
        return false;
    uint64_t lot = hash_bytes(&event->time_ns, sizeof event->time_ns);
    bool is_hot = stretch->samples >= LEAST_SAMPLES &&
                  (double)stretch->samples >= LEAST_HOT_SHARE * (double)walks->samples;
    enum sample_role role = event->sample.role;
    uint64_t chances = SURELY_WALKED * (role == SAMPLE_FLOATS  ? FAVOUR_OF_FLOATS
                                        : role == SAMPLE_STACK ? FAVOUR_OF_STACKS
                                                               : 1);
    return is_hot &&
           lot % (uint64_t)(stretch->samples + SURELY_WALKED * stretch->failures) < chances;
}

/* The thread's own time since its last sample, if that was walked for this one's sake; else 0. */
static int64_t take_spacing_ns(struct walks *walks, const struct event *event)
{
    const struct sample *sample = &event->sample;
    struct walked_thread *thread = map_find(&walks->threads, &sample->tid);
    if (!thread)
        return 0;
    int64_t spacing_ns = event->time_ns - thread->time_ns;
    map_remove(&walks->threads, thread);
    if (sample->role == SAMPLE_TIME && 2 * spacing_ns > 3 * sample->weight)
        spacing_ns = sample->weight; /* it has not run throughout */
    return spacing_ns <= LONGEST_SPACING_NS ? spacing_ns : 0;
}

void walks_offer(struct walks *walks, const struct event *event, struct code_point point,
                 int64_t phase)
{
    if (!walks->samples++)
        walks->first_ns = event->time_ns;
    if (walks->stretches.count > MOST_STRETCHES)
        map_clear(&walks->stretches);
    struct stretch *stretch = map_add(
        &walks->stretches, &(struct code_point){point.module, point.offset / STRETCH_BYTES}, NULL);
    stretch->samples++;
    int64_t spacing_ns = take_spacing_ns(walks, event);
    if (!spacing_ns && !is_drawn(walks, stretch, event))
        return;
    int32_t tid = event->sample.tid;
    int64_t cost_ns = -thread_cpu_ns();
    bool comes_back = take_walk(
        walks, &event->sample,
        (struct walk_record){event->pid, tid, phase, point.module, point.offset, spacing_ns});
    cost_ns += thread_cpu_ns();
    walks->spent_ns += cost_ns > LEAST_COST_NS ? cost_ns : LEAST_COST_NS;
    stretch->failures += !comes_back;
    if (comes_back && !spacing_ns && event->sample.role != SAMPLE_FLOATS)
        ((struct walked_thread *)map_add(&walks->threads, &tid, NULL))->time_ns = event->time_ns;
}

void walks_write(struct walks *walks, struct journal_writer *journal)
{
    array_each (record, &walks->records)
        journal_add(journal, record);
    walks->records.count = 0;
    map_clear(&walks->threads);
}
