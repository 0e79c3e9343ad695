/* A rendezvous is a directory, made by an atomic mkdir:
 *   live/RANK   a link that names the rank's process, and moves to done/ when the rank has ended
 *   run         a link to the run. The rank that succeeds in removing it finishes the run
 *   master      where launchers meet, a link that holds their master's address
 *
 * On NFS only the server knows the truth. So every decision is one call that makes or removes a
 * name, and every look comes after a refresh. No file in it is ever open, as it could then not be
 * removed. */
#include "job/launch/rendezvous.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"
#include "process/procfs.h"
#include "run/directory.h"

#define HOST_PATIENCE_NS (45 * NS_PER_S)
#define LATECOMER_PATIENCE_NS (5 * NS_PER_S)
#define LOCK_PATIENCE_NS (2 * NS_PER_S)
#define BRIEF_PATIENCE_NS (1100 * NS_PER_MS)
#define NO_RUN "/dev/null"

/* Pauses a little longer each time. False once the deadline has passed. */
static bool pause_until(int64_t deadline_ns, int *pause_ms)
{
    if (!ms_until(deadline_ns))
        return false;
    poll(NULL, 0, *pause_ms);
    *pause_ms += *pause_ms < 250 ? *pause_ms / 2 + 1 : 0;
    return true;
}

/* The same for processes that see each other in /proc. */
static uint64_t process_space(void)
{
    struct utsname system = {0};
    struct proc_text boot;
    uname(&system);
    proc_read(path_of("/proc/sys/kernel/random/boot_id"), &boot);
    struct path space = path_of("%s %s %s", system.nodename, boot.text,
                                link_target(AT_FDCWD, "/proc/self/ns/pid").text);
    return hash_bytes(space.text, strlen(space.text));
}

/* Tells a living process from all others on any node. */
static struct path name_process(pid_t pid)
{
    struct proc_stat stat;
    if (!proc_stat_read(pid, &stat) || stat.state == 'Z')
        return path_of("unknown");
    return path_of("%016" PRIx64 " %d %lld", process_space(), pid,
                   (long long)stat.field[STAT_START]);
}

/* Only a rank of this node can be found dead. */
static bool is_dead(const char *process)
{
    char *pid;
    return strtoull(process, &pid, 16) == process_space() &&
           !text_equal(process, name_process((pid_t)strtol(pid, NULL, 10)).text);
}

static struct path seat_name(const struct rendezvous *rendezvous, const char *state)
{
    return path_of("%s/%" PRId64, state, rendezvous->seat);
}

