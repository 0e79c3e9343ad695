/* The analysis of runs that are built row by row, so that every answer is known. */
#include "unit.h"

#include "analysis/compare/comparison.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

#define LAUNCH_NS (1700000000 * NS_PER_S)

static struct run run;
static struct analysis analysis;

/* A run on one node, in which each rank has one bucket. */
static void begin_run(int64_t ranks, int64_t seconds)
{
    analysis_free(&analysis);
    run_free(&run);
    analysis = (struct analysis){0};
    run = (struct run){.manifest = {.name = "run",
                                    .machine.architecture = "x86_64",
                                    .launch.launcher = ranks > 1 ? "mpirun" : NULL,
                                    .ending = {.seen = true, .wall_seconds = (double)seconds},
                                    .thresholds = default_thresholds}};
    *array_push(&run.pivot.metrics) = (struct metric_row){0, METRIC_CPU_TIME, "ns"};
    for (int64_t rank = 0; rank < ranks; rank++) {
        *array_push(&run.pivot.ranks) = (struct rank_row){
            rank, "node", .unix_ns = LAUNCH_NS, .ended = 1, .wall_ns = seconds * NS_PER_S};
        *array_push(&run.pivot.collectors) = (struct collector_row){rank, "perf", NS_PER_MS};
        *array_push(&run.pivot.buckets) = (struct bucket_row){rank, rank, 0, seconds * NS_PER_S};
    }
}

/* The function, its module and its one location all have the id that is returned. */
static int64_t add_function(const char *module, const char *name)
{
    int64_t id = (int64_t)run.pivot.functions.count;
    *array_push(&run.pivot.modules) = (struct module_row){id, KIND_FILE, module};
    *array_push(&run.pivot.functions) =
        (struct function_row){id, id, name, .resolution = RESOLUTION_SYMBOL, .size = 64};
    *array_push(&run.pivot.locations) = (struct location_row){id, id, .loop = NO_ROW};
    return id;
}

static void add_samples(int64_t function, int64_t thread, int64_t ms)
{
    while (run.pivot.tracks.count <= (size_t)thread) {
        int64_t id = (int64_t)run.pivot.tracks.count;
        *array_push(&run.pivot.tracks) = (struct track_row){id, 0, TRACK_THREAD, 1, id};
    }
    *array_push(&run.pivot.samples) = (struct sample_row){
        0, (int32_t)thread, 0, NO_ROW, (int32_t)function, 0, ms, ms * NS_PER_MS};
}

/* A reading each second of the run, from `first` and up by `step`. Returns the readings. */
static struct sensor_point_row *add_sensor(const char *metric, const char *labels, double first,
                                           double step)
{
    int64_t id = (int64_t)run.pivot.sensors.count;
    size_t before = run.pivot.sensor_points.count;
    *array_push(&run.pivot.sensors) = (struct sensor_row){id, "node", metric, labels};
    for (int second = 0; second <= run.manifest.ending.wall_seconds; second++)
        *array_push(&run.pivot.sensor_points) =
            (struct sensor_point_row){id, LAUNCH_NS + second * NS_PER_S, first + step * second};
    return run.pivot.sensor_points.items + before;
}

TEST(bad_readings_of_a_counter_leave_its_rate_alone)
{
    for (int bad = 1; bad < 600; bad++) { /* wherever the source ends a piece */
        begin_run(1, 600);
        add_sensor("firn_job_info", "jobid=\"7\"", 1, 0);
        add_sensor("firn_cpu_energy_joules_total", "", 1e6, 100)[bad].value = bad % 2 ? 0 : 9e5;
        add_sensor("firn_network_receive_bytes_total", "", 1e6, 50)[bad].value = bad % 2 ? 9e5 : 0;
        analyse(&analysis, &run);
        const struct gauge_row *power = card_gauge_named(&analysis.nodes.card,
                                                         "omnistat_vendor_cpu_power_watts"),
                               *traffic = card_gauge_named(&analysis.nodes.card,
                                                           "omnistat_network_rx_bytes");
        assert_near(power->statistics.min, 100, 1e-6);
        assert_near(power->statistics.max, 100, 1e-6);
        size_t read_bins = 0;
        for (size_t bin = 0; bin < analysis.nodes.card.bins; bin++) {
            if (isnan(traffic->plot.max[bin]))
                continue;
            assert_near(traffic->plot.max[bin], 50, 1e-6);
            read_bins++;
        }
        assert_true(read_bins > analysis.nodes.card.bins * 9 / 10);
    }
}

