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

/* Lowers the limit for a file of this size, and returns why. */
static const char *tighten(size_t *limit_bytes, size_t file_bytes)
{
    const char *cause = "";
    struct rlimit memory;
    if (getrlimit(RLIMIT_AS, &memory) == 0 && memory.rlim_cur / 4 < *limit_bytes) {
        *limit_bytes = memory.rlim_cur / 4;
        cause = ", a quarter of 'ulimit -v'";
    }
    if (file_bytes < *limit_bytes &&
        ALWAYS_UNPACKED_BYTES + MOST_RATIO * file_bytes < *limit_bytes) {
        *limit_bytes = ALWAYS_UNPACKED_BYTES + MOST_RATIO * file_bytes;
        cause = " for a gzip file of its size; if it is sound, unpack it";
    }
    return cause;
}

int gzip_read(const char *path, size_t limit_bytes, struct buffer *content, struct error *err)
{
    int fd = file_open(path, 0, err);
    struct stat status = {0};
    if (fd < 0)
        return -1;
    fstat(fd, &status);
    gzFile file = gzdopen(fd, "r");
    if (!file) {
        close(fd);
        return error_errno(err, "cannot read '%s'", path);
    }
    size_t start = content->size;
    const char *cause = tighten(&limit_bytes, (size_t)status.st_size);
    bool fits = (size_t)status.st_size <= limit_bytes;
    unsigned piece = (size_t)status.st_size < PIECE_BYTES / 16 ? PIECE_BYTES / 16 : PIECE_BYTES;
    for (int count = 1; count > 0 && fits; fits = content->size - start <= limit_bytes) {
        size_t before = content->size;
        count = gzread(file, buffer_extend(content, piece), piece);
        buffer_truncate(content, before + (count > 0 ? (size_t)count : 0));
    }
    int code;
    gzerror(file, &code);
    gzclose(file);
    if (!fits)
        return error_set(err, "'%s' holds more than the limit of %s%s", path,
                         show_bytes((double)limit_bytes).text, cause);
    if (code == Z_ERRNO)
        return error_errno(err, "cannot read '%s'", path);
    return code == Z_OK
               ? 0
               : error_set(err, "'%s': its gzip data is %s after %zu bytes; copy it again", path,
                           code == Z_BUF_ERROR ? "cut short" : "damaged", content->size - start);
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
