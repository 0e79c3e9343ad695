#include "job/simulate/simulate.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/text.h"
#include "job/launch/provenance.h"
#include "job/mpi_adapter.h"
#include "job/rebuild.h"
#include "process/rank.h"
#include "run/directory.h"

int shards_join(struct shards *shards, const struct settings *settings, struct error *err)
{
    struct rank_identity identity;
    *shards = (struct shards){0, 1};
    if (!rank_identify(&identity) || identity.size < 2 || rank_is_interactive(&identity))
        return 0;
    if (!(shards->transport = mpi_transport_open(&identity, settings->mpicc, err)))
        return error_wrap(err, "%s has started %" PRId64 " processes, which need MPI",
                          identity.launcher, identity.size);
    shards->transport->join(&shards->index, &shards->count);
    if (shards->count == identity.size)
        return 0;
    return error_set(err, "%s has started %" PRId64 " processes, but MPI sees %d; %s",
                     identity.launcher, identity.size, shards->count,
                     degradation_of(DEGRADED_MPI_WORLDS_APART, "").remedy);
}

void shards_leave(const struct shards *shards)
{
    if (shards->transport)
        shards->transport->leave();
}

static int create_run(struct simulation *simulation, const struct simulation_order *order,
                      const char *name, struct error *err)
{
    struct run *run = simulation->run;
    struct manifest *manifest = &run->manifest;
    provenance_record(run, order->settings, order->command, NULL);
    manifest->name = name;
    manifest->simulated = true;
    manifest->settings.count = 0;
    for (const struct sim_key *key = sim_keys; key->name; key++) {
        const struct given_setting *given = &simulation->settings->given[key - sim_keys];
        *array_push(&manifest->settings) = (struct recorded_setting){
            key->name, given->text, given->origin ? given->origin : "default"};
    }
    note_missing_page(run);
    return order->directory ? run_create_at(run, order->directory, err)
                            : run_create_under(run, order->settings->runs_dir, err);
}

static void add_to_sweep(struct run *run, const struct simulation_order *order, const char *value,
                         const struct pivot *result)
{
    const struct sim_settings *model = order->model;
    bool has_ended = text_equal(result->simulations.items->outcome, SIMULATION_ENDED);
    double number = text_equal(order->swept, "Bandwidth")          ? model->bandwidth
                    : text_equal(order->swept, "ScaleUpBandwidth") ? model->scale_up_bandwidth
                    : text_equal(order->swept, "Latency") ? (double)model->latency_ps / PS_PER_S
                                                          : 0;
    *array_push(&run->pivot.sweeps) =
        (struct sweep_row){order->swept, pool_add(&run->strings, value), number,
                           has_ended ? pivot_critical_rank(result)->last_node_ns : -1,
                           has_ended ? pivot_path_computing_ns(result) : -1};
}

/* Simulates all swept values but the first, and leaves the settings at the first. */
static int sweep(const struct simulation *model, const struct simulation_order *order,
                 struct error *err)
{
    int result = 0;
    for (size_t i = order->values.count; result == 0 && i-- > 0;) {
        struct run scratch = {0};
        struct simulation simulation = *model;
        simulation.run = &scratch;
        simulation.is_exact = false;
        sim_settings_set(order->model, order->swept, order->values.items[i], order->swept_by, err);
        if (i && (simulation_prepare(&simulation, err) < 0 ||
                  simulation_run(&simulation, NULL, "", err) < 0))
            result = -1;
        else if (i && !model->shards->index)
            add_to_sweep(model->run, order, order->values.items[i], &scratch.pivot);
        array_each (doubt, &scratch.manifest.degradations)
            if (degradation_named(doubt->name) == DEGRADED_LONG_FLOWS_APPROXIMATE)
                run_degrade(model->run, DEGRADED_LONG_FLOWS_APPROXIMATE, "%s", doubt->reason);
        simulation_free(&simulation);
        run_free(&scratch);
    }
    return result;
}

static void complete_tables(struct run *run, const struct simulation_order *order)
{
    if (order->swept)
        add_to_sweep(run, order, order->values.items[0], &run->pivot);
    for (size_t i = 0, count = run->pivot.sweeps.count; i < count / 2; i++)
        SWAP(run->pivot.sweeps.items[i], run->pivot.sweeps.items[count - 1 - i]);
    replaying_tabulate(order->replaying, order->model, run);
    run->manifest.ending.seen = true;
}

int simulate(struct simulation *simulation, const struct simulation_order *order, struct error *err)
{
    const struct shards *shards = simulation->shards;
    struct run *run = simulation->run;
    bool leads = !shards->index, had_place = order->directory && path_exists(order->directory);
    const char *name =
        pool_add(&run->strings, order->settings->name ? order->settings->name
                                                      : path_base(simulation->traces.prefix.text));
    simulation->is_exact = order->writes_records;
    if (order->writes_records)
        simulation->records_near = order->directory ? order->directory : order->settings->runs_dir;
    int place_check = leads && had_place ? run_check_place(order->directory, err) : 0;
    if (shards_agree(shards, place_check, err) < 0 || sweep(simulation, order, err) < 0 ||
        simulation_prepare(simulation, err) < 0 ||
        shards_agree(shards, leads ? create_run(simulation, order, name, err) : 0, err) < 0)
        return -1;
    struct buffer records = {0};
    struct path real = run->directory;
    buffer_printf(&records, "%s/records",
                  leads && realpath(run->directory.text, real.text) ? real.text
                                                                    : run->directory.text);
    shards_spread(shards, &records);
    int result = simulation_run(simulation, order->writes_records ? records.data : NULL, name, err);
    buffer_free(&records);
    if (result == 0 && leads)
        complete_tables(run, order);
    return result < 0 ? -1 : shards_agree(shards, leads ? run_save(run, err) : 0, err);
}
