/* Takes passwords and tokens out of a command line, before it is stored or shown. It knows them by
 * the option or variable that holds them, by their place in a URL, and by their own form. */
#ifndef FIRN_BASE_SECRETS_H
#define FIRN_BASE_SECRETS_H

#include "base/pool.h"

#define REDACTED "[redacted]"

/* Replaces the words by pooled ones. Doing it twice changes nothing more. */
void secrets_redact(const char **words, size_t count, struct pool *strings);

#endif
