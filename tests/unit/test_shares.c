/* Seconds, shares, callers and comparisons, from generated journals. */
#include "unit.h"

#include "analysis/compare/comparison.h"
#include "base/text.h"
#include "generated.h"

enum {
    TRIALS = 1000,
    MOST_THREADS = 6,
};

static struct generated job, other_job;

static const char *const functions[] = {"alpha", "beta", "left"};

/* What a job's samples add up to. */
struct tally {
    int64_t threads, cpu_ns;
    int64_t samples[COUNT_OF(functions)], ns[COUNT_OF(functions)][MOST_THREADS];
};

/* The timer weighs each sample by the CPU time since the last, so counts tell nothing of time. */
static struct tally generate_uneven_weights(void)
{
    struct tally tally = {random_count(2, MOST_THREADS)};
    int64_t seconds = random_count(2, 5);
    generated_begin(&job, 1);
    generated_begin_rank(&job, 0, "timer");
    for (int64_t second = 0; second < seconds; second++) {
        generated_bucket(&job, second * NS_PER_S, (second + 1) * NS_PER_S, 0);
        for (int64_t thread = 0; thread < tally.threads; thread++) {
            ADD(&job, RECORD_THREAD, thread, 1, 1 + thread);
            for (size_t i = 0; i < COUNT_OF(functions); i++) {
                int64_t count = random_count(20, 40), ns = count * random_count(1, 8) * PERIOD_NS;
                ADD(&job, RECORD_SAMPLES, samples, SUBJECT_MODULE,
                    offset_of(functions[i]) + second % 2, count, ns);
                tally.samples[i] += count;
                tally.ns[i][thread] += ns;
                tally.cpu_ns += ns;
            }
        }
    }
    generated_end_rank(&job, seconds * NS_PER_S, tally.cpu_ns);
    generated_analyse(&job);
    return tally;
}

TEST(time_shares_and_imbalance_follow_the_weights_of_samples)
{
    for (int trial = 0; trial < 100; trial++) {
        struct tally tally = generate_uneven_weights();
        assert_int_equal(job.run.manifest.degradations.count, 0);
        assert_same(job.analysis.accounting.coverage.value, 1);
        for (size_t i = 0; i < COUNT_OF(functions); i++) {
            const struct hotspot *hotspot = generated_hotspot(&job, functions[i]);
            double seconds = 0, busiest = 0;
            for (int64_t thread = 0; thread < tally.threads; thread++) {
                seconds += seconds_of(tally.ns[i][thread]);
                busiest = fmax(busiest, seconds_of(tally.ns[i][thread]));
            }
            assert_int_equal(hotspot->samples, tally.samples[i]);
            assert_int_equal(hotspot->team.threads, tally.threads);
            assert_same(hotspot->seconds.value, seconds);
            assert_same(hotspot->share.value, seconds / seconds_of(tally.cpu_ns));
            assert_same(hotspot->team.imbalance.value, busiest / seconds * (double)tally.threads);
        }
    }
}

TEST(a_function_is_shared_among_its_callers_as_its_stacks_fell)
{
    for (int trial = 0; trial < 100; trial++) {
        int64_t from_left = random_count(51, 99), in_beta = random_count(1000, 2000),
                in_left = random_count(100, 1000), all_ns = (in_beta + in_left) * PERIOD_NS;
        generated_begin(&job, 1);
        generated_begin_rank(&job, 0, "perf");
        generated_bucket(&job, 0, all_ns, 0);
        generated_samples(&job, "beta", in_beta);
        generated_samples(&job, "left", in_left);
        ADD(&job, RECORD_FRAME, frame, 0, SUBJECT_MODULE, offset_of("left"));
        ADD(&job, RECORD_FRAME, frame, 1, SUBJECT_MODULE, offset_of("beta"));
        ADD(&job, RECORD_FRAME, frame, 0, SUBJECT_MODULE, offset_of("right"));
        ADD(&job, RECORD_FRAME, frame, 3, SUBJECT_MODULE, offset_of("beta"));
        ADD(&job, RECORD_STACKS, stacks, .frame = 1, .count = 7);
        ADD(&job, RECORD_STACKS, stacks, .frame = 2, .count = from_left);
        ADD(&job, RECORD_STACKS, stacks, .frame = 4, .count = 100 - from_left);
        generated_end_rank(&job, all_ns, all_ns);
        generated_analyse(&job);

        const struct caller *callers = generated_hotspot(&job, "beta")->calls.callers.items;
        double share = (double)from_left / 100;
        assert_string_equal(callers[0].name, "left");
        assert_string_equal(callers[1].name, "right");
        assert_same(callers[0].share.value, share);
        assert_same(callers[1].share.value, 1 - share);
        assert_same(generated_hotspot(&job, "left")->calls.inclusive_share.value,
                    ((double)in_left + share * (double)in_beta) / (double)(in_left + in_beta));
    }
}

