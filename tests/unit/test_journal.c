#include "base/output.h"
#include "unit.h"

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ingest/ingest.h"
#include "run/steps.h"
#include "wire/gpu.h"
#include "wire/journal.h"

enum {
    BLOCKS = 5
};

static int count_modules(const struct record *record, void *context, struct error *err)
{
    (void)err;
    int64_t *count = context;
    if (record->type == RECORD_AUTHOR)
        return 0;
    assert_int_equal(record->type, RECORD_MODULE);
    assert_string_equal(record->module.path, "/a/\xff");
    assert_int_equal(record->module.size, *count);
    assert_int_equal(record->module.mtime_ns, -1);
    ++*count;
    return 0;
}

static int64_t modules_in(const char *path, struct journal_state *journal)
{
    int64_t count = 0;
    struct error err;
    assert_int_equal(journal_read(path, count_modules, &count, journal, &err), 0);
    return count;
}

static size_t size_of(const char *path)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return (size_t)status.st_size;
}

TEST(every_cut_keeps_the_blocks_before_it)
{
    struct path directory = scratch_directory(), path = path_join(directory.text, "journal");
    struct error err;
    struct journal_state journal;
    size_t ends[BLOCKS];
    struct journal_writer *writer = journal_open(path.text, 0, &err);
    for (int i = 0; i < BLOCKS; i++) {
        journal_add(writer,
                    &(struct record){.type = RECORD_MODULE, .module = {0, "/a/\xff", "", i, -1}});
        assert_int_equal(journal_flush(writer, &err), 0);
        assert_int_equal(modules_in(path.text, &journal), i + 1);
        assert_true(journal.growing);
        ends[i] = size_of(path.text);
    }
    journal_close(writer);

    int64_t whole = BLOCKS;
    for (size_t size = ends[BLOCKS - 1]; size > 0; size--) {
        assert_int_equal(truncate(path.text, (off_t)size), 0);
        whole -= whole > 0 && size < ends[whole - 1];
        assert_int_equal(modules_in(path.text, &journal), whole);
        assert_false(journal.growing);
    }
    remove_tree(directory);
}

TEST(a_flipped_bit_in_the_last_block_leaves_it_torn)
{
    struct path directory = scratch_directory(), path = path_join(directory.text, "journal");
    struct error err;
    struct journal_state journal;
    struct journal_writer *writer = journal_open(path.text, 0, &err);
    for (int i = 0; i < 2; i++) {
        journal_add(writer,
                    &(struct record){.type = RECORD_MODULE, .module = {0, "/a/\xff", "", i, -1}});
        journal_flush(writer, &err);
    }
    journal_close(writer);
    struct buffer bytes = {0};
    file_read(path.text, 0, MIB, &bytes, &err);
    bytes.data[bytes.size - 3] ^= 4;
    file_replace(path.text, &bytes, &err);
    assert_int_equal(modules_in(path.text, &journal), 1);
    assert_true(journal.torn);
    buffer_free(&bytes);
    remove_tree(directory);
}

enum {
    ROUNDS = 6
};

/* Two ranks share a journal. In each round, each declares a module and has a sample in it, whose
 * offset tells which module it was. Returns where the blocks end. */
static void write_shared_journal(const struct run *run, size_t ends[2 * (ROUNDS + 1)])
{
    struct path path = run_journal_path(run, "node");
    struct journal_writer *writers[2];
    struct error err;
    assert_int_equal(directory_create(path_parent(path.text).text, &err), 0);
    for (int block = 0; block < 2 * (ROUNDS + 1); block++) {
        int rank = block % 2, round = block / 2 - 1;
        if (round < 0) {
            writers[rank] = journal_open(path.text, rank, &err);
            journal_add(writers[rank],
                        &(struct record){RECORD_LAUNCH, .launch = {"node", 2, 2, 1, ""}});
        } else {
            struct path name = path_of("/%d", block);
            struct record records[] = {
                {RECORD_MODULE, .module = {MODULE_FILE, name.text, ""}},
                {RECORD_BUCKET, .bucket = {round, round + 1}},
                {RECORD_SAMPLES, .samples = {round, block, 1, 1}},
                {RECORD_SAMPLES, .samples = {0, 2 + rank, 1, 1}},
            };
            for (size_t i = 0; i < COUNT_OF(records); i++)
                journal_add(writers[rank], &records[i]);
        }
        assert_int_equal(journal_flush(writers[rank], &err), 0);
        ends[block] = size_of(path.text);
    }
    journal_close(writers[0]);
    journal_close(writers[1]);
}

/* Cuts the bytes out, or zeroes them. Returns how many samples have their right module; none may
 * have a wrong one. */
