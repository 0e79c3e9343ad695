/* Decodes the hot loops of each hotspot, and reads their progress from the register samples. What
 * it stores is evidence: analysis decides whether a rate follows from it. */
#include "base/memory.h"
#include "ingest/draft.h"
#include "symbols/loops/nest.h"
#include "symbols/loops/pair.h"
#include "symbols/loops/path.h"

#define LEAST_LOOP_SHARE 0.003
#define MAX_FUNCTION_BYTES MIB
enum {
    MAX_TRIES = 32
};

/* One function, and the loop in hand. */
struct survey {
    struct draft *draft;
    const struct function_row *function;
    struct flow flow;
    struct sampled_flow sampled; /* with all samples of each block */
    double *samples;             /* of each block that no loop has taken yet */
    int64_t *loops;              /* the row of the loop that has taken each block, or NO_ROW */

    size_t block;
    struct counter counter;
    struct nest nest;
    ARRAY(struct loop_range_row) touched;
};

static const struct location_row *location_row(const struct survey *survey, int64_t location)
{
    return &survey->draft->run->pivot.locations.items[location];
}

static size_t block_of(const struct survey *survey, int64_t location)
{
    const struct location_row *row = location_row(survey, location);
    return row->function == survey->function->id
               ? flow_block_at(&survey->flow, (uint64_t)row->address)
               : NO_BLOCK;
}

static bool read_evidence(const struct survey *survey, const struct draft_pair *pair,
                          struct pair_evidence *evidence)
{
    const uint64_t *words = survey->draft->pair_words.items + pair->first_word;
    uint64_t addresses[2];
    for (int i = 0; i < 2; i++)
        addresses[i] = block_of(survey, pair->locations[i]) == survey->block
                           ? (uint64_t)location_row(survey, pair->locations[i])->address
                           : 0;
    if (pair->is_raw && addresses[0])
        return pair_derive(evidence, &survey->counter, addresses, words);
    if (!addresses[0] || pair->stream_count != survey->counter.stream_count)
        return false;
    *evidence = (struct pair_evidence){
        pair->stays_in_loop, {{pair->remaining[0]}, {pair->remaining[1]}}, pair->changed_registers};
    memcpy(evidence->stack_distances, words, sizeof evidence->stack_distances);
    for (size_t i = 0; i < 2 * pair->stream_count; i++)
        evidence->progress[i % 2].ends[i / 2] = words[PAIR_REGISTERS + i];
    return true;
}

static void touch(struct survey *survey, const struct pair_row *pair, uint64_t one, uint64_t other)
{
    *array_push(&survey->touched) = (struct loop_range_row){pair->loop, pair->bucket, pair->phase,
                                                            (int64_t)(one < other ? one : other),
                                                            (int64_t)(one < other ? other : one)};
}

/* Records the addresses that each stream has still to sweep in its row; with `later`, also those up
 * to the end of that sample's row. */
static void note_touched(struct survey *survey, const struct pair_row *pair,
                         const struct progress *progress, const struct progress *later)
{
    for (size_t i = 0; i < survey->counter.stream_count; i++) {
        uint64_t end = progress->ends[i];
        touch(survey, pair,
              end - (uint64_t)progress->remaining * (uint64_t)survey->counter.streams[i].stride,
              end);
        if (later)
            touch(survey, pair, end, later->ends[i]);
    }
}

static void add_pair(struct survey *survey, const struct loop_row *loop,
                     const struct draft_pair *pair)
{
    struct pair_evidence evidence;
    if (!read_evidence(survey, pair, &evidence))
        return;
    const struct progress first = evidence.progress[0], second = evidence.progress[1];
    bool stays = evidence.stays_in_loop;
    struct pair_row row = {
        .loop = loop->id,
        .weight = pair->weight,
        .spacing_ns = pair->spacing_ns,
        .in_function = block_of(survey, pair->locations[1]) != NO_BLOCK,
        .in_loop = stays,
        .same_sweep = stays && !survey->counter.bound_is_hidden &&
                      !(evidence.changed_registers & ~survey->counter.written),
        .same_nest =
            stays && !loop->nest_obstacle &&
            !(evidence.changed_registers & ~survey->nest.written) &&
            !(pair->changed_stack & ~nest_stack_words(&survey->nest, evidence.stack_distances)),
        .first_remaining = first.remaining,
        .second_remaining = stays ? second.remaining : first.remaining,
        .first_row_end = (int64_t)first.ends[survey->nest.stream],
        .second_row_end = stays ? (int64_t)second.ends[survey->nest.stream] : 0,
        .bucket = pair->bucket,
        .phase = pair->phase,
    };
    *array_push(&survey->draft->run->pivot.pairs) = row;
    note_touched(survey, &row, &first, row.same_nest ? &second : NULL);
}

