/* The side of a launcher that the script has started. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "job/installed.h"
#include "job/launch/launch_line.h"
#include "job/launch/mpi_launch.h"
#include "job/launch/script.h"
#include "wire/script.h"

#define NOTABLE_NS (100 * NS_PER_MS)
#define PAUSING_NS NS_PER_S
#define LOCKING_NS (60 * NS_PER_S) /* another step may be building an adapter */

bool step_open_run(struct run *run)
{
    struct error ignored;
    const char *directory = getenv(SCRIPT_RUN_VARIABLE);
    return directory && run_open(run, directory, &ignored) == 0 && !run->manifest.ending.seen;
}

/* Steps may start side by side, and each changes the manifest. */
static int lock_manifest(struct run *run)
{
    struct error ignored;
    int lock = open(run_collect_path(run, "steps.lock").text, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    int64_t deadline_ns = now_ns() + LOCKING_NS;
    while (flock(lock, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK && ms_until(deadline_ns))
        poll(NULL, 0, 2);
    struct manifest fresh = {0};
    if (manifest_read(&fresh, run->directory.text, &run->strings, &ignored) == 0)
        SWAP(fresh, run->manifest);
    manifest_free(&fresh);
    return lock;
}

/* Once the agent is gone, its process ID may name someone else's pipe. */
static void pause_agent(const char *pipe)
{
    struct path process = path_parent(path_parent(pipe).text); /* of /proc/PID/fd/N */
    struct path program = link_target(AT_FDCWD, path_join(process.text, "exe").text);
    if (!*pipe || !text_equal(path_base(program.text), FILE_AGENT))
        return;
    int fd = open(pipe, O_RDWR | O_NONBLOCK | O_CLOEXEC), unread;
    int64_t deadline_ns = now_ns() + PAUSING_NS;
    if (write(fd, &(int32_t){getpid()}, sizeof(int32_t)) > 0)
        while (ioctl(fd, FIONREAD, &unread) == 0 && unread && ms_until(deadline_ns))
            poll(NULL, 0, 1);
    close(fd);
}

/* Each rank's firn preloads what that rank needs. */
static void drop_own_libraries(void)
{
    struct buffer kept = {0};
    char *all = memory_strdup(getenv("LD_PRELOAD") ? getenv("LD_PRELOAD") : "");
    for (char *rest = all, *library; (library = strsep(&rest, ": "));) {
        struct path real;
        if (*library &&
            !text_starts_with(path_base(realpath(library, real.text) ? real.text : library),
                              "libfirn-"))
            buffer_printf(&kept, "%s%s", kept.size ? ":" : "", library);
    }
    if (kept.size)
        setenv("LD_PRELOAD", kept.data, 1);
    else
        unsetenv("LD_PRELOAD");
    buffer_free(&kept);
    free(all);
}

/* After the program, or after the script that it interprets. */
static struct path name_step(const struct launch_line *line, int64_t number)
{
    char *const *word = line->argv + *line->programs.items;
    const char *name = *word;
    for (bool interprets = text_matches_any(path_base(name), "python* sh bash perl");
         interprets && *++word && !text_equal(*word, "-c");) {
        interprets = **word == '-';
        name = interprets ? name : *word;
        word += text_matches_any(*word, "-W -X -o") && word[1];
    }
    return path_of("%s-%" PRId64, path_plain_name(path_base(name)).text, number);
}

/* Numbers the launch in the manifest, prepares for its ranks, and returns its name. */
static struct path add_step(struct run *run, const struct settings *settings,
                            const struct launch_line *line)
{
    struct launch *launch = &run->manifest.launch;
    launch->launcher = launch->launcher ? launch->launcher : line->launcher;
    launch->steps++;
    int64_t start_ns = now_ns();
    mpi_launch_provide_adapters(run, settings, line, line->application);
    if (settings->traces && !launch->is_traced)
        mpi_launch_prepare_tracing(run, line, NULL);
    if (now_ns() - start_ns > NOTABLE_NS)
        launch->held_seconds += seconds_of(now_ns() - start_ns);
    return name_step(line, launch->steps);
}

const char **step_begin(struct run *run, const struct settings *settings, char *const *argv)
{
    static struct launch_line line; /* the words point into it */
    struct error cause, ignored;
    struct path pipe = path_of("%s", getenv(STEPS_VARIABLE) ? getenv(STEPS_VARIABLE) : "");
    bool understood = launch_line_understand(&line, argv, &cause) == 0;
    script_leave();
    if (understood && (!line.launcher || text_equal(path_base(line.application), "firn")))
        return NULL;
    int lock = lock_manifest(run);
    struct path name = {""};
    if (understood) {
        pause_agent(pipe.text);
        drop_own_libraries();
        name = add_step(run, settings, &line);
    } else {
        mpi_launch_note_unread(run, &cause);
    }
    bool is_noted = manifest_write(&run->manifest, run->directory.text, &ignored) == 0;
    close(lock);
    return understood && is_noted ? launch_line_for_ranks(&line, run->directory.text, name.text)
                                  : NULL;
}
