#include "monitor/spool.h"

#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

#define OPEN_FLAGS (O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)

/* Writers only append, and the one reader only clears the flag, so neither needs a lock. */
struct entry {
    int64_t is_waiting;
    struct mark mark;
};

enum {
    ENTRY_BYTES = sizeof(struct entry)
};

struct path spool_path(const char *run)
{
    struct utsname system = {0};
    uname(&system);
    return path_of("%s/collect/%s" SPOOL_SUFFIX, run, system.nodename);
}

bool spool_add(const char *run, const struct mark *mark)
{
    if (path_exists(path_join(run, "pivot").text))
        return false;
    int fd = open(spool_path(run).text, O_WRONLY | O_CREAT | O_APPEND | OPEN_FLAGS, 0600);
    if (fd < 0)
        return false;
    struct entry entry = {true, *mark};
    bool is_whole = write(fd, &entry, ENTRY_BYTES) == ENTRY_BYTES;
    return close(fd) == 0 && is_whole;
}

mark_list spool_take(const char *path)
{
    mark_list marks = {0};
    int fd = open(path, O_RDWR | OPEN_FLAGS);
    if (fd < 0)
        return marks;
    struct entry entry;
    for (off_t at = 0; pread(fd, &entry, ENTRY_BYTES, at) == ENTRY_BYTES; at += ENTRY_BYTES) {
        if (!entry.is_waiting || pwrite(fd, &(int64_t){false}, sizeof entry.is_waiting, at) < 0)
            continue;
        mark_end_texts(&entry.mark);
        *array_push(&marks) = entry.mark;
    }
    close(fd);
    return marks;
}
