#include "unit.h"

#include <sys/mman.h>
#include <unistd.h>

#include "run/quantity.h"
#include "run/schema.h"

TEST(a_derived_quantity_is_as_good_as_its_worst_input)
{
    struct quantity work = quantity_measured("work", 6, UNIT_FLOPS);
    struct quantity time = quantity_doubt(quantity_measured("time", 2, UNIT_SECONDS), "a guess");
    struct quantity rate = quantity_ratio("rate", UNIT_FLOP_RATE, work, time);
    assert_true(rate.value == 3 && rate.quality == QUALITY_ESTIMATED);
    assert_string_equal(rate.reason, "a guess");
    assert_string_equal(rate.lineage[0], "work");
    assert_string_equal(rate.lineage[1], "time");
    assert_null(rate.lineage[2]);

    struct quantity lacking =
        quantity_from("sum", 1, UNIT_RATIO, rate, quantity_unavailable("x", UNIT_RATIO, "no PMU"));
    assert_true(isnan(lacking.value) && !quantity_known(quantity_doubt(lacking, "other")));
    assert_string_equal(lacking.reason, "no PMU");
}

TEST(unavailable_is_null_and_never_zero)
{
    struct quantity zero = quantity_measured("zero", 0, UNIT_SECONDS);
    json_t *json = json_object();
    quantity_put(json, "q", quantity_ratio("q", UNIT_RATIO, zero, zero));
    const json_t *quantity = json_object_get(json, "q");
    assert_true(json_is_null(json_object_get(quantity, "value")));
    assert_string_equal(json_get_text(quantity, "quality"), "unavailable");
    assert_non_null(json_get_text(quantity, "reason"));
    json_decref(json);
}

static int check_all(const struct pivot *pivot, struct error *err)
{
    each_table (table)
        if (table_check(pivot, table, err) < 0)
            return -1;
    return 0;
}

TEST(references_that_dangle_or_loop_are_refused)
{
    struct pivot pivot = {0};
    struct error err;
    *array_push(&pivot.modules) = (struct module_row){0, KIND_FILE, "/app"};
    *array_push(&pivot.functions) = (struct function_row){0, 0, "f", NULL, RESOLUTION_LINE};
    *array_push(&pivot.locations) = (struct location_row){0, 0, 0x1000, NO_ROW};
    *array_push(&pivot.frames) = (struct frame_row){0, NO_ROW, 0};
    assert_int_equal(check_all(&pivot, &err), 0);

    pivot.frames.items->parent = 0;
    assert_int_equal(check_all(&pivot, &err), -1);
    assert_contains(err.text, "'frames' has an impossible 'parent'");
    pivot.locations.items->function = 1;
    assert_int_equal(check_all(&pivot, &err), -1);
    assert_contains(err.text, "'locations'");
    pivot.functions.items->name = NULL;
    assert_int_equal(check_all(&pivot, &err), -1);
    assert_contains(err.text, "'name'");
    pivot_free(&pivot);
}

static void append_frames(const struct rows *group, void *pivot)
{
    table_append(pivot, table_named("frames"), group);
}

TEST(a_missing_column_names_no_row)
{
    struct pivot pivot = {0};
    struct pool strings = {0};
    struct buffer file = {0};
    struct error err;
    struct column columns[MAX_COLUMNS];
    const struct table_schema *table = table_named("frames");
    size_t count = table_columns(table, columns);
    *array_push(&pivot.locations) = (struct location_row){0};
    struct parquet_writer *writer = parquet_begin(&file, columns, 1);
    parquet_add_group(writer, &(struct rows){(struct frame_row[]){{0}, {1}}, 2, table->row_size});
    parquet_end(writer);
    int fd = memfd_create("frames", 0);
    assert_int_equal(file_write_all(fd, file.data, file.size), 0);
    struct parquet_target target = {columns,  count,         table->row_size,
                                    &strings, append_frames, &pivot};
    assert_int_equal(parquet_read(fd, &target, &err), 0);
    close(fd);
    assert_int_equal(pivot.frames.items[1].parent, NO_ROW);
    assert_int_equal(table_check(&pivot, table, &err), -1);
    assert_contains(err.text, "'location'");
    buffer_free(&file);
    pivot_free(&pivot);
}

TEST(rows_are_checked_beyond_the_first_group)
{
    struct pivot pivot = {0};
    struct error err;
    array_push(&pivot.ranks);
    for (int64_t id = 0; id < ROWS_PER_GROUP + 2; id++) {
        *array_push(&pivot.series) = (struct series_row){id, 0, "cycles", "count", SERIES_COUNTER};
        points_add(&pivot.points, (struct point_row){id});
    }
    assert_int_equal(check_all(&pivot, &err), 0);

    pivot.series.count--;
    assert_int_equal(check_all(&pivot, &err), -1);
    assert_string_equal(err.text, "row 65537 of table 'points' has an impossible 'series'");
    pivot_free(&pivot);
}

RUN_TESTS(cmocka_unit_test(a_missing_column_names_no_row),
          cmocka_unit_test(a_derived_quantity_is_as_good_as_its_worst_input),
          cmocka_unit_test(unavailable_is_null_and_never_zero),
          cmocka_unit_test(references_that_dangle_or_loop_are_refused),
          cmocka_unit_test(rows_are_checked_beyond_the_first_group))
