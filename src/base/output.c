#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

static struct path draft_of(const struct file_batch *batch, const char *path, size_t number)
{
    return path_of("%s/.draft-%d-%lld-%zu", path_parent(path).text, getpid(), (long long)batch->tag,
                   number);
}

static int open_draft(struct file_batch *batch, const char *path, const struct stat *model,
                      struct error *err)
{
    batch->tag = batch->tag ? batch->tag : now_ns();
    struct path draft = draft_of(batch, path, batch->paths.count);
    batch->fd = open(draft.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, model ? 0600 : 0666);
    if (batch->fd < 0)
        return error_errno(err, "cannot write '%s'", path);
    *array_push(&batch->paths) = memory_strdup(path);
    if (model && fchown(batch->fd, (uid_t)-1, model->st_gid) == 0)
        fchmod(batch->fd, model->st_mode & 0777);
    return 0;
}

static int draft_failed(const struct file_batch *batch, struct error *err)
{
    return error_errno(err, "cannot write '%s'", batch->paths.items[batch->paths.count - 1]);
}

static int write_draft(const struct file_batch *batch, const struct buffer *content,
                       struct error *err)
{
    return file_write_all(batch->fd, content->data, content->size) < 0 ? draft_failed(batch, err)
                                                                       : 0;
}

int batch_begin(struct file_batch *batch, const char *path, struct error *err)
{
    return open_draft(batch, path, NULL, err);
}

int batch_write(struct file_batch *batch, struct buffer *piece, struct error *err)
{
    int result = write_draft(batch, piece, err);
    buffer_truncate(piece, 0);
    return result;
}

int batch_end(struct file_batch *batch, int result, struct error *err)
{
    /* NFS reports a full quota at close. */
    return close(batch->fd) < 0 && result == 0 ? draft_failed(batch, err) : result;
}

static int add_draft(struct file_batch *batch, const char *path, const struct buffer *content,
                     const struct stat *model, struct error *err)
{
    if (open_draft(batch, path, model, err) < 0)
        return -1;
    return batch_end(batch, write_draft(batch, content, err), err);
}

int batch_add(struct file_batch *batch, const char *path, const struct buffer *content,
              struct error *err)
{
    return add_draft(batch, path, content, NULL, err);
}

int batch_finish(struct file_batch *batch, int result, struct error *err)
{
    int cause = errno;
    for (size_t i = 0; i < batch->paths.count; i++) {
        char *path = batch->paths.items[i];
        struct path draft = draft_of(batch, path, i);
        if (result == 0 && rename(draft.text, path) < 0) {
            cause = errno;
            result = error_errno(err, "cannot write '%s'", path);
        }
        if (result < 0)
            unlink(draft.text);
        free(path);
    }
    array_free(&batch->paths);
    errno = cause;
    return result;
}

int file_replace(const char *path, const struct buffer *content, struct error *err)
{
    struct file_batch batch = {0};
    return batch_finish(&batch, batch_add(&batch, path, content, err), err);
}

/* A regular file gets its room before any of it is overwritten. */
static int write_in_place(const char *path, const struct buffer *content, struct error *err)
{
    struct stat status;
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (fd < 0)
        return error_errno(err, "cannot write '%s'", path);
    bool is_regular = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    bool lacks_room = is_regular && content->size &&
                      fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, (off_t)content->size) < 0 &&
                      errno != EOPNOTSUPP;
    bool failed = lacks_room || file_write_all(fd, content->data, content->size) < 0 ||
                  (is_regular && ftruncate(fd, (off_t)content->size) < 0);
    return close(fd) < 0 || failed ? error_errno(err, "cannot write '%s'", path) : 0;
}

int file_deliver(const char *path, const struct buffer *content, struct error *err)
{
    struct stat status;
    if (lstat(path, &status) < 0)
        return file_replace(path, content, err);
    struct path real;
    bool is_replaceable =
        !text_matches_any(path, "/dev/std* /dev/fd/* /proc/*") && realpath(path, real.text) &&
        stat(real.text, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 1 &&
        status.st_uid == geteuid() && (status.st_gid == getegid() || group_member(status.st_gid)) &&
        getxattr(real.text, "system.posix_acl_access", NULL, 0) <= 0 &&
        access(real.text, W_OK) == 0 && access(path_parent(real.text).text, W_OK) == 0;
    struct file_batch batch = {0};
    if (is_replaceable &&
        batch_finish(&batch, add_draft(&batch, real.text, content, &status, err), err) == 0)
        return 0;
    /* A file that is a mount point, as in a container, cannot be renamed over. */
    return is_replaceable && errno != EBUSY ? -1 : write_in_place(path, content, err);
}
