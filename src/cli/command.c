#include "cli/command.h"

#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/config.h"
#include "cli/message.h"
#include "process/child.h"

struct given_option {
    const struct option_spec *option;
    const char *value;
};

struct parsed {
    ARRAY(struct given_option) options;
    ARRAY(char *) operands, words;
    bool wants_help;
};

static int print_help(const struct command *command)
{
    struct terminal out = {0};
    buffer_printf(&out.text, "Usage: firn %s [options] %s\n\n%s.\n\nOptions:\n", command->name,
                  command->operands, command->purpose);
    each_option (option, command) {
        struct path letter = option->letter ? path_of("-%c,", option->letter) : path_of("%s", "");
        struct path form =
            path_of("--%s %s", option->name, option->argument ? option->argument : "");
        buffer_printf(&out.text, "  %3s %-25s%s%s\n", letter.text, form.text,
                      strlen(form.text) > 25 ? "\n                                " : " ",
                      option->help);
    }
    buffer_printf(&out.text, "  -h, %-25s %s\n\nExample:\n  %s\n", "--help", "print this",
                  command->example);
    return print_result(&out);
}

static int unknown_option(const struct command *command, const char *word, struct error *err)
{
    struct path name = path_of("%.*s", (int)strcspn(word, "="), word);
    each_option (option, command)
        if (text_distance(name.text + strspn(word, "-"), option->name) <= 2 &&
            strlen(name.text) > 3)
            return error_set(err, "unknown option '%s'; did you mean '--%s'?", name.text,
                             option->name);
    return error_set(err, "unknown option '%s'", name.text);
}

/* Names are never abbreviated: a new option must not change what an old script means. */
static const struct option_spec *find_option(const struct command *command, const char *word,
                                             const char **attached)
{
    each_option (option, command) {
        size_t length = strlen(option->name);
        if (word[1] == option->letter) {
            *attached = word[2] ? word + 2 : NULL;
            return option;
        }
        if (word[1] == '-' && strncmp(word + 2, option->name, length) == 0 &&
            strchr("=", word[2 + length])) {
            *attached = word[2 + length] ? word + 3 + length : NULL;
            return option;
        }
    }
    return NULL;
}

/* Moves *words on to the option's last word. */
static int parse_option(const struct command *command, char ***words, struct parsed *parsed,
                        struct error *err)
{
    const char *word = **words, *value = NULL;
    const struct option_spec *option = find_option(command, word, &value);
    if (!option)
        return unknown_option(command, word, err);
    if (!option->argument && value)
        return error_set(err, "--%s takes no value", option->name);
    if (option->argument && !value && (*words)[1] && !text_equal((*words)[1], "--"))
        value = *++*words;
    if (option->argument && (!value || !*value))
        return error_set(err, "--%s needs a value: %s", option->name, option->argument);
    *array_push(&parsed->options) = (struct given_option){option, value ? value : ""};
    return 0;
}

static int parse(const struct command *command, char **words, struct parsed *parsed,
                 struct error *err)
{
    for (bool options_ended = false; *words; words++) {
        if (options_ended || (*words)[0] != '-' || !(*words)[1]) {
            if (!command->wraps_command && parsed->operands.count == (size_t)command->most_operands)
                return error_set(err, "unexpected argument '%s'", *words);
            *array_push(&parsed->operands) = *words;
            options_ended |= command->wraps_command;
        } else if (text_equal(*words, "--")) {
            options_ended = true;
        } else if (text_matches_any(*words, "-h --help")) {
            parsed->wants_help = true;
            return 0;
        } else if (parse_option(command, &words, parsed, err) < 0) {
            return -1;
        }
    }
    if (parsed->operands.count < (size_t)command->least_operands)
        return error_set(err, "missing %s", command->operands);
    return 0;
}

static int apply_options(struct invocation *invocation, const struct parsed *parsed,
                         struct error *err)
{
    struct settings *settings = &invocation->settings;
    array_each (given, &parsed->options) {
        const struct option_spec *option = given->option;
        const char **value = &invocation->values[option - invocation->command->options];
        *value = *value && option->joiner ? pool_printf(&settings->strings, "%s%s%s", *value,
                                                        option->joiner, given->value)
                                          : given->value;
        if (text_equal(option->name, "source-map") &&
            config_map_source(settings, given->value, err) < 0)
            return -1;
        if (option->setting &&
            config_set(settings, option->setting, option->argument ? *value : option->fixed_value,
                       path_of("--%s", option->name).text, err) < 0)
            return -1;
    }
    return 0;
}

int command_misused(const struct command *command, const struct error *err)
{
    say("%s (see 'firn %s --help')", err->text, command->name);
    return command->returns_its_status ? EXIT_BEFORE_LAUNCH : EXIT_USAGE;
}

static int configure_and_run(const struct command *command, struct parsed *parsed)
{
    struct invocation invocation = {.command = command,
                                    .operand_count = (int)parsed->operands.count};
    array_push(&parsed->operands);
    invocation.operands = parsed->operands.items;
    invocation.words = parsed->words.items;
    struct error err;
    int status;
    bool configured = config_load(&invocation.settings, &err) == 0;
    if (!configured && command->runs_within_job)
        say("warning: %s", err.text);
    if (!configured && !command->runs_within_job)
        status = fail(&err, command->returns_its_status ? EXIT_BEFORE_LAUNCH : EXIT_FAILURE);
    else if (apply_options(&invocation, parsed, &err) < 0)
        status = command_misused(command, &err);
    else
        status = command->run(&invocation);
    config_free(&invocation.settings);
    return status;
}

int command_invoke(const struct command *command, char **words)
{
    struct parsed parsed = {0};
    struct error err;
    int status;
    *array_push(&parsed.words) = (char *)"firn";
    *array_push(&parsed.words) = (char *)command->name;
    for (char **word = words; (*array_push(&parsed.words) = *word); word++)
        continue;
    if (parse(command, words, &parsed, &err) < 0)
        status = command_misused(command, &err);
    else
        status = parsed.wants_help ? print_help(command) : configure_and_run(command, &parsed);
    array_free(&parsed.options);
    array_free(&parsed.operands);
    array_free(&parsed.words);
    return status;
}

const char *option_value(const struct invocation *invocation, const char *name)
{
    each_option (option, invocation->command)
        if (text_equal(option->name, name))
            return invocation->values[option - invocation->command->options];
    return NULL;
}
