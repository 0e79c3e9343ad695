#include "analysis/loops/sharing.h"

#include <math.h>

#include "base/memory.h"

#define LEAST_SHARE 0.3
enum {
    MOST_WRITERS = 8,
    LEAST_WALKS = 4,
};

/* The buckets of a thread's first and last walk. */
struct walked_time {
    int64_t start_ns, end_ns;
};

struct line {
    struct line_key {
        int64_t rank, pid, line;
        int64_t site; /* of a stream whose threads take elements by turns; its line is then 0 */
    } key;
    struct writer {
        int64_t track, offset, low, high;
    } writers[MOST_WRITERS];
    int64_t count;
};

/* Others could own the bytes between its steps. */
static bool leaves_gaps(const struct access_facts *access)
{
    return access->pattern == PATTERN_REGULAR && access->step >= 2 * access->used_bytes &&
           access->step <= LINE_BYTES * MOST_WRITERS && access->used_bytes > 0;
}

static bool is_frequent_write(const struct walked *walked, const struct access_facts *access)
{
    return access->is_written && 2 * access->count >= walked->row->facts.passes &&
           (access->pattern != PATTERN_REGULAR || leaves_gaps(access));
}

static struct line_key key_of(const struct pivot *pivot, const struct walked *walked,
                              const struct access_facts *access)
{
    const struct track_row *track = track_of(pivot, walked->row->track);
    return leaves_gaps(access)
               ? (struct line_key){track->rank, track->pid, 0, access->site}
               : (struct line_key){track->rank, track->pid, access->address / LINE_BYTES};
}

static int64_t offset_of(const struct access_facts *access)
{
    return access->address % (leaves_gaps(access) ? access->step : LINE_BYTES);
}

static void add_writer(struct line *line, int64_t track, const struct access_facts *access)
{
    struct writer *writer = line->writers;
    while (writer < line->writers + line->count && writer->track != track)
        writer++;
    if (writer == line->writers + MOST_WRITERS)
        return;
    if (writer == line->writers + line->count)
        line->writers[line->count++] =
            (struct writer){track, offset_of(access), access->address, access->address};
    writer->low = access->address < writer->low ? access->address : writer->low;
    writer->high = access->address > writer->high ? access->address : writer->high;
}

struct written_lines written_lines_of(const struct pivot *pivot, const struct walked *walks)
{
    struct written_lines written = {pivot, MAP_OF(struct line),
                                    memory_new(pivot->tracks.count, sizeof *written.of_track)};
    for (const struct walked *walked = walks; walked < walks + pivot->walks.count; walked++) {
        const struct bucket_row *bucket = &pivot->buckets.items[walked->row->bucket];
        struct walked_time *time = &written.of_track[walked->row->track];
        *time =
            (struct walked_time){time->end_ns ? time->start_ns : bucket->start_ns, bucket->end_ns};
        array_each (access, &walked->accesses) {
            struct line_key key = key_of(pivot, walked, &access->facts);
            if (is_frequent_write(walked, &access->facts))
                add_writer(map_add(&written.lines, &key, NULL), walked->row->track, &access->facts);
        }
    }
    return written;
}

void written_lines_free(struct written_lines *written)
{
    map_free(&written->lines);
    free(written->of_track);
}

/* For at least half of the shorter one's time: threads that follow each other meet in a bucket. */
static bool run_together(struct walked_time a, struct walked_time b)
{
    double both =
        fmin((double)a.end_ns, (double)b.end_ns) - fmax((double)a.start_ns, (double)b.start_ns);
    return both > fmin((double)(a.end_ns - a.start_ns), (double)(b.end_ns - b.start_ns)) / 2;
}

/* Plain stores to one word lie under a lock, which is then the matter. An address that depends on
 * the data is known to its line only. */
static struct sharing judge_write(const struct written_lines *written, const struct walked *walked,
                                  const struct access_facts *access)
{
    struct line_key key = key_of(written->pivot, walked, access);
    const struct line *line = map_find(&written->lines, &key);
    struct sharing sharing = {.threads = 1, .is_atomic = access->is_atomic};
    for (const struct writer *other = line->writers; other < line->writers + line->count; other++) {
        int64_t distance = llabs(other->offset - offset_of(access));
        bool is_exact = access->pattern == PATTERN_FIXED || leaves_gaps(access),
             is_apart = is_exact ? distance > 0 : !access->is_atomic;
        if (other->track == walked->row->track ||
            !run_together(written->of_track[other->track], written->of_track[walked->row->track]) ||
            (leaves_gaps(access) && (access->address < other->low ||
                                     access->address > other->high || distance >= LINE_BYTES)) ||
            !(is_apart || access->is_atomic))
            continue;
        sharing.kind = is_apart ? SHARING_FALSE : SHARING_TRUE;
        sharing.threads++;
    }
    return sharing;
}

struct sharing sharing_of(const struct written_lines *written, const walk_list *walks)
{
    struct sharing found[3] = {0};
    array_each (walked, walks) {
        struct sharing own = {0};
        array_each (access, &(*walked)->accesses)
            if (!own.kind && is_frequent_write(*walked, &access->facts))
                own = judge_write(written, *walked, &access->facts);
        own.share = found[own.kind].share + 1 / (double)walks->count;
        found[own.kind] = own;
    }
    struct sharing most =
        found[found[SHARING_TRUE].share > found[SHARING_FALSE].share ? SHARING_TRUE
                                                                     : SHARING_FALSE];
    return most.share >= LEAST_SHARE && most.share * (double)walks->count >= LEAST_WALKS
               ? most
               : (struct sharing){0};
}
