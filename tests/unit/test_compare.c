/* What a comparison concludes, from runs that are built row by row and findings that are given. */
#include "unit.h"

#include "analysis/compare/comparison.h"
#include "base/clock.h"
#include "base/text.h"

static struct run runs[SIDES];
static struct analysis analyses[SIDES];
static struct run_comparison comparison;

/* Each run has one rank with one bucket. */
static void begin_runs(int64_t base_seconds, int64_t new_seconds)
{
    run_comparison_free(&comparison);
    for (int side = 0; side < SIDES; side++) {
        int64_t seconds = side == BASE ? base_seconds : new_seconds;
        analysis_free(&analyses[side]);
        run_free(&runs[side]);
        analyses[side] = (struct analysis){0};
        runs[side] =
            (struct run){.manifest = {.name = "run",
                                      .machine.architecture = "x86_64",
                                      .ending = {.seen = true, .wall_seconds = (double)seconds},
                                      .thresholds = default_thresholds}};
        struct pivot *pivot = &runs[side].pivot;
        *array_push(&pivot->metrics) = (struct metric_row){0, METRIC_CPU_TIME, "ns"};
        *array_push(&pivot->ranks) =
            (struct rank_row){0, "node", .ended = 1, .wall_ns = seconds * NS_PER_S};
        *array_push(&pivot->collectors) = (struct collector_row){0, "perf", NS_PER_MS};
        *array_push(&pivot->buckets) = (struct bucket_row){0, 0, 0, seconds * NS_PER_S};
    }
}

/* The function, its module and its one location all have the id that is returned, in both runs. */
static int32_t add_function(const char *module_kind, const char *name)
{
    int32_t id = (int32_t)runs[BASE].pivot.functions.count;
    for (int side = 0; side < SIDES; side++) {
        struct pivot *pivot = &runs[side].pivot;
        *array_push(&pivot->modules) = (struct module_row){id, module_kind, "/opt/app"};
        *array_push(&pivot->functions) =
            (struct function_row){id, id, name, .resolution = RESOLUTION_SYMBOL, .size = 64};
        *array_push(&pivot->locations) = (struct location_row){id, id, .loop = NO_ROW};
    }
    return id;
}

static void add_samples(int side, int32_t function, int32_t thread, int64_t count, int64_t ms)
{
    struct pivot *pivot = &runs[side].pivot;
    for (int64_t id = (int64_t)pivot->tracks.count; id <= thread; id++)
        *array_push(&pivot->tracks) = (struct track_row){id, 0, TRACK_THREAD, 1, id + 1};
    *array_push(&pivot->samples) =
        (struct sample_row){0, thread, 0, NO_ROW, function, 0, count, ms * NS_PER_MS};
}

static void add_work(const char *name, int64_t base_ms, int64_t new_ms)
{
    int32_t function = add_function(KIND_FILE, name);
    add_samples(BASE, function, 0, base_ms, base_ms);
    add_samples(NEW, function, 0, new_ms, new_ms);
}

/* Leaves both runs without findings. */
static void analyse_runs(void)
{
    for (int side = 0; side < SIDES; side++) {
        analyse(&analyses[side], &runs[side]);
        analyses[side].findings.count = analyses[side].all_findings.count = 0;
    }
}

static void add_finding(int side, const char *kind, const char *cause, const char *function,
                        double low, double high)
{
    struct analysis *analysis = &analyses[side];
    *array_push(&analysis->all_findings) = (struct finding){
        kind, .cause = cause, .place.function = function, .expected_seconds = {low, high}};
    array_free(&analysis->findings);
    analysis->findings = foremost_findings(&analysis->all_findings);
}

static void lose_to_other_jobs(int side, const char *function, double seconds)
{
    analyses[side].states.are_known = true;
    analyses[side].neighbours.behind[TAKER_OTHERS].held_seconds = seconds;
    add_finding(side, "off-cpu", "busy-node", function, 0.65 * seconds, 1.25 * seconds);
}

static void compare(void)
{
    run_comparison_free(&comparison);
    compare_runs(&comparison, (struct side){&analyses[BASE]}, (struct side){&analyses[NEW]});
}

static const char *fate_of(const char *cause)
{
    array_each (row, &comparison.advice.findings)
        if (text_equal(row->finding->cause, cause))
            return row->fate;
    return "not listed";
}

