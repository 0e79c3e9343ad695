/* The finished results of all analyses, as diagnoses and gaps read them. */
#ifndef FIRN_ANALYSIS_FINDINGS_RESULTS_H
#define FIRN_ANALYSIS_FINDINGS_RESULTS_H

#include "analysis/gpu/nodes.h"
#include "analysis/gpu/report.h"
#include "analysis/parallel/balance.h"
#include "analysis/parallel/communication.h"
#include "analysis/parallel/counters.h"
#include "analysis/profile/libraries.h"
#include "analysis/profile/phases.h"
#include "analysis/python/input.h"
#include "analysis/python/time.h"
#include "analysis/roofline/points.h"
#include "analysis/waits/files.h"
#include "analysis/waits/memory.h"
#include "analysis/waits/split.h"

struct results {
    const struct profile *profile;
    const struct accounting *accounting;
    struct timeline timeline;
    const struct hotspots *hotspots;
    const loop_list *loops;
    const struct roofline_points *roofline;
    const struct costs *costs;
    const phase_list *phases;
    const struct states *states;
    const struct threads *threads;
    const struct neighbours *neighbours;
    const struct openmp *openmp;
    const struct waits *waits;
    const file_list *files;
    const struct memory_use *memory;
    const struct time_split *split;
    const struct python_time *python;
    const struct input_stall *input;
    const rank_list *ranks;
    const struct balance *balance;
    const struct communication *mpi;
    const counter_list *counters;
    const struct node_report *nodes;
    const struct gpu_report *gpu;
};

#endif
