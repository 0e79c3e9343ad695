/* Tells, before any compute time is spent, how well a program's time can be attributed. */
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "job/doctor/doctor.h"
#include "job/launch/launch_line.h"
#include "process/child.h"
#include "process/helper.h"
#include "run/tables/code.h"
#include "symbols/names.h"

enum {
    LOADER_TIMEOUT_MS = 5000,
    MAX_NAMED_LIBRARIES = 4,
};

/* Leaves err empty unless debug information is there and unreadable. */
static const char *resolution_of(const struct binary *binary, const char *path, struct error *err)
{
    struct names names;
    err->text[0] = '\0';
    names_load(&names, binary, path, err);
    const char *resolution = RESOLUTION_UNRESOLVED;
    if (names.dwarf)
        resolution = RESOLUTION_LINE;
    else if (names.symtab.symbols.count)
        resolution = names.stripped ? RESOLUTION_SYMBOL : RESOLUTION_FUNCTION;
    names_free(&names);
    return resolution;
}

static void check_attribution(struct diagnosis *diagnosis, const struct binary *binary,
                              const char *path)
{
    struct error err;
    const char *resolution = diagnosis->resolution = resolution_of(binary, path, &err);
    if (err.text[0])
        diagnosis_add(diagnosis, "attribution", VERDICT_LIMITED,
                      degradation_of(DEGRADED_DEBUG_INFO_UNREADABLE, "").remedy, "%s: '%s': %s",
                      resolution, path, err.text);
    else if (text_equal(resolution, RESOLUTION_LINE))
        diagnosis_add(diagnosis, "attribution", VERDICT_OK, NULL,
                      "line: '%s' has debug information", path);
    else if (text_equal(resolution, RESOLUTION_FUNCTION))
        diagnosis_add(diagnosis, "attribution", VERDICT_LIMITED,
                      "build with -g; it does not slow the program",
                      "function: '%s' has names but no source lines", path);
    else
        diagnosis_add(diagnosis, "attribution", VERDICT_LIMITED,
                      "install its debuginfo package, or build with -g and do not strip it",
                      "%s: '%s' is stripped, so only what it exports has a name", resolution, path);
    if (!binary_section(binary, ".eh_frame"))
        diagnosis_add(diagnosis, "stacks", VERDICT_LIMITED,
                      "build with -fasynchronous-unwind-tables",
                      "'%s' has no unwinding tables, so its callers will be missing", path);
}

static bool has_lines(const char *path)
{
    struct error err;
    struct binary *binary = binary_open(path, &err);
    bool result = binary && text_equal(resolution_of(binary, path, &err), RESOLUTION_LINE);
    binary_close(binary);
    return result;
}

/* The loader's listing has lines of "NAME => PATH (ADDRESS)". */
static void report_libraries(struct diagnosis *diagnosis, char *listing)
{
    struct buffer lacking = {0};
    int count = 0, without_lines = 0;
    for (char *line; (line = strsep(&listing, "\n"));) {
        char *path = strstr(line, "=> /"), *end = strrchr(line, '(');
        if (!path || !end || end < path)
            continue;
        end[-1] = '\0';
        path += strlen("=> ");
        count++;
        if (!has_lines(path) && without_lines++ < MAX_NAMED_LIBRARIES)
            buffer_add_item(&lacking, "%s", path_base(path));
    }
    if (without_lines)
        diagnosis_add(diagnosis, "libraries", VERDICT_LIMITED,
                      "for those that matter, install their debuginfo packages",
                      "%d of %d have no source lines: %s%s", without_lines, count,
                      buffer_text(&lacking),
                      without_lines > MAX_NAMED_LIBRARIES ? " and others" : "");
    else
        diagnosis_add(diagnosis, "libraries", VERDICT_OK, NULL, "all %d have source lines", count);
    buffer_free(&lacking);
}

static void check_libraries(struct diagnosis *diagnosis, const char *path)
{
    struct buffer listing = {0};
    struct error err;
    struct path operand = path_join(".", path); /* never an option */
    if (helper_capture((const char *[]){"ldd", operand.text, NULL}, LOADER_TIMEOUT_MS, &listing,
                       &err) < 0)
        diagnosis_add(diagnosis, "libraries", VERDICT_LIMITED, NULL, "they cannot be listed: %s",
                      err.text);
    else if (strstr(buffer_text(&listing), "=> not found"))
        diagnosis_add(diagnosis, "libraries", VERDICT_FAILED,
                      "'ldd' names it; load its module or set LD_LIBRARY_PATH",
                      "a library that '%s' needs is not found", path);
    else
        report_libraries(diagnosis, listing.data);
    buffer_free(&listing);
}

static void check_program(struct diagnosis *diagnosis, const struct path path)
{
    struct error err;
    struct binary *binary = binary_open(path.text, &err);
    if (!binary) {
        diagnosis_add(diagnosis, "command", VERDICT_LIMITED, "ask about the program that it starts",
                      "%s; the programs that a script starts are sampled too", err.text);
        return;
    }
    struct stat status;
    if (stat(path.text, &status) == 0 && status.st_mode & (S_ISUID | S_ISGID))
        diagnosis_add(diagnosis, "command", VERDICT_LIMITED, "profile a copy without that bit",
                      "'%s' is set-user-ID or set-group-ID, which ends sampling", path.text);
    if (binary_is_static(binary) && text_equal(diagnosis->sampler, "timer") &&
        diagnosis->preloads_timer)
        diagnosis_add(diagnosis, "command", VERDICT_FAILED,
                      "link it dynamically, or allow perf events or ptrace",
                      "'%s' is linked statically, so it cannot load the timer", path.text);
    check_attribution(diagnosis, binary, path.text);
    if (!binary_is_static(binary))
        check_libraries(diagnosis, path.text);
    binary_close(binary);
}

static void check_launch(struct diagnosis *diagnosis, const struct launch_line *line)
{
    diagnosis_add(diagnosis, "launcher", VERDICT_OK, NULL,
                  "firn can stand before the program of %s", line->launcher);
    for (size_t index = 0; index < line->programs.count; index++) {
        struct path path;
        struct error err;
        if (launch_line_find(line, index, &path, &err) < 0)
            diagnosis_add(diagnosis, "command", VERDICT_FAILED, NULL, "%s", err.text);
        else if (!line->interpreter)
            check_program(diagnosis, path);
    }
}

void diagnose_command(struct diagnosis *diagnosis, char *const *argv)
{
    struct launch_line line = {0};
    struct path path;
    struct error err;
    if (command_find(argv[0], &path, &err) != 0)
        diagnosis_add(diagnosis, "command", VERDICT_FAILED, NULL, "%s", err.text);
    else if (launch_line_parse(&line, argv, &err) < 0)
        diagnosis_add(diagnosis, "launcher", VERDICT_LIMITED,
                      degradation_of(DEGRADED_LAUNCH_NOT_UNDERSTOOD, "").remedy, "%s", err.text);
    else if (line.launcher)
        check_launch(diagnosis, &line);
    else
        check_program(diagnosis, path);
    launch_line_free(&line);
}
