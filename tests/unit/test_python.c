#include "unit.h"

#include <unistd.h>

#include "python/interpreter.h"
#include "python/lines.h"

/* What each version makes of one function, with a loop, a call over two lines and a gap of 300
 * lines; and where dis.findlinestarts says that each line starts. */
static const struct {
    int minor;
    size_t size;
    uint8_t table[80];
    int64_t starts[12][2]; /* offset and line; the last offset is the end of the code */
} versions[] = {
    {9,
     18,
     {0, 1, 8, 1, 2, 1, 4, 1, 2, 255, 6, 3, 14, 127, 0, 127, 0, 47},
     {{0, 1}, {8, 2}, {10, 3}, {14, 4}, {16, 3}, {22, 6}, {36, 307}, {40}}},
    {10,
     18,
     {8, 1, 2, 1, 4, 1, 2, 1, 6, 255, 12, 3, 0, 127, 0, 127, 4, 47},
     {{0, 1}, {8, 2}, {10, 3}, {14, 4}, {16, 3}, {22, 6}, {34, 307}, {38}}},
    {11,
     75,
     {128, 0,  216, 13,  14,  240, 0,   5,   5,   18, 240, 0,   5,   5,  18,  136, 1,   240, 2,
      4,   9,  18,  221, 12,  13,  136, 97,  216, 14, 15,  241, 3,   1,  13,  17,  244, 0,   1,
      13,  17, 240, 0,   1,   13,  17,  240, 6,   0,  17,  18,  136, 65, 136, 65,  248, 144, 1,
      136, 65, 136, 69,  136, 69,  136, 69,  136, 69, 240, 90,  9,   0,  12,  13,  128, 72},
     {{0, 0}, {2, 1}, {10, 2}, {12, 3}, {26, 4}, {28, 3}, {44, 6}, {64, 307}, {68}}},
    {14,
     53,
     {128, 0,   219, 13, 14, 136, 1,  240, 2,  4,   9,   18, 220, 12, 13,  136, 97, 216,
      14,  15,  244, 3,  1,  13,  17, 240, 6,  0,   17,  18, 138, 65, 241, 11,  0,  14,
      15,  240, 100, 9,  0,  12,  13, 128, 72, 248, 240, 91, 9,   0,  17,  18,  137},
     {{0, 0},
      {2, 1},
      {12, 2},
      {14, 3},
      {26, 4},
      {28, 3},
      {38, 6},
      {46, 1},
      {50, 307},
      {56, 6},
      {68}}},
};

TEST(each_instruction_has_the_line_that_python_gives_it)
{
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        struct cursor table = cursor_over(versions[i].table, versions[i].size);
        for (const int64_t(*start)[2] = versions[i].starts; start[1][0]; start++)
            for (int64_t offset = start[0][0]; offset < start[1][0]; offset += 2)
                assert_int_equal(python_line_at(versions[i].minor, table, offset), start[0][1]);
    }
}

TEST(a_layout_is_never_guessed)
{
    static const uint32_t unknown[] = {0x030812f0, 0x030f00f0, 0x030c00b1, 0x040900f0};
    static const char no_offsets[1024];
    struct python_layout layout;
    struct remote *remote = remote_begin(getpid(), NULL);
    assert_true(python_layout_of(&layout, 0x030c07f0, remote, (uint64_t)no_offsets));
    assert_false(python_layout_of(&layout, 0x030d01f0, remote, (uint64_t)no_offsets));
    for (size_t i = 0; i < COUNT_OF(unknown); i++)
        assert_false(python_layout_of(&layout, unknown[i], remote, (uint64_t)no_offsets));
}

TEST(a_process_without_python_has_no_obstacle)
{
    struct python_sighting sighting;
    assert_null(interpreter_find(getpid(), &sighting));
    assert_int_equal(sighting.obstacle, PYTHON_READABLE);
}

TEST(only_whole_stacks_are_unpacked)
{
    static struct python_stack read,
        stack = {{.frame_count = 1, .text_size = 7}, {{.line = 3, .file = 2}}, "f\0a.py"};
    static char bytes[sizeof stack];
    size_t size = python_pack(&stack, bytes);
    assert_true(python_unpack(&read, bytes, size));
    assert_string_equal(read.texts + read.frames->file, "a.py");
    for (size_t cut = 0; cut < size; cut++)
        assert_false(python_unpack(&read, bytes, cut));
    bytes[size - 1] = 'x';
    assert_false(python_unpack(&read, bytes, size));
    stack.frames->file = 7;
    assert_false(python_unpack(&read, bytes, python_pack(&stack, bytes)));
}

RUN_TESTS(cmocka_unit_test(each_instruction_has_the_line_that_python_gives_it),
          cmocka_unit_test(a_layout_is_never_guessed),
          cmocka_unit_test(a_process_without_python_has_no_obstacle),
          cmocka_unit_test(only_whole_stacks_are_unpacked))
