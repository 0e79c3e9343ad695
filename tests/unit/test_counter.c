/* A counter's growth from rough readings, and the sets of times that coverage is made of. */
#include "unit.h"

#include "telemetry/catalog.h"

#define LINK "node_network_receive_bytes_total"
#define ERRORS "DCGM_FI_DEV_ECC_DBE_VOL_TOTAL"
#define STEP_SECONDS 10
#define GROWTH(metric, ...)                      \
    count(metric, (const double[]){__VA_ARGS__}, \
          sizeof((const double[]){__VA_ARGS__}) / sizeof(double))

static void check_order(struct span step, double growth, void *last)
{
    assert_true(step.first >= *(double *)last && step.last > step.first && !(growth < 0));
    *(double *)last = step.last;
}

/* NaN stands for a missing reading. The first unknown span, if any, takes the place of `span`. */
static struct counter_total count(const char *metric, const double *values, size_t length)
{
    struct counter counter = {metric_facts(metric)->counter, 3 * STEP_SECONDS};
    double last = 0;
    for (size_t i = 0; i < length; i++)
        if (!isnan(values[i]))
            counter_add(&counter, 1000 + STEP_SECONDS * (double)i, values[i],
                        (struct step_sink){check_order, &last});
    counter_pause(&counter, (struct step_sink){check_order, &last});
    counter_total_extend(&counter.total,
                         (struct span){1000, 1000 + STEP_SECONDS * (double)(length - 1)},
                         3 * STEP_SECONDS);
    counter.total.span = spans_extent(&counter.total.unknown);
    array_free(&counter.total.unknown);
    return counter.total;
}

TEST(a_dip_or_a_spike_of_any_length_changes_nothing)
{
    static const double factors[] = {0, 0.001, 0.5, 0.999999, 3};
    for (size_t length = 1; length < 40; length++) {
        for (size_t kind = 0; kind < COUNT_OF(factors); kind++) {
            double values[60];
            for (size_t i = 0; i < COUNT_OF(values); i++)
                values[i] = floor((4e12 + 1e5 * (double)i) *
                                  (i >= 10 && i < 10 + length ? factors[kind] : 1));
            struct counter_total total = count(LINK, values, COUNT_OF(values));
            assert_same(total.growth, 59e5);
            assert_true(total.estimated == 0 && total.doubtful == 0 && !span_exists(total.span));
        }
    }
}

TEST(a_fall_is_a_reset_only_if_the_counter_could_have_grown_so_far)
{
    struct counter_total reset = GROWTH(LINK, 9000, 9100, 9200, 100, 200, 300);
    assert_true(reset.growth == 500 && reset.resets == 1 && reset.estimated == 0);
    struct counter_total slip = GROWTH("node_cpu_seconds_total", 10.5, 10.5, 10.4, 10.4, 10.4);
    assert_true(slip.growth == 0 && slip.resets == 0);
    struct counter_total other_base = GROWTH(LINK, 9e9, 9e9 + 100, 4e9, 4e9 + 100, 4e9 + 200);
    assert_true(other_base.growth == 400 && other_base.resets == 0 && other_base.doubtful == 300);
    struct counter_total young = GROWTH(LINK, 300, 400, 100, 200, 300, 400, 500);
    assert_true(young.growth == 600 && young.resets == 1);
}

TEST(what_a_reset_hides_is_estimated_for_a_step_and_unknown_for_a_gap)
{
    struct counter_total step = GROWTH(LINK, 9000, 9100, 9200, 20, 120, 220);
    assert_true(step.growth == 500 && step.estimated == 80);
    struct counter_total gap = GROWTH(LINK, 9000, 9100, NAN, NAN, NAN, NAN, 200, 300);
    assert_true(gap.growth == 400 && gap.span.first == 1010 && gap.span.last == 1060);
}

TEST(false_zeros_at_the_ends_are_filled_in)
{
    struct counter_total total = GROWTH(LINK, 0, 0, 9e12, 9e12 + 100, 9e12 + 200, 9e12 + 300, 0);
    assert_true(total.growth == 600 && total.estimated == 300 && total.dropped == 3);
    assert_same(GROWTH("firn_disk_read_bytes_total", 0, 0, 9e9, 9e9 + 100, 9e9 + 200).growth,
                9e9 + 200);
}

