/* Parts of generated runs, whose truth is known: phases, ranges of time and ranks. */
#include "unit.h"

#include "base/text.h"
#include "generated.h"

#define BUCKET_NS (250 * NS_PER_MS)
enum {
    LIBRARY_MODULE = 1,
    /* The numbers of the phases in each journal. */
    STEP = 1,
    FORWARD,
    BACKWARD,
};

static struct generated job;

static void select_part(struct selection selection)
{
    struct error err = {""};
    analysis_free(&job.analysis);
    analyse_part(&job.analysis, &job.run, &selection, &err);
    assert_string_equal(err.text, "");
}

static const char *refusal_of(struct selection selection)
{
    static struct error err;
    struct analysis analysis;
    assert_int_equal(analyse_part(&analysis, &job.run, &selection, &err), -1);
    return err.text;
}

static struct selection between(double from, double to)
{
    return (struct selection){
        .has_from = true, .has_to = true, .from_seconds = from, .to_seconds = to};
}

static const struct cost *library_cost_under(const char *caller)
{
    array_each (cost, &job.analysis.costs)
        if (cost->kind == COST_LIBRARY && text_equal(cost->name, caller))
            return cost;
    return NULL;
}

static void begin_rank(int64_t rank)
{
    generated_begin_rank(&job, rank, "perf");
    ADD(&job, RECORD_MODULE, module, MODULE_FILE, "/absent/libc.so.6", "");
    ADD(&job, RECORD_SERIES, series, SERIES_CPU_TIME, "ns", "");
}

static void read_cpu_time(int64_t now_ns, int64_t cpu_ns)
{
    ADD(&job, RECORD_READING, reading, now_ns);
    ADD(&job, RECORD_POINT, point, 0, cpu_ns);
}

/* One library function. `frames` counts those of the bucket. */
static void add_library_samples(const char *caller, int64_t samples, int64_t stacks,
                                int64_t *frames)
{
    ADD(&job, RECORD_SAMPLES, samples, LIBRARY_MODULE, 64, samples, samples * PERIOD_NS);
    ADD(&job, RECORD_FRAME, frame, 0, SUBJECT_MODULE, offset_of(caller));
    ADD(&job, RECORD_FRAME, frame, *frames + 1, LIBRARY_MODULE, 64);
    *frames += 2;
    if (stacks)
        ADD(&job, RECORD_STACKS, stacks, .frame = *frames, .count = stacks);
}

/* Two seconds in the library: under `first` until the turn, and then under `second`. The second
 * caller gets far more stacks, and every other bucket gets none. */
static void add_turning_rank(int64_t rank, const char *first, const char *second, int64_t turn_ms)
{
    begin_rank(rank);
    for (int64_t ms = 0; ms < 2000; ms += 250) {
        int64_t before = llround(fmin(250, fmax(0, (double)(turn_ms - ms)))), frames = 0;
        bool has_stacks = ms != 250 && ms != 1750;
        generated_bucket(&job, ms * NS_PER_MS, ms * NS_PER_MS + BUCKET_NS, 0);
        if (before)
            add_library_samples(first, before, has_stacks ? before / 10 : 0, &frames);
        if (before < 250)
            add_library_samples(second, 250 - before,
                                has_stacks ? (250 - before) / (before ? 10 : 2) : 0, &frames);
        read_cpu_time(ms * NS_PER_MS + BUCKET_NS, ms * NS_PER_MS + BUCKET_NS);
    }
}

static void end_turning_rank(void)
{
    generated_end_rank(&job, 2 * NS_PER_S, 2 * NS_PER_S);
}

TEST(a_library_is_charged_to_its_caller_at_that_time)
{
    generated_begin(&job, 1);
    add_turning_rank(0, "left", "right", 1000);
    end_turning_rank();
    generated_analyse(&job);
    const struct cost *left = library_cost_under("left"), *right = library_cost_under("right");
    assert_same(left->share.value, 0.5);
    assert_int_equal(job.analysis.timeline.bins, 8);
    for (size_t bin = 0; bin < 8; bin++) {
        assert_near(left->by_bin[bin], bin < 4 ? 0.25 : 0, 1e-6);
        assert_near(right->by_bin[bin], bin < 4 ? 0 : 0.25, 1e-6);
    }
}

