#include "ptrace/traffic.h"

#include <dirent.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "process/procfs.h"

#define RECENT_NS (200 * NS_PER_MS) /* a file that was used since may have had the rest */
#define FORGETTING_NS NS_PER_S
enum {
    REST = 150, /* the pause after reading /proc, as a multiple of its cost */
    MOST_OPEN_FILES = 256,
    MOST_DESCRIPTORS = 1024, /* so many are searched; samples may still name later ones */
    STEADY_SAMPLES = 8,
    FEW_BYTES = 4096, /* fewer need not wait for a file to be known */
};

bool io_counts_read(int fd, struct io_counts *counts)
{
    struct proc_text text;
    if (proc_read_again(fd, &text) <= 0)
        return false;
    *counts = (struct io_counts){{proc_number(&text, "rchar:"), proc_number(&text, "wchar:")},
                                 {proc_number(&text, "syscr:"), proc_number(&text, "syscw:")}};
    return true;
}

void traffic_add(struct traffic *traffic, pid_t tid, const struct io_counts *from,
                 const struct io_counts *to)
{
    for (enum direction way = 0; way < DIRECTIONS; way++) {
        if (to->calls[way] <= from->calls[way])
            continue;
        traffic->unsettled.bytes[way] += to->bytes[way] - from->bytes[way];
        traffic->unsettled.calls[way] += to->calls[way] - from->calls[way];
        traffic->tid = tid;
    }
}

static struct open_file *file_for(struct traffic *traffic, struct referent referent)
{
    array_each (file, &traffic->files)
        if (referent_equal(file->referent, referent))
            return file;
    struct open_file *file = array_push(&traffic->files);
    *file = (struct open_file){-1, referent};
    return file;
}

/* The bytes that a thread moves in a given time, in calls of that size. */
static double pace_of(int64_t size_bytes)
{
    return size_bytes ? (double)size_bytes / (double)(CALL_COST_BYTES + size_bytes) : 0.5;
}

void traffic_note_sample(struct traffic *traffic, enum direction direction,
                         const struct state *state, int64_t now_ns)
{
    if (traffic->files.count >= 2 * (size_t)MOST_OPEN_FILES)
        return;
    struct use *use =
        &file_for(traffic, (struct referent){state->object, state->path})->uses[direction];
    use->sampled_bytes += pace_of(state->size_bytes);
    use->equal_sizes = use->size_bytes == state->size_bytes ? use->equal_sizes + 1 : 0;
    use->size_bytes = state->size_bytes;
    use->last_ns = now_ns;
}

/* False if the descriptor is closed. Linux tells the inode from 5.14 on. */
static bool read_position(pid_t pid, struct open_file *file)
{
    struct proc_text info;
    if (proc_read(path_of("/proc/%d/fdinfo/%d", pid, file->fd), &info) <= 0)
        return false;
    int flags = proc_open_flags(&info), mode = flags >= 0 ? flags & O_ACCMODE : O_RDWR;
    file->allows[READING] = mode != O_WRONLY;
    file->allows[WRITING] = mode != O_RDONLY;
    file->position = proc_number(&info, "pos:");
    file->inode = proc_number(&info, "\nino:");
    return true;
}

/* Gives the file as much of what is left as its position has moved by. The position is read after
 * the counts, and may be ahead of them by a few calls. */
static void give_by_position(struct open_file *file, int64_t left[DIRECTIONS], int64_t now_ns)
{
    int64_t moved = file->position - file->counted;
    enum direction way = file->allows[READING] ? READING : WRITING;
    if (file->allows[READING] && file->allows[WRITING] &&
        llabs(left[WRITING] - moved) < llabs(left[READING] - moved))
        way = WRITING;
    int64_t bytes = moved < left[way] ? moved : left[way];
    if (bytes <= 0)
        return;
    left[way] -= bytes;
    file->counted += bytes;
    file->uses[way].bytes += bytes;
    file->uses[way].last_ns = now_ns;
    file->uses[way].moves_position = true;
}

static void follow_open_files(struct traffic *traffic, pid_t pid, struct paths *paths,
                              int64_t left[DIRECTIONS], int64_t now_ns)
{
    array_each (file, &traffic->files) {
        struct open_file next = *file;
        if (file->fd < 0)
            continue;
        bool is_open = read_position(pid, &next) && next.inode == file->inode;
        /* A new file may have the inode of one that was just removed. */
        if (is_open && next.position != file->position)
            is_open = referent_equal(paths_of_descriptor(paths, pid, file->fd), file->referent);
        if (!is_open) {
            file->fd = -1;
            traffic->scanned_ns = 0;
            continue;
        }
        /* What the counts have not caught up with by now was a seek, too. */
        int64_t most = left[READING] + left[WRITING];
        if (next.position < file->position || next.counted < file->position - most) {
            next.counted = next.position < file->position ? next.position : file->position;
            next.sought_ns = now_ns;
        }
        *file = next;
        give_by_position(file, left, now_ns);
    }
}

