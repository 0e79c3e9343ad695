#ifndef FIRN_FORMAT_GZIP_H
#define FIRN_FORMAT_GZIP_H

#include "base/buffer.h"

/* A file that is read a piece at a time, and unpacked if it is gzipped. */
struct gzip_stream {
    struct gzFile_s *file;
    const char *path;
    size_t file_bytes, read_bytes, limit_bytes;
    const char *limit_cause;
};

/* Borrows the path. The limit is on the unpacked bytes. Close it unless this fails. */
int gzip_open(struct gzip_stream *stream, const char *path, size_t limit_bytes, struct error *err);
/* Appends up to `size` bytes: 1 if there were any, 0 at the end. */
int gzip_more(struct gzip_stream *stream, unsigned size, struct buffer *content, struct error *err);
void gzip_close(struct gzip_stream *stream);

/* Appends a file, unpacked if it is gzipped. The limit is on what is appended. */
int gzip_read(const char *path, size_t limit_bytes, struct buffer *content, struct error *err);
/* Appends `content`, gzipped. */
int gzip_add(struct buffer *out, const struct buffer *content, struct error *err);

#endif
