#include "job/launch/launch_line.h"

#include <ctype.h>
#include <string.h>

#include "base/secrets.h"
#include "base/text.h"
#include "job/installed.h"
#include "process/child.h"
#include "process/launchers.h"
#include "wire/python.h"

/* Commands that run the rest of their line, and that people put before a launcher. */
#define PREFIX_COMMANDS "env time timeout nice nohup taskset numactl stdbuf setarch chrt ionice"
#define SHARED_NAMES "mpirun mpiexec"
#define DIRECTORY_OPTIONS "wd wdir gwdir D chdir cwd"
#define ENV_PROGRAM "/usr/bin/env"

enum {
    UNKNOWN_OPTION = -1,
    HIDING_OPTION = -2,
    INFORMING_OPTION = -3,
};

static bool is_among(const char *name, const char *options)
{
    return options && text_matches_any(name, options);
}

/* Launchers also look for a program in the working directory. */
static bool find_program(const char *directory, const char *name, struct path *found)
{
    struct error ignored;
    return (!strchr(name, '/') && command_find(name, found, &ignored) == 0) ||
           command_find(path_join(directory, name).text, found, &ignored) == 0;
}

/* How many words follow the option as its values. */
static int values_of(const struct launcher *launcher, const char *name, const char *next)
{
    if (is_among(name, launcher->hiding))
        return HIDING_OPTION;
    if (is_among(name, launcher->informing))
        return INFORMING_OPTION;
    if (is_among(name, launcher->maybe_value))
        return next && *next != '-' && !find_program(".", next, &(struct path){""});
    if (is_among(name, launcher->setting))
        return next && strchr(next, '=') ? 1 : 2;
    if (is_among(name, launcher->two_values))
        return 2;
    if (is_among(name, launcher->one_value))
        return 1;
    return is_among(name, launcher->flags) ? 0 : UNKNOWN_OPTION;
}

static int values_after_letters(const struct launcher *launcher, const char *letters)
{
    for (; *letters; letters++) {
        int values = values_of(launcher, (char[]){*letters, '\0'}, NULL);
        if (values != 0)
            return values > 0 && letters[1] ? 0 : values;
        if (letters[1] == '=' || (letters[1] >= '0' && letters[1] <= '9')) /* as in -K1 */
            break;
    }
    return 0;
}

static struct path name_of_option(const char *word)
{
    word += 1 + (word[1] == '-');
    return path_of("%.*s", (int)strcspn(word, "="), word);
}

static struct path with_dashes(const char *word)
{
    struct path name = name_of_option(word);
    for (char *at = name.text; (at = strchr(at, '_'));)
        *at = '-';
    return name;
}

/* torchrun takes any beginning of a long option that no other has. */
static struct path spelled_out(const struct launcher *launcher, const char *word)
{
    struct path name = with_dashes(word), full = name;
    if (!launcher->takes_script || word[1] != '-')
        return name;
    struct path all = path_of("%s %s %s", launcher->flags, launcher->one_value, launcher->hiding);
    size_t matches = 0;
    for (char *rest = all.text, *option; (option = strsep(&rest, " "));) {
        if (text_starts_with(option, name.text)) {
            full = path_of("%s", option);
            matches++;
        }
    }
    return matches == 1 ? full : name;
}

static int values_after(const struct launcher *launcher, char *const *word)
{
    if (launcher->clusters_letters && (*word)[1] != '-')
        return values_after_letters(launcher, *word + 1);
    int values = values_of(launcher, name_of_option(*word).text, word[1]);
    if (values == UNKNOWN_OPTION)
        values = values_of(launcher, spelled_out(launcher, *word).text, word[1]);
    /* With its value attached, even an unknown option cannot take the next word. */
    return strchr(*word, '=') && values >= UNKNOWN_OPTION ? 0 : values;
}

/* Moves *at from a segment's first word to its program. */
static int skip_options(struct launch_line *line, const struct launcher *launcher, size_t *at,
                        struct error *err)
{
    char *const *argv = line->argv;
    while (argv[*at] && argv[*at][0] == '-' && !text_equal(argv[*at], "--")) {
        const char *option = argv[*at];
        int values = values_after(launcher, argv + *at);
        line->only_informs |= values == INFORMING_OPTION;
        if (values == INFORMING_OPTION)
            return error_set(err, "%s starts nothing", line->launcher);
        if (values == UNKNOWN_OPTION)
            return error_set(err, "firn does not know %s's option '%s'", line->launcher, option);
        if (values == HIDING_OPTION)
            return error_set(err, "with %s's option '%.*s', firn cannot stand before the program",
                             line->launcher, (int)strcspn(option, "="), option);
        if (launcher->takes_script &&
            text_matches_any(spelled_out(launcher, option).text, "m module"))
            line->module_flag = *at;
        if (launcher->takes_script && text_equal(spelled_out(launcher, option).text, "no-python"))
            line->interpreter = NULL;
        for (++*at; values > 0 && argv[*at]; values--)
            ++*at;
    }
    line->options_end = *at;
    *at += text_equal(argv[*at], "--");
    return 0;
}

