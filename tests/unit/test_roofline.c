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
    return (struct point){
        .achieved = of_any_quality("achieved", between(1e7, 1e12)),
        .intensity = of_any_quality("intensity", between(0.01, 100)),
        .imbalance = of_any_quality("imbalance", between(1, 1.7)),
        .cores = (double)(1 + next_random() % 16),
        .single_precision = next_random() % 2,
        .level = CEILING_DRAM + (enum ceiling_kind)(next_random() % 4),
        .level_is_certain = next_random() % 2,
    };
}

TEST(the_envelope_is_the_lower_roof_and_no_better_than_its_inputs)
{
    for (int trial = 0; trial < TRIALS; trial++) {
        struct ceilings ceilings = random_ceilings();
        struct point point = random_point();
        struct placement at = roofline_place(&point, &ceilings, &default_thresholds);
        struct quantity peak = at.roofs[at.peak], bandwidth = at.roofs[at.level];
        assert_int_equal(at.attainable.quality,
                         fmin(fmin(peak.quality, bandwidth.quality), point.intensity.quality));
        assert_int_equal(at.attainable.reason == NULL, at.attainable.quality == QUALITY_MEASURED);
        assert_string_equal(at.attainable.lineage[2], "intensity");
        assert_true(point.level_is_certain ? at.level == point.level : at.level >= point.level);
        if (!quantity_known(at.attainable))
            continue;
        assert_true(at.attainable.value ==
                    fmin(peak.value, bandwidth.value * point.intensity.value));
        assert_near(peak.value / ceilings.core[at.peak].value, fmin(point.cores, 8), 1e-9);

        point.level_is_certain = true;
        double lower = roofline_place(&point, &ceilings, &default_thresholds).attainable.value;
        point.intensity.value *= 2;
        assert_false(roofline_place(&point, &ceilings, &default_thresholds).attainable.value <
                     lower);
    }
}

static const char *expected_regime(const struct point *point, const struct placement *at)
{
    double ridge = at->roofs[at->peak].value / at->roofs[at->level].value;
    if (quantity_known(point->imbalance) && point->imbalance.value >= 1.5)
        return REGIME_IMBALANCE;
    if (!quantity_known(point->achieved) || !quantity_known(at->attainable))
        return NULL;
    if (point->achieved.value < at->attainable.value / 2)
        return REGIME_LATENCY;
    return point->intensity.value < ridge ? REGIME_MEMORY : REGIME_COMPUTE;
}

TEST(regimes_are_tested_in_order_and_a_missing_one_has_a_reason)
{
    static const char *const regimes[] = {NULL, REGIME_IMBALANCE, REGIME_LATENCY, REGIME_MEMORY,
                                          REGIME_COMPUTE};
    int seen[COUNT_OF(regimes)] = {0};
    for (int trial = 0; trial < TRIALS; trial++) {
        struct ceilings ceilings = random_ceilings();
        struct point point = random_point();
        point.level_is_certain = true;
        struct placement at = roofline_place(&point, &ceilings, &default_thresholds);
        assert_true(text_equal(at.regime, expected_regime(&point, &at)));
        assert_true((at.regime == NULL) != (at.reason == NULL));
        seen[text_find(at.regime, regimes, COUNT_OF(regimes))]++;
    }
    for (size_t i = 0; i < COUNT_OF(regimes); i++)
        assert_true(seen[i] > TRIALS / 100);
}

TEST(a_point_above_its_own_roof_meets_the_next_and_is_not_latency_bound)
{
    struct ceilings ceilings = {.core = {{1e11}, {2e11}, {1e10}, {1e11}, {2e11}, {4e11}}};
    struct point point = {
        .achieved = quantity_measured("achieved", 1.5e9, UNIT_FLOP_RATE),
        .intensity = quantity_measured("intensity", 0.1, UNIT_FLOPS_PER_BYTE),
        .cores = 1,
        .level = CEILING_DRAM,
    };
    struct placement at = roofline_place(&point, &ceilings, &default_thresholds);
    assert_true(at.level == CEILING_L3 && at.attainable.value == 1e10);
    assert_string_equal(at.regime, REGIME_MEMORY);
    point.level = CEILING_L3;
    assert_string_equal(roofline_place(&point, &ceilings, &default_thresholds).regime,
                        REGIME_LATENCY);
}

RUN_TESTS(cmocka_unit_test(the_envelope_is_the_lower_roof_and_no_better_than_its_inputs),
          cmocka_unit_test(regimes_are_tested_in_order_and_a_missing_one_has_a_reason),
          cmocka_unit_test(a_point_above_its_own_roof_meets_the_next_and_is_not_latency_bound))
