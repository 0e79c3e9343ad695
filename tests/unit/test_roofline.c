#include "unit.h"

#include "analysis/roofline/roofline.h"
#include "base/text.h"

enum {
    TRIALS = 20000
};

static double between(double low, double high)
{
    return low * pow(high / low, (double)(next_random() % 100000) / 100000);
}

/* Mostly measured, sometimes estimated, now and then unavailable. */
static struct quantity of_any_quality(const char *name, double value)
{
    uint64_t draw = next_random() % 8;
    return draw == 0 ? quantity_unavailable(name, UNIT_RATIO, "lacking")
                     : quantity_doubt(quantity_measured(name, value, UNIT_RATIO),
                                      draw < 3 ? "a guess" : NULL);
}

static struct ceilings random_ceilings(void)
{
    struct ceilings ceilings;
    double bandwidth = between(1e9, 5e10);
    for (enum ceiling_kind kind = 0; kind < CEILING_COUNT; kind++) {
        double value = kind < CEILING_DRAM ? between(1e9, 2e11) : (bandwidth *= between(1, 4));
        uint64_t draw = next_random() % 16;
        ceilings.core[kind] = (struct ceiling){draw ? value : 0, draw < 3 ? "doubtful" : NULL};
        ceilings.allocation[kind] = ceilings.core[kind];
        ceilings.allocation[kind].value *= 8;
    }
    return ceilings;
}

static struct point random_point(void)
{
    struct point point = {
        .achieved = of_any_quality("achieved", between(1e7, 1e12)),
        .intensity = of_any_quality("intensity", between(0.01, 100)),
        .imbalance = of_any_quality("imbalance", between(1, 1.7)),
        .cores = (double)(1 + next_random() % 16),
        .single_precision = next_random() % 2,
        .knows_levels = next_random() % 4,
        .level_shares[CEILING_L1] = 1,
    };
    for (enum ceiling_kind level = CEILING_L2; level >= CEILING_DRAM && next_random() % 4; level--)
        point.level_shares[level] = point.level_shares[level + 1] * between(0.2, 1);
    return point;
}

TEST(no_point_lies_above_the_roof_that_it_is_judged_by)
{
    for (int trial = 0; trial < TRIALS; trial++) {
        struct ceilings ceilings = random_ceilings();
        struct point point = random_point();
        struct placement at = roofline_place(&point, &ceilings, &default_thresholds);
        struct quantity peak = at.roofs[at.peak], bandwidth = at.roofs[at.level];
        assert_int_equal(at.attainable.reason == NULL, at.attainable.quality == QUALITY_MEASURED);
        if (!quantity_known(at.attainable))
            continue;
        assert_int_equal(at.attainable.quality,
                         fmin(fmin(peak.quality, bandwidth.quality), at.level_intensity.quality));
        assert_near(at.attainable.value /
                        fmin(peak.value, bandwidth.value * at.level_intensity.value),
                    1, 1e-9);
        assert_false(point.achieved.value > at.attainable.value);
        double raised = peak.value / ceilings.core[at.peak].value / fmin(point.cores, 8);
        assert_true(raised > 1 - 1e-9 && raised < 1.34);
    }
}

static const char *expected_regime(const struct point *point, const struct placement *at)
{
    if (quantity_known(point->imbalance) && point->imbalance.value >= 1.5)
        return REGIME_IMBALANCE;
    if (!quantity_known(point->achieved) || !quantity_known(at->attainable))
        return NULL;
    if (point->achieved.value < at->attainable.value / 2)
        return point->knows_levels ? REGIME_LATENCY : NULL;
    return at->attainable.value < at->roofs[at->peak].value ? REGIME_MEMORY : REGIME_COMPUTE;
}

TEST(regimes_are_tested_in_order_and_a_missing_one_has_a_reason)
{
    static const char *const regimes[] = {NULL, REGIME_IMBALANCE, REGIME_LATENCY, REGIME_MEMORY,
                                          REGIME_COMPUTE};
    int seen[COUNT_OF(regimes)] = {0};
    for (int trial = 0; trial < TRIALS; trial++) {
        struct ceilings ceilings = random_ceilings();
        struct point point = random_point();
        struct placement at = roofline_place(&point, &ceilings, &default_thresholds);
        assert_true(text_equal(at.regime, expected_regime(&point, &at)));
        assert_true((at.regime == NULL) != (at.reason == NULL));
        seen[text_find(at.regime, regimes, COUNT_OF(regimes))]++;
    }
    for (size_t i = 0; i < COUNT_OF(regimes); i++)
        assert_true(seen[i] > TRIALS / 100);
}

/* Of a stencil's 40 bytes, 16 come from DRAM, at so many bytes a second. */
static struct placement place_stencil(double dram_rate, bool knows_levels)
{
    struct ceilings ceilings = {.core = {{1e11}, {2e11}, {1e10}, {3e10}, {8e10}, {4e11}}};
    struct point point = {
        .achieved = quantity_measured("achieved", dram_rate / 4, UNIT_FLOP_RATE),
        .intensity = quantity_measured("intensity", 0.1, UNIT_FLOPS_PER_BYTE),
        .cores = 1,
        .knows_levels = knows_levels,
        .level_shares = {[CEILING_DRAM] = 0.4, 0.4, 0.8, 1},
    };
    return roofline_place(&point, &ceilings, &default_thresholds);
}

TEST(a_point_is_judged_by_the_bytes_that_come_from_its_tightest_level)
{
    struct placement at = place_stencil(9e9, true);
    assert_true(at.level == CEILING_DRAM);
    assert_near(at.attainable.value, 2.5e9, 1);
    assert_near(at.level_rate.value, 9e9, 1);
    assert_string_equal(at.regime, REGIME_MEMORY);
    assert_string_equal(place_stencil(4e9, true).regime, REGIME_LATENCY);

    at = place_stencil(1.2e10, true); /* reads alone may beat a triad */
    assert_true(at.level == CEILING_DRAM && at.roofs[CEILING_DRAM].quality == QUALITY_ESTIMATED);
    assert_near(at.attainable.value, 3e9, 1);
    assert_true(place_stencil(2e10, true).level == CEILING_L3);
    assert_null(place_stencil(9e9, false).regime);
}

RUN_TESTS(cmocka_unit_test(no_point_lies_above_the_roof_that_it_is_judged_by),
          cmocka_unit_test(regimes_are_tested_in_order_and_a_missing_one_has_a_reason),
          cmocka_unit_test(a_point_is_judged_by_the_bytes_that_come_from_its_tightest_level))
