/* A command is a description of its options and one function. Parsing and --help follow from it. */
#ifndef FIRN_CLI_COMMAND_H
#define FIRN_CLI_COMMAND_H

#include "job/settings.h"

enum {
    MAX_OPTIONS = 32
};

struct option_spec {
    const char *name;     /* without its dashes */
    char letter;          /* its short form, or 0 */
    const char *argument; /* what its value is called; NULL if it takes none */
    const char *help;
    const char *setting;     /* the setting that it overrides, or NULL */
    const char *fixed_value; /* the setting's value, for an option without an argument */
    const char *joiner;      /* put between its values if it is repeated; NULL keeps the last */
};

struct invocation {
    struct settings settings;
    const struct command *command;
    const char *values[MAX_OPTIONS];
    char **operands; /* ends with NULL */
    int operand_count;
    char *const *words; /* the whole command line */
};

struct command {
    const char *name, *operands, *purpose, *example;
    struct option_spec options[MAX_OPTIONS];
    int least_operands, most_operands;
    bool wraps_command; /* its options end at the first operand */
    /* Exits with the wrapped command's status, so its own failures need a distinct one. */
    bool returns_its_status;
    bool runs_within_job; /* so a bad configuration must not fail it */
    int (*run)(struct invocation *invocation);
};

extern const struct command run_command, attach_command, import_command, report_command,
    doctor_command, calibrate_command, events_command, plot_command, inspect_command,
    monitor_command, annotate_command, simulate_command, ping_pong_command, compare_command,
    export_command;

/* Ends with NULL. */
extern const struct command *const commands[];
#define each_command(command) \
    for (const struct command *const *command = commands; *(command); (command)++)
#define each_option(option, command) \
    for (const struct option_spec *option = (command)->options; (option)->name; (option)++)

/* `firn rank RUN COMMAND...`, which a firn around a launcher has it start for each rank. */
int rank_invoke(char **words);
/* `firn step`, which a launcher in a script becomes for a moment. */
int step_invoke(char **words);

/* `words` follow the name, and end with NULL. Returns the exit status. */
int command_invoke(const struct command *command, char **words);
/* Tells of a usage error, and returns the exit status. */
int command_misused(const struct command *command, const struct error *err);
/* The option's value, "" if it takes none, or NULL if it was not given. */
const char *option_value(const struct invocation *invocation, const char *name);

#endif
