/* The timer's moments, and what becomes of samples that are thinned out, dropped or too many. */
#include <sys/mman.h>

#include "agent/mailbox.h"
#include "agent/samplers/sampler.h"
#include "generated.h"
#include "ptrace/schedule.h"
#include "run/run.h"
#include "unit.h"

static struct generated job;

TEST(the_timer_sees_each_part_of_a_paced_loop_alike)
{
    static const double loops_ms[] = {0.5, 1, 2, 4, 5, 10, 1000.0 / 60, 20};
    for (size_t trial = 0; trial < 400; trial++) {
        int64_t now = random_count(0, 1000 * NS_PER_S), phase = random_count(0, NS_PER_S);
        int64_t loop_ns = llround(loops_ms[trial % COUNT_OF(loops_ms)] * NS_PER_MS), early = 0;
        struct schedule schedule = {.period_start_ns = now};
        for (int sample = 0; sample < 500; sample++) {
            now = schedule_next(&schedule, 4 * NS_PER_MS, now, false);
            early += (now + phase) % loop_ns < loop_ns / 4;
        }
        /* Independent moments would be off by this much in one trial of three. */
        assert_between((double)early / 500, 0.23, 0.27);
    }
}

TEST(the_timer_sees_both_halves_of_a_rhythm_that_each_stop_resets)
{
    for (size_t trial = 0; trial < 400; trial++) {
        int64_t now = random_count(0, 1000 * NS_PER_S), rhythm_ns = random_count(50000, 1000000);
        int64_t early = 0;
        struct schedule schedule = {.period_start_ns = now};
        for (int sample = 0; sample < 500; sample++) {
            int64_t stop = now;
            now = schedule_next(&schedule, 8 * NS_PER_MS, now, true);
            early += (now - stop) % rhythm_ns < rhythm_ns / 2;
        }
        /* With two lengths of gap it is often 0 or 1. */
        assert_between((double)early / 500, 0.4, 0.6);
    }
}

TEST(stacks_that_find_no_room_are_counted)
{
    struct sampler sampler = {.backend = &timer_sampler};
    struct event_queue queue = {0};
    struct error err;
    assert_int_equal(
        timer_sampler.open(&sampler, &(struct agent_orders){.frequency_hz = 1000}, &err), 0);
    struct mailbox *mailbox =
        mmap(NULL, sizeof *mailbox, PROT_READ | PROT_WRITE, MAP_SHARED, sampler.mailbox_fd, 0);
    int64_t with_stack = 0;
    for (int i = 0; i < 1000; i++) {
        struct note note = {NOTE_SAMPLE, .weight = 1};
        with_stack += payload_claim(mailbox, &note) != NULL;
        sample_post(mailbox, &note);
    }
    timer_sampler.drain(&sampler, &queue);
    assert_int_equal(queue.events.count, 1000);
    assert_in_range(queue.lost_stacks, 1, 999);
    assert_int_equal(queue.lost_stacks, 1000 - with_stack);
    event_queue_drop_first(&queue, queue.events.count);
    array_free(&queue.events);
    munmap(mailbox, sizeof *mailbox);
    timer_sampler.close(&sampler);
}

static void add_called(const char *caller, const char *function, int64_t count, int64_t period_ns)
{
    ADD(&job, RECORD_SAMPLES, samples, SUBJECT_MODULE, offset_of(function), count,
        count * period_ns);
    ADD(&job, RECORD_FRAME, frame, 0, SUBJECT_MODULE, offset_of(caller));
    ADD(&job, RECORD_FRAME, frame, 1, SUBJECT_MODULE, offset_of(function));
    ADD(&job, RECORD_STACKS, stacks, 2, 0, count, count * period_ns);
}

TEST(thinned_samples_weigh_more_and_widen_the_interval)
{
    generated_begin(&job, 1);
    generated_begin_rank(&job, 0, "timer");
    generated_bucket(&job, 0, 2 * NS_PER_S, 0);
    add_called("beta", "alpha", 1000, PERIOD_NS);
    generated_samples(&job, "triad", 1000);
    generated_bucket(&job, 2 * NS_PER_S, 4 * NS_PER_S, 0);
    add_called("triad", "alpha", 50, 20 * PERIOD_NS);
    ADD(&job, RECORD_SAMPLES, samples, SUBJECT_MODULE, offset_of("triad"), 50, NS_PER_S);
    generated_end_rank(&job, 4 * NS_PER_S, 4 * NS_PER_S);
    generated_analyse(&job);

    const struct hotspot *alpha = generated_hotspot(&job, "alpha");
    assert_same(alpha->share.value, 0.5);
    assert_same(alpha->calls.callers.items[0].share.value, 0.5);
    /* 2,000 samples of 1 ms and 100 of 20 ms are as exact as 381 equal ones. */
    assert_near(alpha->share_interval.high - 0.5, 1.96 * sqrt(0.25 / 381), 0.01);
}

