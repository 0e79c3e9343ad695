/* The labels of a series as Prometheus's text format writes them: gpu="0",reason="power". */
#ifndef FIRN_FORMAT_LABELS_H
#define FIRN_FORMAT_LABELS_H

#include <stdbool.h>

#include "base/pool.h"

/* Passes over a value that is NULL or empty. Stray bytes become U+FFFD. */
void labels_add(struct buffer *labels, const char *name, const char *value);
/* Reads the next label and moves past it. False at the end, or at what is malformed. */
bool labels_next(const char **rest, struct buffer *name, struct buffer *value);
/* The pooled value of the first label with that name, or NULL. */
const char *labels_find(const char *labels, const char *wanted, struct pool *strings);

#endif
