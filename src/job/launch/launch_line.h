/* Finds the programs in a launcher's command line, so that firn can stand in front of each. Options
 * change between releases: at one that it does not know, it does not guess. */
#ifndef FIRN_JOB_LAUNCH_LAUNCH_LINE_H
#define FIRN_JOB_LAUNCH_LAUNCH_LINE_H

#include "base/array.h"
#include "base/error.h"
#include "base/pool.h"

/* Stands in a rank's command for the Python that runs its launcher. */
#define LAUNCHERS_PYTHON "@python"

/* A zeroed one is empty. */
struct launch_line {
    char *const *argv;
    const char *launcher;    /* its program's name; NULL if the command is no launcher */
    const char *application; /* the first program, or the script */
    ARRAY(size_t) programs;  /* where each starts in argv */

    /* For torchrun, which is then told that its operand is no script. */
    const struct launcher *torchrun;   /* NULL for other launchers */
    const char *interpreter;           /* NULL if the line has --no-python already */
    size_t options_start, options_end; /* indices into argv */
    size_t module_flag;                /* the index of -m; 0 if there is none */
    struct pool strings;
};

/* Borrows argv. Fails if the command is a launcher whose line is not understood. */
int launch_line_parse(struct launch_line *line, char *const *argv, struct error *err);
/* The line with the words of `prefix`, ended by NULL, before each program. The caller frees the
 * array, which is ended by NULL too. */
const char **launch_line_wrap(const struct launch_line *line, const char *const *prefix);
/* The line with `command` in place of each program and its arguments. The caller frees the
 * array. */
const char **launch_line_replace(const struct launch_line *line, const char *const *command);
/* Of a torchrun, the option's value in the line or the environment; or NULL. */
const char *launch_line_option(const struct launch_line *line, const char *name);
void launch_line_free(struct launch_line *line);

#endif
