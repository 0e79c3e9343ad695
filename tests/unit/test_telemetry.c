#include "unit.h"

#include "base/distribution.h"
#include "base/statistics.h"
#include "format/csv.h"
#include "format/http.h"
#include "format/number.h"
#include "format/timestamp.h"
#include "sensors/integral.h"

static double number(const char *text, char mark, enum number_reading wanted)
{
    double value = 0;
    assert_int_equal(number_parse(text, strlen(text), mark, &value), wanted);
    return value;
}

TEST(numbers_are_read_in_their_spellings)
{
    assert_true(number("1.234,5", ',', NUMBER_READ) == 1234.5);
    assert_true(number("\u22121\u202f234.5", '.', NUMBER_READ) == -1234.5);
    assert_true(number("1.5e+16", '.', NUMBER_READ) == 1.5e16);
    number("4,51235E+12", ',', NUMBER_ROUNDED);
    number("#N/A", '.', NUMBER_ABSENT);
    number("97.5", ',', NUMBER_INVALID);
    number("0x10", '.', NUMBER_INVALID);
    assert_int_equal(number_mark("1,234", 5), MARK_UNCLEAR);
    assert_int_equal(number_mark("0,234", 5), ',');
    assert_int_equal(number_mark("1,234,567", 9), '.');
    for (int i = 0; i < 20000; i++) {
        double value = (double)next_random() / pow(10, (double)(next_random() % 30)) * 1e6;
        assert_true(number(number_shortest(value).text, '.', NUMBER_READ) == value);
    }
    assert_string_equal(number_shortest(605).text, "605.0");
    assert_string_equal(number_shortest(1e16).text, "1e+16");
}

TEST(dates_are_read_in_their_spellings)
{
    static const char *const same[] = {"2026-08-23 12:00:05",
                                       "2026-08-23T14:00:05+02:00",
                                       "2026/8/23 12:00:05.000Z",
                                       "23.08.2026 12:00:05",
                                       "8/23/26 12:00:05 PM",
                                       "23/08/2026 12:00:05 UTC",
                                       "23-Aug-2026 12:00:05",
                                       "Sun, August 23, 2026 12:00:05",
                                       "20260823T120005Z",
                                       "20260823120005",
                                       "1787486405",
                                       "1787486405000"};
    double seconds;
    for (size_t i = 0; i < COUNT_OF(same); i++) {
        assert_int_equal(timestamp_parse(same[i], &(enum date_order){0}, &seconds), TIMESTAMP_READ);
        assert_string_equal(timestamp_iso(seconds).text, "2026-08-23T12:00:05+00:00");
    }
    assert_int_equal(timestamp_parse("202608231200", &(enum date_order){0}, &seconds),
                     TIMESTAMP_READ);
    assert_true(seconds == 1787486400);
    assert_int_equal(timestamp_parse("3/8/2026 1:00", &(enum date_order){0}, &seconds),
                     TIMESTAMP_AMBIGUOUS);
    static const char *const bad[] = {
        "", "2026-02-30 00:00:00", "46237.5", "2026-08-23 25:00", "2026-08-23 12:00 CEST", "Total"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_int_equal(timestamp_parse(bad[i], &(enum date_order){0}, &seconds),
                         TIMESTAMP_INVALID);
}

TEST(skipping_cells_ends_where_reading_them_does)
{
    static const char *const cells[] = {"", "1.5", " \"a,\n\"\"b\" ", "123456789012", "7", "42"};
    for (int round = 0; round < 2000; round++) {
        struct buffer row = {0};
        for (int i = 0; i < 100; i++)
            buffer_printf(&row, "%s%c", cells[next_random() % (round % 2 ? 6 : 2)],
                          i == 80 ? '\n' : ',');
        struct csv_cursor skipping = {row.data, row.data + row.size, ','}, reading = skipping;
        size_t wanted = next_random() % 90, count = 0;
        for (; count < wanted && !reading.row_ended; count++)
            csv_next(&reading);
        assert_int_equal(csv_skip(&skipping, wanted), count);
        assert_ptr_equal(skipping.at, reading.at);
        buffer_free(&row);
    }
}

TEST(a_url_without_a_host_is_refused)
{
    static const char *const urls[] = {"", "/", "user:secret@"};
    for (size_t i = 0; i < COUNT_OF(urls); i++) {
        struct error err;
        assert_null(http_open(&(struct http_options){urls[i]}, &err));
        assert_string_equal(err.text, "the server's URL names no host");
    }
}

TEST(percentiles_are_exact_and_then_within_the_sketchs_error)
{
    struct distribution distribution = {0};
    double values[1001];
    for (size_t i = 0; i < COUNT_OF(values); i++)
        values[i] = 1e6 + (double)(i * 37 % 1001) * 10;
    distribution_add(&distribution, values, COUNT_OF(values));
    assert_true(distribution_percentile(&distribution, 25) == 1e6 + 2500);
    assert_near(distribution_percentile(&distribution, 95.05), 1e6 + 9505, 1e-6);
    while (!distribution.is_sketch)
        distribution_add(&distribution, values, COUNT_OF(values));
    assert_near(distribution_percentile(&distribution, 25), 1e6 + 2500, 1e6 * SKETCH_ERROR);
    assert_null(distribution.values.items);
    distribution_free(&distribution);
}

TEST(percentiles_of_many_values_are_those_of_the_sorted_list)
{
    static double values[30000];
    for (uint64_t distinct = 2; distinct < 10000000; distinct *= 9) {
        struct distribution distribution = {0};
        for (size_t i = 0; i < COUNT_OF(values); i++)
            values[i] = (double)(next_random() % distinct);
        distribution_add(&distribution, values, COUNT_OF(values));
        sort_values(values, COUNT_OF(values));
        for (int percent = 0; percent < 300; percent += 7) {
            double position = 29999.0 * (percent % 100) / 100;
            size_t rank = (size_t)position;
            assert_near(
                distribution_percentile(&distribution, percent % 100),
                values[rank] + (position - (double)rank) * (values[rank + 1] - values[rank]), 1e-6);
        }
        distribution_free(&distribution);
    }
}

TEST(energy_is_the_integral_of_power_across_a_failed_reading)
{
    struct integral integral = {0};
    assert_same(integral_add(&integral, 100), 0);
    assert_true(isnan(integral_add(&integral, NAN)));
    int64_t before_ns = integral.at_ns -= 50 * NS_PER_S;
    double joules = integral_add(&integral, 300);
    assert_same(joules, 200 * seconds_of(integral.at_ns - before_ns));
}

RUN_TESTS(cmocka_unit_test(energy_is_the_integral_of_power_across_a_failed_reading),
          cmocka_unit_test(percentiles_of_many_values_are_those_of_the_sorted_list),
          cmocka_unit_test(numbers_are_read_in_their_spellings),
          cmocka_unit_test(dates_are_read_in_their_spellings),
          cmocka_unit_test(skipping_cells_ends_where_reading_them_does),
          cmocka_unit_test(a_url_without_a_host_is_refused),
          cmocka_unit_test(percentiles_are_exact_and_then_within_the_sketchs_error))
