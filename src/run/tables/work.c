#include "run/tables/declare.h"

static int by_low_end(const void *a, const void *b)
{
    return COMPARE((uint64_t)((const struct loop_range_row *)a)->low,
                   (uint64_t)((const struct loop_range_row *)b)->low);
}

int64_t loop_ranges_bytes(struct loop_range_row *ranges, size_t count)
{
    uint64_t size = 0, reached = 0;
    if (count)
        qsort(ranges, count, sizeof *ranges, by_low_end);
    for (size_t i = 0; i < count; i++) {
        uint64_t low = (uint64_t)ranges[i].low, high = (uint64_t)ranges[i].high;
        if (high > reached && high > low) {
            size += high - (low > reached ? low : reached);
            reached = high;
        }
    }
    return size < (uint64_t)MAX_AMOUNT ? (int64_t)size : 0;
}

/* clang-format off */
const struct table_schema work_tables[] = {
    {TABLE(pairs, pair_row, "Pairs of close register samples, of which the first fell into a loop."), .columns = {
        {ROW_OF(loops, pair_row, loop, "the loop of the first sample")},
        {COLUMN(pair_row, weight, "for how many pairs it stands")},
        {AMOUNT(pair_row, spacing_ns, "between the two samples")},
        {AMOUNT(pair_row, in_function, "1 if the second fell into the same function")},
        {AMOUNT(pair_row, in_loop, "1 if the second fell into the same loop")},
        {AMOUNT(pair_row, same_sweep, "1 if no register changed that the loop does not write")},
        {AMOUNT(pair_row, same_nest, "1 if none changed, nor the top of the stack, that the loop around it does not write")},
        {AMOUNT(pair_row, first_remaining, "iterations left at the first sample")},
        {AMOUNT(pair_row, second_remaining, "iterations left at the second sample, if it is in the loop")},
        {COLUMN(pair_row, first_row_end, "the stream's address in the last iteration of the first sample's row")},
        {COLUMN(pair_row, second_row_end, "the stream's address in the last iteration of the second sample's row")},
        {ROW_OF(buckets, pair_row, bucket, "when; -1 in a run of format 1"), .optional = true},
        {ROW_OF(phases, pair_row, phase, "the innermost phase that was open, or -1"), .optional = true},
    }},
    {TABLE(loop_ranges, loop_range_row, "The addresses that a loop was seen to sweep. Its footprint is their union."), .columns = {
        {ROW_OF(loops, loop_range_row, loop, "the loop")},
        {ROW_OF(buckets, loop_range_row, bucket, "when, or -1"), .optional = true},
        {ROW_OF(phases, loop_range_row, phase, "the innermost phase that was open, or -1"), .optional = true},
        {COLUMN(loop_range_row, low, "the first address")},
        {COLUMN(loop_range_row, high, "the address after the last")},
    }},
    {TABLE(work_events, work_event_row, "The hardware events that counted work. Empty without a PMU."), .columns = {
        {ID(work_event_row)},
        {COLUMN(work_event_row, name, "the vendor's")},
        {COLUMN(work_event_row, work, "`flops_dp`, `flops_sp`, `flops_hp`, `flops` (any precision) or `dram_bytes`")},
        {OPTIONAL(work_event_row, caveat, "why its count is only an estimate")},
        {COLUMN(work_event_row, weight, "FLOPs or bytes for each count")},
        {AMOUNT(work_event_row, period, "counts between two samples")},
        {COLUMN(work_event_row, count, "in all, not scaled")},
        {COLUMN(work_event_row, running_ns, "for how long it had a counter")},
        {COLUMN(work_event_row, task_ns, "the CPU time of which `running_ns` is a part")},
    }},
    {TABLE(work_samples, work_sample_row, "Where those events fell."), .columns = {
        {ROW_OF(work_events, work_sample_row, event, "the event")},
        {ROW_OF(locations, work_sample_row, location, "where")},
        {AMOUNT(work_sample_row, count, "samples")},
        {ROW_OF(buckets, work_sample_row, bucket, "when; -1 in a run of format 1"), .optional = true},
        {ROW_OF(phases, work_sample_row, phase, "the innermost phase that was open, or -1"), .optional = true},
    }},
    {TABLE(episodes, episode_row, "With `--count-flops`: each stay of a thread in the counted copy, a window of time or a whole call."), .columns = {
        {ID(episode_row)},
        {ROW_OF(locations, episode_row, anchor, "the function that was called; -1 for a window"), .optional = true},
        {PART(episode_row, facts, duration_ns, "CPU time in the copy")},
        {PART(episode_row, facts, stands_for, "a window: nanoseconds of its thread's CPU time; a call: calls")},
        {PART(episode_row, facts, faults, "page faults in it")},
        {PART(episode_row, facts, seen, "of a call: the anchor's instructions in the windows among the calls that it stands for, each scaled from 0.8 ms to what it stands for")},
        {ROW_OF(buckets, episode_row, bucket, "when; -1 in a run of format 1"), .optional = true},
        {ROW_OF(phases, episode_row, phase, "the innermost phase that was open, or -1"), .optional = true},
    }},
    {TABLE(counts, count_row, "What was executed in them, in the order of the episodes. A function may have several rows in one."), .columns = {
        {ROW_OF(episodes, count_row, episode, "the episode")},
        {ROW_OF(locations, count_row, location, "a place in the function")},
        {PART(count_row, counts, instructions, "without blocks that neither compute nor touch memory")},
        {PART(count_row, counts, flops_double, "in double precision")},
        {PART(count_row, counts, flops_single, "in single precision")},
        {PART(count_row, counts, flops_half, "in half precision and bfloat16")},
        {PART(count_row, counts, bytes, "loaded and stored")},
        {PART(count_row, counts, masked_flops, "the FLOPs under masks whose active lanes could not be counted")},
        {PART(count_row, counts, uncounted, "instructions outside the counting rules")},
        {PART(count_row, counts, added_cycles, "the most that counting is taken to have cost")},
    }},
    {0},
};
/* clang-format on */