static int by_time_and_address(const void *a_pointer, const void *b_pointer)
{
    const struct loop_range_row *a = a_pointer, *b = b_pointer;
    return a->bucket != b->bucket ? COMPARE(a->bucket, b->bucket)
           : a->phase != b->phase ? COMPARE(a->phase, b->phase)
                                  : COMPARE((uint64_t)a->low, (uint64_t)b->low);
}

/* Ranges that meet within one bucket and phase become one row. */
static void store_touched(struct survey *survey)
{
    struct loop_range_row *last = NULL;
    array_sort(&survey->touched, by_time_and_address);
    array_each (range, &survey->touched) {
        if (!last || last->bucket != range->bucket || last->phase != range->phase ||
            (uint64_t)range->low > (uint64_t)last->high) {
            last = array_push(&survey->draft->run->pivot.loop_ranges);
            *last = *range;
        } else if ((uint64_t)range->high > (uint64_t)last->high) {
            last->high = range->high;
        }
    }
    survey->touched.count = 0;
}

/* Where the bound cannot be read, the furthest that any sample got stands in for it. */
static void count_from_last_seen(struct pivot *pivot, size_t first)
{
    int64_t least = INT64_MAX;
    for (size_t i = first; i < pivot->pairs.count; i++) {
        const struct pair_row *row = &pivot->pairs.items[i];
        least = row->first_remaining < least ? row->first_remaining : least;
        least = row->second_remaining < least ? row->second_remaining : least;
    }
    for (size_t i = first; i < pivot->pairs.count; i++) {
        pivot->pairs.items[i].first_remaining -= least;
        pivot->pairs.items[i].second_remaining -= least;
    }
}

static void follow_progress(struct survey *survey, struct loop_row *loop)
{
    survey->nest = (struct nest){0};
    loop->obstacle = counter_find(&survey->counter, &survey->flow.blocks.items[survey->block]);
    if (loop->obstacle)
        return;
    loop->nest_obstacle = nest_find(&survey->nest, &survey->flow, survey->block, &survey->counter);
    if (loop->nest_obstacle && survey->counter.bound_is_hidden) {
        loop->obstacle = "its bound is kept in memory";
        return;
    }
    loop->stride_bytes =
        loop->nest_obstacle ? 0 : survey->counter.streams[survey->nest.stream].stride;
    size_t first = survey->draft->run->pivot.pairs.count;
    array_each (pair, &survey->draft->pairs)
        add_pair(survey, loop, pair);
    if (survey->counter.bound_is_hidden)
        count_from_last_seen(&survey->draft->run->pivot, first);
    loop->footprint_bytes = loop_ranges_bytes(survey->touched.items, survey->touched.count);
    store_touched(survey);
}

/* Takes the samples of the innermost loop around the block in hand. False if there is none. */
static bool take_loop(struct survey *survey, struct loop_row *loop)
{
    const struct flow *flow = &survey->flow;
    bool own = flow_is_own_loop(flow, survey->block);
    int depth;
    bool *blocks = own ? NULL : flow_loop_around(flow, survey->block, &depth);
    for (size_t i = flow->blocks.count; i-- > 0;) {
        if (blocks ? !blocks[i] : i != survey->block)
            continue;
        if (blocks && flow_is_own_loop(flow, i))
            continue; /* a loop of its own, with its own row */
        work_add(&loop->work, &flow->blocks.items[i].work);
        loop->address = (int64_t)flow->blocks.items[i].start;
        loop->blocks++;
        loop->samples += (int64_t)survey->samples[i];
        survey->samples[i] = 0;
        survey->loops[i] = survey->loops[i] == NO_ROW ? loop->id : survey->loops[i];
    }
    bool found = own || blocks;
    free(blocks);
    return found;
}