TEST(a_bad_reading_of_one_counter_leaves_the_rate_of_the_others_alone)
{
    begin_run(1, 10);
    add_sensor("firn_job_info", "jobid=\"7\"", 1, 0);
    add_sensor("firn_cpu_energy_joules_total", "zone=\"0\"", 1e6, 1)[5].value = 0;
    add_sensor("firn_cpu_energy_joules_total", "zone=\"1\"", 1e6, 100);
    analyse(&analysis, &run);
    const struct gauge_row *power =
        card_gauge_named(&analysis.nodes.card, "omnistat_vendor_cpu_power_watts");
    assert_near(power->statistics.min, 101, 1e-6);
    assert_near(power->statistics.max, 101, 1e-6);
}

TEST(no_rank_is_late_in_a_job_that_never_left_mpi_init)
{
    begin_run(2, 10);
    for (int64_t rank = 0; rank < 2; rank++)
        *array_push(&run.pivot.mpi_ranks) = (struct mpi_rank_row){rank, .inside = "MPI_Init"};
    add_sensor("firn_job_info", "gpu=\"0\",jobid=\"7\"", 1, 0);
    add_sensor("firn_gpu_utilization_ratio", "gpu=\"0\"", 1, 0);
    add_sensor("firn_gpu_throttled_ratio", "gpu=\"0\",reason=\"thermal\"", 0.5, 0);
    analyse(&analysis, &run);
    const char *text = "";
    array_each (finding, &analysis.findings)
        text = text_equal(finding->kind, "throttled-gpu") ? finding->text : text;
    assert_contains(text, "GPU 0 on `node` is throttled (thermal) for 50% of the time");
}

TEST(an_idle_gpu_costs_the_time_until_its_next_reading)
{
    begin_run(1, 100);
    add_samples(add_function("/opt/app", "prepare"), 1, 100000);
    add_sensor("firn_job_info", "gpu=\"0\",jobid=\"7\"", 1, 0);
    add_sensor("firn_gpu_power_watts", "gpu=\"0\"", 300, 0);
    add_sensor("firn_gpu_energy_joules_total", "gpu=\"0\"", 1e6, 300);
    struct sensor_point_row *busy = add_sensor("firn_gpu_utilization_ratio", "gpu=\"0\"", 1, 0);
    for (int second = 20; second < 60; second++)
        busy[second].value = 0;
    analyse(&analysis, &run);
    const struct finding *idle = &analysis.findings.items[1];
    assert_contains(idle->text, "idle for 40% of the time, while the host is mostly computing in "
                                "`prepare`");
    assert_same(idle->gain_seconds.value, 40);
    assert_contains(analysis.findings.items[analysis.findings.count - 1].text,
                    "GPUs 8.33 Wh; about 3.33 Wh of it went to idle");
}