TEST(a_library_is_charged_to_its_caller_on_that_rank)
{
    generated_begin(&job, 3);
    for (int64_t rank = 0; rank < 3; rank++) {
        add_turning_rank(rank, "left", "right", rank == 1 ? 2000 : 0);
        end_turning_rank();
    }
    generated_analyse(&job);
    for (int64_t rank = 0; rank < 3; rank++) {
        assert_near(library_cost_under("left")->by_rank[rank], rank == 1 ? 2 : 0, 1e-6);
        assert_near(library_cost_under("right")->by_rank[rank], rank == 1 ? 0 : 2, 1e-6);
    }
    select_part((struct selection){.ranks = "0,2"});
    assert_null(library_cost_under("left"));
    assert_same(job.analysis.accounting.cpu_seconds.value, 4);
    assert_same(job.analysis.counters.items->total.value, 4);
    assert_int_equal(job.analysis.counters.items->total.quality, QUALITY_MEASURED);
    assert_contains(job.analysis.accounting.outcome_text,
                    "only ranks 0, 2, of a run of 2.00 s: 2 ranks");
    assert_contains(refusal_of((struct selection){.ranks = "3"}), "3 is not among 0-2");
}

TEST(a_range_that_begins_inside_a_bucket_takes_the_right_side_of_it)
{
    for (int64_t turn_ms = 760; turn_ms < 1250; turn_ms += 40) {
        double turn = (double)turn_ms / 1000;
        generated_begin(&job, 1);
        add_turning_rank(0, "left", "right", turn_ms);
        end_turning_rank();
        generated_analyse(&job);
        select_part(between(turn, 5));
        assert_null(library_cost_under("left"));
        assert_near(library_cost_under("right")->seconds.value, 2 - turn, 0.002);
        assert_near(job.analysis.accounting.wall_seconds.value, 2 - turn, 1e-9);
        assert_near(job.analysis.accounting.cpu_seconds.value, 2 - turn, 0.002);
        assert_near(job.analysis.timeline.start_seconds, turn, 1e-9);
        select_part(between(0, turn));
        assert_null(library_cost_under("right"));
    }
    assert_contains(refusal_of(between(3, 4)), "its recording lasts 2.00 s");
}

TEST(a_span_without_length_is_in_the_range_around_it)
{
    generated_begin(&job, 1);
    add_turning_rank(0, "left", "right", 1000);
    ADD(&job, RECORD_SPAN, span, .kind = SPAN_ANNOTATION, "instant", .start_ns = NS_PER_S, NS_PER_S,
        1);
    end_turning_rank();
    generated_analyse(&job);
    select_part(between(0.5, 1.5));
    assert_int_equal(job.analysis.run->pivot.spans.count, 1);
    assert_int_equal(job.analysis.run->pivot.spans.items->inside_ns, 0);
    select_part(between(1.1, 1.5));
    assert_int_equal(job.analysis.run->pivot.spans.count, 0);
}

TEST(a_rank_that_never_annotates_takes_the_times_of_one_that_does)
{
    generated_begin(&job, 2);
    for (int64_t rank = 0; rank < 2; rank++) {
        add_turning_rank(rank, "left", "right", 1100);
        if (rank == 0)
            ADD(&job, RECORD_SPAN, span, .kind = SPAN_ANNOTATION, "solve",
                .start_ns = 1100 * NS_PER_MS, 2 * NS_PER_S, 1, 900 * NS_PER_MS);
        end_turning_rank();
    }
    generated_analyse(&job);
    assert_ptr_equal(job.analysis.phases.items->largest, library_cost_under("right"));
    select_part((struct selection){.phase = "solve"});
    assert_null(library_cost_under("left"));
    assert_near(library_cost_under("right")->seconds.value, 1.8, 0.004);
    select_part((struct selection){.phase = "solve", .ranks = "1"});
    assert_near(job.analysis.phases.items->seconds.value, 0.9, 1e-9);
    assert_contains(refusal_of((struct selection){.phase = "slove"}), "its phases are 'solve'");
}

