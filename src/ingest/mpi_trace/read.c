/* The ranks' trace files, as calls and what those posted. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/ranges.h"
#include "base/text.h"
#include "comm/workload.h"
#include "ingest/mpi_trace/tracing.h"
#include "run/steps.h"
#include "wire/trace.h"

#define MOST_CALLS 10000000
#define NO_TRACE "left no trace"
#define OVER_LIMIT "left a trace beyond the limit of 1 GiB, and only its beginning is read"
#define MOST_STEPS 100000
#define SPINNING_NS 2000 /* polls that follow each other sooner do no work between */

/* The lists of postings, in the order of their events from TRACE_SEND on. */
enum {
    SENDS,
    RECEIVES,
    PARTS,
    LISTS,
};

/* MPI may give one number to all requests that are complete from the start, so each has a queue. A
 * place is LISTS times a posting's index, plus its list. */
struct open_request {
    uint64_t key;
    int64_t first, last;
};

struct trace_reading {
    struct tracing *tracing;
    int32_t rank;
    struct trace_piece first;
    double ns_per_tick;
    uint64_t ticks;
    ARRAY(struct known_function {
        const char *name;
        bool polls;
    }) functions;
    ARRAY(const char *) groups;
    struct map requests, made;
    bool was_fruitless;
};

static posting_list *list_of(struct tracing *tracing, int64_t list)
{
    return list == SENDS      ? &tracing->sends
           : list == RECEIVES ? &tracing->receives
                              : &tracing->parts;
}

static struct posting *posting_at(struct tracing *tracing, int64_t place)
{
    return &list_of(tracing, place % LISTS)->items[place / LISTS];
}

/* Without `members`, the world. */
static const char *add_group(struct tracing *tracing, const char *name, const int32_t *members,
                             size_t size)
{
    struct run *run = tracing->run;
    bool added;
    struct traced_group *group = map_add(&tracing->groups, &name, &added);
    if (added)
        *group =
            (struct traced_group){name, (int64_t)run->pivot.group_members.count, (int64_t)size};
    for (size_t i = 0; added && i < size; i++)
        *array_push(&run->pivot.group_members) =
            (struct group_member_row){name, members ? members[i] : (int64_t)i};
    return name;
}

struct made_groups {
    uint64_t key; /* the hash of their members */
    int count;
};

/* A name that all members agree on. Those whose making was not seen share the number 0. */
static const char *name_group(struct trace_reading *reading, enum trace_event event,
                              const int32_t *members, size_t size)
{
    uint64_t hash = hash_bytes(members, size * sizeof *members);
    struct made_groups *made = map_add(&reading->made, &hash, NULL);
    return pool_printf(&reading->tracing->run->strings, "%zu-%012" PRIx64 "-%d", size, hash >> 16,
                       event == TRACE_MADE_GROUP ? ++made->count : 0);
}

static void read_group(struct trace_reading *reading, struct cursor *bytes, enum trace_event event)
{
    size_t ranks = reading->tracing->run->pivot.ranks.count;
    ARRAY(int32_t) members = {0};
    bool is_sound = true;
    for (uint64_t left = cursor_varint(bytes); left && !bytes->failed; left--) {
        uint64_t rank = cursor_varint(bytes);
        is_sound &= rank < ranks;
        *array_push(&members) = (int32_t)rank;
    }
    const char *name =
        is_sound && members.count ? name_group(reading, event, members.items, members.count) : NULL;
    *array_push(&reading->groups) =
        name ? add_group(reading->tracing, name, members.items, members.count) : NULL;
    array_free(&members);
}

static void read_posting(struct trace_reading *reading, struct cursor *bytes,
                         enum trace_event event, int64_t call)
{
    struct tracing *tracing = reading->tracing;
    uint64_t group = cursor_varint(bytes), peer = cursor_varint(bytes), tag = cursor_varint(bytes),
             request = cursor_varint(bytes),
             size = event == TRACE_RECEIVE ? 0 : cursor_varint(bytes);
    if (group >= reading->groups.count || peer > tracing->run->pivot.ranks.count ||
        tag > UINT32_C(1) << 31 || size > MOST_TRANSFER_BYTES)
        cursor_fail(bytes);
    if (bytes->failed)
        return;
    posting_list *list = list_of(tracing, event - TRACE_SEND);
    int64_t place = (int64_t)list->count * LISTS + event - TRACE_SEND;
    *array_push(list) = (struct posting){
        .group = reading->groups.items[group],
        .rank = reading->rank,
        .peer = (int32_t)(peer - 1),
        .tag = (int32_t)(tag - 1),
        .bytes = (int64_t)size,
        .call = call,
        .done_call = request ? NO_ROW : call,
        .same_request = NO_ROW,
    };
    if (event == TRACE_COLLECTIVE && tag - 1 < reading->functions.count)
        list->items[list->count - 1].function = reading->functions.items[tag - 1].name;
    if (!request)
        return;
    bool added;
    struct open_request *open = map_add(&reading->requests, &request, &added);
    if (added)
        open->first = place;
    else
        posting_at(tracing, open->last)->same_request = place;
    open->last = place;
}

