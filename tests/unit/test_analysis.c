/* The analysis of runs that are built row by row, so that every answer is known. */
#include "unit.h"

#include "analysis/compare/comparison.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "ingest/draft.h"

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

/* A rank's one thread, with the number of the rank, is so long in a state or else on its CPU. */
static void add_rank_time(int64_t rank, int64_t frame, int64_t state, int64_t ms)
{
    int32_t metric = state != NO_ROW;
    *array_push(&run.pivot.samples) = (struct sample_row){metric, (int32_t)rank,  (int32_t)rank,
                                                          NO_ROW, (int32_t)frame, (int32_t)state,
                                                          ms,     ms * NS_PER_MS};
    if (state == NO_ROW)
        *array_push(&run.pivot.stacks) = (struct stack_row){.track = rank,
                                                            .bucket = rank,
                                                            .phase = NO_ROW,
                                                            .frame = frame,
                                                            .state = NO_ROW,
                                                            .count = ms,
                                                            .weight = ms * NS_PER_MS};
}

/* For the samples of a state that have no stack. */
static int64_t add_nowhere(void)
{
    int64_t id = add_function("", "unknown");
    run.pivot.modules.items[id].kind = KIND_UNKNOWN;
    return id;
}

static int64_t add_state(enum state_kind kind, int64_t cpu)
{
    int64_t id = (int64_t)run.pivot.states.count;
    *array_push(&run.pivot.states) =
        (struct state_row){id, state_kind_names[kind], .cpu = cpu, .allowed_cpus = 1};
    return id;
}

/* Other jobs leave each of two ranks a tenth of its CPU. Rank 1 works for 1 s of CPU time, and
 * rank 0 for 40 ms, after which it spins in MPI. */
static void begin_crowded_run(void)
{
    begin_run(2, 10);
    run.manifest.machine.allowed_threads = run.manifest.machine.allowed_cores = 2;
    *array_push(&run.pivot.metrics) = (struct metric_row){1, METRIC_WALL_TIME, "ns"};
    int64_t caller = add_function("/opt/app", "main"), work = add_function("/opt/app", "work"),
            mpi = add_function("/lib/libmpi.so.40", "MPI_Allreduce"), nowhere = add_nowhere();
    *array_push(&run.pivot.frames) = (struct frame_row){caller, NO_ROW, caller};
    *array_push(&run.pivot.frames) = (struct frame_row){work, caller, work};
    *array_push(&run.pivot.frames) = (struct frame_row){mpi, caller, mpi};
    for (int64_t rank = 0; rank < 2; rank++) {
        int64_t work_ms = rank ? 1000 : 40;
        run.pivot.ranks.items[rank].user_ns = NS_PER_S;
        *array_push(&run.pivot.tracks) =
            (struct track_row){rank, rank, TRACK_THREAD, 1 + rank, 1 + rank};
        *array_push(&run.pivot.mpi_ranks) =
            (struct mpi_rank_row){rank, .threads = 1, .until_ns = 10 * NS_PER_S,
                                  .busy_ns = 10 * (1000 - work_ms) * NS_PER_MS};
        add_rank_time(rank, work, NO_ROW, work_ms);
        if (!rank)
            add_rank_time(rank, mpi, NO_ROW, 1000 - work_ms);
        add_rank_time(rank, nowhere, add_state(STATE_RUNNING, rank), 1000);
        add_rank_time(rank, nowhere, add_state(STATE_RUNNABLE, rank), 9000);
    }
}

static void analyse_ranks(const char *ranks)
{
    struct error err;
    analysis_free(&analysis);
    assert_int_equal(analyse_part(&analysis, &run, &(struct selection){.ranks = ranks}, &err), 0);
}

static const char *gap_about(const char *words)
{
    array_each (gap, &analysis.gaps)
        if (strstr(*gap, words))
            return *gap;
    return "";
}

TEST(other_jobs_do_not_add_to_the_work_of_a_rank_that_has_little)
{
    begin_crowded_run();
    analyse(&analysis, &run);
    assert_near(analysis.ranks.items[0].useful_seconds.value, 0.04, 1e-6);
    assert_near(analysis.balance.load_balance.value, 0.52, 1e-6);
}

TEST(a_wait_for_a_cpu_lies_where_the_rank_runs_and_may_be_for_the_ranks_left_out)
{
    begin_crowded_run();
    analyse_ranks("0");
    assert_contains(
        analysis.findings.items->text,
        "most of all in MPI under `main`, as other jobs, or ranks outside the selection, have it");
    run.pivot.ranks.items[0].host = "elsewhere";
    analyse_ranks("1");
    assert_contains(analysis.findings.items->text, "most of all in `work`, as other jobs have it");
}

