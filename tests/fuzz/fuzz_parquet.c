#include "fuzz.h"

#include <sys/mman.h>

#include "run/schema.h"

struct loading {
    struct pivot pivot;
    const struct table_schema *table;
};

static void load_group(const struct rows *group, void *context)
{
    struct loading *loading = context;
    table_append(&loading->pivot, loading->table, group);
}

FUZZ(data, size)
{
    int fd = memfd_create("table", 0);
    if (fd < 0 || file_write_all(fd, data, size) < 0)
        abort();
    each_table (table) {
        struct column columns[MAX_COLUMNS];
        struct loading loading = {.table = table};
        struct pool strings = {0};
        struct parquet_target target = {columns,         table_columns(table, columns),
                                        table->row_size, &strings,
                                        load_group,      &loading};
        struct error err;
        if (parquet_read(fd, &target, &err) == 0)
            table_check(&loading.pivot, table, &err);
        table_free(&loading.pivot, table);
        pool_free(&strings);
    }
    close(fd);
    return 0;
}
