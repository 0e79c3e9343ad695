#include "agent/samplers/pairing.h"

#include <string.h>

#include "base/memory.h"
#include "symbols/loops/pair.h"

#define MAX_SPACING_NS 400000
enum {
    RESERVOIR = 400,
    REMEMBERED_LOOPS = 16,
};

struct last_sample {
    int32_t key; /* the thread */
    bool valid, from_second_clock;
    int64_t time_ns, stands_for, phase;
    struct code_point point;
    uint64_t registers[PAIR_REGISTERS], stack[PAIR_STACK_WORDS];
};

struct pair {
    struct pair_head head;
    uint64_t registers[2 * PAIR_REGISTERS], changed_stack;
    int64_t phase; /* of its first sample */
};

struct known_loop {
    int64_t module;
    struct flow flow;
    struct counter counter;
    bool has_counter;
};

struct pairing {
    struct map threads;
    struct pair reservoir[RESERVOIR];
    uint64_t seen, loops_decoded;
    struct known_loop loops[REMEMBERED_LOOPS];
};

struct pairing *pairing_new(void)
{
    struct pairing *pairing = memory_new(1, sizeof *pairing);
    pairing->threads = MAP_OF(struct last_sample);
    return pairing;
}

void pairing_free(struct pairing *pairing)
{
    for (size_t i = 0; i < REMEMBERED_LOOPS; i++)
        flow_free(&pairing->loops[i].flow);
    map_free(&pairing->threads);
    free(pairing);
}

static void keep_by_chance(struct pairing *pairing, const struct last_sample *first,
                           const struct last_sample *second)
{
    uint64_t slot = pairing->seen++;
    if (slot >= RESERVOIR)
        slot = hash_bytes(&second->time_ns, sizeof second->time_ns) % pairing->seen;
    if (slot >= RESERVOIR)
        return;
    struct pair *pair = &pairing->reservoir[slot];
    pair->head = (struct pair_head){
        .weight = PAIR_UNIT_WEIGHT * (first->from_second_clock ? first : second)->stands_for,
        .spacing_ns = second->time_ns - first->time_ns,
        .places = {{first->point.module, first->point.offset},
                   {second->point.module, second->point.offset}},
    };
    memcpy(pair->registers, first->registers, sizeof first->registers);
    memcpy(pair->registers + PAIR_REGISTERS, second->registers, sizeof second->registers);
    pair->phase = first->phase;
    pair->changed_stack = 0;
    for (int word = 0; word < PAIR_STACK_WORDS; word++)
        pair->changed_stack |= (uint64_t)(first->stack[word] != second->stack[word]) << word;
}

void pairing_add(struct pairing *pairing, const struct event *event, struct code_point point,
                 int64_t phase)
{
    const struct sample *sample = &event->sample;
    struct last_sample now = {
        .key = sample->tid,
        .valid = !sample->in_kernel,
        .from_second_clock = sample->role == SAMPLE_SECOND_CLOCK,
        .time_ns = event->time_ns,
        .stands_for = sample->stands_for,
        .phase = phase,
        .point = point,
    };
    memcpy(now.registers, sample->snapshot->registers, sizeof now.registers);
    memcpy(now.stack, sample->snapshot->stack,
           sample->snapshot->size < sizeof now.stack ? sample->snapshot->size : sizeof now.stack);
    struct last_sample *last = map_add(&pairing->threads, &sample->tid, NULL);
    if (last->valid && last->from_second_clock != now.from_second_clock &&
        now.time_ns - last->time_ns <= MAX_SPACING_NS)
        keep_by_chance(pairing, last, &now);
    *last = now;
}

void pairing_break(struct pairing *pairing, int32_t tid)
{
    struct last_sample *last = map_find(&pairing->threads, &tid);
    if (last)
        last->valid = false;
}

size_t pairing_count(const struct pairing *pairing)
{
    return pairing->seen;
}

/* That of the one-block loop around the address, or NULL. */
static const struct counter *counter_at(struct pairing *pairing, const struct binary *binary,
                                        int64_t module, uint64_t address)
{
    struct known_loop *loop = pairing->loops;
    while (loop < pairing->loops + REMEMBERED_LOOPS &&
           (loop->module != module || flow_block_at(&loop->flow, address) == NO_BLOCK))
        loop++;
    if (loop == pairing->loops + REMEMBERED_LOOPS) {
        struct flow flow;
        if (!loop_decode_around(&flow, binary, address)) {
            flow_free(&flow);
            return NULL;
        }
        loop = &pairing->loops[pairing->loops_decoded++ % REMEMBERED_LOOPS];
        flow_free(&loop->flow);
        *loop = (struct known_loop){module, flow};
        loop->has_counter = !counter_find(&loop->counter, flow.blocks.items);
    }
    return loop->has_counter ? &loop->counter : NULL;
}

static void write_pair(struct pairing *pairing, struct modules *modules, const struct pair *pair,
                       struct journal_writer *journal)
{
    int64_t module = pair->head.places[0].module;
    const struct binary *binary = modules_binary(modules, module);
    uint64_t addresses[2] = {0};
    for (int i = 0; i < 2 && binary && binary_is_x86_64(binary); i++)
        if (pair->head.places[i].module == module)
            binary_address_at(binary, (uint64_t)pair->head.places[i].offset, &addresses[i]);
    const struct counter *counter =
        addresses[0] ? counter_at(pairing, binary, module, addresses[0]) : NULL;
    struct pair_evidence evidence;
    if (!counter || !pair_derive(&evidence, counter, addresses, pair->registers))
        return;
    const struct progress *first = &evidence.progress[0], *second = &evidence.progress[1];
    struct record record = {
        .type = RECORD_PROGRESS,
        .progress = {pair->head,
                     pair->changed_stack,
                     evidence.changed_registers,
                     evidence.stays_in_loop,
                     {first->remaining, second->remaining},
                     .phase = pair->phase},
    };
    memcpy(record.progress.stack_distances, evidence.stack_distances,
           sizeof evidence.stack_distances);
    journal_add(journal, &record);
    for (size_t i = 0; i < counter->stream_count; i++)
        journal_add(journal, &(struct record){
                                 .type = RECORD_STREAM_END,
                                 .stream_end = {first->ends[i], first->ends[i] ^ second->ends[i]}});
}

void pairing_write(struct pairing *pairing, struct modules *modules, struct journal_writer *journal)
{
    uint64_t kept = pairing->seen < RESERVOIR ? pairing->seen : RESERVOIR;
    for (struct pair *pair = pairing->reservoir; pair < pairing->reservoir + kept; pair++) {
        pair->head.weight = pair->head.weight * (int64_t)pairing->seen / (int64_t)kept;
        write_pair(pairing, modules, pair, journal);
    }
    pairing->seen = 0;
    map_clear(&pairing->threads);
}
