#include "ptrace/paths.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define DELETED " (deleted)"

struct known_path {
    uint64_t key; /* the hash of its text */
    struct referent referent;
};

struct paths paths_new(struct mailbox *mailbox)
{
    return (struct paths){mailbox, MAP_OF(struct known_path)};
}

void paths_free(struct paths *paths)
{
    map_free(&paths->known);
}

static enum state_object object_at(const char *link, const char *path)
{
    struct statx file;
    if (text_matches_any(path, "/dev/pts/* /dev/tty*"))
        return OBJECT_PIPE;
    if (text_matches_any(path, "/proc/* /sys/* /memfd:*"))
        return OBJECT_DEVICE;
    if (statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_TYPE, &file) < 0)
        return OBJECT_FILE;
    return S_ISFIFO(file.stx_mode)  ? OBJECT_PIPE
           : S_ISCHR(file.stx_mode) ? OBJECT_DEVICE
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
    if (text_ends_with(path.text, DELETED))
        path.text[(size_t)length - strlen(DELETED)] = '\0';

    uint64_t hash = hash_bytes(path.text, strlen(path.text));
    const struct known_path *known = map_find(&paths->known, &hash);
    if (known)
        return known->referent;
    struct referent referent = {(uint8_t)object_at(link.text, path.text),
                                (uint16_t)(paths->known.count + 1)};
    if (referent.path >= MOST_PATHS || !tell(paths->mailbox, referent.path, path.text))
        return (struct referent){referent.object};
    return ((struct known_path *)map_add(&paths->known, &hash, NULL))->referent = referent;
}
