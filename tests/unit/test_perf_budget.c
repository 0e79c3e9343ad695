#include "unit.h"

#include "agent/samplers/perf_budget.h"

static const struct perf_extras intel = {
    .flop_events = 8, .pairs = true, .slow_clock = true, .dram_events = 2};
static struct perf_plan plan;
static struct error limit;

/* For a rank with `cpus` of a node's, the kernel's usual allowance and `ulimit -l 64`. */
static bool plan_for(size_t node_cpus, size_t ranks, size_t cpus, size_t page_bytes)
{
    struct perf_room room = {cpus, ranks, page_bytes,
                             516 * KIB / page_bytes * page_bytes * node_cpus / ranks, 1280};
    bool fits = perf_plan_make(&plan, &room, intel, &limit);
    if (fits)
        assert_true(perf_plan_bytes(&plan, page_bytes) * cpus <= room.locked_bytes);
    return fits;
}

TEST(bound_ranks_get_everything)
{
    assert_true(plan_for(128, 128, 1, 4 * KIB));
    assert_true(plan.extras.flop_events == 8 && plan.extras.dram_events == 2 &&
                plan.extras.slow_clock);
    assert_string_equal(limit.text, "");
}

TEST(many_cpus_cost_the_work_events_before_the_clocks)
{
    assert_true(plan_for(224, 2, 224, 4 * KIB));
    assert_true(!plan.extras.flop_events && !plan.extras.dram_events && plan.extras.pairs &&
                plan.extras.slow_clock);
    assert_contains(limit.text, "sampling.most_events");
    assert_true(plan_for(1024, 1, 1024, 4 * KIB));
    assert_true(!plan.extras.pairs && !plan.extras.slow_clock);
}

TEST(unbound_ranks_share_the_allowance)
{
    assert_true(plan_for(64, 16, 64, 4 * KIB));
    assert_true(!plan.extras.flop_events && !plan.extras.pairs && plan.extras.slow_clock);
    assert_contains(limit.text, "ulimit -l");
    assert_false(plan_for(128, 128, 128, 4 * KIB));
    assert_contains(limit.text, "ulimit -l");
}

TEST(large_pages_count_whole)
{
    assert_true(plan_for(72, 72, 1, 64 * KIB));
    assert_int_equal(plan.extras.flop_events, 0);
    assert_false(plan_for(72, 4, 72, 64 * KIB));
}

RUN_TESTS(cmocka_unit_test(bound_ranks_get_everything),
          cmocka_unit_test(many_cpus_cost_the_work_events_before_the_clocks),
          cmocka_unit_test(unbound_ranks_share_the_allowance),
          cmocka_unit_test(large_pages_count_whole))
