/* Finds the programs in a launcher's command line, so that firn can stand in front of each. Options
 * change between releases: at one that it does not know, it does not guess. */
#ifndef FIRN_JOB_LAUNCH_LAUNCH_LINE_H
#define FIRN_JOB_LAUNCH_LAUNCH_LINE_H

#include <stdbool.h>

#include "base/array.h"
#include "base/file.h"
#include "base/pool.h"

/* Stands in a rank's command for the Python that runs its launcher. */
#define LAUNCHERS_PYTHON "@python"
/* Gives `firn rank` the name of a script's launch, which ends in its number. */
#define STEP_OPTION "--step="

/* A zeroed one is empty. */
struct launch_line {
    char *const *argv;
    const char *launcher;    /* its program's name; NULL if the command is no launcher */
    const char *application; /* the first program, or the script */
    size_t start;            /* the launcher's index in argv */
    ARRAY(size_t) programs;  /* where each starts in argv */
    bool only_informs;
    bool copies_program; /* the launcher may run a copy of it */

    /* For torchrun, which is then told that its operand is no script. */
    const struct launcher *torchrun;   /* NULL for other launchers */
    const char *interpreter;           /* NULL if the line has --no-python already */
    size_t options_start, options_end; /* indices into argv */
    size_t module_flag;                /* the index of -m; 0 if there is none */

    struct pool strings; /* of the words that firn adds */
};

/* Borrows argv. Fails if the command is a launcher whose line is not understood. One that only
 * prints its help or version counts as no launcher. */
int launch_line_parse(struct launch_line *line, char *const *argv, struct error *err);
/* Finds the program with that index in `programs`, as the launcher would on this node. */
int launch_line_find(const struct launch_line *line, size_t index, struct path *found,
                     struct error *err);
/* launch_line_parse that also fails unless all of a launcher's programs can be found. */
int launch_line_understand(struct launch_line *line, char *const *argv, struct error *err);
/* The line with the words of `prefix`, ended by NULL, before each program. The caller frees the
 * array, which is ended by NULL too. */
const char **launch_line_wrap(const struct launch_line *line, const char *const *prefix);
/* That with `firn rank [--step=STEP] RUN` as the prefix. `step` may be NULL. */
const char **launch_line_for_ranks(struct launch_line *line, const char *run, const char *step);
/* The line with `command` in place of each program and its arguments. The caller frees the
 * array. */
const char **launch_line_replace(const struct launch_line *line, const char *const *command);
/* Of a torchrun, the option's value in the line or the environment; or NULL. */
const char *launch_line_option(const struct launch_line *line, const char *name);
void launch_line_free(struct launch_line *line);

#endif