static int parse_as(struct launch_line *line, const struct launcher *launcher, size_t at,
                    struct error *err)
{
    char *const *argv = line->argv;
    line->programs.count = 0;
    for (; argv[at]; at += argv[at] != NULL) {
        if (skip_options(line, launcher, &at, err) < 0)
            return -1;
        if (argv[at] && !text_equal(argv[at], ":")) /* srun's segments may share the last program */
            *array_push(&line->programs) = at;
        while (argv[at] && !(launcher->has_segments && text_equal(argv[at], ":")))
            at++;
    }
    return line->programs.count ? 0 : error_set(err, "%s's line names no program", line->launcher);
}

/* torchrun's script may reach its Python through any number of shims, so each rank finds that. */
static int parse_torchrun(struct launch_line *line, const struct launcher *launcher, size_t at,
                          struct error *err)
{
    if (getenv("PET_NO_PYTHON") || getenv("PET_MODULE") || getenv("PET_RUN_PATH"))
        return error_set(err, "a PET_ variable tells torchrun how to start the program");
    line->torchrun = launcher;
    line->interpreter = LAUNCHERS_PYTHON;
    line->options_start = at;
    return parse_as(line, launcher, at, err);
}

/* In `python -u -m module ...` or `python program ...`, the index of the first argument; else 0. */
static size_t skip_python(char *const *argv, size_t at, const struct launcher *launcher)
{
    const char *module = launcher->module;
    if (!module || !text_matches_any(path_base(argv[at]), PYTHON_FILES))
        return 0;
    for (at++; argv[at] && argv[at][0] == '-' && argv[at + 1]; at++) {
        const char *letter = argv[at] + 1 + strspn(argv[at] + 1, "bBdEiIOPqsSuv");
        if (*letter == 'm')
            return text_equal(letter[1] ? letter + 1 : argv[++at], module) ? at + 1 : 0;
        if (*letter && !strchr("WX", *letter))
            return 0;
        at += *letter && !letter[1];
    }
    return argv[at] && text_matches_any(path_base(argv[at]), launcher->programs) ? at + 1 : 0;
}

/* The program's working directory: by an option of its own segment, or else of the first. */
static const char *directory_for(const struct launch_line *line, size_t index)
{
    const char *directory = ".";
    for (size_t at = line->start + 1, program = 0; at < line->programs.items[index]; at++) {
        const char *word = line->argv[at], *equals = strchr(word, '=');
        if (at == line->programs.items[program]) {
            while (line->argv[at + 1] && !text_equal(line->argv[at + 1], ":"))
                at++;
            program++;
        } else if (*word == '-' && text_matches_any(name_of_option(word).text, DIRECTORY_OPTIONS)) {
            directory = equals ? equals + 1 : line->argv[at + 1];
        }
    }
    return directory;
}

int launch_line_find(const struct launch_line *line, size_t index, struct path *found,
                     struct error *err)
{
    const char *name = line->argv[line->programs.items[index]];
    *found = path_of("%s", name);
    if (line->interpreter ? line->module_flag || path_exists(name)
                          : find_program(directory_for(line, index), name, found) ||
                                find_program(".", name, found))
        return 0;
    struct pool strings = {0};
    secrets_redact(&name, 1, &strings);
    error_set(err, "%s's program '%s' cannot be found or run on this node", line->launcher, name);
    pool_free(&strings);
    return -1;
}

static int find_programs(const struct launch_line *line, struct error *err)
{
    for (size_t index = 0; index < line->programs.count; index++)
        if (launch_line_find(line, index, &(struct path){""}, err) < 0)
            return -1;
    return 0;
}

/* A plain mpirun may be any of several. Those that can read the line must agree on it, unless only
 * some readings name programs that exist. */
static int parse_shared(struct launch_line *line, size_t at, struct error *err)
{
    struct buffer agreed = {0};
    const struct launcher *reader = NULL;
    bool disputed = false, exists = false;
    struct error cause = {""}, ignored;
    each_launcher (launcher) {
        if (!launcher->also_mpiexec ||
            parse_as(line, launcher, at + 1, cause.text[0] ? &ignored : &cause) < 0)
            continue;
        bool this_exists = find_programs(line, &ignored) == 0;
        if (exists && !this_exists)
            continue;
        size_t size = line->programs.count * sizeof *line->programs.items;
        if (!reader || exists != this_exists) {
            buffer_truncate(&agreed, 0);
            buffer_add(&agreed, line->programs.items, size);
            disputed = false;
        }
        disputed |= agreed.size != size || memcmp(agreed.data, line->programs.items, size) != 0;
        line->copies_program |= launcher->copies_program;
        exists = this_exists;
        reader = launcher;
    }
    buffer_free(&agreed);
    if (!reader)
        return error_set(err, "%s", cause.text);
    if (disputed)
        return error_set(err, "the launchers called %s read its options differently",
                         line->launcher);
    return parse_as(line, reader, at + 1, err);
}

