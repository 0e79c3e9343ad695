/* What the frames from a thread's first function down to one frame say about the time spent there:
 * on which of the user's lines, in which OpenMP region, and in which runtime, to what end. */
#ifndef FIRN_ANALYSIS_PROFILE_CONTEXTS_H
#define FIRN_ANALYSIS_PROFILE_CONTEXTS_H

#include "analysis/profile/runtimes.h"

struct context {
    /* The innermost location on one of the user's lines; without one, outside the runtimes; or
     * NO_ROW. */
    int32_t site;
    int32_t region; /* the function that an OpenMP runtime has called, or NO_ROW */
    int32_t entry;  /* the outermost function that is the user's, or NO_ROW */
    enum runtime runtime;
    enum purpose purpose;
    bool site_has_line;
    bool is_in_pool; /* the thread's first function belongs to an OpenMP runtime */
};

/* Where the user would look. Any text may be NULL. */
struct source_place {
    const char *function, *file;
    int64_t line;
};

/* One for each frame. The caller frees them. */
struct context *contexts_of(const struct pivot *pivot);
/* By the innermost inline frame that is the user's own. Zeroed for NO_ROW. */
struct source_place place_of_location(const struct pivot *pivot, int64_t location);
/* Appends "`solve` (`grid.c:12`)", or less where less is known. */
void place_add_text(struct buffer *text, struct source_place place);

#endif