static size_t samples_after_damage(size_t from, size_t to, bool cuts, size_t *buckets)
{
    struct run run = {scratch_directory(), .manifest.thresholds = default_thresholds};
    struct buffer bytes = {0};
    struct error err;
    write_shared_journal(&run, (size_t[2 * (ROUNDS + 1)]){0});
    file_read(run_journal_path(&run, "node").text, 0, MIB, &bytes, &err);
    memset(bytes.data + from, 0, to - from);
    if (cuts) {
        memmove(bytes.data + from, bytes.data + to, bytes.size - to);
        bytes.size -= to - from;
    }
    file_replace(run_journal_path(&run, "node").text, &bytes, &err);
    ingest_run(&run, &(struct ingest_options){0});
    assert_true(run_is_degraded(&run, DEGRADED_RUN_DAMAGED));
    size_t named = 0;
    array_each (sample, &run.pivot.samples) {
        const struct location_row *location = &run.pivot.locations.items[sample->location];
        const char *path = module_of(&run.pivot, location->function)->path;
        if (*path == '/')
            assert_int_equal(strtol(path + 1, NULL, 10), location->address);
        named += *path == '/';
    }
    *buckets = run.pivot.buckets.count;
    buffer_free(&bytes);
    remove_tree(run.directory);
    run_free(&run);
    return named;
}

TEST(a_torn_block_costs_only_itself)
{
    struct run run = {scratch_directory()};
    size_t ends[2 * (ROUNDS + 1)], buckets;
    write_shared_journal(&run, ends);
    remove_tree(run.directory);
    for (int block = 2; block < 2 * ROUNDS + 1; block++) {
        for (size_t kept = 3; kept < 40; kept += 6) {
            assert_int_equal(samples_after_damage(ends[block - 1] + kept, ends[block] - 4,
                                                  kept % 4 == 1, &buckets),
                             4 * ROUNDS - 2);
            assert_int_equal(buckets, 2 * ROUNDS - 1);
        }
    }
    /* The magic line, both launches and the first block of one rank. */
    assert_int_equal(samples_after_damage(0, ends[2] - 9, false, &buckets), 4 * ROUNDS - 2);
    /* Three in a row of each rank take a module's name with them, and the numbers of later ones. */
    assert_int_equal(samples_after_damage(ends[3] + 9, ends[9] - 9, false, &buckets), 4 + 2 * 2);
    assert_int_equal(buckets, 2 * (ROUNDS - 3));
}

TEST(only_writers_make_a_journal_grow)
{
    struct path directory = scratch_directory(), path = path_join(directory.text, "journal");
    struct error err;
    struct journal_writer *first = journal_open(path.text, 0, &err);
    struct journal_writer *second = journal_open(path.text, 1, &err);
    journal_close(first);
    assert_true(journal_is_growing(path.text));
    journal_close(second);

    pid_t other_reader = fork();
    int mistakes = 0, status;
    for (int i = 0; i < 50000; i++)
        mistakes += journal_is_growing(path.text);
    if (other_reader == 0)
        _exit(mistakes > 0);
    assert_int_equal(waitpid(other_reader, &status, 0), other_reader);
    assert_int_equal(mistakes, 0);
    assert_int_equal(status, 0);
    remove_tree(directory);
}

TEST(a_writer_that_flushes_when_full_loses_nothing)
{
    enum {
        RECORDS = 80 /* of 1 MiB each: more than a block may hold */
    };
    struct path directory = scratch_directory(), path = path_join(directory.text, "journal");
    struct error err;
    struct journal_state journal;
    struct journal_writer *writer = journal_open(path.text, 0, &err);
    char *build_id = memset(memory_new(MIB, 1), 'a', MIB - 1);
    for (int i = 0; i < RECORDS; i++) {
        journal_add(writer, &(struct record){.type = RECORD_MODULE,
                                             .module = {0, "/a/\xff", build_id, i, -1}});
        if (journal_is_full(writer) || i == RECORDS - 1)
            assert_int_equal(journal_flush(writer, &err), 0);
    }
    journal_close(writer);
    assert_int_equal(modules_in(path.text, &journal), RECORDS);
    free(build_id);
    remove_tree(directory);
}

static void write_journal(struct path path, const struct record *records, size_t count)
{
    struct error err;
    assert_int_equal(directory_create(path_parent(path.text).text, &err), 0);
    struct journal_writer *writer = journal_open(path.text, 0, &err);
    for (size_t i = 0; i < count; i++)
        journal_add(writer, &records[i]);
    assert_int_equal(journal_flush(writer, &err), 0);
    journal_close(writer);
}

static void assert_degraded(struct run *run, const char *words)
{
    bool found = false;
    ingest_run(run, &(struct ingest_options){0});
    array_each (degradation, &run->manifest.degradations)
        found |= strstr(degradation->reason, words) != NULL;
    assert_true(found);
    remove_tree(run->directory);
    run_free(run);
}