static bool is_followed(const struct traffic *traffic, int fd)
{
    array_each (file, &traffic->files)
        if (file->fd == fd)
            return true;
    return false;
}

static void follow_new_file(struct traffic *traffic, pid_t pid, struct paths *paths,
                            struct open_file found, int64_t left[DIRECTIONS], int64_t now_ns)
{
    if (is_followed(traffic, found.fd))
        return;
    found.referent = paths_of_descriptor(paths, pid, found.fd);
    if (found.referent.object != OBJECT_FILE || !read_position(pid, &found))
        return;
    struct open_file *file = file_for(traffic, found.referent);
    if (file->fd >= 0)
        file = array_push(&traffic->files);
    memcpy(found.uses, file->uses, sizeof found.uses);
    *file = found;
    /* One that was opened further on, or inherited, has not moved all that. */
    int64_t most =
        (found.allows[READING] ? left[READING] : 0) + (found.allows[WRITING] ? left[WRITING] : 0);
    file->counted = found.position <= 2 * most ? 0 : found.position;
    give_by_position(file, left, now_ns);
}

static void find_new_files(struct traffic *traffic, pid_t pid, struct paths *paths,
                           int64_t left[DIRECTIONS], int64_t now_ns)
{
    DIR *listing = opendir(path_of("/proc/%d/fd", pid).text);
    int left_to_try = MOST_DESCRIPTORS;
    for (const struct dirent *entry; listing && traffic->files.count < MOST_OPEN_FILES &&
                                     left_to_try-- > 0 && (entry = readdir(listing));) {
        struct open_file found = {(int)strtol(entry->d_name, NULL, 10)};
        if (found.fd > STDERR_FILENO)
            follow_new_file(traffic, pid, paths, found, left, now_ns);
    }
    if (listing)
        closedir(listing);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) /* last, as others have moved them too */
        follow_new_file(traffic, pid, paths, (struct open_file){fd}, left, now_ns);
}

/* How likely a file is to have had bytes that no position explains, as a rank. Without a new
 * sample, the calls must at least be of the size that it had. */
static int likelihood(const struct traffic *traffic, const struct open_file *file,
                      enum direction way, int64_t now_ns)
{
    const struct use *use = &file->uses[way];
    bool has_sought = now_ns - file->sought_ns < RECENT_NS;
    if (!use->last_ns || (use->moves_position && file->fd >= 0 && !has_sought))
        return 0;
    /* One whose position tells all has been closed or sought meanwhile. */
    if (use->sampled_bytes > 0 || use->moves_position)
        return 2;
    double ratio = (double)traffic->unsettled.bytes[way] /
                   (double)(traffic->unsettled.calls[way] * use->size_bytes);
    return now_ns - use->last_ns < RECENT_NS && (!use->size_bytes || fabs(log2(ratio)) < 1);
}

static int most_likely(const struct traffic *traffic, enum direction way, int64_t now_ns)
{
    int most = 0;
    array_each (file, &traffic->files)
        most = (int)fmax(most, likelihood(traffic, file, way, now_ns));
    return most;
}

static double claim_of(const struct use *use)
{
    return use->sampled_bytes > 0 ? use->sampled_bytes : pace_of(use->size_bytes);
}

/* Calls that have always had one size, but for its rounding, cannot have moved more. */
static double most_bytes(const struct use *use, int64_t calls)
{
    return use->size_bytes && use->equal_sizes >= STEADY_SAMPLES
               ? 1.25 * (double)(use->size_bytes * calls)
               : INFINITY;
}

static void give_the_rest(struct traffic *traffic, enum direction way, int64_t left, int64_t now_ns)
{
    int most = most_likely(traffic, way, now_ns);
    double claims = 0;
    array_each (file, &traffic->files)
        claims +=
            most && likelihood(traffic, file, way, now_ns) == most ? claim_of(&file->uses[way]) : 0;
    array_each (file, &traffic->files) {
        if (!most || likelihood(traffic, file, way, now_ns) != most)
            continue;
        double own = claim_of(&file->uses[way]);
        int64_t bytes = llround((double)left * own / fmax(claims, own));
        bytes = (int64_t)fmin((double)bytes,
                              most_bytes(&file->uses[way], traffic->unsettled.calls[way]));
        file->uses[way].bytes += bytes;
        left -= bytes;
        claims -= own;
    }
    if (left > 0)
        file_for(traffic, (struct referent){0})->uses[way].bytes += left;
}