TEST(the_rank_threshold_is_named_only_where_it_has_thinned_the_samples)
{
    begin_crowded_run();
    run.pivot.collectors.items[1].period_ns = 10 * NS_PER_MS;
    struct recorded_setting *threshold = array_push(&run.manifest.settings);
    *threshold = (struct recorded_setting){"sampling.rank_threshold", "1", "firn.toml"};
    analyse_ranks(NULL);
    assert_contains(gap_about("rank_threshold"), "sampled at only 100 Hz");
    threshold->value = "64";
    analyse_ranks(NULL);
    assert_contains(gap_about("sampled at only"), "100 Hz");
    assert_string_equal(gap_about("rank_threshold"), "");
    run.pivot.collectors.items[1] = (struct collector_row){1, SAMPLER_NONE};
    analyse_ranks(NULL);
    assert_contains(gap_about("not sampled"), "cover rank 0 only");
    assert_string_equal(gap_about("rank_threshold"), "");
}

TEST(ptrace_is_not_asked_for_where_it_has_read_a_blocked_stack)
{
    begin_crowded_run();
    int64_t blocked = add_state(STATE_BLOCKED, 0);
    run.pivot.states.items[blocked].is_alone = true;
    add_rank_time(0, add_nowhere(), blocked, 5000);
    analyse_ranks(NULL);
    assert_contains(gap_about("where threads are blocked"), "ptrace");
    *array_push(&run.pivot.stacks) = (struct stack_row){
        .metric = 1, .phase = NO_ROW, .state = blocked, .count = 1, .weight = NS_PER_MS};
    analyse_ranks(NULL);
    assert_contains(gap_about("where threads are blocked"), "the stacks of only some");
}

/* A third of the samples lie in the evaluator of `program`, and the others in `own_kind` of code.
 */
static bool is_python_unread(const char *program, const char *own_kind)
{
    begin_run(1, 3);
    add_samples(add_function(program, "_PyEval_EvalFrameDefault"), 1, 1000);
    add_samples(add_function("/home/train.py", "train"), 1, 2000);
    run.pivot.modules.items[1].kind = own_kind;
    struct draft draft = {&run, .locations = MAP_OF(struct draft_location)};
    array_each (sample, &run.pivot.samples)
        ((struct draft_location *)map_add(&draft.locations,
                                          &(struct location_key){sample->location}, NULL))
            ->samples = sample->count;
    draft_note_unread_python(&draft);
    map_free(&draft.locations);
    return run_is_degraded(&run, DEGRADED_PYTHON_UNREAD);
}

TEST(a_python_whose_frames_came_late_is_a_gap_and_needs_no_ptrace)
{
    assert_true(is_python_unread("/usr/bin/python3", KIND_FILE));
    assert_true(is_python_unread("/opt/embedder", KIND_PYTHON));
    assert_false(is_python_unread("/usr/bin/python3", KIND_PYTHON));
    analyse(&analysis, &run);
    assert_contains(gap_about("in place of lines of Python"), "33.3% of the sampled time");
    assert_contains(gap_about("--count-flops"), "66.7% of the sampled time");
}

TEST(a_packages_helper_that_wants_the_gil_is_no_part_of_pythons_time)
{
    begin_run(1, 3);
    add_samples(add_function("/home/train.py", "train"), 3, 3000);
    run.pivot.modules.items->kind = KIND_PYTHON;
    analyse(&analysis, &run);
    struct state_row gil = {.object = state_object_names[OBJECT_GIL]};
    struct context contexts[] = {NO_CONTEXT, NO_CONTEXT};
    contexts[1].python.has_users_line = true;
    struct states states = {&run.pivot, true, .contexts = contexts};
    struct threads threads = {(struct thread_time[4]){[3].is_worker = true}};
    /* A helper, the main thread, a starved thread of the user's, and a package's worker. */
    for (int32_t track = 0; track < 4; track++)
        *array_push(&states.of_kind[STATE_BLOCKED]) =
            (struct state_sample){track, .frame = track == 2, .state = &gil, .amount = 1 << track};
    struct python_time time =
        python_time_of(&analysis.profile, &analysis.accounting, &states, &threads);
    assert_near(time.seconds, 2 + 4 + 8, 1e-9);
    python_time_free(&time);
    array_free(&states.of_kind[STATE_BLOCKED]);
}

RUN_TESTS(
    cmocka_unit_test(other_jobs_do_not_add_to_the_work_of_a_rank_that_has_little),
    cmocka_unit_test(a_wait_for_a_cpu_lies_where_the_rank_runs_and_may_be_for_the_ranks_left_out),
    cmocka_unit_test(the_rank_threshold_is_named_only_where_it_has_thinned_the_samples),
    cmocka_unit_test(ptrace_is_not_asked_for_where_it_has_read_a_blocked_stack),
    cmocka_unit_test(a_python_whose_frames_came_late_is_a_gap_and_needs_no_ptrace),
    cmocka_unit_test(a_packages_helper_that_wants_the_gil_is_no_part_of_pythons_time),
    cmocka_unit_test(the_shared_memory_of_mpi_is_none_of_the_users_files),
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
