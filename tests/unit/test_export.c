#include "unit.h"

#include "base/clock.h"
#include "export/export.h"

TEST(sensors_keep_their_time_when_the_first_rank_left_nothing)
{
    const int64_t launch_ns = 1700000000 * NS_PER_S;
    struct run run = {0};
    struct buffer out = {0};
    struct error err;
    array_push(&run.pivot.ranks);
    *array_push(&run.pivot.ranks) = (struct rank_row){1, "node1", .unix_ns = launch_ns};
    *array_push(&run.pivot.sensors) = (struct sensor_row){0, "node1", "watts", ""};
    *array_push(&run.pivot.sensor_points) = (struct sensor_point_row){0, launch_ns + NS_PER_S, 7};
    assert_int_equal(export_perfetto(&(struct analysis){&run}, &out, &err), 0);
    assert_contains(out.data, "\"ts\":1000000.000,\"name\":\"node1 watts{}\"");
    buffer_free(&out);
    run_free(&run);
}

TEST(any_name_can_be_folded)
{
    struct analysis analysis = {0};
    struct buffer out = {0};
    struct error err;
    *array_push(&analysis.profile.calls.nodes) =
        (struct call_node){.parent = NO_ROW, .name = "all"};
    *array_push(&analysis.profile.calls.nodes) = (struct call_node){.parent = 0, .name = ""};
    *array_push(&analysis.profile.calls.nodes) =
        (struct call_node){.parent = 1, .name = "a;b", .own_weight = 1};
    assert_int_equal(export_folded(&analysis, &out, &err), 0);
    assert_string_equal(out.data, ";a:b 1000000\n");
    buffer_free(&out);
    array_free(&analysis.profile.calls.nodes);
}

RUN_TESTS(cmocka_unit_test(sensors_keep_their_time_when_the_first_rank_left_nothing),
          cmocka_unit_test(any_name_can_be_folded))
