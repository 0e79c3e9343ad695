#include "agent/tally.h"

#include <stdlib.h>
#include <string.h>

struct sample_count {
    struct sample_key {
        struct thread_record thread;
        struct code_point point;
    } key;
    int64_t count, weight;
};

struct frame_node {
    struct frame_record key;
};

struct stack_count {
    struct stack_key {
        struct thread_record thread;
        int64_t frame, cut;
    } key;
    int64_t count, weight;
};

struct work_count {
    struct work_key {
        int64_t event, phase;
        struct code_point point;
    } key;
    int64_t count;
};

void tally_init(struct tally *tally)
{
    tally->samples = MAP_OF(struct sample_count);
    tally->frames = MAP_OF(struct frame_node);
    tally->stacks = MAP_OF(struct stack_count);
    tally->work = MAP_OF(struct work_count);
}

void tally_free(struct tally *tally)
{
    map_free(&tally->samples);
    map_free(&tally->frames);
    map_free(&tally->stacks);
    map_free(&tally->work);
}

/* Of a thread's states only the amounts are kept, so that counts are those of CPU samples. */
static bool counts(struct thread_record thread)
{
    return !thread.metric || !thread.state;
}

void tally_sample(struct tally *tally, struct thread_record thread, struct code_point point,
                  int64_t weight)
{
    struct sample_count *entry =
        map_add(&tally->samples, &(struct sample_key){thread, point}, NULL);
    entry->count += counts(thread);
    entry->weight += weight;
}

void tally_weight(struct tally *tally, struct thread_record thread, struct code_point point,
                  int64_t weight)
{
    ((struct sample_count *)map_add(&tally->samples, &(struct sample_key){thread, point}, NULL))
        ->weight += weight;
}

void tally_stack(struct tally *tally, struct thread_record thread, const struct code_point *points,
                 size_t count, bool cut, int64_t weight)
{
    int64_t frame = 0;
    while (count-- > 0) {
        struct frame_record key = {frame, points[count].module, points[count].offset};
        frame = (int64_t)map_index(&tally->frames, map_add(&tally->frames, &key, NULL)) + 1;
    }
    struct stack_count *entry =
        map_add(&tally->stacks, &(struct stack_key){thread, frame, cut}, NULL);
    entry->count += counts(thread);
    entry->weight += weight;
}

void tally_work(struct tally *tally, int64_t event, int64_t phase, struct code_point point)
{
    ((struct work_count *)map_add(&tally->work, &(struct work_key){event, phase, point}, NULL))
        ->count++;
}

size_t tally_size(const struct tally *tally)
{
    return tally->samples.count + tally->frames.count + tally->stacks.count + tally->work.count;
}

static int by_thread(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct thread_record));
}

/* Spoils the map, which is about to be cleared. */
static void group_by_thread(struct map *map)
{
    if (map->count)
        qsort(map->entries, map->count, map->entry_size, by_thread);
}

static void switch_thread(struct journal_writer *journal, struct thread_record *current,
                          struct thread_record next)
{
    if (by_thread(current, &next) != 0)
        journal_add(journal, &(struct record){.type = RECORD_THREAD, .thread = next});
    *current = next;
}

void tally_write(struct tally *tally, struct journal_writer *journal)
{
    struct thread_record thread = {-1, -1};
    group_by_thread(&tally->samples);
    map_each (struct sample_count, entry, &tally->samples) {
        struct code_point point = entry->key.point;
        switch_thread(journal, &thread, entry->key.thread);
        journal_add(journal,
                    &(struct record){
                        .type = RECORD_SAMPLES,
                        .samples = {point.module, point.offset, entry->count, entry->weight},
                    });
    }
    map_each (struct frame_node, node, &tally->frames)
        journal_add(journal, &(struct record){.type = RECORD_FRAME, .frame = node->key});
    group_by_thread(&tally->stacks);
    map_each (struct stack_count, entry, &tally->stacks) {
        switch_thread(journal, &thread, entry->key.thread);
        journal_add(journal,
                    &(struct record){
                        .type = RECORD_STACKS,
                        .stacks = {entry->key.frame, entry->key.cut, entry->count, entry->weight},
                    });
    }
    map_each (struct work_count, entry, &tally->work)
        journal_add(journal,
                    &(struct record){
                        .type = RECORD_WORK_SAMPLES,
                        .work_samples = {entry->key.event, entry->key.point.module,
                                         entry->key.point.offset, entry->count, entry->key.phase},
                    });
    map_clear(&tally->work);
    map_clear(&tally->samples);
    map_clear(&tally->frames);
    map_clear(&tally->stacks);
}