static void give_back_blocks(struct survey *survey, int64_t loop)
{
    for (size_t i = 0; i < survey->flow.blocks.count; i++)
        survey->loops[i] = survey->loops[i] == loop ? NO_ROW : survey->loops[i];
}

static void add_bounds(struct survey *survey, int64_t loop)
{
    struct run *run = survey->draft->run;
    struct loop_bounds_row row = {loop};
    if (path_bounds(&row.bounds, &survey->sampled, survey->block,
                    pipeline_of(run->manifest.machine.microarchitecture)))
        *array_push(&run->pivot.loop_bounds) = row;
}

static void survey_loops(struct survey *survey, double total)
{
    struct pivot *pivot = &survey->draft->run->pivot;
    for (int tried = 0; tried < MAX_TRIES; tried++) {
        survey->block = 0;
        for (size_t i = 1; i < survey->flow.blocks.count; i++)
            survey->block = survey->samples[i] > survey->samples[survey->block] ? i : survey->block;
        if (survey->samples[survey->block] <= 0)
            break;
        struct loop_row loop = {.id = (int64_t)pivot->loops.count,
                                .function = survey->function->id};
        if (!take_loop(survey, &loop) || (double)loop.samples < LEAST_LOOP_SHARE * total) {
            give_back_blocks(survey, loop.id);
            continue;
        }
        if (loop.work.calls)
            loop.obstacle = "it makes a call";
        else if (!flow_is_own_loop(&survey->flow, survey->block))
            loop.obstacle = "it has a branch inside";
        else
            follow_progress(survey, &loop);
        *array_push(&pivot->loops) = loop;
        add_bounds(survey, loop.id);
    }
}

static void place_location(const struct survey *survey, struct location_row *location)
{
    const struct instruction *all = survey->flow.instructions.items;
    size_t before = array_count_below(all, survey->flow.instructions.count, sizeof *all,
                                      (uint64_t)location->address);
    location->loop = survey->loops[block_of(survey, location->id)];
    location->follows_gather = location->loop != NO_ROW && before && all[before - 1].work.gathers;
}

/* The caller frees them. */
static double *samples_of_blocks(const struct survey *survey)
{
    const struct map *locations = &survey->draft->locations;
    double *samples = memory_new(survey->flow.blocks.count, sizeof *samples);
    map_each (struct draft_location, location, locations) {
        if (location->key.module != survey->function->module)
            continue;
        size_t block = block_of(survey, (int64_t)map_index(locations, location));
        if (block != NO_BLOCK)
            samples[block] += (double)location->samples;
    }
    return samples;
}

static void survey_function(struct survey *survey, const struct binary *binary)
{
    size_t blocks = survey->flow.blocks.count;
    double *samples = samples_of_blocks(survey), total = 0;
    survey->sampled = (struct sampled_flow){binary, &survey->flow, samples};
    survey->samples = memory_new(blocks, sizeof *survey->samples);
    survey->loops = memory_new(blocks, sizeof *survey->loops);
    for (size_t i = 0; i < blocks; i++) {
        survey->samples[i] = samples[i];
        survey->loops[i] = NO_ROW;
        total += samples[i];
    }
    survey_loops(survey, total);
    array_each (location, &survey->draft->run->pivot.locations)
        if (block_of(survey, location->id) != NO_BLOCK)
            place_location(survey, location);
    free(samples);
    free(survey->samples);
    free(survey->loops);
    array_free(&survey->touched);
}

void draft_survey_loops(struct draft *draft, const struct binary *binary,
                        const struct function_row *function)
{
    struct survey survey = {.draft = draft, .function = function};
    uint64_t address = (uint64_t)function->address, size = (uint64_t)function->size;
    struct cursor code = binary_bytes_from(binary, address);
    if (binary_is_x86_64(binary) && size <= MAX_FUNCTION_BYTES &&
        flow_build(&survey.flow, cursor_slice(&code, size), address))
        survey_function(&survey, binary);
    flow_free(&survey.flow);
}
