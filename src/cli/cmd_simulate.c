#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/message.h"
#include "cli/present.h"
#include "job/simulate/simulate.h"
#include "sim/astra.h"
#include "view/document/render.h"
#include "view/progress.h"
#include "view/simulation.h"

/* Options that stand for one setting each. */
static const struct shortcut {
    const char *option, *key;
    bool sweeps; /* if it is given a list */
} shortcuts[] = {
    {"topology", "Topology", .sweeps = true},
    {"bandwidth", "Bandwidth", .sweeps = true},
    {"latency", "Latency", .sweeps = true},
    {"scale-up-bandwidth", "ScaleUpBandwidth", .sweeps = true},
    {"gpus-per-node", "GpusPerNode"},
    {"header-bytes", "HeaderBytes"},
    {"slow-link", "SlowLinks"},
    {"slow-rank", "SlowRanks"},
};

/* ASTRA-sim's word for no file is `empty`, which its users' scripts often pass with its quotes. */
static const char *file_option(const struct invocation *invocation, const char *name)
{
    const char *path = option_value(invocation, name);
    return path && text_matches_any(path, "empty \"empty\" 'empty'") ? NULL : path;
}

static const char *traces_of(const struct invocation *invocation)
{
    return invocation->operands[0] ? invocation->operands[0]
                                   : option_value(invocation, "workload-configuration");
}

/* Later settings win. */
static int load_files(struct sim_settings *settings, struct replaying *replaying,
                      const struct invocation *invocation, struct error *err)
{
    const char *network = file_option(invocation, "network-configuration"),
               *system = file_option(invocation, "system-configuration"),
               *memory = file_option(invocation, "remote-memory-configuration"),
               *config = file_option(invocation, "config");
    if ((network && astra_load_network(settings, network, err) < 0) ||
        replaying_load(replaying, traces_of(invocation), option_value(invocation, "link"),
                       &invocation->settings, settings, err) < 0 ||
        (system && astra_load_system(settings, system, err) < 0) ||
        (memory && astra_load_memory(settings, memory, err) < 0))
        return -1;
    return config ? sim_settings_load(settings, config, err) : 0;
}

static int apply_sweep(struct simulation_order *order, const char *key, const char *flag,
                       const char *list, struct error *err)
{
    struct pool *strings = &order->model->strings;
    if (order->swept)
        return error_set(err, "%s and %s both have a list; a sweep has one", order->swept_by, flag);
    order->swept = key;
    order->swept_by = pool_add(strings, flag);
    for (size_t length; *(list += strspn(list, ", ")); list += length) {
        length = strcspn(list, ",");
        const char *value = pool_add_bytes(strings, list, length);
        *array_push(&order->values) = value;
        if (isdigit((unsigned char)value[length - 1]))
            return error_set(err, "%s: '%s' has no unit; write a list as 1us,2.5us", flag, value);
        if (sim_settings_set(order->model, key, value, flag, err) < 0)
            return -1;
    }
    return order->values.count ? 0 : error_set(err, "%s: the list is empty", flag);
}

static int apply_flags(struct simulation_order *order, const struct invocation *invocation,
                       struct error *err)
{
    struct pool *strings = &order->model->strings;
    const char *pairs = option_value(invocation, "set");
    for (const char *pair; (pair = pool_next_line(strings, &pairs));) {
        const char *equals = strchr(pair, '=');
        if (!equals)
            return error_set(err, "--set: '%s' is not KEY=VALUE", pair);
        const char *key = pool_add_bytes(strings, pair, (size_t)(equals - pair));
        if (sim_settings_set(order->model, key, equals + 1, "--set", err) < 0)
            return -1;
    }
    for (const struct shortcut *at = shortcuts; at < shortcuts + COUNT_OF(shortcuts); at++) {
        const char *value = option_value(invocation, at->option);
        if (!value)
            continue;
        struct path flag = path_of("--%s", at->option);
        int result = at->sweeps && strchr(value, ',')
                         ? apply_sweep(order, at->key, flag.text, value, err)
                         : sim_settings_set(order->model, at->key, value, flag.text, err);
        if (result < 0)
            return -1;
    }
    return 0;
}

static int parse_ranks(const char *text, int64_t *ranks, struct error *err)
{
    char *end = NULL;
    *ranks = text ? strtol(text, &end, 10) : 0;
    return text && (*end || *ranks < 1 || *ranks > MOST_RANKS)
               ? error_set(err, "--ranks: '%s' is not a number of ranks from 1 to %d", text,
                           MOST_RANKS)
               : 0;
}

static int tell_failure(const struct run *run, const struct error *err)
{
    struct terminal terminal = terminal_for(STDERR_FILENO);
    struct document *notes = document_new(NULL);
    write_simulation_notes(notes, run);
    document_to_terminal(&terminal, notes);
    terminal_flush(&terminal, STDERR_FILENO);
    return fail(err, EXIT_FAILURE);
}