/* The calls that a file's bytes would have taken. */
static double likely_calls(const struct use *use, double mean_bytes)
{
    return (double)use->bytes / (use->size_bytes ? (double)use->size_bytes : mean_bytes);
}

static void post(struct traffic *traffic, enum direction way, pid_t pid, struct mailbox *mailbox,
                 int64_t now_ns)
{
    int64_t *calls = &traffic->unsettled.calls[way], *bytes = &traffic->unsettled.bytes[way];
    double mean_bytes = fmax(1, (double)*bytes / fmax(1, (double)*calls)), all = 0;
    array_each (file, &traffic->files) {
        all += likely_calls(&file->uses[way], mean_bytes);
        *bytes -= file->uses[way].bytes;
    }
    all += (double)*bytes / mean_bytes;
    array_each (file, &traffic->files) {
        struct use *use = &file->uses[way];
        if (use->bytes) {
            double own = likely_calls(use, mean_bytes);
            struct note note = {
                NOTE_STATE,
                NO_PAYLOAD,
                pid,
                traffic->tid,
                .time_ns = now_ns,
                .weight = use->bytes,
                .state = {STATE_TRANSFERS, file->referent.object, .path = file->referent.path},
                .calls = llround((double)*calls * own / fmax(all, own)),
            };
            snprintf(note.state.call, sizeof note.state.call, way == READING ? "read" : "write");
            note_post(mailbox, &note);
            *calls -= note.calls;
            all -= own;
        }
        use->bytes = 0;
        use->sampled_bytes = 0;
        use->last_ns = use->moves_position && file->fd < 0 ? 0 : use->last_ns;
        use->moves_position &= file->fd >= 0;
    }
    *calls = *bytes ? *calls : 0;
}

static void forget_closed_files(struct traffic *traffic, int64_t now_ns)
{
    size_t kept = 0;
    array_each (file, &traffic->files)
        if (file->fd >= 0 || now_ns - file->uses[READING].last_ns < FORGETTING_NS ||
            now_ns - file->uses[WRITING].last_ns < FORGETTING_NS)
            traffic->files.items[kept++] = *file;
    traffic->files.count = kept;
}

bool traffic_is_due(const struct traffic *traffic, int64_t now_ns)
{
    return traffic->unsettled.calls[READING] + traffic->unsettled.calls[WRITING] &&
           now_ns >= traffic->settle_at_ns;
}

void traffic_settle(struct traffic *traffic, pid_t pid, struct paths *paths, int64_t now_ns,
                    bool is_last)
{
    struct io_counts *unsettled = &traffic->unsettled;
    if (!traffic_is_due(traffic, is_last ? INT64_MAX : now_ns))
        return;
    int64_t spent_ns = -thread_cpu_ns();
    int64_t left[DIRECTIONS] = {unsettled->bytes[READING], unsettled->bytes[WRITING]};
    follow_open_files(traffic, pid, paths, left, now_ns);
    /* Traffic through pipes and sockets is never explained, and must not keep us searching. */
    int64_t unexplained = left[READING] + left[WRITING];
    if (unexplained > 0 &&
        (now_ns - traffic->scanned_ns >= RECENT_NS / 4 || unexplained > 64 * (int64_t)FEW_BYTES)) {
        find_new_files(traffic, pid, paths, left, now_ns);
        traffic->scanned_ns = now_ns;
    }
    for (enum direction way = 0; way < DIRECTIONS; way++) {
        /* Bytes that no file is known for wait a while, as a sample may yet name one. */
        if (!traffic->unexplained_ns[way])
            traffic->unexplained_ns[way] = now_ns;
        if (is_last || left[way] < FEW_BYTES || most_likely(traffic, way, now_ns) ||
            now_ns - traffic->unexplained_ns[way] >= RECENT_NS) {
            give_the_rest(traffic, way, left[way], now_ns);
            traffic->unexplained_ns[way] = left[way] = 0;
        }
        post(traffic, way, pid, paths->mailbox, now_ns);
    }
    forget_closed_files(traffic, now_ns);
    spent_ns += thread_cpu_ns();
    traffic->settle_at_ns = now_ns + REST * spent_ns;
}

void traffic_free(struct traffic *traffic)
{
    array_free(&traffic->files);
}
