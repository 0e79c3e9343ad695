/* FLOPs from hardware events, from register samples and from the counted copy, on generated
 * journals. */
#include "unit.h"

#include "base/text.h"
#include "generated.h"

enum {
    TRIALS = 500
};

static struct generated job;

TEST(events_are_weighted_scaled_to_the_whole_time_and_shared_out)
{
    for (int trial = 0; trial < 100; trial++) {
        int64_t scalar = random_count(1, 1000) * 1000000, vector = random_count(1, 1000) * 1000000,
                in_alpha = random_count(30, 970), counting_ms = random_count(100, 1000);
        generated_begin(&job, 1);
        generated_begin_rank(&job, 0, "perf");
        ADD(&job, RECORD_WORK_EVENT, work_event, "scalar", WORK_DOUBLE, "", .weight = 1);
        ADD(&job, RECORD_WORK_EVENT, work_event, "vector", WORK_DOUBLE, "", .weight = 4);
        generated_bucket(&job, 0, NS_PER_S, 0);
        generated_samples(&job, "alpha", 250);
        generated_samples(&job, "beta", 750);
        ADD(&job, RECORD_WORK_SAMPLES, work_samples, 0, SUBJECT_MODULE, offset_of("beta"), 500);
        ADD(&job, RECORD_WORK_SAMPLES, work_samples, 1, SUBJECT_MODULE, offset_of("alpha"),
            in_alpha);
        ADD(&job, RECORD_WORK_SAMPLES, work_samples, 1, SUBJECT_MODULE, offset_of("beta"),
            1000 - in_alpha);
        ADD(&job, RECORD_WORK_TOTAL, work_total, 0, scalar, NS_PER_S, NS_PER_S);
        ADD(&job, RECORD_WORK_TOTAL, work_total, 1, vector / 1000 * counting_ms,
            counting_ms * NS_PER_MS, NS_PER_S);
        generated_end_rank(&job, NS_PER_S, NS_PER_S);
        generated_analyse(&job);

        const struct roofline_point *alpha = generated_point(&job, "alpha");
        double flops = 4 * (double)vector * (double)in_alpha / 1000;
        assert_same(job.analysis.roofline.total_flops.value, (double)(scalar + 4 * vector));
        assert_same(alpha->flops.value, flops);
        assert_same(alpha->achieved.value, flops / 0.25);
        assert_int_equal(alpha->flops.quality,
                         counting_ms < 800 ? QUALITY_ESTIMATED : QUALITY_MEASURED);
    }
}

TEST(events_that_count_nothing_give_no_flops)
{
    generated_begin(&job, 1);
    generated_begin_rank(&job, 0, "perf");
    ADD(&job, RECORD_WORK_EVENT, work_event, "FP_SPEC", WORK_FLOPS, "", 1, 1000);
    generated_bucket(&job, 0, NS_PER_S, 0);
    generated_samples(&job, "alpha", 1000);
    ADD(&job, RECORD_WORK_TOTAL, work_total, 0, 0, NS_PER_S, NS_PER_S);
    generated_end_rank(&job, NS_PER_S, NS_PER_S);
    generated_analyse(&job);
    assert_int_equal(job.analysis.roofline.total_flops.quality, QUALITY_UNAVAILABLE);
    assert_contains(job.analysis.roofline.total_flops.reason, "counted nothing");
    assert_contains(generated_point(&job, "alpha")->flops.reason, "counted nothing");
}

/* DWARF's numbers of the registers that `triad` uses. */
enum {
    RAX,
    RDX,
    RCX,
    RSI = 4,
    RDI,
};

/* Two seconds of `triad`, which makes an iteration in so many nanoseconds while no interrupt holds
 * it up. Between two samples its pace is off by up to `jitter`. Returns its FLOPs. */
static double generate_triad(int64_t iteration_ns, int64_t interrupt_ns, double jitter)
{
    const int64_t samples = 2000, trips = 20000000, offset = offset_of("triad");
    generated_begin(&job, 1);
    generated_begin_rank(&job, 0, "perf");
    ADD(&job, RECORD_INTERRUPT, interrupt, interrupt_ns);
    generated_bucket(&job, 0, samples * PERIOD_NS, 0);
    generated_samples(&job, "triad", samples);
    for (int i = 0; i < 400; i++) {
        int64_t working_ns =
                    random_count(20000 / iteration_ns, 350000 / iteration_ns) * iteration_ns,
                made = llround((double)working_ns / (double)iteration_ns *
                               random_real(1 - jitter, 1 + jitter));
        uint64_t first = (uint64_t)random_count(0, trips - 1),
                 second = (first + (uint64_t)made) % (uint64_t)trips;
        ADD(&job, RECORD_RAW_PAIR, raw_pair,
            {PAIR_UNIT_WEIGHT,
             working_ns + interrupt_ns,
             {{SUBJECT_MODULE, offset}, {SUBJECT_MODULE, offset}}},
            {[RAX] = 16 * first,
             [RCX] = 16 * (uint64_t)trips,
             [RDX] = 1L << 32,
             [RSI] = 2L << 32,
             [RDI] = 3L << 32},
            {[RAX] = 16 * (first ^ second)});
    }
    generated_end_rank(&job, samples * PERIOD_NS, samples * PERIOD_NS);
    generated_analyse(&job);
    /* For each sample, the stack clock interrupts 0.1 times, and the second clock 0.25 times. */
    double working_ns = (double)samples * ((double)PERIOD_NS - 1.35 * (double)interrupt_ns);
    return 4 * working_ns / (double)iteration_ns;
}

