/* What a run, or a part of it, means: the result of each analysis, side by side. Every view renders
 * these, down to their sentences. Names inside a sentence stand between backticks. */
#ifndef FIRN_ANALYSIS_ANALYSIS_H
#define FIRN_ANALYSIS_ANALYSIS_H

#include "analysis/findings/findings.h"
#include "analysis/parallel/heat_map.h"
#include "analysis/parallel/mpi_trace.h"
#include "analysis/profile/phases.h"
#include "analysis/waits/wall_tree.h"

struct analysis {
    const struct run *run; /* the selected part */
    struct profile profile;
    struct accounting accounting;
    struct timeline timeline;
    struct hotspots hotspots;
    library_list libraries;
    loop_list loops;
    struct roofline_points roofline;
    struct costs costs;
    phase_list phases;
    struct states states;
    struct threads threads;
    struct neighbours neighbours;
    struct openmp openmp;
    struct waits waits;
    file_list files;
    struct memory_use memory;
    struct call_tree wall_tree;
    struct time_split split;
    struct python_time python;
    struct input_stall input;
    rank_list ranks;
    struct balance balance;
    struct communication mpi;
    counter_list counters;
    ratio_list ratios;
    struct node_report nodes;
    struct gpu_report gpu;
    struct trace_report trace;
    finding_list all_findings;
    finding_list findings; /* those that the report shows */
    text_list gaps;        /* what this report does not say */
    struct pool strings;
};

/* Borrows the run and the selection's texts. Fails if the run has no such part, and then leaves
 * nothing to free. */
int analyse_part(struct analysis *analysis, const struct run *run,
                 const struct selection *selection, struct error *err);
/* Like analyse_part, but frees the run's samples once a requested part has its own, so that a large
 * job's are not held twice. The run cannot be analysed again, or saved. */
int analyse_once(struct analysis *analysis, struct run *run, const struct selection *selection,
                 struct error *err);
/* analyse_part without a selection: all the time that was sampled. */
void analyse(struct analysis *analysis, const struct run *run);
/* Like analyse, but with the time that --delay and --duration left without samples. */
void analyse_all_time(struct analysis *analysis, const struct run *run);
void analysis_free(struct analysis *analysis);

static inline const struct roofline_point *point_of(const struct analysis *analysis,
                                                    const struct hotspot *hotspot)
{
    return &analysis->roofline.of_hotspot[hotspot->index];
}

#endif
