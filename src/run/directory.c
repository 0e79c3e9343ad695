#include "run/directory.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/output.h"
#include "base/text.h"

enum {
    MAX_NAME_BYTES = 80
};

/* The directory's owner, inode and time of creation, which an archive cannot carry and a forger
 * cannot foresee. Empty if the directory is not ours. */
static struct path birthmark_of(const char *directory)
{
    struct statx status = {0};
    if (statx(AT_FDCWD, directory, 0, STATX_INO | STATX_BTIME | STATX_UID, &status) < 0 ||
        status.stx_uid != geteuid())
        return (struct path){""};
    if (!(status.stx_mask & STATX_BTIME))
        status.stx_btime = (struct statx_timestamp){0};
    return path_of("%u:%llu:%lld.%u", status.stx_uid, status.stx_ino, status.stx_btime.tv_sec,
                   status.stx_btime.tv_nsec);
}

bool run_is_native(const struct run *run)
{
    struct path mark = birthmark_of(run_collect_directory(run).text);
    return mark.text[0] && text_equal(mark.text, run->manifest.birthmark);
}

/* Creating collect/ is what makes the directory this run's and no other's. It is private:
 * journals hold addresses, and are of no use to others once the tables are built. */
static int claim(struct run *run, struct path directory, struct error *err)
{
    struct path collect = path_join(directory.text, COLLECT_DIRECTORY);
    if (mkdir(collect.text, 0700) < 0)
        return error_errno(err, "cannot write in '%s'", directory.text);
    run->directory = directory;
    run->manifest.birthmark = pool_add(&run->strings, birthmark_of(collect.text).text);
    if (manifest_write(&run->manifest, directory.text, err) == 0)
        return 0;
    run_discard(run);
    run->directory.text[0] = '\0';
    return -1;
}

/* A directory of the user's own must not begin to hide their files from git. */
int runs_dir_create(const char *runs_dir, struct error *err)
{
    path_refresh(runs_dir);
    bool is_ours = !path_exists(runs_dir) || text_equal(path_base(runs_dir), ".firn");
    if (directory_create(runs_dir, err) < 0)
        return -1;
    struct path ignore = path_join(runs_dir, ".gitignore");
    if (is_ours && !path_exists(ignore.text))
        return file_replace(ignore.text, &(struct buffer){.data = (char[]){"*\n"}, .size = 2}, err);
    return 0;
}

static struct path stamped_name(const char *name)
{
    struct path safe = path_of("%.*s", MAX_NAME_BYTES, name);
    for (char *at = safe.text; *at; at++)
        if (!isalnum((unsigned char)*at) && (at == safe.text || !strchr("-+.", *at)))
            *at = '_';
    char stamp[32];
    time_t now = time(NULL);
    strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", localtime_r(&now, &(struct tm){0}));
    return path_of("%s-%s", safe.text, stamp);
}

int run_create_under(struct run *run, const char *runs_dir, struct error *err)
{
    if (runs_dir_create(runs_dir, err) < 0)
        return -1;
    struct path first = path_join(runs_dir, stamped_name(run->manifest.name).text), path = first;
    for (int suffix = 2; mkdir(path.text, 0777) < 0; suffix++) {
        if (errno != EEXIST)
            return error_errno(err, "cannot write in '%s'", runs_dir);
        path = path_of("%s-%d", first.text, suffix);
    }
    return claim(run, path, err);
}

static int is_listed(const struct dirent *entry)
{
    return !text_equal(entry->d_name, ".") && !text_equal(entry->d_name, "..") &&
           !text_starts_with(entry->d_name, RENDEZVOUS_PREFIX);
}

int run_check_place(const char *directory, struct error *err)
{
    if (directory_create(directory, err) < 0)
        return -1;
    DIR *listing = opendir(directory);
    if (!listing)
        return error_errno(err, "cannot write in '%s'", directory);
    bool empty = true;
    for (const struct dirent *entry; empty && (entry = readdir(listing));)
        empty = !is_listed(entry);
    closedir(listing);
    return empty ? 0 : error_set(err, "'%s' is not empty", directory);
}

int run_create_at(struct run *run, const char *directory, struct error *err)
{
    if (run_check_place(directory, err) < 0)
        return -1;
    struct path path = path_of("%s", directory);
    for (size_t length = strlen(path.text); length > 1 && path.text[length - 1] == '/';)
        path.text[--length] = '\0';
    return claim(run, path, err);
}

void run_discard(const struct run *run)
{
    if (!run->directory.text[0])
        return;
    unlink(run_journal_path(run, "0").text);
    unlink(run_sensors_path(run).text);
    unlink(path_join(run->directory.text, MANIFEST_FILE).text);
    rmdir(run_collect_directory(run).text);
    rmdir(run->directory.text);
}

static int find_newest(const char *runs_dir, enum wanted_run wanted, struct path *newest,
                       struct error *err)
{
    DIR *listing = opendir(runs_dir);
    struct path newest_start = {""};
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        struct run run = {0};
        if (is_listed(entry) && run_open(&run, path_join(runs_dir, entry->d_name).text, err) == 0 &&
            (wanted == ANY_RUN || !run.manifest.simulated) &&
            strcmp(run.manifest.started, newest_start.text) > 0) {
            newest_start = path_of("%s", run.manifest.started);
            *newest = run.directory;
        }
        run_free(&run);
    }
    if (listing)
        closedir(listing);
    if (!newest_start.text[0])
        return error_set(err,
                         "there is no readable run in '%s'; name one, or record one with "
                         "'firn run -- COMMAND'",
                         runs_dir);
    return 0;
}

int run_find(const char *given, const char *runs_dir, enum wanted_run wanted,
             struct path *directory, struct error *err)
{
    path_refresh(given ? given : runs_dir);
    if (!given)
        return find_newest(runs_dir, wanted, directory, err);
    *directory = text_matches_any(path_base(given), "report*.html " MANIFEST_FILE)
                     ? path_parent(given)
                     : path_of("%s", given);
    struct error ignored;
    if (!manifest_exists(directory->text))
        find_newest(given, wanted, directory, &ignored);
    return 0;
}
