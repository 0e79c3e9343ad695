#include "unit.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"
#include "format/parquet.h"

struct row {
    int64_t number;
    double real;
    const char *text;
};

static const struct column columns[] = {
    {"number", COLUMN_INT, offsetof(struct row, number)},
    {"real", COLUMN_REAL, offsetof(struct row, real)},
    {"text", COLUMN_TEXT, offsetof(struct row, text)},
};

static struct rows random_rows(size_t count, struct pool *strings)
{
    struct row *rows = memory_new(count, sizeof *rows);
    for (size_t i = 0; i < count; i++)
        rows[i] = (struct row){
            .number = (int64_t)(next_random() << 24),
            .real = (double)next_random() / 7,
            .text = next_random() % 3
                        ? pool_printf(strings, "%.*s", (int)(next_random() % 6), "firn!")
                        : NULL,
        };
    return (struct rows){rows, count, sizeof *rows};
}

static void flush(int fd, struct buffer *out)
{
    assert_int_equal(file_write_all(fd, out->data, out->size), 0);
    buffer_truncate(out, 0);
}

/* A file of the first so many columns. */
static int write_table(const struct rows *rows, size_t column_count)
{
    int fd = memfd_create("table", 0);
    struct buffer out = {0};
    struct parquet_writer *writer = parquet_begin(&out, columns, column_count);
    for (size_t first = 0; first < rows->count; first += ROWS_PER_GROUP) {
        size_t left = rows->count - first;
        parquet_add_group(writer, &(struct rows){(struct row *)rows->items + first,
                                                 left < ROWS_PER_GROUP ? left : ROWS_PER_GROUP,
                                                 sizeof(struct row)});
        flush(fd, &out);
    }
    parquet_end(writer);
    flush(fd, &out);
    buffer_free(&out);
    return fd;
}

static void collect(const struct rows *group, void *read)
{
    buffer_add(read, group->items, group->count * group->item_size);
}

static int read_table(int fd, const struct column *wanted, size_t column_count, struct buffer *read,
                      struct pool *strings, struct error *err)
{
    buffer_truncate(read, 0);
    return parquet_read(
        fd,
        &(struct parquet_target){wanted, column_count, sizeof(struct row), strings, collect, read},
        err);
}

TEST(tables_of_any_length_come_back_the_same)
{
    static const size_t counts[] = {0, 1, 15, 65536, 150000};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        struct pool strings = {0};
        struct buffer read = {0};
        struct error err;
        struct rows written = random_rows(counts[i], &strings);
        int fd = write_table(&written, COUNT_OF(columns));
        assert_int_equal(read_table(fd, columns, COUNT_OF(columns), &read, &strings, &err), 0);
        assert_int_equal(read.size, written.count * written.item_size);
        assert_memory_equal(read.data, written.items, read.size);
        close(fd);
        free(written.items);
        buffer_free(&read);
        pool_free(&strings);
    }
}

TEST(columns_are_matched_by_name)
{
    struct pool strings = {0};
    struct buffer read = {0};
    struct error err;
    int fd = write_table(&(struct rows){&(struct row){1, 2.5, "x"}, 1, sizeof(struct row)}, 2);
    assert_int_equal(read_table(fd, columns + 1, 2, &read, &strings, &err), 0);
    assert_memory_equal(read.data, (&(struct row){0, 2.5, NULL}), sizeof(struct row));
    assert_int_equal(
        read_table(fd, &(struct column){"real", COLUMN_TEXT, 0}, 1, &read, &strings, &err), -1);
    assert_contains(err.text, "'real' has the wrong type");
    close(fd);
    buffer_free(&read);
}

TEST(a_narrow_column_does_not_wrap)
{
    static const struct column narrow = {"number", COLUMN_INT, .is_narrow = true};
    struct row rows[] = {{-1}, {INT32_MAX}, {((int64_t)1 << 32) + 5}};
    struct buffer read = {0};
    struct error err;
    int fd = write_table(&(struct rows){rows, COUNT_OF(rows), sizeof *rows}, 1);
    assert_int_equal(read_table(fd, &narrow, 1, &read, NULL, &err), 0);
    const struct rows back = {read.data, COUNT_OF(rows), sizeof *rows};
    assert_int_equal(column_integer(&narrow, &back, 0), -1);
    assert_int_equal(column_integer(&narrow, &back, 1), INT32_MAX);
    assert_int_equal(column_integer(&narrow, &back, 2), INT32_MIN);
    close(fd);
    buffer_free(&read);
}

static void flip_bit(int fd, off_t bit)
{
    uint8_t byte;
    assert_int_equal(pread(fd, &byte, 1, bit / 8), 1);
    byte ^= (uint8_t)(1 << bit % 8);
    assert_int_equal(pwrite(fd, &byte, 1, bit / 8), 1);
}

TEST(damage_is_refused_or_harmless)
{
    struct pool strings = {0};
    struct buffer read = {0};
    struct error err;
    struct rows written = random_rows(40, &strings);
    int fd = write_table(&written, COUNT_OF(columns));
    off_t size = lseek(fd, 0, SEEK_END), refused = 0;
    for (off_t bit = 0; bit < size * 8; bit++) {
        flip_bit(fd, bit);
        if (read_table(fd, columns, 3, &read, &strings, &err) < 0)
            refused++;
        else
            assert_int_equal(read.size, written.count * written.item_size);
        flip_bit(fd, bit);
    }
    assert_true(refused > size * 6);
    while (size--) {
        assert_int_equal(ftruncate(fd, size), 0);
        assert_int_equal(read_table(fd, columns, 3, &read, &strings, &err), -1);
    }
    close(fd);
    free(written.items);
    buffer_free(&read);
    pool_free(&strings);
}

RUN_TESTS(cmocka_unit_test(tables_of_any_length_come_back_the_same),
          cmocka_unit_test(columns_are_matched_by_name),
          cmocka_unit_test(a_narrow_column_does_not_wrap),
          cmocka_unit_test(damage_is_refused_or_harmless))
