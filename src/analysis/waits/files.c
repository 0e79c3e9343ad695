#include "analysis/waits/files.h"

#include <math.h>

#include "base/map.h"
#include "base/memory.h"

#define READS "*read* copy_file_range"
#define WRITES "*write* sendfile"
/* Loading libraries alone reads a little from files that are closed too soon to be seen. */
#define LEAST_UNNAMED_BYTES (256.0 * KIB)

/* The files through which the ranks of a node share memory. They are MPI's, and not the user's. */
/* clang-format off */
#define MPI_SEGMENTS                                                                          \
    /* UCX and PSM */ "*/ucx_shm_posix_* /dev/shm/psm_shm.* /dev/shm/psm[23]_*shm.* "         \
    /* MPICH */       "*/mpich_*shar_tmp* /dev/shm/mpich_shm_* /dev/shm/Intel_MPI_* "         \
    /* Open MPI */    "*/vader_segment.* */sm_segment.* /dev/shm/osc_sm.* /dev/shm/osc_rdma.* " \
                      "/dev/shm/open_mpi.* */open_mpi_shmem_mmap.* "                          \
    /* PMIx */        "*/initial-pmix_shared-segment-* */smseg-* */smdataseg-* */dstore_sm.lock"
/* clang-format on */

struct line_use {
    struct line_key {
        const char *path;
        struct source_place place;
        const char *call;
    } key;
    struct file_line line;
};

bool call_syncs(const char *call)
{
    return call && text_matches_any(call, "*sync*");
}

static struct file_use *file_for(struct map *files, const struct state_row *state)
{
    static const char unnamed[] = UNNAMED_FILES;
    const char *path = state->path ? state->path : unnamed;
    return map_add(files, &path, NULL);
}

static void add_transfers(struct map *files, const state_sample_list *samples, bool are_calls)
{
    array_each (sample, samples) {
        if (state_is_on(sample->state, OBJECT_PIPE) || state_is_on(sample->state, OBJECT_SOCKET))
            continue;
        struct file_use *file = file_for(files, sample->state);
        if (state_calls(sample->state, READS))
            *(are_calls ? &file->reads : &file->read_bytes) += sample->amount;
        else
            *(are_calls ? &file->writes : &file->written_bytes) += sample->amount;
    }
}

static void add_time(struct map *files, struct map *lines, const struct states *states,
                     enum state_kind kind)
{
    array_each (sample, &states->of_kind[kind]) {
        const struct state_row *state = sample->state;
        if (!state->path || wait_kind_of(states, sample) != WAIT_IO)
            continue;
        struct file_use *file = file_for(files, state);
        file->seconds += sample->amount;
        file->sync_seconds += call_syncs(state->call) ? sample->amount : 0;
        struct line_key key = {state->path, place_of_sample(states, sample), state->call};
        struct file_line *line = &((struct line_use *)map_add(lines, &key, NULL))->line;
        double size = (double)state->size_bytes,
               calls = state_calls(state, READS " " WRITES)
                           ? sample->amount / (CALL_COST_BYTES + size)
                           : 0;
        *line = (struct file_line){key.place, key.call, line->seconds + sample->amount,
                                   line->calls + calls, line->bytes + calls * fmax(1, size)};
    }
}

static void share_out(struct file_use *file, const char *patterns, double calls, double bytes)
{
    struct file_line sum = {0};
    array_each (line, &file->lines)
        if (line->calls > 0 && text_matches_any(line->call, patterns))
            sum = (struct file_line){.calls = sum.calls + line->calls,
                                     .bytes = sum.bytes + line->bytes};
    array_each (line, &file->lines) {
        if (line->calls > 0 && text_matches_any(line->call, patterns)) {
            line->calls *= calls / sum.calls;
            line->bytes *= bytes / sum.bytes;
        }
    }
}

static int by_falling_line_time(const void *a_pointer, const void *b_pointer)
{
    const struct file_line *a = a_pointer, *b = b_pointer;
    return a->seconds != b->seconds ? COMPARE(b->seconds, a->seconds)
                                    : COMPARE(a->place.line, b->place.line);
}

static int by_falling_use(const void *a_pointer, const void *b_pointer)
{
    const struct file_use *a = a_pointer, *b = b_pointer;
    int order = COMPARE(b->seconds, a->seconds);
    order = order ? order : COMPARE(file_bytes(b), file_bytes(a));
    return order ? order : strcmp(a->key, b->key);
}

static bool is_worth_listing(const struct file_use *file)
{
    if (text_equal(file->key, UNNAMED_FILES))
        return file->lines.count || file_bytes(file) >= LEAST_UNNAMED_BYTES;
    return !text_matches_any(file->key, MPI_SEGMENTS);
}

file_list files_of(const struct states *states)
{
    struct map files = MAP_OF(struct file_use), lines = MAP_OF(struct line_use);
    add_transfers(&files, &states->of_kind[STATE_TRANSFERS], false);
    add_transfers(&files, &states->io_calls, true);
    add_time(&files, &lines, states, STATE_BLOCKED);
    add_time(&files, &lines, states, STATE_IN_KERNEL);
    map_each (struct line_use, use, &lines)
        *array_push(&((struct file_use *)map_add(&files, &use->key.path, NULL))->lines) = use->line;
    file_list list = {0};
    map_each (struct file_use, file, &files) {
        share_out(file, READS, file->reads, file->read_bytes);
        share_out(file, WRITES, file->writes, file->written_bytes);
        array_sort(&file->lines, by_falling_line_time);
        if (is_worth_listing(file))
            *array_push(&list) = *file;
        else
            array_free(&file->lines);
    }
    array_sort(&list, by_falling_use);
    map_free(&files);
    map_free(&lines);
    return list;
}

void files_free(file_list *files)
{
    array_each (file, files)
        array_free(&file->lines);
    array_free(files);
}

const struct file_use *file_named(const file_list *files, const char *path)
{
    array_each (file, files)
        if (text_equal(file->key, path))
            return file;
    return NULL;
}
