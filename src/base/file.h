/* Whole files and paths. */
#ifndef FIRN_BASE_FILE_H
#define FIRN_BASE_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/buffer.h"
#include "base/error.h"

/* A path by value. One that does not fit is left too long for any system call to accept. */
struct path {
    char text[PATH_MAX + 1];
};

struct path path_of(const char *format, ...) PRINTF_LIKE(1);
/* `name` itself when it is absolute. */
struct path path_join(const char *directory, const char *name);
struct path path_parent(const char *path);
const char *path_base(const char *path);
/* A user's text as part of a file's name: short, visible, and without a slash. */
struct path path_plain_name(const char *text);
/* `name` in the directory that an XDG variable holds, or else in its default under the home
 * directory; "" when there is no home. */
struct path user_path(const char *variable, const char *under_home, const char *name);
/* `name` in firn's own part of the user's cache; "" when there is no home. */
struct path user_cache_path(const char *name);
bool path_exists(const char *path);
/* What a symbolic link holds; "" on failure. `path` is relative to `base`, as for openat. */
struct path link_target(int base, const char *path);

/* An NFS client believes for up to a minute what it has seen of a directory: that a name is
 * missing, or which file has it. This makes it ask the server. `path` is relative to `base`, as
 * for openat. */
void directory_refresh(int base, const char *path);
/* The same for each directory on the way to `path`, and for `path`. Call it before you look for
 * what another node has made, replaced or removed. */
void path_refresh(const char *path);

/* Opens a regular file for reading; never blocks on a FIFO and never opens a device.
 * `flags` is 0 or O_NOFOLLOW. */
int file_open(const char *path, int flags, struct error *err);
/* Appends a regular file of at most limit_bytes to `content`. */
int file_read(const char *path, int flags, size_t limit_bytes, struct buffer *content,
              struct error *err);
/* Appends all that is left to read from fd; -1 and errno on failure, EFBIG past the limit. */
int file_read_all(int fd, size_t limit_bytes, struct buffer *content);
/* -1 and errno on failure. */
int file_write_all(int fd, const void *bytes, size_t size);
/* Creates the directory and its missing parents. */
int directory_create(const char *path, struct error *err);
/* A new private directory under TMPDIR; "" on failure. */
struct path temporary_directory(struct error *err);

#endif