static void add_annotating_rank(const char *caller)
{
    begin_rank(0);
    ADD(&job, RECORD_PHASE, phase, 0, "solve");
    for (int64_t start_ns = 0; start_ns < 2 * NS_PER_S; start_ns += BUCKET_NS) {
        generated_bucket(&job, start_ns, start_ns + BUCKET_NS, 0);
        ADD(&job, RECORD_THREAD, thread, 1, 1, start_ns >= NS_PER_S);
        generated_samples(&job, caller, 50);
    }
    ADD(&job, RECORD_SPAN, span, .kind = SPAN_ANNOTATION, "", 1, NS_PER_S, 2 * NS_PER_S, 1,
        NS_PER_S);
    generated_end_rank(&job, 2 * NS_PER_S, 400 * NS_PER_MS);
}

TEST(the_largest_cost_of_an_annotation_is_of_all_ranks_that_take_its_times)
{
    generated_begin(&job, 2);
    add_annotating_rank("alpha");
    add_turning_rank(1, "left", "right", 1000);
    end_turning_rank();
    generated_analyse(&job);
    for (int is_selected = 0; is_selected < 2; is_selected++) {
        assert_ptr_equal(job.analysis.phases.items->largest, library_cost_under("right"));
        assert_near(job.analysis.phases.items->largest_share.value, 1 / 1.2, 1e-6);
        select_part((struct selection){.phase = "solve"});
    }
    select_part((struct selection){.phase = "solve", .ranks = "1"});
    assert_near(job.analysis.phases.items->largest_share.value, 1, 1e-6);
}

/* The phase `lean` ends at 0.6 s. Then the memory grows, and so do the page faults. */
TEST(a_phase_does_not_get_the_memory_and_the_events_of_the_next)
{
    generated_begin(&job, 1);
    begin_rank(0);
    ADD(&job, RECORD_SERIES, series, SERIES_RESIDENT_MEMORY, "byte", "", true);
    ADD(&job, RECORD_SERIES, series, "page-faults", "count", "");
    for (int64_t end_ns = BUCKET_NS; end_ns <= NS_PER_S; end_ns += BUCKET_NS) {
        bool has_grown = end_ns > 600 * NS_PER_MS;
        read_cpu_time(end_ns, end_ns);
        ADD(&job, RECORD_POINT, point, 1, has_grown ? 9000 : 1000);
        ADD(&job, RECORD_POINT, point, 2, has_grown ? 8000 : 1);
    }
    ADD(&job, RECORD_SPAN, span, .kind = SPAN_ANNOTATION, "lean", .end_ns = 600 * NS_PER_MS, 1,
        600 * NS_PER_MS);
    generated_end_rank(&job, NS_PER_S, NS_PER_S);
    generated_analyse(&job);
    const counter_list *counters = &job.analysis.counters;
    select_part((struct selection){.phase = "lean"});
    assert_int_equal(job.analysis.run->manifest.ending.peak_rss_bytes, 1000);
    assert_false(quantity_known(counter_named(counters, "page-faults")->total));
    select_part(between(0.51, 0.6));
    assert_false(quantity_known(counter_named(counters, SERIES_RESIDENT_MEMORY)->total));
    select_part(between(0.51, 1));
    assert_int_equal(counter_named(counters, "page-faults")->total.quality, QUALITY_ESTIMATED);
}

TEST(short_phases_that_no_sample_carries_give_estimates_and_no_advice)
{
    generated_begin(&job, 1);
    add_turning_rank(0, "left", "right", 1000);
    for (int64_t start_ns = 0; start_ns < 2 * NS_PER_S; start_ns += BUCKET_NS)
        ADD(&job, RECORD_SPAN, span, .kind = SPAN_ANNOTATION, "brief", .start_ns = start_ns,
            start_ns + BUCKET_NS / 2, 1, BUCKET_NS / 2);
    end_turning_rank();
    generated_analyse(&job);
    assert_null(job.analysis.phases.items->largest);
    select_part((struct selection){.phase = "brief"});
    assert_int_equal(job.analysis.accounting.cpu_seconds.quality, QUALITY_ESTIMATED);
    assert_int_equal(job.analysis.ranks.items->cpu_seconds.quality, QUALITY_ESTIMATED);
    assert_int_equal(job.analysis.hotspots.items->share.quality, QUALITY_ESTIMATED);
    assert_int_equal(job.analysis.findings.count, 0);
}

static void add_steps(int64_t phase, int64_t start_ns, int64_t inside_ms)
{
    ADD(&job, RECORD_SPAN, span, 1, 1, SPAN_PHASE, "", phase, start_ns, start_ns + BUCKET_NS, 10,
        inside_ms * NS_PER_MS);
}

