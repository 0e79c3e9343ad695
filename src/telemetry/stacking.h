/* Links, disks and power zones that only show the counts of others again. Each byte and each joule
 * counts once, on the lowest layer that reports. */
#ifndef FIRN_TELEMETRY_STACKING_H
#define FIRN_TELEMETRY_STACKING_H

#include "telemetry/fleet.h"

/* Notes the series' device in the node's `lowest_layers`, if others may be stacked on it. */
void stacking_note(struct node *node, const struct series *series, struct pool *strings);
/* Whether the series' device is virtual, or stands on one that has been noted. */
bool stacking_repeats(const struct node *node, const struct series *series);

#endif
