#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

enum {
    STALE_ATTEMPTS = 4
};

struct path path_of(const char *format, ...)
{
    struct path path;
    va_list args;
    va_start(args, format);
    vsnprintf(path.text, sizeof path.text, format, args);
    va_end(args);
    return path;
}

struct path path_join(const char *directory, const char *name)
{
    if (name[0] == '/' || !directory[0])
        return path_of("%s", name);
    return path_of("%s%s%s", directory, text_ends_with(directory, "/") ? "" : "/", name);
}

struct path path_parent(const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return path_of(".");
    return path_of("%.*s", slash == path ? 1 : (int)(slash - path), path);
}

struct path path_plain_name(const char *text)
{
    struct path name = path_of("%.100s", text);
    for (char *at = name.text; *at; at++)
        if (*at == '/' || (unsigned char)*at < ' ' || (*at == '.' && at == name.text))
            *at = '_';
    return name;
}

const char *path_base(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

struct path user_path(const char *variable, const char *under_home, const char *name)
{
    const char *directory = getenv(variable), *home = getenv("HOME");
    if (directory && *directory)
        return path_join(directory, name);
    return home && *home ? path_of("%s/%s/%s", home, under_home, name) : (struct path){""};
}

struct path user_cache_path(const char *name)
{
    return user_path("XDG_CACHE_HOME", ".cache", path_join("firn", name).text);
}

struct path link_target(int base, const char *path)
{
    struct path target = {""};
    return readlinkat(base, path, target.text, PATH_MAX) < 0 ? (struct path){""} : target;
}

bool path_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

void directory_refresh(int base, const char *path)
{
    struct statx status;
    if (statx(base, path, AT_STATX_FORCE_SYNC, STATX_CTIME, &status) == 0 || errno == ENOENT)
        return;
    /* Without statx. Opening does it too, but needs leave to read, and a mount without nocto. */
    int fd = openat(base, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0)
        close(fd);
}

void path_refresh(const char *path)
{
    directory_refresh(AT_FDCWD, path[0] == '/' ? "/" : ".");
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        directory_refresh(AT_FDCWD, path_of("%.*s", (int)(end - path), path).text);
    }
}

int file_open(const char *path, int flags, struct error *err)
{
    struct stat status;
    if (fstatat(AT_FDCWD, path, &status, flags & O_NOFOLLOW ? AT_SYMLINK_NOFOLLOW : 0) < 0)
        return error_errno(err, "cannot open '%s'", path);
    if (!S_ISREG(status.st_mode)) {
        errno = EINVAL;
        return error_set(err, "'%s' is not a regular file", path);
    }
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | flags);
    return fd < 0 ? error_errno(err, "cannot open '%s'", path) : fd;
}

int file_read_all(int fd, size_t limit_bytes, struct buffer *content)
{
    char block[16 * KIB];
    for (size_t total = 0; total <= limit_bytes;) {
        ssize_t got = read(fd, block, sizeof block);
        if (got < 0 && errno == EINTR)
            continue;
        if (got <= 0)
            return (int)got;
        buffer_add(content, block, (size_t)got);
        total += (size_t)got;
    }
    errno = EFBIG;
    return -1;
}

static int read_once(const char *path, int flags, size_t limit_bytes, struct buffer *content,
                     struct error *err)
{
    int fd = file_open(path, flags, err);
    if (fd < 0)
        return -1;
    struct stat status;
    int result = 0;
    if (fstat(fd, &status) == 0 && (size_t)status.st_size > limit_bytes)
        result = error_set(err, "'%s' is larger than the limit of %s", path,
                           show_bytes((double)limit_bytes).text);
    else if (file_read_all(fd, limit_bytes, content) < 0)
        result = error_errno(err, "cannot read '%s'", path);
    close(fd);
    return result;
}

/* On NFS, a file that another node replaces is gone even for those who have it open. */
int file_read(const char *path, int flags, size_t limit_bytes, struct buffer *content,
              struct error *err)
{
    size_t size_before = content->size;
    for (int attempt = 1;; attempt++) {
        errno = 0;
        int result = read_once(path, flags, limit_bytes, content, err);
        if (result == 0 || errno != ESTALE || attempt == STALE_ATTEMPTS)
            return result;
        buffer_truncate(content, size_before);
        path_refresh(path);
    }
}

int file_write_all(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            return -1;
        if (written > 0)
            done += (size_t)written;
    }
    return 0;
}

int directory_create(const char *path, struct error *err)
{
    struct path partial = path_of("%s", path);
    path_refresh(path);
    for (char *at = partial.text; *at;) {
        at = strchrnul(at + 1, '/');
        char separator = *at;
        *at = '\0';
        if (!path_exists(partial.text) && mkdir(partial.text, 0777) < 0 && errno != EEXIST)
            return error_errno(err, "cannot create '%s'", partial.text);
        *at = separator;
    }
    return 0;
}

struct path temporary_directory(struct error *err)
{
    const char *parent = getenv("TMPDIR");
    if (!parent || !*parent)
        parent = P_tmpdir;
    struct path path = path_join(parent, "firn-XXXXXX");
    if (!mkdtemp(path.text)) {
        error_errno(err, "cannot write in '%s'", parent);
        path.text[0] = '\0';
    }
    return path;
}