TEST(a_function_with_nearly_all_the_time_is_named_though_it_keeps_its_share)
{
    begin_runs(10, 2);
    add_work("sweep", 9700, 1930);
    add_work("fill", 300, 70);
    analyse_runs();
    compare();
    assert_contains(comparison.costs_text, "`sweep` changes most");
}

TEST(a_cause_is_common_to_all_only_if_no_finding_is_gone)
{
    begin_runs(10, 5);
    add_work("sweep", 6000, 3000);
    add_work("fill", 4000, 2000);
    analyse_runs();
    lose_to_other_jobs(BASE, "sweep", 1);
    compare();
    assert_contains(comparison.costs_text, "common to all");
    add_finding(BASE, "hotspot", "unoptimised-build", "sweep", 4, 8);
    compare();
    assert_contains(comparison.costs_text, "`sweep` changes most");
}

TEST(other_jobs_count_neither_for_the_expected_gain_nor_for_the_obtained_one)
{
    begin_runs(12, 5);
    add_work("sweep", 4000, 1000);
    analyse_runs();
    lose_to_other_jobs(BASE, "sweep", 8);
    lose_to_other_jobs(NEW, "fill", 4);
    compare();
    assert_string_equal(fate_of("busy-node"), FATE_SMALLER);
    assert_same(comparison.advice.expected_seconds.high, 0);
    assert_contains(comparison.advice.text, "Only busy-node expected a gain");

    add_finding(BASE, REGIME_MEMORY, "strided-access", "sweep", 2, 4);
    compare();
    assert_same(comparison.advice.expected_seconds.low, 2);
    assert_same(comparison.advice.expected_seconds.high, 4);
    assert_same(comparison.advice.obtained_seconds, 7);
    assert_contains(comparison.advice.text,
                    "gained 3.00 s without the time lost to other jobs, within that range");
}

TEST(a_range_that_other_jobs_may_have_inflated_is_missed_only_by_far)
{
    for (int64_t new_seconds = 2; new_seconds <= 5; new_seconds += 3) {
        begin_runs(12, new_seconds);
        add_work("load", 6000, 1000 * new_seconds);
        analyse_runs();
        lose_to_other_jobs(BASE, "load", 6);
        add_finding(BASE, "input", "input-stall", "load", 5, 9);
        compare();
        assert_contains(comparison.advice.text,
                        new_seconds == 2 ? "may have inflated that range" : "below that range");
    }
}

TEST(a_cause_of_the_whole_job_is_not_gone_when_it_moves_to_another_function)
{
    begin_runs(10, 6);
    add_work("sweep", 9000, 5000);
    analyse_runs();
    add_finding(BASE, REGIME_IMBALANCE, "rank-imbalance", "sweep", 3, 6);
    add_finding(NEW, REGIME_IMBALANCE, "rank-imbalance", "fill", 1, 2);
    add_finding(BASE, "input", "input-stall", "sweep", 0.5, 1);
    add_finding(NEW, "input", "input-stall", "fill", 1, 2);
    compare();
    assert_string_equal(fate_of("rank-imbalance"), FATE_SMALLER);
    assert_string_equal(fate_of("input-stall"), FATE_REMAINS);
}

TEST(a_finding_is_not_gone_when_costlier_ones_push_it_out_of_the_report)
{
    begin_runs(10, 20);
    add_work("sweep", 9000, 9000);
    analyse_runs();
    add_finding(BASE, REGIME_COMPUTE, "divides", "sweep", 1, 2);
    for (int i = 0; i < 5; i++)
        add_finding(NEW, "off-cpu", "sleep", "poll", 2, 3);
    add_finding(NEW, REGIME_COMPUTE, "divides", "sweep", 1, 2);
    compare();
    assert_same((double)analyses[NEW].findings.count, 5);
    assert_string_equal(fate_of("divides"), FATE_REMAINS);
}