static bool read_completion(struct trace_reading *reading, uint64_t request, enum trace_event event,
                            int64_t call)
{
    struct open_request *open = map_find(&reading->requests, &request);
    if (!open)
        return false;
    struct posting *posting = posting_at(reading->tracing, open->first);
    bool is_send = open->first % LISTS == SENDS;
    posting->is_cancelled |= event == TRACE_CANCEL;
    posting->done_call = call;
    if (event != TRACE_DONE)
        return true;
    if ((open->first = posting->same_request) == NO_ROW)
        map_remove(&reading->requests, open);
    else if (is_send && open->first % LISTS == RECEIVES &&
             posting_at(reading->tracing, open->first)->call == posting->call)
        read_completion(reading, request, event, call); /* MPI_Isendrecv's request is for both */
    return true;
}

/* Returns whether the call did anything. */
static bool read_events(struct trace_reading *reading, struct cursor *bytes, int64_t call)
{
    bool has_fruit = false;
    for (uint64_t event; (event = cursor_varint(bytes)) != TRACE_END;) {
        if (event <= TRACE_COLLECTIVE)
            read_posting(reading, bytes, (enum trace_event)event, call);
        else if (event <= TRACE_CANCEL)
            has_fruit |=
                read_completion(reading, cursor_varint(bytes), (enum trace_event)event, call);
        else if (event <= TRACE_MADE_GROUP)
            read_group(reading, bytes, (enum trace_event)event);
        else
            cursor_fail(bytes);
        has_fruit |= event <= TRACE_COLLECTIVE;
    }
    return has_fruit;
}

static int64_t unix_ns_at(const struct trace_reading *reading, uint64_t ticks)
{
    double age_ns =
        (double)(int64_t)(ticks - (uint64_t)reading->first.ticks) * reading->ns_per_tick;
    return reading->first.unix_ns + (age_ns > 0 && age_ns < 0x1p53 ? (int64_t)age_ns : 0);
}

static void read_call(struct trace_reading *reading, struct cursor *bytes)
{
    struct pivot *pivot = &reading->tracing->run->pivot;
    uint64_t function = cursor_varint(bytes), step = cursor_varint(bytes),
             ticks = cursor_varint(bytes);
    if (function >= reading->functions.count) {
        cursor_fail(bytes);
        return;
    }
    reading->ticks += step >> 1 ^ -(step & 1);
    struct traced_call_row row = {
        .id = (int64_t)pivot->traced_calls.count,
        .rank = reading->rank,
        .function = reading->functions.items[function].name,
        .start_ns = unix_ns_at(reading, reading->ticks),
        .end_ns = unix_ns_at(reading, reading->ticks + ticks),
        .count = 1,
    };
    row.end_ns = row.end_ns > row.start_ns ? row.end_ns : row.start_ns;
    bool is_fruitless =
        !read_events(reading, bytes, row.id) && reading->functions.items[function].polls;
    struct traced_call_row *before =
        reading->was_fruitless ? &pivot->traced_calls.items[row.id - 1] : NULL;
    if (is_fruitless && before && row.start_ns - before->end_ns < SPINNING_NS) {
        before->end_ns = row.end_ns > before->end_ns ? row.end_ns : before->end_ns;
        before->count++;
    } else {
        *array_push(&pivot->traced_calls) = row;
    }
    reading->was_fruitless = is_fruitless;
}

static bool next_piece(struct cursor *file, struct trace_piece *piece, struct cursor *bytes)
{
    const void *head = cursor_bytes(file, sizeof *piece);
    struct trace_piece found = {0};
    if (head)
        memcpy(&found, head, sizeof found);
    *bytes = cursor_slice(file, found.size);
    if (file->failed || found.magic != TRACE_MAGIC || found.unix_ns < 0 ||
        found.unix_ns > INT64_MAX / 2)
        return false;
    *piece = found;
    return true;
}

