/* Usage: synthetic-run DIRECTORY RANKS INTERVALS. Writes the manifest and the journals of a job
 * that never ran: 64 ranks a node, the first of each sampled fully and the rest at 2 Hz, seven
 * counters, a halo exchange with six neighbours from twenty call sites, and one rank that is late
 * in the second half. */
#include <stdio.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/memory.h"
#include "run/directory.h"
#include "wire/journal.h"

enum {
    RANKS_ON_NODE = 64,
    SITES = 20,
    NEIGHBOURS = 6,
    HOT_ADDRESSES = 50,
    THIN_SECONDS = 50,
};

#define ADD(type_name, member, ...) \
    journal_add(journal, &(struct record){type_name, .member = {__VA_ARGS__}})

static const struct {
    struct series_record record;
    double per_second;
} counters[] = {
    {{SERIES_MPI_TIME, "ns", ""}, 4e8},        {{SERIES_CPU_TIME, "ns", ""}, 9e8},
    {{"resident-memory", "byte", "", 1}, 2e9}, {{"page-faults", "count", ""}, 3e3},
    {{"context-switches", "count", ""}, 40},   {{"read-bytes", "byte", ""}, 1e5},
    {{"written-bytes", "byte", ""}, 7e6},
};

static int64_t ranks, intervals;

static double noise(void)
{
    static uint64_t state;
    state++;
    return 0.9 + 0.2 * (double)(hash_bytes(&state, sizeof state) % 10007) / 10007;
}

static void add_samples(struct journal_writer *journal, int64_t second)
{
    ADD(RECORD_BUCKET, bucket, second * NS_PER_S, (second + 1) * NS_PER_S);
    ADD(RECORD_THREAD, thread, 1, 1);
    for (int64_t i = 0; i < HOT_ADDRESSES; i++)
        ADD(RECORD_SAMPLES, samples, 0, 0x1000 + 16 * i, 18, 18 * NS_PER_MS);
}

/* One bucket. After the first minute, a sample stands for twenty. */
static void add_thin_samples(struct journal_writer *journal, int64_t second)
{
    int64_t count = second < 60 ? 90 : 5, rows = count < HOT_ADDRESSES ? count : count / 2;
    int64_t seconds = intervals - second < THIN_SECONDS ? intervals - second : THIN_SECONDS;
    ADD(RECORD_BUCKET, bucket, second * NS_PER_S, (second + seconds) * NS_PER_S);
    ADD(RECORD_THREAD, thread, 1, 1);
    for (int64_t i = 0; i < rows; i++)
        ADD(RECORD_SAMPLES, samples, 0, 0x1000 + 16 * i, count / rows,
            seconds * NS_PER_S / 10 * 9 / rows);
}

/* Returns the time in MPI. */
static int64_t add_intervals(struct journal_writer *journal, int64_t rank)
{
    int64_t totals[COUNT_OF(counters)] = {0};
    for (size_t i = 0; i < COUNT_OF(counters); i++)
        journal_add(journal, &(struct record){RECORD_SERIES, .series = counters[i].record});
    for (int64_t second = 0; second < intervals; second++) {
        if (rank % RANKS_ON_NODE == 0)
            add_samples(journal, second);
        else if (second % THIN_SECONDS == 0)
            add_thin_samples(journal, second);
        ADD(RECORD_READING, reading, (second + 1) * NS_PER_S);
        for (size_t i = 0; i < COUNT_OF(counters); i++) {
            bool is_late = i == 0 && rank == ranks * 7 / 9 && 2 * second >= intervals;
            totals[i] = (counters[i].record.is_gauge ? 0 : totals[i]) +
                        (is_late ? 0 : (int64_t)(counters[i].per_second * noise()));
            ADD(RECORD_POINT, point, (int64_t)i, totals[i]);
        }
    }
    return totals[0];
}

static void add_rank(struct journal_writer *journal, int64_t rank, const char *host)
{
    static const int64_t steps[NEIGHBOURS] = {1, -1, 20, -20, 400, -400};
    int64_t wall_ns = intervals * NS_PER_S;
    ADD(RECORD_LAUNCH, launch, host, ranks, RANKS_ON_NODE, NS_PER_S, "");
    ADD(RECORD_START, start, "perf", (rank % RANKS_ON_NODE ? 500 : 1) * NS_PER_MS, 1);
    ADD(RECORD_MODULE, module, MODULE_FILE, "/synthetic/solver", "");
    int64_t busy_ns = add_intervals(journal, rank);
    ADD(RECORD_MPI_STATE, mpi_state, rank, ranks, 1, 1, wall_ns, busy_ns, "", "synthetic", "");
    for (int64_t site = 0; site < SITES; site++) {
        ADD(RECORD_MPI_SITE, mpi_site, site, "MPI_Sendrecv", 0, 0x8000 + 16 * site, 6000, 6000000,
            busy_ns / SITES);
        for (int64_t i = 0; i < NEIGHBOURS; i++)
            ADD(RECORD_MPI_LINK, mpi_link, site * NEIGHBOURS + i, site,
                (rank + steps[i] + 400 * ranks) % ranks, 1000, 1000000,
                busy_ns / SITES / NEIGHBOURS);
    }
    ADD(RECORD_ENDING, ending, .wall_ns = wall_ns, .user_ns = wall_ns / 10 * 9);
    ADD(RECORD_END, end, 1, .outlived_names = "");
}

static int write_run(const char *directory, struct error *err)
{
    struct run run = {.manifest = {.name = "synthetic",
                                   .started = "2000-01-01T00:00:00Z",
                                   .thresholds = default_thresholds,
                                   .launch.launcher = "srun",
                                   .ending = {true, .wall_seconds = (double)intervals}}};
    int result = run_create_at(&run, directory, err);
    for (int64_t rank = 0; result == 0 && rank < ranks; rank++) {
        struct path host = path_of("node%d", (int)(rank / RANKS_ON_NODE));
        struct journal_writer *journal =
            journal_open(run_journal_path(&run, host.text).text, rank, err);
        if (journal)
            add_rank(journal, rank, host.text);
        result = journal ? journal_flush(journal, err) : -1;
        journal_close(journal);
    }
    run_free(&run);
    return result;
}

int main(int argc, char **argv)
{
    struct error err = {"usage: synthetic-run DIRECTORY RANKS INTERVALS"};
    ranks = argc == 4 ? strtoll(argv[2], NULL, 10) : 0;
    intervals = argc == 4 ? strtoll(argv[3], NULL, 10) : 0;
    if (ranks > 0 && intervals > 0 && write_run(argv[1], &err) == 0)
        return 0;
    fprintf(stderr, "%s\n", err.text);
    return 1;
}