static void need_x86_64(void)
{
#ifndef __x86_64__
    skip();
#endif
}

TEST(registers_give_a_steady_loop_its_exact_flops)
{
    need_x86_64();
    int refused = 0;
    for (int trial = 0; trial < 200; trial++) {
        double flops = generate_triad(random_count(1, 8), random_count(2000, 40000), 0);
        const struct roofline_point *triad = generated_point(&job, "triad");
        assert_same(triad->intensity.value, 1.0 / 12);
        assert_near((double)triad->loop->footprint_bytes, 930e6, 30e6);
        if (quantity_known(triad->flops)) {
            assert_same(triad->flops.value, flops);
            assert_same(triad->achieved.value, flops / 2);
        } else { /* samples have crowded near the sweep's end by chance */
            assert_contains(triad->flops.reason, "some of its sweeps");
            refused++;
        }
    }
    assert_between(refused, 0, 2);
}

TEST(registers_give_an_unsteady_loop_its_flops_within_10_percent_or_none)
{
    need_x86_64();
    int rated = 0;
    double sum = 0;
    for (int trial = 0; trial < 200; trial++) {
        double flops = generate_triad(2, 10000, trial / 200.0);
        struct quantity said = generated_point(&job, "triad")->flops;
        assert_true(quantity_known(said) || trial > 100);
        if (quantity_known(said)) {
            assert_near(said.value / flops, 1, 0.1);
            sum += said.value / flops;
            rated++;
        }
    }
    assert_near(sum / rated, 1, 0.005);
}

/* A program that calls `alpha` and `beta` in turn, and the counted copy that visits it. */
struct program {
    int64_t calls, call_ns;
    double spread;   /* how much a call of alpha differs from their mean */
    double slowdown; /* of the copy */
    bool is_anchored;
};

#define FLOPS_PER_NS 2
#define WINDOW_GAP_NS (12 * NS_PER_MS)

/* The state of the counting library and of the sampler, as the program goes on. */
struct watch {
    struct program program;
    int64_t now_ns, next_window_ns, last_window_ns;
    int64_t samples[2];
    int64_t calls_to_next, calls, seen; /* the first is 0 until a window has met the anchor */
};

static void add_counts(bool in_alpha, double flops, double added_ns)
{
    ADD(&job, RECORD_COUNTS, counts, SUBJECT_MODULE, offset_of(in_alpha ? "alpha" : "beta"),
        {.instructions = llround(flops),
         .flops_double = llround(flops),
         .bytes = llround(8 * flops),
         .added_cycles = llround(3 * added_ns)});
}

static void open_window(struct watch *watch, bool in_alpha, double flops_per_ns)
{
    int64_t stands_for = watch->next_window_ns - watch->last_window_ns;
    double working_ns = WINDOW_LENGTH_NS / watch->program.slowdown;
    ADD(&job, RECORD_EPISODE, episode, -1, 0, {WINDOW_LENGTH_NS, stands_for});
    add_counts(in_alpha, flops_per_ns * working_ns, WINDOW_LENGTH_NS - working_ns);
    if (in_alpha && watch->calls_to_next)
        watch->seen += llround(flops_per_ns * working_ns * (double)stands_for / WINDOW_LENGTH_NS);
    else if (in_alpha && watch->program.is_anchored)
        watch->calls_to_next = 3;
    watch->last_window_ns = watch->next_window_ns;
    watch->next_window_ns += random_count(WINDOW_GAP_NS / 2, WINDOW_GAP_NS * 3 / 2);
}

static void spend(struct watch *watch, bool in_alpha, int64_t ns, double flops)
{
    watch->samples[in_alpha] += (watch->now_ns + ns) / PERIOD_NS - watch->now_ns / PERIOD_NS;
    for (watch->now_ns += ns; watch->next_window_ns < watch->now_ns;)
        open_window(watch, in_alpha, flops / (double)ns);
}