TEST(a_rank_keeps_what_its_earlier_launches_used)
{
    static const struct record records[] = {
        {.type = RECORD_LAUNCH, .launch = {"node", 1, 1, 1000, ""}},
        {.type = RECORD_ENDING, .ending = {.wall_ns = 50, .user_ns = 40, .peak_rss_bytes = 900}},
        {.type = RECORD_LAUNCH, .launch = {"node", 1, 1, 1100, ""}},
        {.type = RECORD_ENDING, .ending = {.wall_ns = 50, .user_ns = 30, .peak_rss_bytes = 200}},
        {.type = RECORD_LAUNCH, .launch = {"node", 1, 1, 1200, ""}},
        {.type = RECORD_SERIES, .series = {.name = SERIES_CPU_TIME, .unit = "ns", .caveat = ""}},
        {.type = RECORD_READING, .reading = {10}},
        {.type = RECORD_POINT, .point = {.value = 5}},
    };
    struct run run = {scratch_directory()};
    write_journal(run_journal_path(&run, "0"), records, COUNT_OF(records));
    ingest_run(&run, &(struct ingest_options){0});
    assert_int_equal(run.pivot.ranks.items->wall_ns, 210);
    assert_int_equal(run.pivot.ranks.items->user_ns, 75);
    assert_int_equal(run.pivot.ranks.items->peak_rss_bytes, 900);
    remove_tree(run.directory);
    run_free(&run);
}

TEST(a_round_at_an_impossible_time_is_damage)
{
    static const struct record records[] = {
        {.type = RECORD_SENSOR_HOST, .sensor_host = {"node"}},
        {.type = RECORD_ROUND, .round = {INT64_MIN, 1}},
    };
    struct run run = {scratch_directory()};
    write_journal(run_sensors_path(&run), records, COUNT_OF(records));
    assert_degraded(&run, "an impossible value");
}

TEST(a_trace_beyond_the_limit_is_not_called_missing)
{
    struct run run = {scratch_directory(), .manifest.launch.is_traced = true};
    write_journal(run_journal_path(&run, "0"),
                  &(struct record){.type = RECORD_LAUNCH, .launch = {"node", 1, 1, 1000, ""}}, 1);
    write_text(step_trace_path(&run, 0, 0), "");
    assert_int_equal(truncate(step_trace_path(&run, 0, 0).text, 1024 * MIB + 1), 0);
    assert_degraded(&run, "rank 0 left a trace beyond the limit of 1 GiB");
}

TEST(a_rank_is_given_the_model_of_the_gpu_that_it_used)
{
    static const struct record records[] = {
        {.type = RECORD_LAUNCH, .launch = {"node", 1, 1, 1000, ""}},
        {.type = RECORD_GPU_NAME, .gpu_name = {1, "idle model"}},
        {.type = RECORD_GPU_NAME, .gpu_name = {2, "busy model"}},
        {.type = RECORD_GPU_ENTRY,
         .gpu_entry = {GPU_ENTRY_DEVICE, .name = 1, .place = 0, .text = "GPU-a"}},
        {.type = RECORD_GPU_ENTRY,
         .gpu_entry = {GPU_ENTRY_DEVICE, .name = 2, .place = 1, .text = "GPU-b"}},
        {.type = RECORD_GPU_ENTRY,
         .gpu_entry = {GPU_ENTRY_KERNEL, .name = 3, .place = 1, .text = ""}},
    };
    struct run run = {scratch_directory()};
    write_journal(run_journal_path(&run, "0"), records, COUNT_OF(records));
    ingest_run(&run, &(struct ingest_options){0});
    assert_int_equal(run.pivot.activity_traces.count, 1);
    assert_string_equal(run.pivot.activity_traces.items->gpu, "busy model");
    remove_tree(run.directory);
    run_free(&run);
}

RUN_TESTS(cmocka_unit_test(every_cut_keeps_the_blocks_before_it),
          cmocka_unit_test(a_flipped_bit_in_the_last_block_leaves_it_torn),
          cmocka_unit_test(a_torn_block_costs_only_itself),
          cmocka_unit_test(only_writers_make_a_journal_grow),
          cmocka_unit_test(a_writer_that_flushes_when_full_loses_nothing),
          cmocka_unit_test(a_rank_keeps_what_its_earlier_launches_used),
          cmocka_unit_test(a_round_at_an_impossible_time_is_damage),
          cmocka_unit_test(a_trace_beyond_the_limit_is_not_called_missing),
          cmocka_unit_test(a_rank_is_given_the_model_of_the_gpu_that_it_used))
