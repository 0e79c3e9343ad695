#include "fuzz.h"

#include "run/schema.h"

FUZZ(data, size)
{
    struct buffer file = borrowed(data, size);
    each_table (table) {
        struct column columns[MAX_COLUMNS];
        struct rows rows = {.item_size = table->row_size};
        struct pool strings = {0};
        struct error err;
        parquet_read(&file, columns, table_columns(table, columns), &rows, &strings, &err);
        free(rows.items);
        pool_free(&strings);
    }
    return 0;
}