TEST(a_similar_name_makes_no_runtime_and_no_activity)
{
    static const char *const cases[][3] = {
        {"/lib/libc.so.6", "__libc_pread64", "reading and writing"},
        {"/lib/libc.so.6", "pread", "reading and writing"},
        {"/lib/libgfortran.so.5", "_gfortran_st_read", "formatting text"},
        {"/lib/libgfortran.so.5", "_gfortran_spread", "in standard libraries"},
        {"/lib/librt.so.1", "aio_suspend", "in standard libraries"},
        {"/lib/libdl-2.28.so", "dlsym", "in standard libraries"},
        {"/lib/mca_btl_vader.so", "progress", "in MPI"},
        {"/opt/librte.so", "solve", NULL},
        {"/opt/libdlib.so.19", "solve", NULL},
        {"/opt/mca_model", "solve", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        begin_run(1, 1);
        add_samples(add_function(cases[i][0], cases[i][1]), 1, 1000);
        analyse(&analysis, &run);
        assert_int_equal(analysis.costs.count, 1);
        assert_true(text_equal(analysis.costs.items->activity, cases[i][2]));
    }
}

TEST(counting_flops_is_not_advised_for_the_insides_of_mpi)
{
    begin_run(1, 2);
    add_samples(add_function("/opt/app", "kernel"), 1, 1100);
    add_samples(add_function("/lib/libmpi.so.40", "progress"), 1, 900);
    analyse(&analysis, &run);
    size_t hints = 0;
    array_each (gap, &analysis.gaps)
        if (strstr(*gap, "--count-flops")) {
            assert_contains(*gap, "55.0% of the sampled time");
            hints++;
        }
    assert_int_equal(hints, 1);
    assert_null(strstr(analysis.roofline.of_hotspot[0].flops.reason, "--count-flops"));
}

TEST(threads_that_pass_by_do_not_raise_a_teams_mean)
{
    begin_run(1, 3);
    int64_t function = add_function("/opt/app", "work");
    add_samples(function, 1, 3000);
    add_samples(function, 2, 1000);
    for (int64_t thread = 3; thread < 43; thread++)
        add_samples(function, thread, 100);
    analyse(&analysis, &run);
    assert_int_equal(analysis.hotspots.items->team.threads, 2);
    assert_near(analysis.hotspots.items->team.imbalance.value, 1.5, 1e-9);
}

TEST(a_stack_that_is_too_deep_to_follow_counts_as_cut)
{
    begin_run(2, 1);
    int64_t plumbing = add_function("/lib/libfirn-mpi.so", "forward"), depth = 5000;
    add_samples(plumbing, 1, 1000);
    for (int64_t id = 0; id < depth; id++)
        *array_push(&run.pivot.frames) = (struct frame_row){id, id - 1, plumbing};
    *array_push(&run.pivot.stacks) =
        (struct stack_row){.phase = NO_ROW, .frame = depth - 1, .count = 1};
    analyse(&analysis, &run);
    assert_string_equal(analysis.profile.calls.nodes.items[1].name, "[stack cut]");
}

TEST(collectives_whose_sizes_read_alike_are_compared_together)
{
    begin_run(2, 5);
    analyse(&analysis, &run);
    for (int64_t i = 0; i < 2; i++)
        *array_push(&run.pivot.collectives) =
            (struct collective_row){"AllReduce", .bytes = 1000000 + 8 * i, .members = 2,
                                    .finished = 2, .end_ns = (1 + i) * NS_PER_S};
    analysis.trace.collectives = timings_of(&run.pivot);
    struct run_comparison comparison;
    compare_runs(&comparison, (struct side){&analysis}, (struct side){&analysis});
    assert_int_equal(comparison.collectives.count, 1);
    assert_near(comparison.collectives.items->values[BASE], 3, 1e-9);
    assert_near(comparison.collectives.items->values[NEW], 3, 1e-9);
    run_comparison_free(&comparison);
}

/* A second of `solve`, which also prints. */
static void make_run_of(const char *file, int64_t threads, struct run *into,
                        struct analysis *result)
{
    begin_run(1, 1);
    int64_t solve = add_function("/opt/app", "solve"),
            print = add_function("/lib/libc.so.6", "__printf_fp_l");
    run.pivot.functions.items[solve].file = file;
    for (int64_t thread = 1; thread <= threads; thread++)
        add_samples(solve, thread, 900);
    add_samples(print, 1, 50 * threads * threads);
    *array_push(&run.pivot.frames) = (struct frame_row){0, NO_ROW, solve};
    *array_push(&run.pivot.frames) = (struct frame_row){1, 0, print};
    *array_push(&run.pivot.stacks) = (struct stack_row){.phase = NO_ROW, .frame = 1, .count = 50};
    *into = run;
    run = (struct run){0};
    analyse(result, into);
}

TEST(a_comparison_is_of_costs_and_follows_a_renamed_file)
{
    struct run runs[SIDES];
    struct analysis results[SIDES];
    struct run_comparison comparison;
    make_run_of("/src/old.c", 1, &runs[BASE], &results[BASE]);
    make_run_of("/src/new.c", 2, &runs[NEW], &results[NEW]);
    compare_runs(&comparison, (struct side){&results[BASE]}, (struct side){&results[NEW]});
    const struct cost_change *costs = comparison.costs.items;
    assert_int_equal(comparison.costs.count, 2);
    assert_string_equal(costs[0].name, "solve");
    assert_string_equal(costs[0].file, "new.c");
    assert_same(change_of(costs[0].seconds), 1);
    assert_string_equal(costs[1].name, "formatting text under solve");
    assert_same(change_of(costs[1].seconds), 3);
    assert_same(comparison.scaling.efficiency, 0.5);
    assert_contains(comparison.scaling.text, "From 1 thread to 2 threads, the speed-up is 1.00");
    run_comparison_free(&comparison);
    for (int side = 0; side < SIDES; side++) {
        analysis_free(&results[side]);
        run_free(&runs[side]);
    }
}

TEST(namesakes_in_several_programs_are_told_apart_by_their_modules)
{
    static const struct {
        const char *program, *hotspot, *caller;
    } cases[] = {
        {"/opt/mesher", "work (work.c:11) in mesher", "work in mesher"},
        {"/old/solver", "work (work.c:11) in /old/solver", "work in /old/solver"},
        {"/new/solver", "work (work.c:11) in /new/solver", "work in /new/solver"},
    };
    const int64_t programs = COUNT_OF(cases);
    begin_run(1, 10);
    int64_t print = add_function("/lib/libc.so.6", "__printf_fp_l");
    add_samples(print, 1, 60);
    for (int64_t i = 0; i < programs; i++) {
        int64_t work = add_function(cases[i].program, "work");
        run.pivot.functions.items[work].file = "/src/work.c";
        run.pivot.functions.items[work].line = 11;
        add_samples(work, 1, 1000 - i);
        *array_push(&run.pivot.frames) = (struct frame_row){2 * i, NO_ROW, work};
        *array_push(&run.pivot.frames) = (struct frame_row){2 * i + 1, 2 * i, print};
        *array_push(&run.pivot.stacks) =
            (struct stack_row){.phase = NO_ROW, .frame = 2 * i + 1, .count = 10 - i};
    }
    analyse(&analysis, &run);
    assert_int_equal(analysis.costs.count, 2 * programs);
    for (int64_t i = 0; i < programs; i++) {
        assert_string_equal(analysis.hotspots.items[i].label, cases[i].hotspot);
        assert_string_equal(analysis.costs.items[i].name, cases[i].hotspot);
        assert_string_equal(analysis.costs.items[programs + i].name, cases[i].caller);
    }
}

TEST(the_shared_memory_of_mpi_is_none_of_the_users_files)
{
    static const char *const paths[] = {
        "/dev/shm/ucx_shm_posix_2f0d476a",
        "/dev/shm/vader_segment.node.1000.73dc0001.2",
        "/tmp/ompi.node.1000/pid.7/1/sm_segment.node.1000.73dc0001.2",
        "/dev/shm/mpich_s_shar_tmpQ2xk9a",
        "/dev/shm/checkpoint.dat",
    };
    struct states states = {&run.pivot};
    struct state_row writes[COUNT_OF(paths)];
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        writes[i] = (struct state_row){
            .call = "write", .object = state_object_names[OBJECT_FILE], .path = paths[i]};
        *array_push(&states.of_kind[STATE_TRANSFERS]) =
            (struct state_sample){.frame = NO_ROW, .state = &writes[i], .amount = 4e6};
    }
    file_list files = files_of(&states);
    assert_int_equal(files.count, 1);
    assert_string_equal(files.items->key, "/dev/shm/checkpoint.dat");
    files_free(&files);
    states_free(&states);
}

RUN_TESTS(cmocka_unit_test(the_shared_memory_of_mpi_is_none_of_the_users_files),
          cmocka_unit_test(namesakes_in_several_programs_are_told_apart_by_their_modules),
          cmocka_unit_test(a_comparison_is_of_costs_and_follows_a_renamed_file),
          cmocka_unit_test(bad_readings_of_a_counter_leave_its_rate_alone),
          cmocka_unit_test(a_bad_reading_of_one_counter_leaves_the_rate_of_the_others_alone),
          cmocka_unit_test(no_rank_is_late_in_a_job_that_never_left_mpi_init),
          cmocka_unit_test(an_idle_gpu_costs_the_time_until_its_next_reading),
          cmocka_unit_test(a_similar_name_makes_no_runtime_and_no_activity),
          cmocka_unit_test(counting_flops_is_not_advised_for_the_insides_of_mpi),
          cmocka_unit_test(threads_that_pass_by_do_not_raise_a_teams_mean),
          cmocka_unit_test(a_stack_that_is_too_deep_to_follow_counts_as_cut),
          cmocka_unit_test(collectives_whose_sizes_read_alike_are_compared_together))