/* Returns why the trace is not whole, or NULL. */
static const char *read_file(struct trace_reading *reading, struct cursor file)
{
    struct run *run = reading->tracing->run;
    struct cursor bytes;
    bool is_over_limit = file.left >= MOST_TRACE_BYTES;
    if (!next_piece(&file, &reading->first, &bytes))
        return is_over_limit ? OVER_LIMIT : NO_TRACE;
    while (bytes.left) {
        const char *name = pool_add(&run->strings, cursor_string(&bytes));
        *array_push(&reading->functions) =
            (struct known_function){name, text_matches_any(name, MPI_POLLS)};
    }
    struct trace_piece last = reading->first, piece;
    for (struct cursor ahead = file; next_piece(&ahead, &last, &bytes);)
        continue;
    reading->ns_per_tick = ((double)last.monotonic_ns - (double)reading->first.monotonic_ns) /
                           ((double)last.ticks - (double)reading->first.ticks);
    size_t before = run->pivot.traced_calls.count,
           most = before + MOST_CALLS / run->pivot.ranks.count;
    while (next_piece(&file, &piece, &bytes) && !bytes.failed) {
        while (bytes.left && run->pivot.traced_calls.count < most)
            read_call(reading, &bytes);
        if (bytes.left || bytes.failed)
            return bytes.failed ? "left a damaged trace"
                                : "made more than their share of the ten million calls that a "
                                  "run's tables take";
    }
    if (is_over_limit)
        return OVER_LIMIT;
    if (last.has_overflowed)
        return "called MPI faster than the trace could be written";
    size_t count = run->pivot.traced_calls.count;
    return count > before &&
                   text_matches_any(run->pivot.traced_calls.items[count - 1].function, MPI_CLOSING)
               ? NULL
               : "did not trace up to MPI_Finalize";
}

static const char *read_rank(struct trace_reading *reading)
{
    struct path path =
        step_trace_path(reading->tracing->run, reading->tracing->step, reading->rank);
    struct stat status = {0};
    struct error ignored;
    int fd = file_open(path.text, O_NOFOLLOW, &ignored);
    if (fd < 0)
        return NO_TRACE;
    fstat(fd, &status);
    size_t size = (size_t)(status.st_size < MOST_TRACE_BYTES ? status.st_size : MOST_TRACE_BYTES);
    void *file = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    if (file == MAP_FAILED)
        return NO_TRACE;
    const char *problem = read_file(reading, cursor_over(file, size));
    munmap(file, size);
    return problem;
}

/* The tables hold one world, so of a script's launches they get the one that traced most. */
static void choose_step(struct tracing *tracing)
{
    struct run *run = tracing->run;
    off_t most = 0;
    for (int64_t step = 1; step <= run->manifest.launch.steps && step <= MOST_STEPS; step++) {
        struct stat status;
        if (lstat(step_trace_path(run, step, 0).text, &status) == 0 && status.st_size > most) {
            most = status.st_size;
            tracing->step = step;
        }
    }
    if (tracing->step && run->pivot.mpi_ranks.count > run->pivot.ranks.count)
        run_degrade_with_remedy(
            run, DEGRADED_TRACE_INCOMPLETE, "trace a script that has only the launch that you want",
            "the script has several launches, and only number %" PRId64 " is in the trace",
            tracing->step);
}

void tracing_read(struct tracing *tracing)
{
    struct run *run = tracing->run;
    choose_step(tracing);
    const char *world =
        add_group(tracing, pool_add(&run->strings, EVERYONE), NULL, run->pivot.ranks.count);
    const char *first_problem = NULL;
    struct ranges cut = {0};
    array_each (rank, &run->pivot.ranks) {
        struct trace_reading reading = {tracing, (int32_t)rank->id,
                                        .requests = MAP_OF(struct open_request),
                                        .made = MAP_OF(struct made_groups)};
        *array_push(&reading.groups) = NULL;
        *array_push(&reading.groups) = world;
        const char *problem = read_rank(&reading);
        first_problem = first_problem ? first_problem : problem;
        if (problem && problem == first_problem)
            ranges_add(&cut, rank->id);
        array_free(&reading.functions);
        array_free(&reading.groups);
        map_free(&reading.requests);
        map_free(&reading.made);
    }
    if (first_problem)
        run_degrade(run, DEGRADED_TRACE_INCOMPLETE, "%s %s", ranges_phrase(&cut, "rank"),
                    first_problem);
    ranges_free(&cut);
}
