/* cmocka, with the headers that it wants before it. */
#ifndef UNIT_H
#define UNIT_H

#include <ftw.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/memory.h"
#include "base/output.h"

#define TEST(name) static void name(void **state __attribute__((unused)))
#define assert_between(value, low, high) check_between(value, low, high, #value, __FILE__, __LINE__)
#define assert_near(value, wanted, slack) \
    assert_between(value, (wanted) - (slack), (wanted) + (slack))
/* But for rounding. */
#define assert_same(value, wanted) assert_near(value, wanted, fabs((double)(wanted)) * 1e-9)
#define assert_contains(text, part) assert_non_null(strstr(text, part))

#define RUN_TESTS(...)                                    \
    int main(void)                                        \
    {                                                     \
        const struct CMUnitTest tests[] = {__VA_ARGS__};  \
        return cmocka_run_group_tests(tests, NULL, NULL); \
    }

static inline void check_between(double value, double low, double high, const char *what,
                                 const char *file, int line)
{
    if (!(low <= value && value <= high))
        fail_msg("%s:%d: %s is %.12g, not from %.12g to %.12g", file, line, what, value, low, high);
}

/* The same sequence in every run. */
static inline uint64_t next_random(void)
{
    static uint64_t seed = 1;
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return seed >> 24;
}

/* From low to high, both included. */
static inline int64_t random_count(int64_t low, int64_t high)
{
    return low + (int64_t)(next_random() % (uint64_t)(high - low + 1));
}

static inline double random_real(double low, double high)
{
    return low + (high - low) * (double)next_random() / 0x1p40;
}

/* A fresh directory in the build tree, where the tests run. */
static inline struct path scratch_directory(void)
{
    struct path path = path_of("scratch-XXXXXX");
    assert_non_null(mkdtemp(path.text));
    return path;
}

static inline void write_text(struct path path, const char *text)
{
    struct error err;
    struct buffer content = {0};
    buffer_add_text(&content, text);
    assert_int_equal(directory_create(path_parent(path.text).text, &err), 0);
    assert_int_equal(file_replace(path.text, &content, &err), 0);
    buffer_free(&content);
}

static inline int remove_entry(const char *path, const struct stat *status, int kind,
                               struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static inline void remove_tree(struct path path)
{
    assert_int_equal(nftw(path.text, remove_entry, 16, FTW_DEPTH | FTW_PHYS), 0);
}

#endif
