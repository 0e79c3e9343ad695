#include "analysis/analysis.h"

#include <math.h>

#include "analysis/findings/gaps.h"

static void analyse_profile(struct analysis *a)
{
    const struct profile *profile = &a->profile;
    struct pool *strings = &a->strings;
    a->run = profile->run;
    a->accounting = accounting_of(profile, strings);
    a->timeline = timeline_choose(profile);
    a->hotspots = hotspots_find(profile, &a->accounting, strings);
    a->libraries = libraries_of(profile, &a->accounting);
    a->loops = hot_loops_of(profile, &a->hotspots);
    a->roofline = roofline_points_of(profile, &a->accounting, &a->hotspots, &a->loops, strings);
    a->costs = costs_find(profile, &a->accounting, &a->hotspots, a->timeline);
    a->phases = phases_summarise(profile, &a->accounting, &a->costs);
    a->states = states_of(profile);
    a->threads = threads_of(&a->states);
    a->neighbours = neighbours_of(profile, &a->states, &a->threads, a->timeline);
    a->openmp = openmp_of(&a->states, &a->threads);
    a->waits = waits_of(profile, &a->states, &a->threads, &a->neighbours, &a->openmp);
    a->files = files_of(&a->states);
    a->wall_tree = wall_tree_of(&a->states, &a->threads, &a->waits);
    a->split = time_split_of(profile, &a->accounting, &a->costs, &a->states, &a->waits);
    a->python = python_time_of(profile, &a->accounting, &a->states, &a->threads);
    a->input = input_stall_of(&a->states, &a->threads);
    gpu_report_build(&a->gpu, profile);
    a->ranks = ranks_summarise(profile, &a->accounting, &a->threads, &a->neighbours, &a->gpu,
                               a->split.mpi_doubt);
    a->balance = balance_of(profile, &a->ranks, strings);
    a->mpi = communication_of(profile, &a->ranks, strings);
    a->counters = counters_summarise(profile, &a->accounting, a->timeline, strings);
    a->ratios = counter_ratios(&a->counters);
    a->memory = memory_use_of(profile, &a->accounting, &a->states, &a->counters, a->timeline);
    a->trace = trace_report_of(profile, strings);
    node_report_build(&a->nodes, profile, a->timeline);

    const struct results results = {
        .profile = profile,
        .accounting = &a->accounting,
        .timeline = a->timeline,
        .hotspots = &a->hotspots,
        .loops = &a->loops,
        .roofline = &a->roofline,
        .costs = &a->costs,
        .phases = &a->phases,
        .states = &a->states,
        .threads = &a->threads,
        .neighbours = &a->neighbours,
        .openmp = &a->openmp,
        .waits = &a->waits,
        .files = &a->files,
        .memory = &a->memory,
        .split = &a->split,
        .python = &a->python,
        .input = &a->input,
        .ranks = &a->ranks,
        .balance = &a->balance,
        .mpi = &a->mpi,
        .counters = &a->counters,
        .nodes = &a->nodes,
        .gpu = &a->gpu,
    };
    a->all_findings = findings_of(&results, strings);
    a->findings = foremost_findings(&a->all_findings);
    a->gaps = gaps_of(&results, strings);
}

int analyse_part(struct analysis *analysis, const struct run *run,
                 const struct selection *selection, struct error *err)
{
    *analysis = (struct analysis){0};
    if (profile_build(&analysis->profile, run, selection, err) < 0)
        return -1;
    analyse_profile(analysis);
    return 0;
}

int analyse_once(struct analysis *analysis, struct run *run, const struct selection *selection,
                 struct error *err)
{
    *analysis = (struct analysis){0};
    if (profile_build(&analysis->profile, run, selection, err) < 0)
        return -1;
    if (analysis->profile.region.is_requested) {
        array_free(&run->pivot.samples);
        array_free(&run->pivot.stacks);
    }
    analyse_profile(analysis);
    return 0;
}

void analyse(struct analysis *analysis, const struct run *run)
{
    struct error impossible;
    analyse_part(analysis, run, &(struct selection){0}, &impossible);
}

void analyse_all_time(struct analysis *analysis, const struct run *run)
{
    struct error impossible;
    analyse_part(analysis, run,
                 &(struct selection){.has_from = true, .has_to = true, .to_seconds = INFINITY},
                 &impossible);
}

void analysis_free(struct analysis *analysis)
{
    array_free(&analysis->gaps);
    array_free(&analysis->findings);
    array_free(&analysis->all_findings);
    node_report_free(&analysis->nodes);
    trace_report_free(&analysis->trace);
    array_free(&analysis->ratios);
    counter_list_free(&analysis->counters);
    communication_free(&analysis->mpi);
    array_free(&analysis->ranks);
    gpu_report_free(&analysis->gpu);
    input_stall_free(&analysis->input);
    python_time_free(&analysis->python);
    memory_use_free(&analysis->memory);
    call_tree_free(&analysis->wall_tree);
    files_free(&analysis->files);
    waits_free(&analysis->waits);
    openmp_free(&analysis->openmp);
    neighbours_free(&analysis->neighbours);
    threads_free(&analysis->threads);
    states_free(&analysis->states);
    array_free(&analysis->phases);
    costs_free(&analysis->costs);
    free(analysis->roofline.of_hotspot);
    hot_loops_free(&analysis->loops);
    array_free(&analysis->libraries);
    hotspots_free(&analysis->hotspots);
    accounting_free(&analysis->accounting);
    profile_free(&analysis->profile);
    pool_free(&analysis->strings);
}