TEST(a_burst_is_growth_and_an_error_before_a_reset_counts)
{
    assert_same(GROWTH(LINK, 50, 51, 52, 9e9, 9e9 + 1, 9e9 + 2).growth, 9e9 - 48);
    assert_same(GROWTH(ERRORS, 0, 0, 1, 0, 0, 0).growth, 1);
    assert_same(GROWTH(ERRORS, 2, 2, 0, 0, 0, 1, 1).growth, 1);
    assert_same(GROWTH(ERRORS, 2, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 2).growth, 0);
    assert_same(GROWTH(ERRORS, 2, 2, 3e15, 2, 2).growth, 0);
}

TEST(long_stretches_tell_a_reset_from_a_dip)
{
    double values[200] = {1, [199] = 1};
    assert_same(count(ERRORS, values, 200).growth, 1);
    for (size_t i = 0; i < 200; i++) /* a reset, and much later a burst up to the old course */
        values[i] = 1e7 * (double)i + (i < 10 ? 2e9 : i < 150 ? -9e7 : 3e9 - 9e7);
    assert_near(count(LINK, values, 200).growth, 199e7 + 3e9, 1);
    for (size_t i = 0; i < 200; i++) /* a disk that was unused */
        values[i] = i < 6 ? 0 : 2e10 + (double)i;
    assert_true(count(LINK, values, 200).growth == 2e10 + 199 &&
                count(LINK, values, 200).doubtful == 0);
    for (size_t i = 0; i < 200; i++) /* a meter that freezes */
        values[i] = 5e9 + 2e6 * (double)(i < 100 ? i : 100);
    assert_same(count("DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", values, 200).span.first, 2000);
}

TEST(rapl_wraps_without_loss)
{
    const char *rapl = "node_rapl_package_joules_total";
    struct counter_total intel = GROWTH(rapl, 259000, 261000, 1856.67115, 2856.67115);
    assert_near(intel.growth, 6000, 1e-6);
    assert_true(intel.resets == 0 && intel.estimated == 0);
    assert_near(GROWTH(rapl, 96000, 98000, 500, 2500).growth, 6000, 1e-6);
}

static span_list random_spans(bool *is_in, size_t count)
{
    span_list spans = {0};
    for (size_t i = 0; i < count; i++)
        if ((is_in[i] = next_random() % 2))
            spans_extend(&spans, (struct span){(double)i, (double)i + 1}, 0);
    return spans;
}

TEST(sets_of_spans_combine_as_sets_do)
{
    for (int round = 0; round < 1000; round++) {
        bool in_a[12], in_b[12];
        span_list a = random_spans(in_a, 12), b = random_spans(in_b, 12);
        span_list either = spans_copy(&a), both = spans_copy(&a);
        spans_unite(&either, &b);
        spans_intersect(&both, &b);
        spans_subtract(&a, &b, 0);
        for (size_t i = 0; i < 12; i++) {
            struct span second = {(double)i, (double)i + 1};
            assert_same(spans_seconds_in(&either, second), in_a[i] || in_b[i]);
            assert_same(spans_seconds_in(&both, second), in_a[i] && in_b[i]);
            assert_same(spans_seconds_in(&a, second), in_a[i] && !in_b[i]);
        }
        array_free(&a);
        array_free(&b);
        array_free(&either);
        array_free(&both);
    }
}

RUN_TESTS(cmocka_unit_test(a_dip_or_a_spike_of_any_length_changes_nothing),
          cmocka_unit_test(a_fall_is_a_reset_only_if_the_counter_could_have_grown_so_far),
          cmocka_unit_test(what_a_reset_hides_is_estimated_for_a_step_and_unknown_for_a_gap),
          cmocka_unit_test(false_zeros_at_the_ends_are_filled_in),
          cmocka_unit_test(a_burst_is_growth_and_an_error_before_a_reset_counts),
          cmocka_unit_test(long_stretches_tell_a_reset_from_a_dip),
          cmocka_unit_test(rapl_wraps_without_loss),
          cmocka_unit_test(sets_of_spans_combine_as_sets_do))
