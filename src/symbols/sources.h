/* Finds and reads the source files that debug information names. */
#ifndef FIRN_SYMBOLS_SOURCES_H
#define FIRN_SYMBOLS_SOURCES_H

#include <stdbool.h>

#include "base/array.h"
#include "symbols/debug_info.h"

struct path_rule {
    const char *from, *to;
};

struct source_search {
    const char *directory;  /* against which relative paths are tried */
    const char *repository; /* searched by base name; may be NULL */
    const struct path_rule *rules;
    size_t rule_count;
};

struct source_text {
    ARRAY(const char *) lines; /* line n is item n - 1; none when the file was refused */
    const char *note;          /* why it was refused, or what to beware of; may be NULL */
};

/* Borrows the search. */
struct sources *sources_open(const struct source_search *search);
void sources_close(struct sources *sources); /* accepts NULL */

/* Tries the recorded path, the rules, and then, for a binary that the user may have built, the
 * repository. The text lives until the next call. */
const struct source_text *sources_read(struct sources *sources, struct source_file file,
                                       int64_t binary_mtime_ns, bool users_own);

#endif
