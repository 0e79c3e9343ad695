#include "job/launch/provenance.h"

#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "base/secrets.h"
#include "base/text.h"
#include "machine/describe.h"
#include "process/helper.h"

#define COMMIT_LINE "# branch.oid "
enum {
    GIT_TIMEOUT_MS = 2000
};

int provenance_ask_git(struct provenance *provenance, const struct settings *settings,
                       struct pool *strings, struct error *err)
{
    /* It takes no lock and starts no program that the repository names. */
    const char *argv[] = {settings->git,
                          "--no-optional-locks",
                          "-c",
                          "core.fsmonitor=false",
                          "-C",
                          settings->repository,
                          "status",
                          "--porcelain=v2",
                          "--branch",
                          "--untracked-files=no",
                          "--ignore-submodules=dirty",
                          NULL};
    struct buffer status = {0};
    int result = helper_capture(argv, GIT_TIMEOUT_MS, &status, err);
    if (result == 0)
        provenance->tree_state = "clean";
    for (char *rest = status.data, *line; result == 0 && (line = strsep(&rest, "\n"));) {
        if (text_starts_with(line, COMMIT_LINE) && !strchr(line, '('))
            provenance->commit = pool_add(strings, line + strlen(COMMIT_LINE));
        else if (*line && *line != '#')
            provenance->tree_state = "modified";
    }
    buffer_free(&status);
    return result;
}

static const char *time_stamp(struct pool *strings)
{
    struct timespec now;
    char seconds[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(seconds, sizeof seconds, "%Y-%m-%dT%H:%M:%S", gmtime_r(&now.tv_sec, &(struct tm){0}));
    return pool_printf(strings, "%s.%06ldZ", seconds, now.tv_nsec / 1000);
}

void provenance_record_command(struct run *run, const struct settings *settings, char *const *argv)
{
    struct manifest *manifest = &run->manifest;
    struct pool *strings = &run->strings;
    manifest->name = settings->name ? settings->name : path_base(argv[0]);
    manifest->started = time_stamp(strings);
    manifest->keeps_source = settings->keeps_source;
    manifest->thresholds = settings->thresholds;
    for (char *const *word = argv; *word; word++)
        *array_push(&manifest->command) = *word;
    secrets_redact(manifest->command.items, manifest->command.count, strings);
    manifest->provenance.firn_version = FIRN_VERSION;
}

void provenance_record(struct run *run, const struct settings *settings, char *const *argv,
                       const char *executable)
{
    struct manifest *manifest = &run->manifest;
    struct pool *strings = &run->strings;
    provenance_record_command(run, settings, argv);
    array_each (setting, &settings->effective)
        *array_push(&manifest->settings) = *setting;
    machine_describe(&manifest->machine, strings);

    struct utsname system = {0};
    struct path directory = {""};
    uname(&system);
    manifest->provenance = (struct provenance){
        .firn_version = FIRN_VERSION,
        .kernel = pool_printf(strings, "%s %s", system.sysname, system.release),
        .user = pool_add(strings, getenv("USER")), /* getpwuid may ask a directory server */
        .directory = pool_add(strings, getcwd(directory.text, sizeof directory.text)),
        .executable = pool_add(strings, executable),
        .repository = settings->repository,
    };
    struct error ignored;
    if (settings->repository)
        provenance_ask_git(&manifest->provenance, settings, strings, &ignored);
}
