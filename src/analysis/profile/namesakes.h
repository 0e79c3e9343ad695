/* Two programs of one job may have functions that agree in name, file and line. Only their modules
 * tell their rows in a table apart. */
#ifndef FIRN_ANALYSIS_PROFILE_NAMESAKES_H
#define FIRN_ANALYSIS_PROFILE_NAMESAKES_H

#include "run/pivot.h"

struct module_name {
    const char **name;
    const char *beside; /* what the row shows with the name, or NULL */
    const struct module_row *module;
};

typedef ARRAY(struct module_name) module_name_list;

/* Where rows of several modules read the same, turns their names from "main" into "main in solver",
 * or into "main in /old/solver" if the modules are namesakes too. Frees the list. */
void tell_modules_apart(module_name_list *names, struct pool *strings);

#endif
