/* The steps of an analysis, in the order in which they run. */
#ifndef FIRN_ANALYSIS_STEPS_H
#define FIRN_ANALYSIS_STEPS_H

#include "analysis/analysis.h"

enum {
    MOST_FRAMES = 1024 /* that are followed of one stack; the agent records fewer */
};

void analyse_coverage(struct analysis *analysis);
void analyse_hotspots(struct analysis *analysis);
void analyse_teams(struct analysis *analysis);
void analyse_lines(struct analysis *analysis);
void analyse_calls(struct analysis *analysis);
void analyse_costs(struct analysis *analysis);
void analyse_work(struct analysis *analysis);
void analyse_wording(struct analysis *analysis);
void analyse_split(struct analysis *analysis);
void analyse_ranks(struct analysis *analysis);
void analyse_communication(struct analysis *analysis);
void analyse_counters(struct analysis *analysis);
void analyse_phases(struct analysis *analysis);
void analyse_nodes(struct analysis *analysis);
void analyse_traffic(struct analysis *analysis);
void analyse_findings(struct analysis *analysis);
void analyse_gaps(struct analysis *analysis);

/* Seconds that come from samples, and their share of all sampled time. */
struct quantity sampled_seconds(const struct analysis *analysis, const char *name, double seconds);
struct quantity sampled_share(const struct analysis *analysis, struct quantity seconds);
/* Of the CPU time that the sampler could have seen: lost, or in threads that it missed. */
double unsampled_share(const struct analysis *analysis);
/* Whether so many were timed by the kernel that a loop in step with its tick would be misjudged. */
bool samples_follow_tick(const struct analysis *analysis);
/* The sampled seconds of each function. The caller frees them. */
double *seconds_by_function(const struct pivot *pivot);
double *seconds_by_bucket(const struct pivot *pivot);
/* What the hardware events whose work matches the patterns counted in a function; with NO_ROW, in
 * the whole run. */
struct quantity event_count(struct analysis *analysis, const char *kinds, int64_t function);
/* Whether the function belongs to the system or a runtime, not to the user's program. */
bool is_runtime(const struct pivot *pivot, int64_t function);
bool is_system_header(const char *file);
/* Adds an amount to the bins from one time to another, evenly. */
void timeline_spread(struct timeline timeline, float *bins, double from, double to, double amount);

/* Completes the sentence in `text`, and frees it. */
void add_finding(struct analysis *analysis, struct finding finding, struct buffer *text,
                 struct quantity evidence);
/* "formatting text under `write`", or for a function's own time, "in `solve`". */
void add_cost(struct buffer *text, const struct cost *cost);
/* Whether the busiest rank holds the others up by enough to speak of. */
bool has_late_rank(const struct balance *balance);
void find_in_ranks(struct analysis *analysis);
void find_in_nodes(struct analysis *analysis);

#endif
