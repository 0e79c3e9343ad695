#include "analysis/loops/traffic.h"

#include <math.h>

#include "base/memory.h"

#define SLOWEST_PASS_SECONDS 1e-6 /* for 64 bytes loaded; a slower stream waits for inner loops */
#define BRISK_INSTRUCTION_SECONDS 1.5e-9
#define LONGEST_TILE 100     /* passes; the next sweep of a tile finds its lines in L1 */
#define FOLLOWING_SHARE 0.25 /* of its range, by which a stream may trail another */

/* Other jobs and guests take an unknown part of L3, so it is trusted only near the size at which
 * its roof was measured. */
static double trusted_bytes(const struct manifest *manifest, enum ceiling_kind level, double cores)
{
    double nominal = machine_cache_per_core(&manifest->machine, level, cores),
           measured = (double)manifest->ceilings.core[level].working_set_bytes;
    return level == CEILING_L3 && measured > 0 ? fmin(nominal, 2 * measured) : nominal;
}

enum ceiling_kind level_holding(const struct manifest *manifest, double bytes, double cores)
{
    enum ceiling_kind level = CEILING_L1;
    while (level > CEILING_DRAM && bytes > trusted_bytes(manifest, level, cores))
        level--;
    return level;
}

static double working_set(const struct data_stream *stream)
{
    return stream->sweep_rate > 0 ? stream->range_bytes : stream->reach_bytes;
}

static bool is_alike(double a, double b)
{
    return a <= 1.25 * b && b <= 1.25 * a;
}

/* How far it trails another in the same array, as a stencil's rows do; else INFINITY. */
static double trailing_bytes(const stream_list *streams, const struct data_stream *stream)
{
    double least = INFINITY;
    array_each (other, streams) {
        double distance = other->position - stream->position;
        bool keeps_pace = stream->sweep_rate > 0 && other->sweep_rate > 0
                              ? is_alike(stream->sweep_rate, other->sweep_rate)
                              : stream->pattern == PATTERN_REGULAR &&
                                    other->pattern == PATTERN_REGULAR &&
                                    is_alike(stream->fetched_bytes, other->fetched_bytes);
        if ((distance > 0 || (distance == 0 && other < stream)) && keeps_pace &&
            distance < FOLLOWING_SHARE * stream->range_bytes)
            least = fmin(least, distance);
    }
    return least;
}

/* The fastest steady stream tells: the others are reused. If some come round too soon to be
 * followed, the steady ones may all be reused, and only a brisk pace is believed. */
static double pace_of(const stream_list *streams, const struct traffic_subject *subject)
{
    double pace = 0;
    bool are_all_steady = true;
    array_each (stream, streams) {
        if (stream->pattern != PATTERN_REGULAR)
            continue;
        are_all_steady &= stream->sweep_rate > 0;
        if (stream->step_bytes <= stream->fetched_bytes)
            pace = fmax(pace, stream->sweep_rate / stream->fetched_bytes);
    }
    double longest_seconds = are_all_steady
                                 ? SLOWEST_PASS_SECONDS * fmax(1, subject->core_bytes / LINE_BYTES)
                                 : BRISK_INSTRUCTION_SECONDS * subject->instructions;
    return pace * longest_seconds > 1 ? pace : 0;
}

static void allow_for_reuse(struct data_stream *stream, const struct traffic_subject *subject,
                            double pace)
{
    bool is_regular = stream->pattern == PATTERN_REGULAR;
    if (is_regular && stream->step_bytes > LINE_BYTES && subject->trips < LONGEST_TILE)
        stream->fetched_bytes = stream->used_bytes;
    if (stream->sweep_rate > 0 && pace > 0) {
        stream->fetched_bytes = fmin(stream->fetched_bytes, stream->sweep_rate / pace);
        stream->used_bytes = fmin(stream->used_bytes, stream->fetched_bytes);
    } else if (stream->sweep_rate * BRISK_INSTRUCTION_SECONDS * subject->instructions <
               stream->fetched_bytes) {
        stream->sweep_rate = 0;
    }
}

/* What the loop touches while the stream moves on by so many bytes. */
static double touched_meanwhile(const stream_list *streams, const double *trailing,
                                const struct data_stream *stream, double bytes)
{
    double sum = 0, passes = bytes / fmax(1e-3, stream->fetched_bytes);
    array_each (other, streams)
        sum += fmin(fmin(working_set(other), trailing[other - streams->items]),
                    passes * other->fetched_bytes);
    return sum;
}

struct traffic traffic_of(stream_list *streams, const struct traffic_subject *subject)
{
    struct traffic traffic = {.passes_per_second = pace_of(streams, subject)};
    double *trailing = memory_new(streams->count, sizeof *trailing);
    array_each (stream, streams)
        allow_for_reuse(stream, subject, traffic.passes_per_second);
    array_each (stream, streams)
        trailing[stream - streams->items] = trailing_bytes(streams, stream);
    array_each (stream, streams) {
        double behind = trailing[stream - streams->items],
               distance =
                   touched_meanwhile(streams, trailing, stream, fmin(behind, working_set(stream)));
        stream->level = level_holding(subject->manifest, distance, subject->cores);
        for (enum ceiling_kind level = stream->level; level < CEILING_L1; level++)
            traffic.bytes[level] += stream->fetched_bytes;
        traffic.footprint_bytes += fmin(behind, stream->range_bytes);
    }
    traffic.bytes[CEILING_L1] = subject->core_bytes;
    free(trailing);
    return traffic;
}