/* Returns alpha's FLOPs. */
static double generate_counted(struct program program)
{
    struct watch watch = {program, .next_window_ns = random_count(1, WINDOW_GAP_NS)};
    double truth = 0;
    generated_begin(&job, 1);
    generated_begin_rank(&job, 0, "perf");
    for (int64_t call = 0; call < program.calls; call++) {
        double flops = FLOPS_PER_NS * (double)program.call_ns *
                       random_real(1 - program.spread, 1 + program.spread);
        if (watch.calls_to_next && ++watch.calls == watch.calls_to_next) {
            ADD(&job, RECORD_EPISODE, episode, SUBJECT_MODULE, offset_of("alpha"),
                {program.call_ns, watch.calls, .seen = watch.seen});
            add_counts(true, flops, 0);
            watch.calls = watch.seen = 0;
            watch.calls_to_next = random_count(8, 24);
        }
        spend(&watch, true, program.call_ns, flops);
        spend(&watch, false, random_count(1, program.call_ns), 1000);
        truth += flops;
    }
    generated_bucket(&job, 0, watch.now_ns, 0);
    generated_samples(&job, "alpha", watch.samples[true]);
    generated_samples(&job, "beta", watch.samples[false]);
    generated_end_rank(&job, watch.now_ns, watch.now_ns);
    generated_analyse(&job);
    return truth;
}

/* Of the runs of one program that got a range. */
struct score {
    double runs, points;
    double coverage, rate_coverage; /* the shares whose ranges hold the truth */
    double mean_ratio, mean_width;  /* of the estimate, and of its range, over the truth */
};

static struct score try_counting(struct program program, const char *method)
{
    struct score sum = {0};
    for (int trial = 0; trial < TRIALS; trial++) {
        double truth = generate_counted(program),
               rate = truth / seconds_of(program.calls * program.call_ns);
        const struct roofline_point *alpha = generated_point(&job, "alpha");
        struct interval flops = alpha->counted.flops, rates = alpha->counted.achieved;
        if (!text_equal(alpha->counted.method, method))
            continue;
        sum.runs++;
        sum.points += quantity_known(alpha->flops);
        sum.coverage += flops.low <= truth && truth <= flops.high;
        sum.rate_coverage += rates.low <= rate && rate <= rates.high;
        sum.mean_ratio += quantity_or_zero(alpha->flops) / truth;
        sum.mean_width += (flops.high - flops.low) / truth;
    }
    return (struct score){sum.runs,
                          sum.points,
                          sum.coverage / sum.runs,
                          sum.rate_coverage / sum.runs,
                          sum.mean_ratio / sum.points,
                          sum.mean_width / sum.runs};
}

/* A range could hold the truth by being wide, or by being seldom given. */
static void assert_ranges_hold(struct score score, double widest)
{
    assert_between(score.runs, 0.9 * TRIALS, TRIALS);
    assert_between(score.coverage, 0.95, 1);
    assert_between(score.rate_coverage, 0.95, 1);
    assert_between(score.mean_width, 0, widest);
}

TEST(windows_are_unbiased_and_their_range_holds_the_truth_19_times_in_20)
{
    struct score steady =
        try_counting((struct program){600, 2 * NS_PER_MS, .spread = 0.1, 1}, METHOD_WINDOWS);
    assert_near(steady.mean_ratio, 1, 0.002);
    assert_ranges_hold(steady, 0.35);
    struct score brief =
        try_counting((struct program){100, 2 * NS_PER_MS, .spread = 1, 1}, METHOD_WINDOWS);
    assert_ranges_hold(brief, 1.2);
}

TEST(the_range_of_windows_allows_for_a_slow_copy)
{
    struct score slow = try_counting(
        (struct program){600, 2 * NS_PER_MS, .spread = 0.1, .slowdown = 1.3}, METHOD_WINDOWS);
    assert_near(slow.mean_ratio, 1 / 1.3, 0.002);
    assert_ranges_hold(slow, 0.75);
}

TEST(whole_calls_are_unbiased_however_slow_the_copy_and_their_range_holds)
{
    struct program program = {1000, 2 * NS_PER_MS, 0.1, .slowdown = 3, .is_anchored = true};
    struct score steady = try_counting(program, METHOD_ANCHORED);
    assert_near(steady.mean_ratio, 1, 0.003);
    assert_ranges_hold(steady, 0.08);
    program.spread = 1;
    struct score uneven = try_counting(program, METHOD_ANCHORED);
    assert_near(uneven.mean_ratio, 1, 0.01);
    assert_ranges_hold(uneven, 0.4);
}

RUN_TESTS(cmocka_unit_test(events_that_count_nothing_give_no_flops),
          cmocka_unit_test(events_are_weighted_scaled_to_the_whole_time_and_shared_out),
          cmocka_unit_test(registers_give_a_steady_loop_its_exact_flops),
          cmocka_unit_test(registers_give_an_unsteady_loop_its_flops_within_10_percent_or_none),
          cmocka_unit_test(windows_are_unbiased_and_their_range_holds_the_truth_19_times_in_20),
          cmocka_unit_test(the_range_of_windows_allows_for_a_slow_copy),
          cmocka_unit_test(whole_calls_are_unbiased_however_slow_the_copy_and_their_range_holds))
