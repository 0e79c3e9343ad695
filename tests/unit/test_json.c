#include "unit.h"

#include "format/json.h"

TEST(exact_reals_have_no_needless_digit)
{
    struct buffer text = {0};
    json_t *list = json_pack("[ffffisb]", 0.1, 0.1 + 0.2, -30.0, 1.1e-7, 5, "\"0.10\\", 1);
    json_write_exact(&text, list);
    assert_string_equal(text.data, "[\n  0.1,\n  0.30000000000000004,\n  -30.0,\n  1.1e-07,\n  5,\n"
                                   "  \"\\\"0.10\\\\\",\n  true\n]\n");
    json_decref(list);
    buffer_free(&text);
}

TEST(any_bytes_make_a_string)
{
    struct buffer text = {0};
    json_add_string(&text, "a\0\xff\"é and more", 6);
    json_add_string(&text, NULL, 0);
    assert_string_equal(text.data, "\"a\\u0000\uFFFD\\\"é\"\"\"");
    buffer_free(&text);
}

RUN_TESTS(cmocka_unit_test(exact_reals_have_no_needless_digit),
          cmocka_unit_test(any_bytes_make_a_string))
