#include "unit.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "agent/probes/mpi_tracer.h"
#include "agent/spaces.h"

TEST(later_mappings_replace_what_they_overlap)
{
    enum {
        SIZE = 200
    };
    uint64_t offsets[SIZE] = {0}; /* the model: what each address maps to, or 0 */
    struct space space = {0};
    for (int round = 0; round < 2000; round++) {
        uint64_t start = next_random() % SIZE, end = start + next_random() % 30;
        end = end < SIZE ? end : SIZE;
        uint64_t offset = 1 + next_random() % 100000;
        space_map(&space, (struct mapping){start, end, offset, NULL});
        for (uint64_t at = start; at < end; at++)
            offsets[at] = offset + at - start;
        for (uint64_t at = 0; at < SIZE; at++) {
            const struct mapping *found = space_find(&space, at);
            assert_int_equal(found ? found->offset + at - found->start : 0, offsets[at]);
        }
    }
    array_free(&space.mappings);
}

TEST(only_executable_lines_of_a_maps_file_count)
{
    char text[] = "1000-2000 r--p 00000000 fe:00 12 /a\n"
                  "2000-3000 r-xp 00001000 fe:00 34                /my dir/a (deleted)\n"
                  "broken\n"
                  "7000-8000 rwxp 00000000 00:00 0 \n";
    char *rest = text;
    struct map_event map;
    assert_true(maps_next(&rest, &map));
    assert_true(map.start == 0x2000 && map.end == 0x3000 && map.offset == 0x1000 &&
                map.inode == 34);
    assert_string_equal(map.path, "/my dir/a (deleted)");
    assert_true(maps_next(&rest, &map));
    assert_string_equal(map.path, "");
    assert_false(maps_next(&rest, &map));
}

TEST(the_last_drain_leaves_a_trace_whole_and_closed)
{
    struct path directory = scratch_directory(), path = path_join(directory.text, "trace");
    struct mpi_stats *stats = aligned_alloc(_Alignof(struct mpi_stats), sizeof *stats);
    memset(stats, 0, sizeof *stats);
    struct tracer tracer;
    struct stat status;
    tracer_open(&tracer, stats, path.text, (const char *[]){"MPI_Init"}, 1);
    stats->trace_head = 4;
    tracer_drain(&tracer, true);
    assert_int_equal(fcntl(tracer.fd, F_GETFD), -1);
    assert_int_equal(stat(path.text, &status), 0);
    assert_int_equal(status.st_size, 2 * sizeof(struct trace_piece) + sizeof "MPI_Init" + 4);
    free(stats);
    remove_tree(directory);
}

RUN_TESTS(cmocka_unit_test(later_mappings_replace_what_they_overlap),
          cmocka_unit_test(only_executable_lines_of_a_maps_file_count),
          cmocka_unit_test(the_last_drain_leaves_a_trace_whole_and_closed))
