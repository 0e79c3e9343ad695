/* The small files of /proc that describe a process or a thread. */
#ifndef FIRN_PROCESS_PROCFS_H
#define FIRN_PROCESS_PROCFS_H

#include <sys/types.h>

#include "base/array.h"
#include "base/file.h"

struct proc_text {
    char text[8192];
};

/* Both return the size, or -1 with an empty text. proc_read_again reads an open file from its
 * start. */
ssize_t proc_read(struct path path, struct proc_text *file);
ssize_t proc_read_again(int fd, struct proc_text *file);
/* The decimal number after the label, or -1. */
int64_t proc_number(const struct proc_text *file, const char *label);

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

bool proc_stat_parse(const struct proc_text *file, struct proc_stat *stat);
bool proc_stat_read(pid_t pid, struct proc_stat *stat);

/* A line of /proc/PID/maps. Its texts lie in the listing. */
struct maps_line {
    const char *line, *path;
    uint64_t start, end, offset, inode;
    bool is_code;
};

/* Both find the next of their mappings in a listing, whose newlines they overwrite. */
bool proc_next_mapping(char **listing, struct maps_line *map);
bool proc_next_code_mapping(char **listing, struct maps_line *map);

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
