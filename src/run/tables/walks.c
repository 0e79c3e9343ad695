#include "run/tables/declare.h"

/* clang-format off */
const struct table_schema walks_tables[] = {
    {TABLE(walks, walk_row, "Samples from which firn followed a thread through the next passes of its loop."), .columns = {
        {ID(walk_row)},
        {ROW_OF(locations, walk_row, location, "where the sample fell")},
        {ROW_OF(tracks, walk_row, track, "the thread")},
        {ROW_OF(buckets, walk_row, bucket, "when")},
        {ROW_OF(phases, walk_row, phase, "the innermost phase that was open, or -1"), .optional = true},
        {AMOUNT(walk_row, spacing_ns, "since the thread's previous walk, if that was of its previous sample; else 0")},
        {PART(walk_row, facts, passes, "how often it came back to the sample's instruction")},
        {PART(walk_row, facts, even_passes, "the passes that were as short as the shortest, less one if the loop ended")},
        {PART(walk_row, facts, instructions, "in all passes")},
        {PART(walk_row, facts, bytes, "loaded and stored in all passes")},
        {PART(walk_row, facts, lost_bytes, "of those, at addresses that it could not follow")},
        {PART(walk_row, facts, denormals, "0 if operands were not checked, 1 if none was denormal, 2 if one was")},
    }},
    {TABLE(accesses, access_row, "The loads and stores of each walk, in the order of the walks. Those that move through the same cache lines together are one row."), .columns = {
        {ROW_OF(walks, access_row, walk, "the walk")},
        {PART(access_row, facts, site, "the address of the first of their instructions, in its module")},
        {PART(access_row, facts, pattern, "0 if a single address is known, 1 for a fixed one, 2 for a regular stride, 3 for irregular steps")},
        {PART(access_row, facts, address, "the first, to its cache line if it moves regularly, and else to its page; if it is written, its low bits tell only which lines and bytes are the same")},
        {MEMBER(access_row, facts, step, "to the next address; of pattern 3, the median distance, rounded down to a power of two")},
        {PART(access_row, facts, count, "how often it is made in all passes")},
        {PART(access_row, facts, used_bytes, "that the instructions use with each step")},
        {PART(access_row, facts, fetched_bytes, "that the caches move for that")},
        {PART(access_row, facts, is_written, "1 if one of them stores")},
        {PART(access_row, facts, is_atomic, "1 if one of them is atomic")},
        {PART(access_row, facts, is_awaited, "1 if the sample fell right behind one of them")},
    }},
    {0},
};
/* clang-format on */