/* Four seconds of short steps. Of each 250 ms, `forward` computes in `alpha` for 100 and `backward`
 * has 150: it computes in `beta`, and sleeps in MPI for the rest. */
static void add_stepping_rank(int64_t rank, int64_t beta_ms)
{
    begin_rank(rank);
    ADD(&job, RECORD_WORK_EVENT, work_event, "fp", WORK_FLOPS, "", 1, 1000);
    ADD(&job, RECORD_PHASE, phase, 0, "step");
    ADD(&job, RECORD_PHASE, phase, STEP, "forward");
    ADD(&job, RECORD_PHASE, phase, STEP, "backward");
    for (int64_t count = 1; count <= 16; count++) {
        int64_t end_ns = count * BUCKET_NS, start_ns = end_ns - BUCKET_NS,
                wait_ns = count * (150 - beta_ms) * NS_PER_MS;
        generated_bucket(&job, start_ns, end_ns, 0);
        ADD(&job, RECORD_THREAD, thread, 1, 1, FORWARD);
        generated_samples(&job, "alpha", 100);
        ADD(&job, RECORD_THREAD, thread, 1, 1, BACKWARD);
        generated_samples(&job, "beta", beta_ms);
        ADD(&job, RECORD_WORK_SAMPLES, work_samples, 0, SUBJECT_MODULE, offset_of("alpha"), 30,
            FORWARD);
        ADD(&job, RECORD_WORK_SAMPLES, work_samples, 0, SUBJECT_MODULE, offset_of("beta"), 10,
            BACKWARD);
        ADD(&job, RECORD_WORK_TOTAL, work_total, 0, count * 40000, end_ns, end_ns);
        add_steps(STEP, start_ns, 250);
        add_steps(FORWARD, start_ns, 100);
        add_steps(BACKWARD, start_ns, 150);
        read_cpu_time(end_ns, count * (100 + beta_ms) * NS_PER_MS);
        ADD(&job, RECORD_MPI_STATE, mpi_state, rank, job.ranks, 1, 1, end_ns, wait_ns, "", "mpi",
            "", start_ns, end_ns);
        ADD(&job, RECORD_MPI_SITE, mpi_site, 0, "MPI_Send", SUBJECT_MODULE, offset_of("left"),
            10 * count, 800 * count, wait_ns, BACKWARD);
        ADD(&job, RECORD_MPI_LINK, mpi_link, 0, 0, 1 - rank, 10 * count, 800 * count, wait_ns);
    }
    generated_end_rank(&job, 16 * BUCKET_NS, 16 * (100 + beta_ms) * NS_PER_MS);
}

static void generate_steps(void)
{
    generated_begin(&job, 2);
    add_stepping_rank(0, 50);
    add_stepping_rank(1, 150);
    generated_analyse(&job);
}

TEST(nested_and_repeated_phases_are_listed_with_their_largest_cost)
{
    generate_steps();
    assert_int_equal(job.analysis.phases.count, 3);
    const struct phase_summary *step = job.analysis.phases.items, *backward = step + 1,
                               *forward = step + 2;
    assert_string_equal(step->name, "step");
    assert_string_equal(forward->within, "step");
    assert_int_equal(forward->count, 160);
    assert_same(step->seconds.value, 4);
    assert_same(forward->seconds.value, 1.6);
    assert_string_equal(forward->largest->name, "alpha");
    assert_string_equal(backward->largest->name, "beta");
    assert_near(step->largest_share.value, 0.5, 1e-6);
}

