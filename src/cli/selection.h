/* The options by which a command takes only a part of a run. */
#ifndef FIRN_CLI_SELECTION_H
#define FIRN_CLI_SELECTION_H

#include "analysis/profile/selection.h"
#include "cli/command.h"

/* clang-format off */
#define SELECTION_OPTIONS \
    {"phase", 0, "NAME", "only the time within this phase"}, \
    {"from", 0, "SECONDS", "only the time from so long after the launch"}, \
    {"to", 0, "SECONDS", "only the time until so long after the launch"}, \
    {"ranks", 0, "LIST", "only these ranks, as in 0-3,7", .joiner = ","}
/* clang-format on */

/* Borrows the options' texts. A failure is a usage error. */
int selection_read(struct selection *selection, const struct invocation *invocation,
                   struct error *err);
/* Fails if a part of a simulation is asked for. */
int selection_check_run(const struct selection *selection, const struct run *run,
                        struct error *err);
/* For a file's name, as in "-solve-ranks-0-3"; "" if nothing is selected. */
struct path selection_suffix(const struct selection *selection);

#endif