static int configure_and_simulate(struct simulation *simulation, struct simulation_order *order,
                                  struct replaying *replaying, const struct invocation *invocation)
{
    const struct shards *shards = simulation->shards;
    struct error err;
    if (shards_agree(shards, load_files(order->model, replaying, invocation, &err), &err) < 0)
        return shards->index ? EXIT_FAILURE : fail(&err, EXIT_FAILURE);
    replaying->has_mapping = simulation->mapping_path;
    if (apply_flags(order, invocation, &err) < 0 ||
        parse_ranks(option_value(invocation, "ranks"), &replaying->ranks, &err) < 0 ||
        speed_ups_parse(&replaying->speed_ups, option_value(invocation, "faster"),
                        &order->model->strings, &err) < 0)
        return shards->index ? EXIT_USAGE : command_misused(invocation->command, &err);
    bool failed = shards_agree(shards,
                               replaying_find_traces(replaying, traces_of(invocation), order->model,
                                                     &simulation->traces, &err),
                               &err) < 0 ||
                  simulate(simulation, order, &err) < 0;
    progress_clear();
    if (shards->index)
        return failed;
    if (failed)
        return tell_failure(simulation->run, &err);
    int status =
        present_simulation(simulation->run, true, option_value(invocation, "json"), SUMMARY_SCREEN);
    if (!text_equal(simulation->outcome, SIMULATION_DEADLOCK))
        return status;
    if (option_value(invocation, "json"))
        tell_failure(simulation->run, &(struct error){"the ranks are in a deadlock"});
    return EXIT_FAILURE;
}

static int simulate_traces(struct invocation *invocation)
{
    struct shards shards;
    struct sim_settings settings;
    struct run run = {0};
    struct replaying replaying = {0};
    struct simulation_order order = {
        .settings = &invocation->settings,
        .directory = option_value(invocation, "output"),
        .writes_records = !option_value(invocation, "no-records"),
        .command = invocation->words,
        .replaying = &replaying,
        .model = &settings,
    };
    struct error err;
    if (!invocation->operands[0] == !option_value(invocation, "workload-configuration"))
        return command_misused(
            invocation->command,
            &(struct error){"give the traces once: as TRACES, or with --workload-configuration"});
    sim_settings_init(&settings);
    int status =
        shards_join(&shards, &invocation->settings, &err) < 0 ? fail(&err, EXIT_FAILURE) : 0;
    struct simulation simulation = {
        .settings = &settings,
        .shards = &shards,
        .mapping_path = option_value(invocation, "mapping"),
        .groups_path = file_option(invocation, "comm-group-configuration"),
        .run = &run,
        .show_progress = shards.index ? NULL : progress_show,
    };
    status = status ? status : configure_and_simulate(&simulation, &order, &replaying, invocation);
    simulation_free(&simulation);
    run_free(&run);
    replaying_free(&replaying);
    array_free(&order.values);
    sim_settings_free(&settings);
    shards_leave(&shards);
    return status;
}

const struct command simulate_command = {
    .name = "simulate",
    .operands = "TRACES",
    .purpose =
        "Replay a traced or imported run, or Chakra traces (PREFIX.RANK.et), on a modelled network",
    .example =
        "firn simulate traces/step -o on-ring --topology ring --bandwidth 400Gb/s --latency 1us",
    .options =
        {
            {"output", 'o', "DIR", "the run directory itself, new or empty"},
            {"name", 0, "NAME", "of the run and its records (default: the traces')", "name"},
            {"topology", 0, "SHAPE",
             "switch (default), ring, full, torus, fat-tree or rail; or a list"},
            {"bandwidth", 0, "RATE",
             "of a link: 400Gb/s (default), 50GB/s or 50GiB/s; a list is a sweep"},
            {"latency", 0, "TIME", "of a link: 1us (default), 500ns; or a list"},
            {"link", 0, "FILE", "take those two from 'firn ping-pong --json'"},
            {"gpus-per-node", 0, "N",
             "nodes of N GPUs with a card each, which run collectives as NCCL does"},
            {"scale-up-bandwidth", 0, "RATE",
             "of each GPU within its node, one way: 450GB/s (default); or a list"},
            {"header-bytes", 0, "N", "added to each packet (default 0)"},
            {"slow-link", 0, "LINK=FACTOR",
             "what if server-3, or rack-0:spine-1, were so many times slower", .joiner = ","},
            {"slow-rank", 0, "RANKS=FACTOR", "what if these computed so many times slower",
             .joiner = ","},
            {"faster", 0, "FUNCTION=FACTOR",
             "what if a traced run's function were so many times faster; may be repeated",
             .joiner = "\n"},
            {"ranks", 0, "N", "what if a data-parallel job with a GPU timeline had so many ranks"},
            {"mapping", 0, "FILE", "each rank's server and scale-up group"},
            {"config", 0, "FILE", "settings, in TOML; docs/reference.md lists them"},
            {"set", 0, "KEY=VALUE", "one such setting; may be repeated", .joiner = "\n"},
            {"no-records", 0, NULL, "write the run only, without DIR/records"},
            {"json", 0, NULL, "print the result as JSON"},
            {"workload-configuration", 0, "PREFIX", "as in ASTRA-sim: TRACES"},
            {"network-configuration", 0, "FILE", "as in ASTRA-sim"},
            {"system-configuration", 0, "FILE", "as in ASTRA-sim"},
            {"comm-group-configuration", 0, "FILE",
             "as in ASTRA-sim: the members of process groups"},
            {"remote-memory-configuration", 0, "FILE", "as in ASTRA-sim"},
        },
    .most_operands = 1,
    .run = simulate_traces,
};
