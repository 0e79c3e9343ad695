/* Files that are written whole or not at all, so that a full disk never costs a good one. */
#ifndef FIRN_BASE_OUTPUT_H
#define FIRN_BASE_OUTPUT_H

#include "base/array.h"
#include "base/file.h"

/* Files that belong together. A zeroed batch is empty. */
struct file_batch {
    ARRAY(char *) paths;
    int64_t tag; /* in the names of the drafts */
    int fd;      /* of the last draft, from batch_begin to batch_end */
};

/* Writes a draft beside the file. */
int batch_add(struct file_batch *batch, const char *path, const struct buffer *content,
              struct error *err);
/* batch_add in pieces, for a file that is too large to hold. If batch_begin succeeds, batch_end
 * must follow, which returns `result` or its own failure. */
int batch_begin(struct file_batch *batch, const char *path, struct error *err);
/* Empties `piece`, so that it can take the next. */
int batch_write(struct file_batch *batch, struct buffer *piece, struct error *err);
int batch_end(struct file_batch *batch, int result, struct error *err);
/* Puts all drafts in place if `result` is 0, and else removes them. Empties the batch, and returns
 * the result or its own failure. */
int batch_finish(struct file_batch *batch, int result, struct error *err);

/* A batch of one. */
int file_replace(const char *path, const struct buffer *content, struct error *err);
/* file_replace for a path that the user has named: a link, a pipe or a device stays what it is, and
 * a file keeps its owner and permissions. */
int file_deliver(const char *path, const struct buffer *content, struct error *err);

#endif
