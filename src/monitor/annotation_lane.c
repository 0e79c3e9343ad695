#include "monitor/annotation_lane.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "wire/markers.h"
#include "wire/ticks.h"

enum {
    KEY_PLAIN,
    KEY_PUSHED,
};

/* Once the agent is gone, its process ID may name someone else's file. */
static int open_markers(void)
{
    const char *path = getenv(MARKERS_VARIABLE);
    struct stat file;
    if (!path || stat(path, &file) < 0 || !S_ISREG(file.st_mode) || file.st_nlink != 0 ||
        file.st_size != sizeof(struct markers))
        return -1;
    return open(path, O_RDWR | O_CLOEXEC);
}

/* Another `firn annotate` may have been stopped while it held the lock, so this goes on without. */
static void lock_briefly(int fd)
{
    int64_t deadline_ns = now_ns() + NS_PER_S;
    while (flock(fd, LOCK_EX | LOCK_NB) < 0 && ms_until(deadline_ns))
        poll(NULL, 0, 1);
}

static void take_step(struct markers *markers, enum annotation_step step, struct mark *mark)
{
    struct open_ranges *open = &markers->annotations;
    int64_t ticks = cpu_ticks();
    if (step == ANNOTATION_REPLACE) {
        open->count = 0;
        lane_set(markers, ANNOTATION_LANE, EMPTY_PATH, ticks);
    }
    if (step == ANNOTATION_POP) {
        open_ranges_remove(markers, open, KEY_PUSHED);
        uint32_t last = open->count - 1;
        uint16_t name = last < MOST_MARKER_DEPTH ? open->items[last].name : NO_NAME;
        snprintf(mark->text, sizeof mark->text, "%.*s", MARKER_NAME_BYTES - 1,
                 markers->names[name % MOST_MARKER_NAMES]);
    } else if (step == ANNOTATION_PUSH || *mark->text) {
        open_ranges_add(markers, open, step == ANNOTATION_PUSH ? KEY_PUSHED : KEY_PLAIN,
                        markers_name(markers, mark->text));
    }
    lane_set(markers, ANNOTATION_LANE, open_ranges_path(open), ticks);
}

bool annotation_lane_is_refused(void)
{
    const char *path = getenv(MARKERS_VARIABLE);
    return path && access(path, W_OK) < 0 && errno == EACCES;
}

bool annotation_lane_step(enum annotation_step step, struct mark *mark)
{
    int fd = open_markers();
    if (fd < 0)
        return false;
    struct markers *markers =
        mmap(NULL, sizeof *markers, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (markers != MAP_FAILED) {
        lock_briefly(fd);
        take_step(markers, step, mark);
        munmap(markers, sizeof *markers);
    }
    close(fd);
    return markers != MAP_FAILED;
}
