/* What firn knows of each launcher: how a rank learns who it is, and the grammar of its command
 * line. Lists are words separated by spaces; in a list of variables the first that is set
 * counts. */
#ifndef FIRN_PROCESS_LAUNCHERS_H
#define FIRN_PROCESS_LAUNCHERS_H

#include <stdbool.h>

struct launcher {
    const char *name;
    const char *marker;                                /* a variable that only it sets */
    const char *rank, *size, *local_rank, *local_size; /* variables */
    const char *foreign; /* patterns for settings that show the marker to be another launcher's */
    const char *job;     /* variables that, all together, tell this launch from others */

    const char *daemons; /* patterns for its processes that signal a rank's whole group */
    bool copies_program; /* to each node, away from the files beside it */

    const char *programs;   /* patterns for names that only it has */
    const char *module;     /* as which Python runs it too, or NULL */
    bool also_mpiexec;      /* it may be called mpirun or mpiexec, as others are */
    const char *subcommand; /* that must follow the program's name, or NULL */
    bool has_segments;      /* a lone colon starts another program */
    bool takes_script;      /* its operand is a Python script */
    bool clusters_letters;  /* as getopt does: -n4, -lu. Else -np and --np are one option */
    /* Options, without dashes. A flag may still have a value attached by '='. */
    const char *flags, *one_value, *two_values;
    const char *maybe_value; /* options that take a value in some releases */
    const char *setting;     /* options that take NAME=VALUE, or NAME VALUE */
    /* Options with which the program is named elsewhere, or treated specially. */
    const char *hiding;
    const char *informing; /* options with which it starts nothing */
};

/* Ends with one that has no name. Launchers nest, so inner ones come first. */
extern const struct launcher launchers[];

#define each_launcher(item) for (const struct launcher *item = launchers; (item)->name; (item)++)

#endif