static DIR *list_afresh(int base, const char *name)
{
    directory_refresh(base, name);
    int fd = openat(base, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (fd >= 0 && !listing)
        close(fd);
    return listing;
}

/* Whether it has been dissolved. A later one may have its name by now. */
static bool is_over(const struct rendezvous *rendezvous)
{
    struct stat named, ours;
    directory_refresh(AT_FDCWD, path_parent(rendezvous->directory.text).text);
    directory_refresh(rendezvous->fd, ".");
    return stat(rendezvous->directory.text, &named) < 0 || fstat(rendezvous->fd, &ours) < 0 ||
           named.st_ino != ours.st_ino;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    if (remove(path) < 0 && errno == ENOTEMPTY)
        utimensat(AT_FDCWD, path, NULL, AT_SYMLINK_NOFOLLOW); /* so that NFS lists it anew */
    return 0;
}

/* Renamed first, so that no rank finds a rendezvous that is half gone. One that has just found it
 * may still add to it. */
static void dissolve(const struct rendezvous *rendezvous)
{
    struct path over =
        path_of("%s/" RENDEZVOUS_PREFIX "over-%016" PRIx64 "-%" PRId64,
                path_parent(rendezvous->directory.text).text, rendezvous->party.key, now_ns());
    if (rename(rendezvous->directory.text, over.text) < 0)
        return;
    int64_t deadline_ns = now_ns() + BRIEF_PATIENCE_NS;
    int pause_ms = 1;
    do
        nftw(over.text, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    while (path_exists(over.text) && pause_until(deadline_ns, &pause_ms));
}

/* No rank starts before all launchers have come, so a run that has a journal is of an earlier
 * launch. */
static bool has_begun(const struct rendezvous *rendezvous)
{
    bool has_journal = false;
    DIR *listing = list_afresh(rendezvous->fd, "run/" COLLECT_DIRECTORY);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        has_journal |= text_ends_with(entry->d_name, JOURNAL_SUFFIX);
    if (listing)
        closedir(listing);
    return has_journal;
}

/* The first that knows the master's address leaves it for the others. */
static bool has_same_master(const struct rendezvous *rendezvous)
{
    struct path ours = path_of("%08" PRIx32, rendezvous->party.master);
    if (!rendezvous->party.master || symlinkat(ours.text, rendezvous->fd, "master") == 0)
        return true;
    struct path theirs = link_target(rendezvous->fd, "master");
    return !theirs.text[0] || text_equal(theirs.text, ours.text);
}

/* False if this rank has been here before: in an earlier launch, or an earlier step of a script. */
static bool take_seat(const struct rendezvous *rendezvous)
{
    int base = rendezvous->fd;
    struct path seat = seat_name(rendezvous, "live");
    /* In this order: where all is being removed, every seat looks free. */
    if (link_target(base, seat_name(rendezvous, "done").text).text[0] || is_over(rendezvous))
        return false;
    mkdirat(base, "live", 0777);
    if (rendezvous->party.is_launcher && is_dead(link_target(base, seat.text).text))
        unlinkat(base, seat.text, 0);
    return symlinkat(name_process(getpid()).text, base, seat.text) == 0;
}

static bool take_any_seat(struct rendezvous *rendezvous)
{
    if (rendezvous->party.is_launcher && (has_begun(rendezvous) || !has_same_master(rendezvous)))
        return false;
    directory_refresh(rendezvous->fd, "live");
    directory_refresh(rendezvous->fd, "done");
    for (rendezvous->seat = rendezvous->party.first_seat;
         rendezvous->seat <= rendezvous->party.last_seat; rendezvous->seat++)
        if (take_seat(rendezvous))
            return !is_over(rendezvous);
    return false;
}

static bool enter(struct rendezvous *rendezvous)
{
    rendezvous->fd = open(rendezvous->directory.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (rendezvous->fd < 0)
        return false;
    directory_refresh(rendezvous->fd, ".");
    if (take_any_seat(rendezvous))
        return true;
    close(rendezvous->fd);
    rendezvous->fd = -1;
    return false;
}

/* The earliest rendezvous of this job from `first` on, or -1. */
static int64_t next_rendezvous(const char *place, const char *prefix, int64_t first)
{
    int64_t next = -1;
    DIR *listing = list_afresh(AT_FDCWD, place);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        int64_t number = text_starts_with(entry->d_name, prefix)
                             ? strtoll(entry->d_name + strlen(prefix), NULL, 10)
                             : -1;
        if (number >= first && number < INT64_MAX && (next < 0 || number < next))
            next = number;
    }
    if (listing)
        closedir(listing);
    return next;
}

/* If none has a seat for this rank, `directory` is left at the name for a new one. */
static bool enter_earliest(struct rendezvous *rendezvous, const char *place)
{
    struct path prefix = path_of(RENDEZVOUS_PREFIX "%016" PRIx64 "-", rendezvous->party.key);
    for (int64_t first = 0;;) {
        int64_t found = next_rendezvous(place, prefix.text, first);
        rendezvous->directory =
            path_of("%s/%s%" PRId64, place, prefix.text, found < 0 ? first : found);
        if (found < 0)
            return false;
        if (enter(rendezvous))
            return true;
        first = found + 1;
    }
}

static int enter_or_host(struct rendezvous *rendezvous, const char *place, struct error *err)
{
    if (enter_earliest(rendezvous, place))
        return 0;
    rendezvous->is_host = mkdir(rendezvous->directory.text, 0777) == 0;
    if ((rendezvous->is_host || errno == EEXIST) && enter(rendezvous))
        return 0;
    error_errno(err, "cannot write in '%s'", place);
    if (rendezvous->is_host)
        dissolve(rendezvous);
    return -1;
}

int rendezvous_join(struct rendezvous *rendezvous, const char *place, bool must_be_empty,
                    struct party party, struct error *err)
{
    *rendezvous = (struct rendezvous){.party = party, .fd = -1};
    /* Asked first: a host makes its rendezvous before it fills the place. */
    bool may_host =
        (must_be_empty ? run_check_place(place, err) : runs_dir_create(place, err)) == 0;
    /* Without a lock, a rank that has seen the last step's rendezvous and one that has just missed
     * it would each make a new one. A lock that stays has lost its holder. */
    struct path lock = path_of("%s/" RENDEZVOUS_PREFIX "lock-%016" PRIx64, place, party.key);
    int64_t deadline_ns = now_ns() + LOCK_PATIENCE_NS;
    int pause_ms = 1;
    do {
        if (enter_earliest(rendezvous, place))
            return 0;
        if (!may_host)
            return -1;
    } while (mkdir(lock.text, 0777) < 0 && errno == EEXIST && pause_until(deadline_ns, &pause_ms));
    int result = enter_or_host(rendezvous, place, err);
    rmdir(lock.text);
    return result;
}

static int64_t changed_at_ns(int directory)
{
    struct stat status = {0};
    fstat(directory, &status);
    return timespec_ns(status.st_ctim);
}

void rendezvous_announce(const struct rendezvous *rendezvous, const char *run_directory)
{
    struct path real;
    int base = rendezvous->fd, pause_ms = 1;
    int64_t before_ns = changed_at_ns(base), deadline_ns = now_ns() + BRIEF_PATIENCE_NS;
    if (symlinkat(realpath(run_directory, real.text) ? real.text : NO_RUN, base, "run") < 0)
        return; /* the others give up in time */
    /* Under NFS 3, clients miss a change that falls in the same tick of the server as the last. */
    while (changed_at_ns(base) == before_ns && pause_until(deadline_ns, &pause_ms) &&
           futimens(base, NULL) == 0)
        continue;
}

int rendezvous_find_run(const struct rendezvous *rendezvous, struct path *run_directory,
                        struct error *err)
{
    int64_t deadline_ns = now_ns() + HOST_PATIENCE_NS;
    int pause_ms = 1;
    do {
        directory_refresh(rendezvous->fd, ".");
        *run_directory = link_target(rendezvous->fd, "run");
    } while (!run_directory->text[0] && !is_over(rendezvous) &&
             pause_until(deadline_ns, &pause_ms));
    if (!ms_until(deadline_ns))
        rendezvous_announce(rendezvous, ""); /* without the link, nobody would clear up */
    if (!run_directory->text[0] || text_equal(run_directory->text, NO_RUN))
        return error_set(err, "the first rank made no run in '%s'",
                         path_parent(rendezvous->directory.text).text);
    return 0;
}

static bool is_alive(int folder, const char *seat)
{
    struct path process = link_target(folder, seat);
    return process.text[0] && !is_dead(process.text);
}

/* How many ranks are in a state; with `test`, 1 as soon as one of them passes it, else 0. */
static int64_t count_ranks(const struct rendezvous *rendezvous, const char *state,
                           bool (*test)(int folder, const char *seat))
{
    int64_t count = 0;
    DIR *listing = list_afresh(rendezvous->fd, state);
    for (const struct dirent *entry; listing && !(test && count) && (entry = readdir(listing));)
        count += entry->d_name[0] != '.' && (!test || test(dirfd(listing), entry->d_name));
    if (listing)
        closedir(listing);
    return count;
}

static bool is_last(const struct rendezvous *rendezvous, bool patient)
{
    int64_t deadline_ns = now_ns() + (patient ? LATECOMER_PATIENCE_NS : 0);
    for (;; poll(NULL, 0, 50)) {
        if (count_ranks(rendezvous, "live", is_alive) || is_over(rendezvous))
            return false;
        if (!ms_until(deadline_ns) ||
            count_ranks(rendezvous, "done", NULL) + count_ranks(rendezvous, "live", NULL) >=
                rendezvous->party.size)
            return !count_ranks(rendezvous, "live", is_alive);
    }
}

bool rendezvous_leave(struct rendezvous *rendezvous, bool patient)
{
    int base = rendezvous->fd;
    struct path seat = seat_name(rendezvous, "live");
    mkdirat(base, "done", 0777);
    if (renameat(base, seat.text, base, seat_name(rendezvous, "done").text) < 0)
        unlinkat(base, seat.text, 0);
    /* Several may find themselves last. The link can be removed once, and nobody makes it anew. */
    bool finishes = is_last(rendezvous, patient) && unlinkat(base, "run", 0) == 0;
    if (finishes)
        dissolve(rendezvous);
    close(base);
    rendezvous->fd = -1;
    return finishes;
}
