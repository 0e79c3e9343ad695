#include "sim/simulation.h"

#include "sim/records/records.h"
#include "sim/rounds.h"

/* Prepares again, without long flows. The notes go to a scratch run, as the real one has them. */
static int prepare_exactly(struct simulation *simulation, struct error *err)
{
    struct run *run = simulation->run, scratch = {0};
    simulation_free(simulation);
    *simulation = (struct simulation){
        .settings = simulation->settings,
        .shards = simulation->shards,
        .traces = simulation->traces,
        .mapping_path = simulation->mapping_path,
        .groups_path = simulation->groups_path,
        .run = &scratch,
        .is_exact = true,
        .show_progress = simulation->show_progress,
    };
    int result = simulation_prepare(simulation, err);
    simulation->run = run;
    run_free(&scratch);
    return result;
}

/* Unless the records have failed, only the end of time leaves the first shard without an outcome.
 */
static int check_outcome(const struct simulation *simulation, struct error *err)
{
    if (simulation->shards->index || simulation->outcome)
        return 0;
    return error_set(err, "the simulated time passes the limit of 53 days; check the bandwidth and "
                          "the durations, or set RunTime");
}

int simulation_run(struct simulation *simulation, const char *records, const char *name,
                   struct error *err)
{
    const struct shards *shards = simulation->shards;
    if (records)
        simulation->records = records_open(simulation, records, name);
    struct sim_ending ending = rounds_play(simulation);
    if (ending.is_unsure && simulation->can_be_exact &&
        (simulation->is_short || ending.is_stopped)) {
        if (prepare_exactly(simulation, err) < 0)
            return -1;
        ending = rounds_play(simulation);
    }
    if (ending.is_unsure)
        simulation_doubt(simulation, DEGRADED_LONG_FLOWS_APPROXIMATE,
                         "long flows stand for the transfers of large collectives, which is exact "
                         "only if those have their links to themselves and come to their end");
    if (shards_agree(shards, records_result(simulation->records, err), err) < 0 ||
        shards_agree(shards, check_outcome(simulation, err), err) < 0)
        return -1;
    if (simulation->records)
        records_catch_up(simulation->records, ending.stop_ps);
    replay_halt(&simulation->replay, ending.time_ps);
    simulation_tabulate(simulation, ending.time_ps);
    if (simulation->records)
        records_finish(simulation->records);
    return shards_agree(shards, records_result(simulation->records, err), err);
}

void simulation_note(struct simulation *simulation, const char *kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    *array_push(&simulation->run->pivot.sim_notes) =
        (struct sim_note_row){kind, pool_vprintf(&simulation->run->strings, format, args)};
    va_end(args);
}

void simulation_doubt(struct simulation *simulation, enum degradation_kind doubt,
                      const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *text = pool_vprintf(&simulation->strings, format, args);
    va_end(args);
    simulation_note(simulation, NOTE_NOTICE, "%s", text);
    run_degrade(simulation->run, doubt, "%s", text);
}

void simulation_free(struct simulation *simulation)
{
    records_free(simulation->records);
    network_close(simulation->network);
    replay_free(&simulation->replay);
    registry_free(&simulation->registry);
    planner_free(&simulation->planner);
    topology_free(&simulation->topology);
    placement_free(&simulation->placement);
    pool_free(&simulation->strings);
}
