/* What the kernel tells of a process or a thread, mostly through /proc. */
#ifndef FIRN_PROCESS_PROCFS_H
#define FIRN_PROCESS_PROCFS_H

#include <sys/types.h>

#include "base/array.h"
#include "base/file.h"

/* Room for any of the small files. In `status`, a user's groups may take 11 KiB. */
struct proc_text {
    char text[16384];
};

/* Both return the size, or -1 with an empty text. proc_read_again reads an open file from its
 * start. */
ssize_t proc_read(struct path path, struct proc_text *file);
ssize_t proc_read_again(int fd, struct proc_text *file);
/* The decimal number after the label, or -1. */
int64_t proc_number(const struct proc_text *file, const char *label);
/* Whether a set of a status file, such as "\nSigCgt:", has the signal; `otherwise` if the file
 * lacks that set. */
bool proc_has_signal(const struct proc_text *status, const char *label, int number, bool otherwise);
/* The flags of open(2) in an fdinfo file, or -1. */
int proc_open_flags(const struct proc_text *fdinfo);

/* Replaces `content` with /proc/PID/NAME, which may be long, as maps and environ are. */
bool proc_read_all(pid_t pid, const char *name, struct buffer *content);
/* Of a path that /proc shows, without the mark of a file that has been deleted. */
size_t proc_path_length(const char *path);

/* Fields of /proc/PID/stat, as proc(5) numbers them. */
enum {
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_MINOR,
    STAT_CHILDREN_MINOR,
    STAT_MAJOR,
    STAT_CHILDREN_MAJOR,
    STAT_SYSTEM = 15,
    STAT_CHILDREN_USER,
    STAT_CHILDREN_SYSTEM,
    STAT_THREADS = 20,
    STAT_START = 22,
    STAT_VIRTUAL_BYTES,
    STAT_RESIDENT_PAGES,
    STAT_STACK_START = 28,
    STAT_EXIT_SIGNAL = 38,
    STAT_CPU,
};

struct proc_stat {
    char state;
    int64_t field[STAT_CPU + 1];
};

bool proc_stat_read(pid_t pid, struct proc_stat *stat);
bool proc_stat_read_again(int fd, struct proc_stat *stat);
/* Whether the whole process has ended, and not only its main thread. */
bool proc_stat_is_zombie(const struct proc_stat *stat);

/* A line of /proc/PID/maps. Its texts lie in the listing. */
struct maps_line {
    const char *line, *path;
    uint64_t start, end, offset, inode;
    bool is_code;
};

/* Both find the next of their mappings in a listing, whose newlines they overwrite. */
bool proc_next_mapping(char **listing, struct maps_line *map);
bool proc_next_code_mapping(char **listing, struct maps_line *map);

/* A zombie does not run. */
bool process_runs(pid_t pid);
/* 0 if it has none in our PID namespace, or is gone. */
pid_t proc_parent(pid_t pid);
/* The CPU time of all its threads, or -1. */
int64_t proc_cpu_ns(pid_t pid);
/* Returns how many bytes it has copied, as it stops where readable memory ends; or -1 and errno. */
ssize_t proc_copy_memory(pid_t tid, uint64_t address, void *to, size_t size);
/* False unless it has copied them all. */
bool proc_read_memory(pid_t tid, uint64_t address, void *to, size_t size);
/* The ID that the thread has in its own PID namespace. */
pid_t proc_inner_tid(pid_t tid);
/* The mode plus the number of filters: it grows with each that a process installs. */
int64_t proc_seccomp_level(pid_t tid);

typedef ARRAY(pid_t) pid_list;

/* Both append to their list. */
void proc_list_threads(pid_t pid, pid_list *threads);
void proc_list_children(pid_t pid, pid_t tid, pid_list *children);
/* A thread whose files show the process's memory: the main one, unless that has ended first. */
pid_t proc_living_thread(pid_t pid);
/* The root and its descendants, and all their threads. The lists must be empty. */
void proc_list_tree(pid_t root, pid_list *processes, pid_list *threads);

#endif
