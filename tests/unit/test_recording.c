/* What the agent's recording makes of the events of any collector, with the clock in the test's
 * hand. */
#include <signal.h>
#include <sys/resource.h>

#include "agent/recording.h"
#include "base/clock.h"
#include "unit.h"

#define LAUNCH_NS (1000 * NS_PER_S)
enum {
    PID = 100,
    WORKER = 101,
};

static struct agent_orders orders;
static struct recording recording;
static struct sampler sampler = {.backend = &perf_sampler};

static void begin(double delay_seconds, double duration_seconds)
{
    struct error err;
    orders = (struct agent_orders){
        .journal = path_join(scratch_directory().text, "0.journal"),
        .setting_count = 2,
        .settings = {{"sampling.delay", delay_seconds}, {"sampling.duration", duration_seconds}},
    };
    assert_int_equal(recording_open(&recording, &orders, &err), 0);
    recording.sampler = &sampler;
    recording_launch(&recording, LAUNCH_NS);
}

static int64_t at_ms(int64_t ms)
{
    return LAUNCH_NS + ms * NS_PER_MS;
}

/* A name of NULL closes the scope's phase. */
static void mark(int64_t ms, enum marker_scope scope, const char *name)
{
    struct phase_tree *tree = recording.phase_tree;
    event_add(&recording.queue, EVENT_PHASE, PID, at_ms(ms))->phase = (struct phase_change){
        scope, WORKER, name ? phase_child(tree, NO_PHASE, phase_tree_name(tree, name)) : NO_PHASE};
}

static void sample(int64_t ms, int32_t metric, int64_t weight)
{
    event_add(&recording.queue, EVENT_SAMPLE, PID, at_ms(ms))->sample =
        (struct sample){.tid = WORKER, .metric = metric, .weight = weight};
}

static int describe(const struct record *record, void *text, struct error *err)
{
    (void)err;
    const struct span_record *span = &record->span;
    if (record->type == RECORD_METRIC)
        buffer_printf(text, "metric %s; ", record->metric.name);
    else if (record->type == RECORD_PHASE)
        buffer_printf(text, "phase %d/%s; ", (int)record->phase.parent, record->phase.name);
    else if (record->type == RECORD_BUCKET)
        buffer_printf(text, "bucket %d-%d; ", (int)(record->bucket.start_ns / NS_PER_MS),
                      (int)(record->bucket.end_ns / NS_PER_MS));
    else if (record->type == RECORD_THREAD)
        buffer_printf(text, "in %d of %d: ", (int)record->thread.phase, (int)record->thread.metric);
    else if (record->type == RECORD_SAMPLES)
        buffer_printf(text, "%d; ", (int)record->samples.weight_ns);
    else if (record->type == RECORD_SPAN && span->start_ns)
        buffer_printf(text, "span %d %d-%d %dx %d; ", (int)span->phase,
                      (int)(span->start_ns / NS_PER_MS), (int)(span->end_ns / NS_PER_MS),
                      (int)span->count, (int)(span->inside_ns / NS_PER_MS));
    return 0;
}

/* Spans that begin at the launch are left out. */
static void end_and_expect(int64_t ms, const char *expected)
{
    for (struct round round = {0}; !round.is_last;) {
        round = recording_advance(&recording, (struct round){.end_ns = at_ms(ms), .is_last = true});
        if (round.closes_bucket && round.is_sampled)
            attribution_write(recording.attribution,
                              (struct bucket_record){round.bucket_start_ns - LAUNCH_NS,
                                                     round.end_ns - LAUNCH_NS});
    }
    struct error err;
    struct buffer text = {0};
    assert_int_equal(journal_flush(recording.journal, &err), 0);
    recording_free(&recording);
    assert_int_equal(
        journal_read(orders.journal.text, describe, &text, &(struct journal_state){0}, &err), 0);
    assert_string_equal(buffer_text(&text), expected);
    buffer_free(&text);
    remove_tree(path_parent(orders.journal.text));
}

TEST(a_sample_of_any_metric_gets_the_phase_of_its_time_stamp)
{
    begin(0, 0);
    int32_t bytes = recording_add_metric(&recording, "allocated", "byte");
    sample(15, bytes, 4096);
    sample(25, 0, 7);
    mark(10, SCOPE_MAIN_THREAD, "step");
    mark(20, SCOPE_MAIN_THREAD, NULL);
    end_and_expect(30, "metric allocated; phase 0/step; span 1 10-20 1x 10; bucket 0-30; "
                       "in 0 of 0: 7; in 1 of 1: 4096; ");
}

TEST(a_span_that_outlasts_the_phase_around_it_goes_on_in_another_node)
{
    begin(0, 0);
    mark(10, SCOPE_ANNOTATION, "setup");
    mark(20, SCOPE_THREAD, "io");
    mark(30, SCOPE_ANNOTATION, "io");
    mark(40, SCOPE_ANNOTATION, NULL);
    end_and_expect(50, "phase 0/setup; span 1 10-30 1x 20; phase 1/io; span 2 20-30 1x 10; "
                       "phase 0/io; span 3 30-40 1x 10; span 3 40-50 0x 10; bucket 0-50; ");
}

TEST(spans_that_repeat_share_a_row_once_they_are_many)
{
    begin(0, 0);
    for (int i = 0; i < 2000; i++)
        spans_add(recording.spans, (struct span_record){.kind = "kernel", .name = "early"});
    for (int64_t ms = 10; ms <= 50; ms += 10) {
        mark(ms, SCOPE_THREAD, "often");
        mark(ms + 2, SCOPE_THREAD, ms <= 20 ? "seldom" : NULL);
        mark(ms + 3, SCOPE_THREAD, NULL);
    }
    end_and_expect(60, "phase 0/often; phase 0/seldom; span 1 10-52 5x 10; span 2 12-13 1x 1; "
                       "span 2 22-23 1x 1; bucket 0-60; ");
}

TEST(only_samples_inside_the_window_are_kept)
{
    begin(0.1, 0.05);
    sample(99, 0, 1);
    sample(101, 0, 2);
    sample(149, 0, 4);
    sample(151, 0, 8);
    end_and_expect(200, "bucket 100-150; in 0 of 0: 6; ");
}

TEST(a_failed_flush_that_a_collector_ignores_is_told_by_the_next)
{
    struct rlimit usual;
    struct error ignored, err = {""};
    begin(0, 0);
    recording_add_metric(&recording, "allocated", "byte");
    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, usual.rlim_max});
    journal_flush(recording.journal, &ignored);
    setrlimit(RLIMIT_FSIZE, &usual);
    recording_end(&recording);
    assert_int_equal(journal_flush(recording.journal, &err), -1);
    assert_contains(err.text, "File too large");
    recording_free(&recording);
    remove_tree(path_parent(orders.journal.text));
}

RUN_TESTS(cmocka_unit_test(a_sample_of_any_metric_gets_the_phase_of_its_time_stamp),
          cmocka_unit_test(a_span_that_outlasts_the_phase_around_it_goes_on_in_another_node),
          cmocka_unit_test(spans_that_repeat_share_a_row_once_they_are_many),
          cmocka_unit_test(only_samples_inside_the_window_are_kept),
          cmocka_unit_test(a_failed_flush_that_a_collector_ignores_is_told_by_the_next))
