#include "agent/probes/mpi_tracer.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"

#define LEAST_PIECE_BYTES (256 * KIB)
#define LONGEST_PAUSE_NS (5 * NS_PER_S)

/* Of a few tries, the one that was interrupted least. */
static struct trace_piece stamp(void)
{
    struct trace_piece best = {0};
    for (int64_t least = INT64_MAX, left = 5; left; left--) {
        int64_t before = cpu_ticks(), monotonic_ns = now_ns(), unix_ns = clock_ns(CLOCK_REALTIME),
                span = cpu_ticks() - before;
        if (span < least)
            best = (struct trace_piece){TRACE_MAGIC, before + (least = span) / 2, monotonic_ns,
                                        unix_ns};
    }
    return best;
}

static void close_file(struct tracer *tracer)
{
    if (tracer->stats)
        close(tracer->fd);
    tracer->stats = NULL;
}

static void write_piece(struct tracer *tracer, const void *first, size_t first_size,
                        const void *second, size_t second_size)
{
    struct trace_piece piece = stamp();
    piece.size = first_size + second_size;
    piece.has_overflowed = tracer->stats->trace_has_overflowed;
    tracer->written_ns = piece.monotonic_ns;
    if (file_write_all(tracer->fd, &piece, sizeof piece) < 0 ||
        file_write_all(tracer->fd, first, first_size) < 0 ||
        file_write_all(tracer->fd, second, second_size) < 0 ||
        lseek(tracer->fd, 0, SEEK_CUR) >= MOST_TRACE_BYTES)
        close_file(tracer);
}

void tracer_open(struct tracer *tracer, struct mpi_stats *stats, const char *path,
                 const char *const *names, size_t count)
{
    *tracer = (struct tracer){.fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};
    if (tracer->fd < 0)
        return;
    struct buffer text = {0};
    for (size_t i = 0; i < count; i++)
        buffer_add(&text, names[i], strlen(names[i]) + 1);
    tracer->stats = stats;
    write_piece(tracer, text.data, text.size, "", 0);
    stats->traces = tracer->stats;
    buffer_free(&text);
}

void tracer_drain(struct tracer *tracer, bool last)
{
    struct mpi_stats *stats = tracer->stats;
    if (!stats)
        return;
    uint64_t tail = stats->trace_tail, size = stats->trace_head - tail,
             start = tail % TRACE_RING_BYTES,
             first = size < TRACE_RING_BYTES - start ? size : TRACE_RING_BYTES - start;
    bool is_due = last || size >= LEAST_PIECE_BYTES ||
                  (size && now_ns() - tracer->written_ns > LONGEST_PAUSE_NS);
    if (is_due && size <= TRACE_RING_BYTES) {
        write_piece(tracer, stats->trace + start, first, stats->trace, size - first);
        stats->trace_tail = tail + size;
    }
    if (last)
        close_file(tracer);
}
