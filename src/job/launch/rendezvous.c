/* A rendezvous is a directory, made by an atomic mkdir:
 *   live/RANK   holds the rank's host, and moves to done/ when the rank has ended
 *   run         a link to the run
 *   master      where launchers meet, a link that holds their master's address
 *   finisher    made by the rank that finishes the run, which then removes it all */
#include "job/launch/rendezvous.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "run/directory.h"

#define HOST_PATIENCE_NS (45 * NS_PER_S)
#define LATECOMER_PATIENCE_NS (5 * NS_PER_S)
#define NO_RUN "/dev/null"
enum {
    MAX_ATTEMPTS = 1000
};

static struct path marker_path(const struct rendezvous *rendezvous, const char *state)
{
    return path_of("%s/%s/%" PRId64, rendezvous->directory.text, state, rendezvous->seat);
}

/* Locks do not reach across nodes everywhere, so only a rank of this node can be found dead. */
static bool is_abandoned(const char *marker)
{
    struct utsname system = {0};
    char host[sizeof system.nodename] = "";
    uname(&system);
    int fd = open(marker, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool dead = read(fd, host, sizeof host - 1) > 0 && text_equal(host, system.nodename) &&
                flock(fd, LOCK_SH | LOCK_NB) == 0;
    close(fd);
    return dead;
}

static bool is_alive(const char *marker)
{
    return !is_abandoned(marker) && path_exists(marker);
}

/* No rank starts before all launchers have come, so a run that has a journal is of an earlier
 * launch. */
static bool has_begun(const struct rendezvous *rendezvous)
{
    bool has_journal = false;
    DIR *listing = opendir(path_join(rendezvous->directory.text, "run/collect").text);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        has_journal |= text_ends_with(entry->d_name, JOURNAL_SUFFIX);
    if (listing)
        closedir(listing);
    return has_journal;
}

/* The first that knows the master's address leaves it for the others. */
static bool has_same_master(const struct rendezvous *rendezvous)
{
    struct path link = path_join(rendezvous->directory.text, "master"), theirs = {""},
                ours = path_of("%08" PRIx32, rendezvous->party.master);
    return !rendezvous->party.master || symlink(ours.text, link.text) == 0 ||
           readlink(link.text, theirs.text, PATH_MAX) < 0 || text_equal(theirs.text, ours.text);
}

/* False if this rank has been here before: in an earlier launch, or an earlier step of a script. */
static bool take_seat(struct rendezvous *rendezvous)
{
    mkdir(path_join(rendezvous->directory.text, "live").text, 0777);
    if (path_exists(marker_path(rendezvous, "done").text) ||
        path_exists(path_join(rendezvous->directory.text, "finisher").text))
        return false;
    if (rendezvous->party.is_launcher && is_abandoned(marker_path(rendezvous, "live").text))
        unlink(marker_path(rendezvous, "live").text);
    rendezvous->marker =
        open(marker_path(rendezvous, "live").text, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (rendezvous->marker < 0)
        return false;
    struct utsname system = {0};
    uname(&system);
    if (flock(rendezvous->marker, LOCK_EX | LOCK_NB) ==
        0) /* without a host name we count as alive, like a remote rank */
        file_write_all(rendezvous->marker, system.nodename, strlen(system.nodename));
    return true;
}

static bool enter(struct rendezvous *rendezvous)
{
    if (rendezvous->party.is_launcher && (has_begun(rendezvous) || !has_same_master(rendezvous)))
        return false;
    for (rendezvous->seat = rendezvous->party.first_seat;
         rendezvous->seat <= rendezvous->party.last_seat; rendezvous->seat++)
        if (take_seat(rendezvous))
            return true;
    return false;
}

/* The earliest rendezvous of this job from `first` on, or -1. */
static int64_t next_rendezvous(const char *place, const char *prefix, int64_t first)
{
    int64_t next = -1;
    DIR *listing = opendir(place);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        int64_t number = text_starts_with(entry->d_name, prefix)
                             ? strtoll(entry->d_name + strlen(prefix), NULL, 10)
                             : -1;
        if (number >= first && (next < 0 || number < next))
            next = number;
    }
    if (listing)
        closedir(listing);
    return next;
}

int rendezvous_join(struct rendezvous *rendezvous, const char *place, bool must_be_empty,
                    struct party party, struct error *err)
{
    *rendezvous = (struct rendezvous){.party = party, .marker = -1};
    struct path prefix = path_of(RENDEZVOUS_PREFIX "%016" PRIx64 "-", party.key);
    /* Asked first: a host makes its rendezvous before it fills the place. */
    bool may_host =
        (must_be_empty ? run_check_place(place, err) : runs_dir_create(place, err)) == 0;
    for (int64_t first = 0, attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        int64_t found = next_rendezvous(place, prefix.text, first),
                number = found < 0 ? first : found;
        rendezvous->directory = path_of("%s/%s%" PRId64, place, prefix.text, number);
        if (found < 0 && !may_host)
            return -1;
        rendezvous->is_host = found < 0 && mkdir(rendezvous->directory.text, 0777) == 0;
        if (found < 0 && !rendezvous->is_host && errno != EEXIST)
            break;
        if (enter(rendezvous))
            return 0;
        first = number + 1;
    }
    return error_errno(err, "cannot write in '%s'", place);
}

void rendezvous_announce(const struct rendezvous *rendezvous, const char *run_directory)
{
    struct path real;
    if (symlink(realpath(run_directory, real.text) ? real.text : NO_RUN,
                path_join(rendezvous->directory.text, "run").text) < 0)
        return; /* the others give up in time */
}

int rendezvous_find_run(const struct rendezvous *rendezvous, struct path *run_directory,
                        struct error *err)
{
    struct path link = path_join(rendezvous->directory.text, "run");
    *run_directory = (struct path){""};
    int64_t deadline_ns = now_ns() + HOST_PATIENCE_NS;
    for (int pause_ms = 2;
         readlink(link.text, run_directory->text, PATH_MAX) < 0 && ms_until(deadline_ns);
         pause_ms += pause_ms / 2 * (pause_ms < 500))
        poll(NULL, 0, pause_ms);
    if (!run_directory->text[0] || text_equal(run_directory->text, NO_RUN))
        return error_set(err, "the first rank made no run in '%s'",
                         path_parent(rendezvous->directory.text).text);
    return 0;
}

/* How many ranks are in a state; with `test`, 1 as soon as one of them passes it, else 0. */
static int64_t count_ranks(const struct rendezvous *rendezvous, const char *state,
                           bool (*test)(const char *))
{
    struct path folder = path_join(rendezvous->directory.text, state);
    int64_t count = 0;
    DIR *listing = opendir(folder.text);
    for (const struct dirent *entry; listing && !(test && count) && (entry = readdir(listing));)
        count +=
            entry->d_name[0] != '.' && (!test || test(path_join(folder.text, entry->d_name).text));
    if (listing)
        closedir(listing);
    return count;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    remove(path);
    return 0;
}

/* Renamed first, so that no rank finds a rendezvous that is half gone. */
static void dissolve(const struct rendezvous *rendezvous)
{
    struct path over = path_of("%s/" RENDEZVOUS_PREFIX "over-%" PRId64,
                               path_parent(rendezvous->directory.text).text, now_ns());
    if (rename(rendezvous->directory.text, over.text) == 0)
        nftw(over.text, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

bool rendezvous_leave(struct rendezvous *rendezvous, bool patient)
{
    mkdir(path_join(rendezvous->directory.text, "done").text, 0777);
    rename(marker_path(rendezvous, "live").text, marker_path(rendezvous, "done").text);
    close(rendezvous->marker);
    int64_t deadline_ns = now_ns() + (patient ? LATECOMER_PATIENCE_NS : 0);
    for (;; poll(NULL, 0, 50)) {
        if (count_ranks(rendezvous, "live", is_alive) || !path_exists(rendezvous->directory.text))
            return false;
        if (!ms_until(deadline_ns) ||
            count_ranks(rendezvous, "done", NULL) + count_ranks(rendezvous, "live", NULL) >=
                rendezvous->party.size)
            break;
    }
    if (count_ranks(rendezvous, "live", is_alive) ||
        mkdir(path_join(rendezvous->directory.text, "finisher").text, 0777) < 0)
        return false;
    dissolve(rendezvous);
    return true;
}
