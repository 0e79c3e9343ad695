#include "ptrace/paths.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "process/procfs.h"

struct known_path {
    uint64_t key; /* the hash of its text */
    struct referent referent;
};

struct known_mount {
    int64_t key;
    bool is_local;
};

struct paths paths_new(struct mailbox *mailbox)
{
    return (struct paths){mailbox, MAP_OF(struct known_path), MAP_OF(struct known_mount)};
}

void paths_free(struct paths *paths)
{
    map_free(&paths->known);
    map_free(&paths->mounts);
}

/* Its line in mountinfo begins with the mount's number, and has the type after a dash. */
static bool is_local_mount(pid_t tid, int64_t mount)
{
    struct buffer text = {0};
    struct error ignored;
    char type[32] = "";
    buffer_add_text(&text, "\n");
    file_read(path_of("/proc/%d/mountinfo", tid).text, 0, 4 * MIB, &text, &ignored);
    const char *line = strstr(buffer_text(&text), path_of("\n%" PRId64 " ", mount).text),
               *dash = line ? strstr(line, " - ") : NULL;
    if (dash)
        sscanf(dash, " - %31s", type);
    buffer_free(&text);
    return text_matches_any(type, "ext? xfs btrfs f2fs zfs *tmpfs ramfs overlay");
}

static bool is_local(struct paths *paths, pid_t tid, int fd)
{
    struct proc_text info;
    proc_read(path_of("/proc/%d/fdinfo/%d", tid, fd), &info);
    int64_t id = proc_number(&info, "\nmnt_id:");
    bool added;
    struct known_mount *mount = map_add(&paths->mounts, &id, &added);
    if (added)
        mount->is_local = is_local_mount(tid, id);
    return mount->is_local;
}

/* A file system with a server is never asked, as it may not answer. */
static enum state_object object_at(struct paths *paths, pid_t tid, int fd, const char *path)
{
    struct stat file;
    if (text_matches_any(path, "/dev/pts/* /dev/tty* /dev/ptmx"))
        return OBJECT_PIPE;
    if (text_matches_any(path, "/proc/* /sys/* /memfd:*"))
        return OBJECT_DEVICE;
    if (!is_local(paths, tid, fd) || stat(path_of("/proc/%d/fd/%d", tid, fd).text, &file) < 0)
        return OBJECT_FILE;
    return S_ISFIFO(file.st_mode)  ? OBJECT_PIPE
           : S_ISCHR(file.st_mode) ? OBJECT_DEVICE
                                   : OBJECT_FILE;
}

static bool tell(struct mailbox *mailbox, uint16_t number, const char *path)
{
    struct note note = {NOTE_PATH, .state.path = number};
    struct payload *payload = payload_claim(mailbox, &note);
    if (!payload)
        return false;
    payload->size = strlen(path);
    memcpy(payload->bytes, path, payload->size);
    return note_post(mailbox, &note);
}

struct referent paths_of_descriptor(struct paths *paths, pid_t tid, int fd)
{
    struct path link = path_of("/proc/%d/fd/%d", tid, fd), path;
    ssize_t length = readlink(link.text, path.text, PATH_MAX);
    path.text[length > 0 ? length : 0] = '\0';
    if (path.text[0] != '/')
        return (struct referent){text_starts_with(path.text, "pipe:")     ? OBJECT_PIPE
                                 : text_starts_with(path.text, "socket:") ? OBJECT_SOCKET
                                                                          : OBJECT_NONE};
    path.text[proc_path_length(path.text)] = '\0';
    /* Imports read thousands of these, each too briefly for its bytes to be told apart. */
    if (paths->has_python && text_matches_any(path.text, "*.py *.pyc *.so *.so.[0-9]*"))
        path = path_of("[Python's modules]");

    uint64_t hash = hash_bytes(path.text, strlen(path.text));
    const struct known_path *known = map_find(&paths->known, &hash);
    if (known)
        return known->referent;
    struct referent referent = {(uint8_t)object_at(paths, tid, fd, path.text),
                                (uint16_t)(paths->known.count + 1)};
    if (referent.path >= MOST_PATHS || !tell(paths->mailbox, referent.path, path.text))
        return (struct referent){referent.object};
    return ((struct known_path *)map_add(&paths->known, &hash, NULL))->referent = referent;
}
