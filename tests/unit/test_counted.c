/* The estimates of --count-flops, from episodes whose truth is known. */
#include "unit.h"

#include "analysis/roofline/counted.h"
#include "base/clock.h"

static struct run run;

/* One function, with a second of samples. */
static void begin_run(void)
{
    pivot_free(&run.pivot);
    array_push(&run.pivot.functions);
    array_push(&run.pivot.locations);
}

static void add_episode(int64_t anchor, struct episode_facts facts, struct counts counts)
{
    int64_t id = (int64_t)run.pivot.episodes.count;
    *array_push(&run.pivot.episodes) = (struct episode_row){id, anchor, facts};
    *array_push(&run.pivot.counts) = (struct count_row){id, 0, counts};
}

static struct counted estimate(void)
{
    static struct pool strings;
    struct hotspot hotspot = {.function = run.pivot.functions.items,
                              .share = quantity_measured("share", 1, UNIT_RATIO),
                              .seconds = quantity_measured("seconds", 1, UNIT_SECONDS)};
    struct profile profile = {.run = &run,
                              .by_function = &(struct sample_sum){.weight = 1},
                              .calls.stacks_by_function = &(double){0}};
    struct copy_counts *copy = copy_counts_new(&profile, true);
    struct counted counted = count_by_copy(copy, &hotspot, &strings);
    copy_counts_free(copy);
    return counted;
}

/* 100 windows have each counted this. */
static struct counted estimate_of(struct counts counts, int64_t duration_ns)
{
    begin_run();
    for (int i = 0; i < 100; i++)
        add_episode(NO_ROW, (struct episode_facts){duration_ns, NS_PER_S / 100}, counts);
    return estimate();
}

/* 20 calls cover 90% of a billion FLOPs, going by 100 windows that differ so much from their mean.
 */
static struct counted anchored_with(int64_t spread)
{
    begin_run();
    for (int i = 0; i < 100; i++) {
        int64_t work = WINDOW_LENGTH_NS + (i % 2 ? spread : -spread);
        add_episode(NO_ROW, (struct episode_facts){WINDOW_LENGTH_NS, NS_PER_S / 100},
                    (struct counts){.instructions = work, .flops_double = work, .bytes = work});
    }
    for (int i = 0; i < 20; i++)
        add_episode(0, (struct episode_facts){.stands_for = 50, .seen = 45000000},
                    (struct counts){.instructions = 900000, .flops_double = 900000, .bytes = 1});
    return estimate();
}

#define BILLION_A_SECOND \
    .instructions = 1000000, .flops_double = WINDOW_LENGTH_NS, .bytes = 4 * WINDOW_LENGTH_NS

TEST(windows_scale_to_the_sampled_time)
{
    struct counted counted = estimate_of((struct counts){BILLION_A_SECOND}, WINDOW_LENGTH_NS);
    assert_near(counted.flops.value, 1e9, 1);
    assert_near(counted.intensity.value, 0.25, 1e-9);
    assert_int_equal(counted.flops.quality, QUALITY_ESTIMATED);
}

TEST(masked_lanes_give_a_range_from_none_of_them_to_all)
{
    struct counted counted = estimate_of(
        (struct counts){BILLION_A_SECOND, .masked_flops = WINDOW_LENGTH_NS / 2}, WINDOW_LENGTH_NS);
    assert_false(quantity_known(counted.flops));
    assert_near(counted.by_copy.flops.low, 0.475e9, 0.026e9);
    assert_near(counted.by_copy.flops.high, 1.1e9, 0.1e9);
}

TEST(windows_that_are_mostly_counting_or_signals_give_no_figure)
{
    struct counted slow = estimate_of(
        (struct counts){BILLION_A_SECOND, .added_cycles = 3 * WINDOW_LENGTH_NS}, WINDOW_LENGTH_NS);
    assert_true(!quantity_known(slow.flops) && !slow.by_copy.method);
    struct counted brief =
        estimate_of((struct counts){.instructions = 1000, .flops_double = 800}, 11000);
    assert_true(!quantity_known(brief.flops) && !brief.by_copy.method);
}

TEST(uneven_windows_tell_less_of_what_the_calls_cover)
{
    struct counted even = anchored_with(0);
    assert_near(even.flops.value, 1e9, 1);
    assert_near(even.by_copy.flops.high, 1.056e9, 1e6);
    struct counted uneven = anchored_with(WINDOW_LENGTH_NS * 9 / 10);
    assert_near(uneven.flops.value, 1e9, 1);
    assert_near(uneven.by_copy.flops.high, 1.095e9, 1e6);
}

RUN_TESTS(cmocka_unit_test(uneven_windows_tell_less_of_what_the_calls_cover),
          cmocka_unit_test(windows_scale_to_the_sampled_time),
          cmocka_unit_test(masked_lanes_give_a_range_from_none_of_them_to_all),
          cmocka_unit_test(windows_that_are_mostly_counting_or_signals_give_no_figure))
