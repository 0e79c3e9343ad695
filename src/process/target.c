#include "process/target.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "process/procfs.h"
#include "process/signals.h"

#define LOOKING_NS (10 * NS_PER_MS) /* between two looks at whether it has ended */
enum {
    FLAG_KERNEL_THREAD = 0x200000
};

static bool is_our_ancestor(pid_t pid)
{
    for (pid_t at = getppid(); at; at = proc_parent(at))
        if (at == pid)
            return true;
    return false;
}

static int check_kind(const struct target *target, struct error *err)
{
    pid_t pid = target->pid;
    struct proc_text status;
    struct proc_stat stat;
    if (pid == getpid())
        return error_set(err, "%d is this firn itself; give the ID of the process to profile", pid);
    if (proc_read(path_of("/proc/%d/status", pid), &status) <= 0 ||
        !proc_stat_read_again(target->stat_fd, &stat))
        return error_set(err, "there is no process %d; 'ps x' lists yours", pid);
    pid_t process = (pid_t)proc_number(&status, "\nTgid:");
    if (process != pid)
        return error_set(err, "%d is a thread of process %d; 'firn attach %d' profiles all of them",
                         pid, process, process);
    if (stat.field[STAT_FLAGS] & FLAG_KERNEL_THREAD)
        return error_set(err, "%d is a thread of the kernel; 'ps x' lists your own processes", pid);
    if (proc_stat_is_zombie(&stat))
        return error_set(
            err, "process %d has ended, and is a zombie; start it again under 'firn run'", pid);
    return 0;
}

static int explain_refusal(pid_t pid, struct error *err)
{
    struct proc_text status;
    proc_read(path_of("/proc/%d/status", pid), &status);
    int64_t owner = proc_number(&status, "\nUid:");
    if (owner != geteuid())
        return error_set(err, "process %d belongs to another user (ID %d); run firn as that user",
                         pid, (int)owner);
    return error_set(err,
                     "process %d may not be watched, as it is privileged or not dumpable; "
                     "run firn as root",
                     pid);
}

/* The kernel guards this link as it guards perf events. */
static int read_executable(struct target *target, pid_t tid, struct error *err)
{
    char *path = target->executable.text;
    if (readlink(path_of("/proc/%d/exe", tid).text, path, PATH_MAX) < 0)
        return errno == EACCES || errno == EPERM
                   ? explain_refusal(target->pid, err)
                   : error_set(err, "process %d has just ended; start it again under 'firn run'",
                               target->pid);
    path[proc_path_length(path)] = '\0';
    return 0;
}

/* A process that has given itself a title pads it with NULs, or leaves nothing at all. */
static void read_command(struct target *target, pid_t tid)
{
    struct buffer *line = &target->command_line;
    proc_read_all(tid, "cmdline", line);
    size_t size = line->size;
    while (size > 0 && !line->data[size - 1])
        size--;
    for (size_t at = 0; at < size; at += strlen(line->data + at) + 1)
        *array_push(&target->argv) = line->data + at;
    if (!target->argv.count)
        *array_push(&target->argv) = target->executable.text;
    array_push(&target->argv);
}

int target_open(struct target *target, pid_t pid, struct error *err)
{
    /* The thread's file, as that of the process sums over all threads at each reading. */
    struct path stat = path_of("/proc/%d/task/%d/stat", pid, pid);
    *target = (struct target){pid, open(stat.text, O_RDONLY | O_CLOEXEC)};
    pid_t tid = proc_living_thread(pid);
    if (check_kind(target, err) < 0 || read_executable(target, tid, err) < 0)
        return -1;
    if (is_our_ancestor(pid))
        return error_set(err,
                         "this firn descends from process %d, and would profile itself; attach "
                         "from another shell, or to one of its children",
                         pid);
    read_command(target, tid);
    return 0;
}

void target_close(struct target *target)
{
    if (target->stat_fd >= 0)
        close(target->stat_fd);
    buffer_free(&target->command_line);
    array_free(&target->argv);
}

void target_release_after(double seconds)
{
    int64_t us = llround(seconds * 1e6);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {us / 1000000, us % 1000000}}, NULL);
}

/* A blocked signal arrives even if it is ignored, as SIGHUP is under nohup. */
static bool is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

void target_take_signal(struct target *target, int number)
{
    target->is_released |= number == SIGINT || number == SIGTERM || number == SIGQUIT ||
                           number == SIGALRM || (number == SIGHUP && !is_ignored(number));
}

bool target_is_done(struct target *target)
{
    struct proc_stat stat;
    if (!target->has_ended && (target->is_released || now_ns() >= target->look_at_ns)) {
        target->has_ended =
            !proc_stat_read_again(target->stat_fd, &stat) || proc_stat_is_zombie(&stat);
        target->look_at_ns = now_ns() + LOOKING_NS;
    }
    return target->has_ended || target->is_released;
}

void target_await(struct target *target)
{
    while (!target_is_done(target))
        target_take_signal(target, signals_await(target->look_at_ns, NULL));
}