TEST(dropped_stacks_make_callers_estimates_and_late_samples_shares)
{
    for (int64_t late = 0; late <= 500; late += 500) {
        generated_begin(&job, 1);
        generated_begin_rank(&job, 0, "timer");
        ADD(&job, RECORD_BUCKET, bucket, 0, NS_PER_S, .lost_stacks = 300, .late_samples = late);
        add_called("beta", "alpha", 1000, PERIOD_NS);
        generated_end_rank(&job, NS_PER_S, NS_PER_S);
        generated_analyse(&job);
        const struct hotspot *alpha = generated_hotspot(&job, "alpha");
        assert_int_equal(alpha->share.quality, late ? QUALITY_ESTIMATED : QUALITY_MEASURED);
        assert_int_equal(alpha->calls.callers.items->share.quality, QUALITY_ESTIMATED);
        assert_non_null(strstr(job.analysis.accounting.coverage_text, "300 more were dropped"));
    }
}

TEST(one_rank_that_is_barely_sampled_is_named)
{
    generated_begin(&job, 40);
    for (int64_t rank = 0; rank < 40; rank++) {
        generated_begin_rank(&job, rank, "perf");
        generated_bucket(&job, 0, NS_PER_S, 0);
        generated_samples(&job, "alpha", rank == 7 ? 20 : 1000);
        generated_end_rank(&job, NS_PER_S, NS_PER_S);
    }
    generated_analyse(&job);
    assert_true(run_is_degraded(&job.run, DEGRADED_SAMPLING_INCOMPLETE));
    assert_non_null(strstr(job.run.manifest.degradations.items->reason, "of rank 7;"));
    assert_int_equal(generated_hotspot(&job, "alpha")->share.quality, QUALITY_ESTIMATED);
}

/* Stacks of 60 random frames. A third of them lie below `triad`; beta calls alpha in the end. */
static void generate_walk(int64_t buckets)
{
    const int64_t alpha = offset_of("alpha"), beta = offset_of("beta"), triad = offset_of("triad");
    struct error err;
    generated_begin(&job, 1);
    generated_begin_rank(&job, 0, "timer");
    for (int64_t bucket = 0; bucket < buckets; bucket++) {
        generated_bucket(&job, bucket * 60 * PERIOD_NS, (bucket + 1) * 60 * PERIOD_NS, 0);
        generated_samples(&job, "alpha", 60);
        for (int64_t stack = 0, frame = 0; stack < 60; stack++) {
            ADD(&job, RECORD_FRAME, frame, 0, SUBJECT_MODULE, beta);
            ADD(&job, RECORD_FRAME, frame, ++frame, SUBJECT_MODULE, stack % 3 ? beta : triad);
            for (int depth = 2; depth < 59; depth++)
                ADD(&job, RECORD_FRAME, frame, ++frame, SUBJECT_MODULE, beta + random_count(0, 1));
            ADD(&job, RECORD_FRAME, frame, ++frame, SUBJECT_MODULE, alpha);
            ADD(&job, RECORD_STACKS, stacks, ++frame, 0, 1, PERIOD_NS);
        }
        journal_flush(job.journal, &err);
    }
    generated_end_rank(&job, buckets * 60 * PERIOD_NS, buckets * 60 * PERIOD_NS);
    generated_analyse(&job);
}

TEST(rare_stacks_are_merged_and_their_totals_kept)
{
    generate_walk(5);
    assert_same(job.analysis.profile.totals.merged_stacks, 0);
    generate_walk(400); /* a million frames */
    assert_in_range(job.run.pivot.frames.count, 1000, 100000);
    assert_same(job.analysis.profile.totals.stacks, 24000);
    assert_true(job.analysis.profile.totals.merged_stacks > 20000);
    const struct hotspot *alpha = generated_hotspot(&job, "alpha");
    assert_same(alpha->seconds.value, 24);
    assert_string_equal(alpha->calls.callers.items->name, "beta");
    assert_same(alpha->calls.callers.items->share.value, 1);
    double below_triad = 0;
    array_each (node, &job.analysis.profile.calls.nodes)
        below_triad += strcmp(node->name, "triad") == 0 ? node->weight : 0;
    assert_near(below_triad, 8, 0.03);
}

RUN_TESTS(cmocka_unit_test(the_timer_sees_each_part_of_a_paced_loop_alike),
          cmocka_unit_test(the_timer_sees_both_halves_of_a_rhythm_that_each_stop_resets),
          cmocka_unit_test(stacks_that_find_no_room_are_counted),
          cmocka_unit_test(thinned_samples_weigh_more_and_widen_the_interval),
          cmocka_unit_test(dropped_stacks_make_callers_estimates_and_late_samples_shares),
          cmocka_unit_test(one_rank_that_is_barely_sampled_is_named),
          cmocka_unit_test(rare_stacks_are_merged_and_their_totals_kept))
