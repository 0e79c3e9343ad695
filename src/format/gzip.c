#include "format/gzip.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/units.h"

#define PIECE_BYTES (64 * KIB)
#define AS_GZIP 16
#define MOST_RATIO 200 /* far above that of any trace, and far below that of a bomb */
#define ALWAYS_UNPACKED_BYTES (64 * MIB)

static void lower_limit(struct gzip_stream *stream, size_t limit_bytes, const char *cause)
{
    if (limit_bytes < stream->limit_bytes) {
        stream->limit_bytes = limit_bytes;
        stream->limit_cause = cause;
    }
}

static int refuse_size(const struct gzip_stream *stream, struct error *err)
{
    return error_set(err, "'%s' holds more than the limit of %s%s", stream->path,
                     show_bytes((double)stream->limit_bytes).text, stream->limit_cause);
}

int gzip_open(struct gzip_stream *stream, const char *path, size_t limit_bytes, struct error *err)
{
    int fd = file_open(path, 0, err);
    struct stat status = {0};
    if (fd < 0)
        return -1;
    fstat(fd, &status);
    *stream = (struct gzip_stream){gzdopen(fd, "r"), path, (size_t)status.st_size,
                                   .limit_bytes = limit_bytes, .limit_cause = ""};
    if (!stream->file) {
        close(fd);
        return error_errno(err, "cannot read '%s'", path);
    }
    if (stream->file_bytes < limit_bytes)
        lower_limit(stream, ALWAYS_UNPACKED_BYTES + MOST_RATIO * stream->file_bytes,
                    " for a gzip file of its size; if it is sound, unpack it");
    return 0;
}

int gzip_more(struct gzip_stream *stream, unsigned size, struct buffer *content, struct error *err)
{
    if (stream->file_bytes > stream->limit_bytes)
        return refuse_size(stream, err);
    size_t before = content->size;
    int count = gzread(stream->file, buffer_extend(content, size), size), code;
    buffer_truncate(content, before + (count > 0 ? (size_t)count : 0));
    stream->read_bytes += content->size - before;
    if (stream->read_bytes > stream->limit_bytes)
        return refuse_size(stream, err);
    gzerror(stream->file, &code);
    if (count > 0 || code == Z_OK)
        return count > 0;
    if (code == Z_ERRNO)
        return error_errno(err, "cannot read '%s'", stream->path);
    return error_set(err, "'%s': its gzip data is %s after %zu bytes; copy it again", stream->path,
                     code == Z_BUF_ERROR ? "cut short" : "damaged", stream->read_bytes);
}

void gzip_close(struct gzip_stream *stream)
{
    gzclose(stream->file);
}

int gzip_read(const char *path, size_t limit_bytes, struct buffer *content, struct error *err)
{
    struct gzip_stream stream;
    struct rlimit memory;
    if (gzip_open(&stream, path, limit_bytes, err) < 0)
        return -1;
    if (getrlimit(RLIMIT_AS, &memory) == 0)
        lower_limit(&stream, memory.rlim_cur / 4, ", a quarter of 'ulimit -v'");
    unsigned piece = stream.file_bytes < PIECE_BYTES / 16 ? PIECE_BYTES / 16 : PIECE_BYTES;
    int result;
    while ((result = gzip_more(&stream, piece, content, err)) > 0)
        continue;
    gzip_close(&stream);
    return result;
}

int gzip_add(struct buffer *out, const struct buffer *content, struct error *err)
{
    z_stream stream = {(Bytef *)content->data, (uInt)content->size};
    if (content->size > INT32_MAX ||
        deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + AS_GZIP, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return error_set(err, "it is too large to compress");
    stream.avail_out = (uInt)deflateBound(&stream, content->size);
    stream.next_out = buffer_extend(out, stream.avail_out);
    deflate(&stream, Z_FINISH);
    buffer_truncate(out, out->size - stream.avail_out);
    deflateEnd(&stream);
    return 0;
}
