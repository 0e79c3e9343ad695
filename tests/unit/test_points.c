#include "unit.h"

#include <float.h>

#include "base/array.h"
#include "run/points.h"

typedef ARRAY(struct point_row) point_list;

enum {
    MANY = 200000 /* they fill dozens of blocks */
};

static int64_t awkward_integer(int64_t before)
{
    static const int64_t edges[] = {0,         -1,       1, 63, 64, -64, -65, POINTS_SERIES_SLOTS,
                                    INT64_MAX, INT64_MIN};
    switch (random_count(0, 3)) {
    case 0:
        return before;
    case 1:
        return (int64_t)((uint64_t)before + 1);
    case 2:
        return edges[next_random() % COUNT_OF(edges)];
    default:
        return (int64_t)((next_random() << 32 ^ next_random()) >> random_count(0, 63));
    }
}

static double awkward_real(void)
{
    static const double edges[] = {0,        -0.0,      1,       -1,           NAN,   -NAN,
                                   INFINITY, -INFINITY, DBL_MAX, DBL_TRUE_MIN, 0x1p63};
    if (random_count(0, 1))
        return edges[next_random() % COUNT_OF(edges)];
    /* Any bits, with any number of zeros at either end. */
    uint64_t bits = (next_random() << 32 ^ next_random()) >> random_count(0, 63);
    bits <<= random_count(0, 63);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static void add_awkward(struct points *points, point_list *plain, size_t count)
{
    struct point_row point = {0};
    while (count--) {
        point.series = awkward_integer(point.series);
        point.time_ns = awkward_integer(point.time_ns);
        point.value = awkward_real();
        points_add(points, point);
        *array_push(plain) = point;
    }
}

static void assert_holds(const struct points *points, const point_list *plain)
{
    size_t seen = 0;
    points_each (point, points) {
        assert_true(seen < plain->count);
        assert_memory_equal(point, &plain->items[seen], sizeof *point);
        seen++;
    }
    assert_int_equal(seen, plain->count);
    assert_int_equal(points->count, plain->count);
}

TEST(any_points_come_back_bit_for_bit)
{
    static const size_t additions[] = {0, 1, 1, MANY};
    struct points points = {0};
    point_list plain = {0};
    for (size_t i = 0; i < COUNT_OF(additions); i++) {
        add_awkward(&points, &plain, additions[i]);
        assert_holds(&points, &plain);
    }
    points_free(&points);
    array_free(&plain);
    assert_holds(&points, &plain);
}

static void number_in_turn(struct point_row *point, void *context)
{
    int64_t *next = context;
    point->time_ns = (*next)++;
}

TEST(an_edit_reaches_each_point_in_order_and_more_can_follow)
{
    struct points points = {0};
    point_list plain = {0};
    add_awkward(&points, &plain, MANY);
    points_edit(&points, number_in_turn, &(int64_t){0});
    array_each (point, &plain)
        point->time_ns = point - plain.items;
    add_awkward(&points, &plain, 10);
    assert_holds(&points, &plain);
    points_free(&points);
    array_free(&plain);
}

struct every_third {
    struct points_view view;
    int64_t seen;
};

static void count_anew(struct points_view *view)
{
    ((struct every_third *)view)->seen = 0;
}

static bool keep_every_third(struct points_view *view, struct point_row *point)
{
    point->time_ns = ((struct every_third *)view)->seen++;
    return point->time_ns % 3 == 0;
}

TEST(a_view_gives_each_reader_the_same_points_and_leaves_its_source_alone)
{
    struct points points = {0};
    point_list plain = {0}, kept = {0};
    add_awkward(&points, &plain, MANY);
    for (size_t i = 0; i < plain.count; i += 3) {
        struct point_row *point = array_push(&kept);
        *point = plain.items[i];
        point->time_ns = (int64_t)i;
    }
    struct every_third *third = memory_new(1, sizeof *third);
    third->view = (struct points_view){&points, count_anew, keep_every_third};
    struct points viewed = {kept.count, .view = &third->view};
    assert_holds(&viewed, &kept);
    assert_holds(&viewed, &kept);
    points_free(&viewed);
    assert_holds(&points, &plain);
    points_free(&points);
    array_free(&plain);
    array_free(&kept);
}

RUN_TESTS(cmocka_unit_test(any_points_come_back_bit_for_bit),
          cmocka_unit_test(an_edit_reaches_each_point_in_order_and_more_can_follow),
          cmocka_unit_test(a_view_gives_each_reader_the_same_points_and_leaves_its_source_alone))
