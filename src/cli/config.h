/* The layers of configuration: defaults, site, user, project, flags. */
#ifndef FIRN_CLI_CONFIG_H
#define FIRN_CLI_CONFIG_H

#include "job/settings.h"

/* Applies the defaults and the three files. Warns of keys that it does not know or allow. */
int config_load(struct settings *settings, struct error *err);
/* The settings that a run was started with. It reads no file. */
void config_of_run(struct settings *settings, const struct manifest *manifest);
/* For a rank that starts so long after its script: --delay and --duration count from the script. */
void config_age(struct settings *settings, double seconds);
/* Applies a command-line flag to the setting `key`. */
int config_set(struct settings *settings, const char *key, const char *value, const char *flag,
               struct error *err);
/* Applies --source-map OLD=NEW. */
int config_map_source(struct settings *settings, const char *rule, struct error *err);
void config_free(struct settings *settings);

#endif
