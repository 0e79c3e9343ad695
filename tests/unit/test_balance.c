/* The balance of ranks, from generated journals. */
#include "unit.h"

#include "generated.h"

enum {
    MOST_RANKS = 12,
    SPAN_MS = 4000,    /* from MPI_Init to MPI_Finalize */
    START_UP_MS = 500, /* before MPI_Init, which is no useful time */
};

static struct generated job;

/* It works in `alpha`, and then waits in MPI_Recv for its peer. */
static void add_rank(int64_t rank, int64_t work_ms, int64_t peer)
{
    int64_t wall_ns = (START_UP_MS + SPAN_MS) * NS_PER_MS,
            wait_ns = (SPAN_MS - work_ms) * NS_PER_MS;
    generated_begin_rank(&job, rank, "perf");
    generated_bucket(&job, 0, wall_ns, 0);
    generated_samples(&job, "alpha", work_ms);
    ADD(&job, RECORD_MPI_STATE, mpi_state, rank, job.ranks, .threads = 1,
        .opened_ns = START_UP_MS * NS_PER_MS, .until_ns = wall_ns, .busy_ns = wait_ns, "", "mpi",
        "");
    ADD(&job, RECORD_MPI_SITE, mpi_site, 0, "MPI_Recv", SUBJECT_MODULE, offset_of("left"),
        .count = 1, .time_ns = wait_ns);
    ADD(&job, RECORD_MPI_LINK, mpi_link, 0, 0, peer, .time_ns = wait_ns);
    generated_end_rank(&job, wall_ns, work_ms * NS_PER_MS);
}

TEST(the_late_rank_its_cost_and_the_efficiencies_are_exact)
{
    for (int trial = 0; trial < 200; trial++) {
        int64_t ranks = random_count(2, MOST_RANKS), late = random_count(0, ranks - 1),
                idlest = (late + random_count(1, ranks - 1)) % ranks,
                most_ms = random_count(3000, SPAN_MS), sum_ms = 0;
        generated_begin(&job, ranks);
        for (int64_t rank = 0; rank < ranks; rank++) {
            int64_t ms = rank == late ? most_ms : rank == idlest ? 400 : random_count(500, 2000);
            add_rank(rank, ms, rank == late ? idlest : late);
            sum_ms += ms;
        }
        generated_analyse(&job);

        const struct balance *balance = &job.analysis.balance;
        double most = (double)most_ms / 1000, mean = (double)sum_ms / 1000 / (double)ranks,
               span = SPAN_MS / 1000.0;
        assert_int_equal(balance->busiest_rank, late);
        assert_int_equal(balance->imbalance.quality, QUALITY_MEASURED);
        assert_same(balance->imbalance.value, most / mean);
        assert_same(balance->load_balance.value, mean / most);
        assert_same(balance->communication_efficiency.value, most / span);
        assert_same(balance->parallel_efficiency.value, mean / span);
        assert_same(job.analysis.split.parts[PART_MPI].seconds.value,
                    (span - mean) * (double)ranks);

        const struct hotspot *alpha = generated_hotspot(&job, "alpha");
        assert_int_equal(alpha->team.busiest_rank, late);
        assert_same(alpha->team.imbalance.value, most / mean);

        const struct finding *first = job.analysis.findings.items;
        assert_ptr_equal(first->hotspot, alpha);
        assert_same(first->gain_seconds.value, most - mean);
        assert_contains(first->text, path_of("rank %d is late", (int)late).text);
        assert_contains(first->text,
                        path_of("rank %d waits 90%% of the time, most of all in `MPI_Recv` for "
                                "rank %d",
                                (int)idlest, (int)late)
                            .text);
    }
}

TEST(even_ranks_that_wait_alike_lose_to_communication_and_none_is_late)
{
    generated_begin(&job, 4);
    for (int64_t rank = 0; rank < 4; rank++)
        add_rank(rank, 3000, (rank + 1) % 4);
    generated_analyse(&job);
    assert_same(job.analysis.balance.imbalance.value, 1);
    assert_null(generated_finding(&job, "imbalance"));
    assert_non_null(generated_finding(&job, "communication"));
    assert_same(generated_finding(&job, "communication")->gain_seconds.value, 1);
}

TEST(ranks_that_left_nothing_are_left_out_of_the_mean)
{
    generated_begin(&job, 4);
    add_rank(0, 1000, 2);
    add_rank(2, 3000, 0);
    generated_analyse(&job);
    assert_same(job.analysis.balance.imbalance.value, 1.5);
    assert_contains(job.analysis.balance.imbalance.reason, "only 2 of the 4 ranks count");
}

RUN_TESTS(cmocka_unit_test(the_late_rank_its_cost_and_the_efficiencies_are_exact),
          cmocka_unit_test(even_ranks_that_wait_alike_lose_to_communication_and_none_is_late),
          cmocka_unit_test(ranks_that_left_nothing_are_left_out_of_the_mean))
