#include "job/launch/starting_line.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "run/steps.h"

#define PATIENCE_NS (250 * NS_PER_MS)
enum {
    POLL_MS = 20
};

/* Each rank adds a byte to the node's file. */
void starting_line_wait(const struct run *run, const struct rank_identity *identity,
                        const char *step)
{
    if (!rank_crowding(identity->local_size))
        return;
    struct path name =
        step_file(step_number(step), path_plain_name(run->manifest.machine.host).text);
    int fd = open(run_collect_path(run, path_of("%s.ready", name.text).text).text,
                  O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    struct stat file;
    int64_t seen = 0, deadline_ns = 0;
    for (bool is_counted = write(fd, "", 1) == 1;
         is_counted && fstat(fd, &file) == 0 && file.st_size < identity->local_size;
         poll(NULL, 0, POLL_MS)) {
        deadline_ns = file.st_size > seen ? now_ns() + PATIENCE_NS : deadline_ns;
        seen = file.st_size;
        if (!ms_until(deadline_ns))
            break;
    }
    close(fd);
}
