/* Places in the user's source, and amounts by place, to find the function with the most and its
 * foremost line. */
#ifndef FIRN_ANALYSIS_PROFILE_PLACES_H
#define FIRN_ANALYSIS_PROFILE_PLACES_H

#include "base/map.h"
#include "run/pivot.h"

/* Where the user would look. Any text may be NULL. */
struct source_place {
    const char *function, *file;
    int64_t line;
};

/* By the innermost inline frame that is the user's own. Zeroed for NO_ROW. */
struct source_place place_of_location(const struct pivot *pivot, int64_t location);
/* Appends "`solve` (`grid.c:12`)", or less where less is known. */
void place_add_text(struct buffer *text, struct source_place place);

struct placed_amount {
    struct source_place place;
    double amount;
};

typedef ARRAY(struct placed_amount) placed_list;

struct place_tally {
    struct map lines;
};

struct place_tally place_tally_new(void);
void place_tally_free(struct place_tally *tally);
void place_tally_add(struct place_tally *tally, struct source_place place, double amount);
/* Each function's sum at its foremost line, by falling amount. The caller frees the list. */
placed_list place_tally_by_function(const struct place_tally *tally);
/* The first of those that has a name; zeroed if there is none. */
struct placed_amount place_tally_top(const struct place_tally *tally);

#endif
