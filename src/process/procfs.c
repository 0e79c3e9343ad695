#include "process/procfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

#define LONGEST_FILE_BYTES (16 * MIB)
#define DELETED " (deleted)"

ssize_t proc_read_again(int fd, struct proc_text *file)
{
    ssize_t size = fd < 0 ? -1 : pread(fd, file->text, sizeof file->text - 1, 0);
    file->text[size > 0 ? size : 0] = '\0';
    return size;
}

ssize_t proc_read(struct path path, struct proc_text *file)
{
    int fd = open(path.text, O_RDONLY | O_CLOEXEC);
    ssize_t size = proc_read_again(fd, file);
    if (fd >= 0)
        close(fd);
    return size;
}

static const char *text_after(const struct proc_text *file, const char *label)
{
    const char *found = strstr(file->text, label);
    return found ? found + strlen(label) : NULL;
}

int64_t proc_number(const struct proc_text *file, const char *label)
{
    const char *number = text_after(file, label);
    return number ? strtoll(number, NULL, 10) : -1;
}

bool proc_has_signal(const struct proc_text *status, const char *label, int number, bool otherwise)
{
    const char *set = text_after(status, label);
    return set ? strtoull(set, NULL, 16) >> (number - 1) & 1 : otherwise;
}

int proc_open_flags(const struct proc_text *fdinfo)
{
    const char *flags = text_after(fdinfo, "flags:");
    return flags ? (int)strtol(flags, NULL, 8) : -1;
}

bool proc_read_all(pid_t pid, const char *name, struct buffer *content)
{
    struct path path = path_of("/proc/%d/%s", pid, name);
    struct error ignored;
    buffer_truncate(content, 0);
    return file_read(path.text, 0, LONGEST_FILE_BYTES, content, &ignored) == 0;
}

size_t proc_path_length(const char *path)
{
    return strlen(path) - (text_ends_with(path, DELETED) ? strlen(DELETED) : 0);
}

static bool parse_stat(const struct proc_text *file, struct proc_stat *stat)
{
    char *at = strrchr(file->text, ')'); /* the name before it may hold anything */
    if (!at || strlen(at) < sizeof ") S")
        return false;
    stat->state = at[strlen(") ")];
    at += strlen(") S");
    for (size_t i = STAT_PARENT; i < COUNT_OF(stat->field); i++)
        stat->field[i] = strtoll(at, &at, 10);
    return true;
}

bool proc_stat_read(pid_t pid, struct proc_stat *stat)
{
    struct proc_text file;
    return proc_read(path_of("/proc/%d/stat", pid), &file) > 0 && parse_stat(&file, stat);
}

bool proc_stat_read_again(int fd, struct proc_stat *stat)
{
    struct proc_text file;
    return proc_read_again(fd, &file) > 0 && parse_stat(&file, stat);
}

bool proc_stat_is_zombie(const struct proc_stat *stat)
{
    return (stat->state == 'Z' || stat->state == 'X') && stat->field[STAT_THREADS] <= 1;
}

bool proc_next_mapping(char **listing, struct maps_line *map)
{
    for (char *at; (at = strsep(listing, "\n"));) {
        map->line = at;
        map->start = strtoull(at, &at, 16);
        map->end = *at == '-' ? strtoull(at + 1, &at, 16) : 0;
        if (strlen(at) < sizeof " r-xp")
            continue;
        map->is_code = at[strlen(" r-")] == 'x';
        map->offset = strtoull(at + strlen(" r-xp"), &at, 16);
        at = strchrnul(at + (*at == ' '), ' '); /* the device */
        map->inode = strtoull(at, &at, 10);
        map->path = at + strspn(at, " ");
        return true;
    }
    return false;
}

bool proc_next_code_mapping(char **listing, struct maps_line *map)
{
    while (proc_next_mapping(listing, map))
        if (map->is_code)
            return true;
    return false;
}

bool process_runs(pid_t pid)
{
    struct proc_text file;
    proc_read(path_of("/proc/%d/status", pid), &file);
    /* A main thread that has left the others behind looks like a zombie. */
    return file.text[0] &&
           (!strstr(file.text, "\nState:\tZ") || proc_number(&file, "\nThreads:") > 1);
}

pid_t proc_parent(pid_t pid)
{
    struct proc_text status;
    proc_read(path_of("/proc/%d/status", pid), &status);
    int64_t parent = proc_number(&status, "\nPPid:");
    return parent > 0 ? (pid_t)parent : 0;
}

int64_t proc_cpu_ns(pid_t pid)
{
    clockid_t clock;
    return clock_getcpuclockid(pid, &clock) == 0 ? clock_ns(clock) : -1;
}

ssize_t proc_copy_memory(pid_t tid, uint64_t address, void *to, size_t size)
{
    struct iovec local = {to, size}, remote = {(void *)address, size};
    return process_vm_readv(tid, &local, 1, &remote, 1, 0);
}

bool proc_read_memory(pid_t tid, uint64_t address, void *to, size_t size)
{
    return proc_copy_memory(tid, address, to, size) == (ssize_t)size;
}

pid_t proc_inner_tid(pid_t tid)
{
    struct proc_text status;
    proc_read(path_of("/proc/%d/status", tid), &status);
    char *at = strstr(status.text, "\nNSpid:");
    for (at = at ? at + strlen("\nNSpid:") : NULL; at && *at == '\t';)
        tid = (pid_t)strtol(at, &at, 10);
    return tid;
}

int64_t proc_seccomp_level(pid_t tid)
{
    struct proc_text status;
    proc_read(path_of("/proc/%d/status", tid), &status);
    int64_t mode = proc_number(&status, "\nSeccomp:");
    int64_t filters = proc_number(&status, "\nSeccomp_filters:"); /* from Linux 5.9 */
    return (mode > 0 ? mode : 0) + (filters > 0 ? filters : 0);
}

void proc_list_threads(pid_t pid, pid_list *threads)
{
    DIR *listing = opendir(path_of("/proc/%d/task", pid).text);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (entry->d_name[0] != '.')
            *array_push(threads) = (pid_t)strtol(entry->d_name, NULL, 10);
    if (listing)
        closedir(listing);
}

void proc_list_children(pid_t pid, pid_t tid, pid_list *children)
{
    struct buffer list = {0};
    proc_read_all(pid, path_of("task/%d/children", tid).text, &list);
    for (char *at = list.data; at && *at && *at != ' '; at += *at == ' ')
        *array_push(children) = (pid_t)strtol(at, &at, 10);
    buffer_free(&list);
}

pid_t proc_living_thread(pid_t pid)
{
    struct proc_stat stat;
    if (!proc_stat_read(pid, &stat) || stat.state != 'Z')
        return pid;
    pid_list threads = {0};
    proc_list_threads(pid, &threads);
    pid_t tid = threads.count > 1 ? threads.items[1] : pid;
    array_free(&threads);
    return tid;
}

void proc_list_tree(pid_t root, pid_list *processes, pid_list *threads)
{
    *array_push(processes) = root;
    for (size_t i = 0, seen = 0; i < processes->count; i++) {
        proc_list_threads(processes->items[i], threads);
        for (; seen < threads->count; seen++)
            proc_list_children(processes->items[i], threads->items[seen], processes);
    }
}
