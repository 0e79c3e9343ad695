/* Lists of hosts as Slurm writes them: login,gpu[01-16,20],r[1-2]n[1-4]. */
#ifndef FIRN_TELEMETRY_HOSTLIST_H
#define FIRN_TELEMETRY_HOSTLIST_H

#include "telemetry/source.h"

int hostlist_expand(const char *list, struct pool *strings, text_list *hosts, struct error *err);

#endif