/* The imbalance is cured, and the loop's finding is left with half its gain, or with none. */
static void cure_imbalance(int64_t loop_ms, double gain_left)
{
    begin_runs(8, 4);
    add_work("sweep.isra.0", 4000, loop_ms);
    analyse_runs();
    add_finding(BASE, REGIME_IMBALANCE, "rank-imbalance", "sweep.isra.0", 3, 5);
    add_finding(BASE, REGIME_COMPUTE, "divides", "sweep.isra.0", 2, 4);
    add_finding(NEW, REGIME_COMPUTE, "divides", "sweep.isra.0", gain_left / 2, gain_left);
    compare();
    assert_string_equal(fate_of("rank-imbalance"), FATE_GONE);
}

TEST(a_finding_on_code_remains_while_the_code_takes_as_long)
{
    for (int gain_left = 0; gain_left <= 2; gain_left += 2) {
        cure_imbalance(3900, gain_left);
        assert_string_equal(fate_of("divides"), FATE_REMAINS);
        assert_same(comparison.advice.expected_seconds.low, 3);
        assert_contains(comparison.advice.text, "within that range");
    }
    cure_imbalance(2000, 2);
    assert_string_equal(fate_of("divides"), FATE_SMALLER);
}

/* Python's samples are few and heavy. */
static const struct cost_change *compare_python(int64_t base_samples, int64_t new_samples)
{
    const int64_t ms_each = 30;
    begin_runs(2, 2);
    add_work("train", 1000, 1000);
    int32_t function = add_function(KIND_PYTHON, "count_bytes");
    add_samples(BASE, function, 0, base_samples, ms_each * base_samples);
    add_samples(NEW, function, 0, new_samples, ms_each * new_samples);
    analyse_runs();
    compare();
    assert_string_equal(comparison.costs.items->name, "count_bytes");
    return comparison.costs.items;
}

TEST(a_python_function_that_a_report_names_is_compared_by_its_few_samples)
{
    assert_true(compare_python(25, 1)->time_changed);
    const struct cost_change *by_chance = compare_python(12, 20);
    assert_false(by_chance->time_changed || by_chance->share_changed);
}

/* The base keeps two threads busy, and the new run one. */
static void leave_one_busy(bool has_second_thread)
{
    begin_runs(4, 2);
    add_work("train", 2000, 1900);
    int32_t load = add_function(KIND_FILE, "load");
    add_samples(BASE, load, 1, 3900, 3900);
    add_samples(NEW, load, has_second_thread, 50, 50);
    analyse_runs();
    add_finding(BASE, "python", "interpreter", "load", 1, 3);
}

static void add_living_threads(int side, int32_t count)
{
    analyses[side].states.are_known = true;
    for (int32_t track = 0; track < count; track++)
        *array_push(&analyses[side].states.of_kind[STATE_BLOCKED]) = (struct state_sample){track};
}

TEST(a_thread_that_a_cure_leaves_idle_is_no_change_in_the_number_of_threads)
{
    for (int has_states = 0; has_states <= 1; has_states++) {
        for (int has_second_thread = 0; has_second_thread <= 1; has_second_thread++) {
            leave_one_busy(has_second_thread);
            if (has_states) {
                add_living_threads(BASE, 2);
                add_living_threads(NEW, 1 + has_second_thread);
            }
            compare();
            if (has_second_thread) {
                assert_null(comparison.scaling.text);
                assert_contains(comparison.advice.text, "within that range");
            } else {
                assert_contains(comparison.scaling.text, "From 2 threads to 1 thread");
            }
        }
    }
}

RUN_TESTS(cmocka_unit_test(a_function_with_nearly_all_the_time_is_named_though_it_keeps_its_share),
          cmocka_unit_test(a_cause_is_common_to_all_only_if_no_finding_is_gone),
          cmocka_unit_test(other_jobs_count_neither_for_the_expected_gain_nor_for_the_obtained_one),
          cmocka_unit_test(a_range_that_other_jobs_may_have_inflated_is_missed_only_by_far),
          cmocka_unit_test(a_cause_of_the_whole_job_is_not_gone_when_it_moves_to_another_function),
          cmocka_unit_test(a_finding_is_not_gone_when_costlier_ones_push_it_out_of_the_report),
          cmocka_unit_test(a_finding_on_code_remains_while_the_code_takes_as_long),
          cmocka_unit_test(a_python_function_that_a_report_names_is_compared_by_its_few_samples),
          cmocka_unit_test(a_thread_that_a_cure_leaves_idle_is_no_change_in_the_number_of_threads))