TEST(wall_time_splits_into_sampled_unsampled_and_off_cpu)
{
    generated_begin(&job, 1);
    generated_begin_rank(&job, 0, "perf");
    generated_bucket(&job, 0, 10 * NS_PER_S, 0);
    generated_samples(&job, "alpha", 2000);
    generated_end_rank(&job, 10 * NS_PER_S, 3 * NS_PER_S);
    generated_analyse(&job);
    assert_same(job.analysis.split.parts[PART_COMPUTE].share.value, 0.2);
    assert_same(job.analysis.split.parts[PART_UNSAMPLED].share.value, 0.1);
    assert_same(job.analysis.split.parts[PART_OFF_CPU].share.value, 0.7);
    assert_string_equal(job.analysis.findings.items->kind, "off-cpu");
    assert_contains(generated_hotspot(&job, "alpha")->share.reason, "cover only 66.7%");
}

struct draws {
    int64_t samples;
    double share;      /* of `alpha`; the rest is in `beta` */
    double lost_share; /* of alpha's samples */
    bool by_timer;     /* whose samples weigh a tick of 4 ms, give or take a period */
};

/* Each sample falls by chance. */
static void generate_draws(struct generated *generated, struct draws draws)
{
    int64_t counts[2] = {0}, ns[2] = {0}, lost = 0;
    for (int64_t i = 0; i < draws.samples; i++) {
        bool in_beta = random_real(0, 1) >= draws.share;
        if (!in_beta && random_real(0, 1) < draws.lost_share) {
            lost++;
            continue;
        }
        counts[in_beta]++;
        ns[in_beta] += PERIOD_NS * (draws.by_timer ? random_count(3, 5) : 1);
    }
    int64_t all_ns = ns[0] + ns[1] + lost * PERIOD_NS;
    generated_begin(generated, 1);
    generated_begin_rank(generated, 0, draws.by_timer ? "timer" : "perf");
    generated_bucket(generated, 0, all_ns, lost);
    for (int i = 0; i < 2; i++)
        ADD(generated, RECORD_SAMPLES, samples, SUBJECT_MODULE, offset_of(functions[i]), counts[i],
            ns[i]);
    generated_end_rank(generated, all_ns, all_ns);
    generated_analyse(generated);
}

/* The share of trials in which alpha's interval holds its true share. */
static double interval_coverage(struct draws draws)
{
    int covered = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        draws.share = random_real(0.1, 0.95);
        draws.samples = random_count(1000, 3000);
        generate_draws(&job, draws);
        struct interval interval = generated_hotspot(&job, "alpha")->share_interval;
        covered += interval.low <= draws.share && draws.share <= interval.high;
    }
    return (double)covered / TRIALS;
}

/* Three standard errors of a coverage of 95%. */
#define COVERAGE_SLACK (3 * sqrt(0.95 * 0.05 / TRIALS))

TEST(the_interval_of_a_share_holds_the_truth_19_times_in_20)
{
    assert_near(interval_coverage((struct draws){0}), 0.95, COVERAGE_SLACK);
    assert_near(interval_coverage((struct draws){.by_timer = true}), 0.95, COVERAGE_SLACK);
}

TEST(so_it_does_when_all_lost_samples_are_one_functions)
{
    assert_between(interval_coverage((struct draws){.lost_share = 0.3}), 0.95, 1);
}

struct changes {
    bool any, alphas_time, betas_time;
};

static struct changes compare_draws(struct draws base, struct draws new)
{
    struct run_comparison comparison;
    struct changes changes = {0};
    generate_draws(&job, base);
    generate_draws(&other_job, new);
    compare_runs(&comparison, (struct side){&job.analysis}, (struct side){&other_job.analysis});
    assert_int_equal(comparison.costs.count, 2);
    array_each (change, &comparison.costs) {
        changes.any |= change->share_changed || change->time_changed;
        *(text_equal(change->name, "alpha") ? &changes.alphas_time : &changes.betas_time) =
            change->time_changed;
    }
    run_comparison_free(&comparison);
    return changes;
}

TEST(equal_runs_differ_in_at_most_1_of_100_comparisons)
{
    int alarms = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        struct draws draws = {random_count(300, 1500), random_real(0.2, 0.8)};
        alarms += compare_draws(draws, draws).any;
    }
    assert_between(alarms, 0, TRIALS * 0.01);
}

TEST(only_the_function_that_is_a_fifth_slower_is_named)
{
    for (int trial = 0; trial < 100; trial++) {
        struct changes changes =
            compare_draws((struct draws){10000, 0.3}, (struct draws){10600, 0.36 / 1.06});
        assert_true(changes.alphas_time && !changes.betas_time);
    }
}

RUN_TESTS(cmocka_unit_test(time_shares_and_imbalance_follow_the_weights_of_samples),
          cmocka_unit_test(a_function_is_shared_among_its_callers_as_its_stacks_fell),
          cmocka_unit_test(wall_time_splits_into_sampled_unsampled_and_off_cpu),
          cmocka_unit_test(the_interval_of_a_share_holds_the_truth_19_times_in_20),
          cmocka_unit_test(so_it_does_when_all_lost_samples_are_one_functions),
          cmocka_unit_test(equal_runs_differ_in_at_most_1_of_100_comparisons),
          cmocka_unit_test(only_the_function_that_is_a_fifth_slower_is_named))