TEST(phases_that_take_turns_within_a_bucket_each_get_their_own_figures)
{
    const struct analysis *analysis = &job.analysis;
    generate_steps();
    select_part((struct selection){.phase = "forward"});
    assert_int_equal(analysis->hotspots.count, 1);
    assert_same(generated_hotspot(&job, "alpha")->seconds.value, 3.2);
    assert_same(analysis->accounting.wall_seconds.value, 1.6);
    assert_same(analysis->accounting.cpu_seconds.value, 3.2);
    assert_int_equal(analysis->accounting.cpu_seconds.quality, QUALITY_MEASURED);
    assert_same(analysis->roofline.total_flops.value, 2 * 16 * 30000);
    assert_int_equal(analysis->mpi.functions.count, 0);
    assert_same(analysis->balance.imbalance.value, 1);
    assert_int_equal(analysis->phases.count, 2);

    select_part((struct selection){.phase = "backward"});
    assert_same(generated_hotspot(&job, "beta")->share.value, 1);
    assert_same(analysis->accounting.cpu_seconds.value, 3.2);
    assert_same(analysis->mpi.functions.items->count, 320);
    assert_same(analysis->mpi.matrix.items->bytes, 16 * 800);
    assert_near(analysis->balance.imbalance.value, 1.5, 1e-6);
    assert_near(analysis->split.parts[PART_MPI].seconds.value, 1.6, 1e-6);

    assert_int_equal(analysis->mpi.functions.items->seconds.quality, QUALITY_MEASURED);

    select_part((struct selection){.phase = "step/forward"});
    assert_same(generated_hotspot(&job, "alpha")->share.value, 1);
    assert_contains(refusal_of((struct selection){.phase = "backward/forward"}), "has no phase");

    select_part(between(0, 1.1));
    assert_int_equal(analysis->mpi.functions.items->seconds.quality, QUALITY_ESTIMATED);

    select_part((struct selection){.phase = "step"});
    assert_int_equal(analysis->hotspots.count, 2);
    assert_near(analysis->balance.imbalance.value, 1.25, 1e-6);
}

TEST(a_phase_a_range_and_ranks_combine)
{
    generate_steps();
    struct selection selection = between(1, 2);
    selection.phase = "backward";
    selection.ranks = "0";
    select_part(selection);
    assert_same(generated_hotspot(&job, "beta")->seconds.value, 0.2);
    assert_same(job.analysis.accounting.wall_seconds.value, 0.6);
    assert_same(job.analysis.mpi.functions.items->count, 40);
    assert_near(job.analysis.ranks.items->mpi_seconds.value, 0.4, 1e-6);
    assert_null(job.analysis.balance.text);
}

TEST(windows_agree_with_a_count_of_each_moment)
{
    enum {
        LENGTH = 60
    };
    for (int trial = 0; trial < 2000; trial++) {
        window_list windows = {0};
        bool is_inside[LENGTH] = {0};
        for (int64_t left = random_count(0, 5); left > 0; left--) {
            int64_t start = random_count(0, LENGTH - 10), end = start + random_count(0, 10);
            windows_add(&windows, &(struct span_row){
                                      .start_ns = start, .end_ns = end, .inside_ns = end - start});
            memset(is_inside + start, true, (size_t)(end - start));
        }
        windows_finish(&windows);
        int64_t start = random_count(0, LENGTH), end = random_count(start, LENGTH), count = 0,
                first = 0, last = 0;
        for (int64_t at = start; at < end; at++) {
            first = is_inside[at] && !count ? at : first;
            last = is_inside[at] ? at + 1 : last;
            count += is_inside[at];
        }
        assert_near(windows_overlap_ns(&windows, start, end), (double)count, 1e-9);
        assert_int_equal(windows_clip(&windows, &start, &end), count > 0);
        assert_true(!count || (start == first && end == last));
        array_free(&windows);
    }
}

RUN_TESTS(cmocka_unit_test(a_span_without_length_is_in_the_range_around_it),
          cmocka_unit_test(the_largest_cost_of_an_annotation_is_of_all_ranks_that_take_its_times),
          cmocka_unit_test(a_phase_does_not_get_the_memory_and_the_events_of_the_next),
          cmocka_unit_test(short_phases_that_no_sample_carries_give_estimates_and_no_advice),
          cmocka_unit_test(a_library_is_charged_to_its_caller_at_that_time),
          cmocka_unit_test(a_library_is_charged_to_its_caller_on_that_rank),
          cmocka_unit_test(a_range_that_begins_inside_a_bucket_takes_the_right_side_of_it),
          cmocka_unit_test(a_rank_that_never_annotates_takes_the_times_of_one_that_does),
          cmocka_unit_test(nested_and_repeated_phases_are_listed_with_their_largest_cost),
          cmocka_unit_test(phases_that_take_turns_within_a_bucket_each_get_their_own_figures),
          cmocka_unit_test(a_phase_a_range_and_ranks_combine),
          cmocka_unit_test(windows_agree_with_a_count_of_each_moment))
