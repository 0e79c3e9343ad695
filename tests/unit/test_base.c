#include "unit.h"

#include <inttypes.h>

#include "base/cursor.h"
#include "base/map.h"
#include "base/pool.h"
#include "base/statistics.h"
#include "base/text.h"
#include "base/unicode.h"
#include "base/units.h"

TEST(map_keeps_entries_in_order_through_growth)
{
    struct entry {
        uint64_t key, square;
    };
    struct map map = MAP_OF(struct entry);
    for (uint64_t key = 0; key < 10000; key++)
        ((struct entry *)map_add(&map, &key, NULL))->square = key * key;
    for (uint64_t key = 0; key < 10000; key++) {
        bool added;
        const struct entry *entry = map_add(&map, &key, &added);
        assert_false(added);
        assert_int_equal(entry->square, key * key);
        assert_int_equal(map_index(&map, entry), key);
    }
    assert_null(map_find(&map, &(uint64_t){10000}));
    map_clear(&map);
    assert_null(map_find(&map, &(uint64_t){1}));
    map_free(&map);
}

TEST(pool_stores_equal_strings_once)
{
    struct pool pool = {0};
    const char *first = pool_add(&pool, "name 7");
    for (int i = 0; i < 1000; i++)
        assert_int_equal(pool_printf(&pool, "name %d", i) == first, i == 7);
    assert_ptr_equal(pool_add_bytes(&pool, "name 7000", 6), first);
    pool_free(&pool);
}

TEST(cursor_fails_for_good_past_the_end)
{
    struct buffer bytes = {0};
    buffer_add_varint(&bytes, UINT64_MAX);
    buffer_add_text(&bytes, "unended");
    struct cursor in = cursor_over(bytes.data, bytes.size);
    assert_int_equal(cursor_varint(&in), UINT64_MAX);
    assert_false(in.failed);
    assert_string_equal(cursor_string(&in), "");
    assert_true(in.failed);
    assert_int_equal(cursor_uint(&in, 1), 0);
    buffer_free(&bytes);
}

static void assert_rendered(void (*add)(struct buffer *, const char *), const char *in,
                            const char *out)
{
    struct buffer text = {0};
    add(&text, in);
    assert_string_equal(buffer_text(&text), out);
    buffer_free(&text);
}

TEST(users_bytes_become_safe_text)
{
    assert_rendered(text_add_utf8, "é€😀", "é€😀");
    assert_rendered(text_add_utf8, "\xc0\xaf|\xed\xa0\x80|\xe2\x82",
                    "\uFFFD\uFFFD|\uFFFD\uFFFD\uFFFD|\uFFFD\uFFFD");
    assert_rendered(text_add_printable, "é\033[2J\n\xc2\x9b\xff", "é\\x1b[2J\\x0a\\xc2\\x9b\\xff");
    assert_rendered(text_add_shell_word, "a/b.c", "a/b.c");
    assert_rendered(text_add_shell_word, "it's $x", "'it'\\''s $x'");
}

TEST(widths_are_those_of_a_terminal)
{
    assert_int_equal(text_width("解く"), 4);
    assert_int_equal(text_width("e\u0301µ\xff"), 3);
    assert_int_equal(text_fitting_size("解く", 3), strlen("解"));
    assert_int_equal(text_fitting_size("e\u0301e", 1), strlen("e\u0301"));
    assert_int_equal(text_fitting_size("abc", 4), 3);
}

TEST(quantities_read_as_on_the_page)
{
    struct buffer table = {0};
    struct error err;
    size_t cases = 0;
    assert_int_equal(file_read(UNIT_CASES, 0, MIB, &table, &err), 0);
    for (char *rest = table.data, *line; (line = strsep(&rest, "\n"));) {
        if (!*line || *line == '#')
            continue;
        const char *unit = strsep(&line, "\t"), *value = strsep(&line, "\t");
        assert_string_equal(show_in_unit(strtod(value, NULL), unit).text, line);
        cases++;
    }
    assert_true(cases > 0);
    buffer_free(&table);
}

TEST(a_value_may_be_given_in_a_multiple_of_its_unit)
{
    assert_string_equal(show_in_unit(1536, "KiB").text, "1.50 MiB");
    assert_string_equal(show_in_unit(2500, "ns").text, "2.50 µs");
    assert_string_equal(show_with_unit(512, scale_for("KiB", 2048)).text, "0.500 MiB");
    assert_string_equal(show_with_unit(1695.4, scale_for("MHz", 1700)).text, "1695 MHz");
}

TEST(decimals_are_those_of_printf)
{
    for (uint64_t power = 1, round = 0; round < 20; round++, power *= 10) {
        const uint64_t values[] = {power - 1, power, UINT64_MAX / power};
        for (size_t i = 0; i < COUNT_OF(values) * 20; i++) {
            struct buffer ours = {0};
            int digits = (int)(i % 20) + 1;
            buffer_add_decimal(&ours, values[i / 20], digits);
            assert_string_equal(ours.data, path_of("%0*" PRIu64, digits, values[i / 20]).text);
            buffer_free(&ours);
        }
    }
}

TEST(wilson_interval_matches_the_textbook)
{
    struct interval interval = share_interval(0.5, 100);
    assert_near(interval.low, 0.4038, 1e-4);
    assert_near(interval.high, 0.5962, 1e-4);
    assert_near(share_interval(0, 10).high, 0.2775, 1e-4);
}

RUN_TESTS(cmocka_unit_test(map_keeps_entries_in_order_through_growth),
          cmocka_unit_test(pool_stores_equal_strings_once),
          cmocka_unit_test(cursor_fails_for_good_past_the_end),
          cmocka_unit_test(users_bytes_become_safe_text),
          cmocka_unit_test(widths_are_those_of_a_terminal),
          cmocka_unit_test(quantities_read_as_on_the_page),
          cmocka_unit_test(a_value_may_be_given_in_a_multiple_of_its_unit),
          cmocka_unit_test(decimals_are_those_of_printf),
          cmocka_unit_test(wilson_interval_matches_the_textbook))
