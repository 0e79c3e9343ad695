/* Amounts by place in the source, to find the function with the most and its foremost line. */
#ifndef FIRN_ANALYSIS_WAITS_TALLIES_H
#define FIRN_ANALYSIS_WAITS_TALLIES_H

#include "analysis/profile/contexts.h"
#include "base/map.h"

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