static int parse_from(struct launch_line *line, size_t at, struct error *err)
{
    const char *name = path_base(line->argv[at]);
    struct path path, real = {""};
    if (command_find(line->argv[at], &path, err) == 0 && !realpath(path.text, real.text))
        real.text[0] = '\0';
    bool is_shared = text_matches_any(name, SHARED_NAMES);
    each_launcher (launcher) {
        size_t after_module = skip_python(line->argv, at, launcher);
        if (after_module) {
            line->launcher = launcher->name;
            return parse_torchrun(line, launcher, after_module, err);
        }
        if (!text_matches_any(is_shared ? path_base(real.text) : name, launcher->programs) ||
            (launcher->subcommand && !text_equal(line->argv[at + 1], launcher->subcommand)))
            continue;
        line->launcher = name;
        return launcher->takes_script
                   ? parse_torchrun(line, launcher, at + 1, err)
                   : parse_as(line, launcher, at + (launcher->subcommand ? 2 : 1), err);
    }
    line->launcher = is_shared ? name : NULL;
    return is_shared ? parse_shared(line, at, err) : 0;
}

int launch_line_parse(struct launch_line *line, char *const *argv, struct error *err)
{
    *line = (struct launch_line){.argv = argv};
    bool has_prefix = text_matches_any(path_base(argv[0]), PREFIX_COMMANDS);
    for (size_t at = 0; argv[at] && !line->launcher; at++) {
        line->start = at;
        if (parse_from(line, at, err) < 0) {
            line->launcher = line->only_informs ? NULL : line->launcher;
            return line->only_informs ? 0 : -1;
        }
        /* The first word that is a command, and no such prefix, is the one that they run. */
        struct path unused;
        if (!has_prefix || (!text_matches_any(path_base(argv[at]), PREFIX_COMMANDS) &&
                            command_find(argv[at], &unused, err) == 0))
            break;
    }
    line->application = line->launcher ? argv[*line->programs.items] : NULL;
    return 0;
}

int launch_line_understand(struct launch_line *line, char *const *argv, struct error *err)
{
    if (launch_line_parse(line, argv, err) < 0)
        return -1;
    return line->launcher ? find_programs(line, err) : 0;
}

typedef ARRAY(const char *) word_list;

/* A copy of env does the same anywhere, and starts firn where its other files are. */
static void add_command(word_list *words, const struct launch_line *line,
                        const char *const *command)
{
    if (line->copies_program && !strchr(*command, '=') && path_exists(ENV_PROGRAM))
        *array_push(words) = ENV_PROGRAM;
    for (; *command; command++)
        *array_push(words) = *command;
}

const char **launch_line_wrap(const struct launch_line *line, const char *const *prefix)
{
    word_list words = {0};
    for (size_t at = 0, program = 0; line->argv[at]; at++) {
        if (line->interpreter && at == line->options_end)
            *array_push(&words) = "--no_python"; /* the spelling that every version takes */
        if (program < line->programs.count && at == line->programs.items[program]) {
            program++;
            add_command(&words, line, prefix);
            if (line->interpreter) {
                *array_push(&words) = line->interpreter;
                *array_push(&words) = line->module_flag ? "-um" : "-u";
            }
        }
        if (!line->interpreter || !line->module_flag || at != line->module_flag)
            *array_push(&words) = line->argv[at];
    }
    array_push(&words);
    return words.items;
}

const char **launch_line_for_ranks(struct launch_line *line, const char *run, const char *step)
{
    const char *self = pool_add(&line->strings, own_path().text);
    if (!step)
        return launch_line_wrap(line, (const char *[]){self, "rank", run, NULL});
    const char *option = pool_printf(&line->strings, STEP_OPTION "%s", step);
    return launch_line_wrap(line, (const char *[]){self, "rank", option, run, NULL});
}

const char **launch_line_replace(const struct launch_line *line, const char *const *command)
{
    word_list words = {0};
    size_t at = 0;
    array_each (program, &line->programs) {
        while (at < *program)
            *array_push(&words) = line->argv[at++];
        add_command(&words, line, command);
        while (line->argv[at] && !text_equal(line->argv[at], ":"))
            at++;
    }
    array_push(&words);
    return words.items;
}

const char *launch_line_option(const struct launch_line *line, const char *name)
{
    struct path variable = path_of("PET_%s", name);
    for (char *at = variable.text; *at; at++)
        *at = (char)(*at == '-' ? '_' : toupper(*at));
    const char *value = getenv(variable.text);
    for (size_t at = line->options_start; at < line->options_end; at++) {
        const char *word = line->argv[at], *equals = strchr(word, '=');
        if (text_starts_with(word, "--") &&
            text_equal(spelled_out(line->torchrun, word).text, name))
            value = equals ? equals + 1 : line->argv[at + 1];
    }
    return value;
}

void launch_line_free(struct launch_line *line)
{
    array_free(&line->programs);
    pool_free(&line->strings);
}
