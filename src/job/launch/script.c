/* The side of the firn that runs the script. */
#include "job/launch/script.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "job/installed.h"
#include "process/child.h"
#include "wire/script.h"

#define SCRIPT_NAMES "*.sh *.bash *.csh *.slurm *.sbatch *.pbs *.py *.pl *.jl *.R make gmake"
#define INTERPRETERS "sh bash dash ksh zsh csh tcsh python* perl*"
#define SEPARATORS " \t\n;&|()[]<>,=`'\""

enum {
    MOST_WORDS = 64
};

static bool is_text_program(const char *name)
{
    struct path path;
    struct error ignored;
    char magic[4] = "";
    int fd = command_find(name, &path, &ignored) == 0 ? file_open(path.text, 0, &ignored) : -1;
    if (fd < 0)
        return false;
    bool is_text = read(fd, magic, sizeof magic) == sizeof magic &&
                   memcmp(magic, "\177ELF", sizeof magic) != 0;
    close(fd);
    return is_text;
}

static bool may_launch(const char *word)
{
    static const char *const launchers[] = {LAUNCHER_NAMES};
    for (size_t i = 0; i < COUNT_OF(launchers); i++)
        if (text_matches_any(path_base(word), launchers[i]))
            return true;
    return text_matches_any(path_base(word), SCRIPT_NAMES) || is_text_program(word);
}

/* Only the text of -c shows all that an interpreter is asked to do. */
bool script_may_launch(char *const *argv)
{
    bool found = false, interprets = false, has_text = false;
    for (size_t at = 0; argv[at] && at < MOST_WORDS && !found; at++) {
        struct path text = path_of("%s", argv[at]);
        has_text |= interprets && text_matches_any(text.text, "-c -[a-z]*c -e");
        interprets |= text_matches_any(path_base(text.text), INTERPRETERS);
        found = may_launch(argv[at]);
        for (char *rest = text.text, *word;
             has_text && !found && (word = strsep(&rest, SEPARATORS));)
            found = *word && may_launch(word);
    }
    return found || (interprets && !has_text);
}

void script_name_run(const struct run *run, struct buffer *environment)
{
    struct path real;
    if (!realpath(run->directory.text, real.text))
        return;
    buffer_printf(environment, SCRIPT_RUN_VARIABLE "=%s%c", real.text, '\0');
    buffer_printf(environment, SCRIPT_FIRN_VARIABLE "=%s%c", own_path().text, '\0');
}

void script_leave(void)
{
    unsetenv(SCRIPT_FIRN_VARIABLE);
    unsetenv(SCRIPT_RUN_VARIABLE);
    unsetenv(STEPS_VARIABLE);
}

static struct path machine_directory(const struct run *run)
{
    return run_collect_path(run, "machine");
}

/* In a manifest of its own, as steps may be changing the run's. */
void script_offer_machine(const struct run *run)
{
    struct error ignored;
    if (directory_create(machine_directory(run).text, &ignored) == 0)
        manifest_write(&run->manifest, machine_directory(run).text, &ignored);
}

void script_gather(struct run *run)
{
    struct manifest stored = {0}, *own = &run->manifest;
    struct error ignored;
    if (manifest_read(&stored, run->directory.text, &run->strings, &ignored) == 0) {
        own->launch = stored.launch;
        own->link = stored.link;
        array_each (degradation, &stored.degradations)
            if (degradation_named(degradation->name) < DEGRADATION_KIND_COUNT)
                run_degrade_with_remedy(run, degradation_named(degradation->name),
                                        degradation->remedy, "%s", degradation->reason);
    }
    manifest_free(&stored);
    stored = (struct manifest){0};
    if (manifest_read(&stored, machine_directory(run).text, &run->strings, &ignored) == 0) {
        own->machine = stored.machine;
        own->ceilings = stored.ceilings;
    }
    manifest_free(&stored);
}
