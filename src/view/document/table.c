#include "view/document/table.h"

#include <math.h>

#include "base/buffer.h"
#include "base/memory.h"

static void free_row(struct doc_row *row)
{
    array_each (cell, &row->cells)
        free(cell->text);
    array_free(&row->cells);
    free(row->note);
    free(row);
}

void doc_table_free(struct doc_table *table)
{
    if (!table)
        return;
    array_each (row, &table->rows)
        free_row(*row);
    array_each (column, &table->columns)
        free((char *)column->title);
    array_free(&table->rows);
    array_free(&table->columns);
    free(table);
}

void doc_table_drop_row(struct doc_table *table)
{
    size_t lightest = 0;
    table->all_rows = table->all_rows ? table->all_rows : table->rows.count;
    for (size_t i = 1; i < table->rows.count; i++)
        if (table->rows.items[i]->weight <= table->rows.items[lightest]->weight)
            lightest = i;
    free_row(table->rows.items[lightest]);
    for (table->rows.count--; lightest < table->rows.count; lightest++)
        table->rows.items[lightest] = table->rows.items[lightest + 1];
}

void add_column(struct doc_table *table, struct doc_column column)
{
    column.title = memory_strdup(column.title);
    *array_push(&table->columns) = column;
}

struct doc_row *add_cells(struct doc_table *table, const char *const *texts, size_t count)
{
    struct doc_row *row = memory_new(1, sizeof *row);
    for (size_t i = 0; i < count; i++)
        add_cell(row, texts[i]);
    *array_push(&table->rows) = row;
    return row;
}

void add_cell(struct doc_row *row, const char *text)
{
    *array_push(&row->cells) = (struct doc_cell){DOC_CELL_TEXT, memory_strdup(text ? text : "")};
}

/* Frees the picture. */
static void add_picture(struct doc_row *row, enum doc_cell_kind kind, struct buffer *picture)
{
    *array_push(&row->cells) = (struct doc_cell){kind, memory_strdup(buffer_text(picture))};
    buffer_free(picture);
}

void add_bar(struct doc_row *row, double share, int width)
{
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    struct buffer bar = {0};
    for (int i = 0; i < width; i++)
        buffer_add_text(&bar, eighths[(int)fmin(8, fmax(0, round((share * width - i) * 8)))]);
    add_picture(row, DOC_CELL_BAR, &bar);
}

void add_sparkline(struct doc_row *row, const double *levels, size_t count)
{
    static const char *const eighths[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    struct buffer line = {0};
    for (size_t i = 0; i < count; i++)
        buffer_add_text(&line,
                        isnan(levels[i]) ? " " : eighths[(int)fmin(7, fmax(0, 8 * levels[i]))]);
    add_picture(row, DOC_CELL_SPARKLINE, &line);
}

void set_cell(struct doc_row *row, size_t column, const char *text)
{
    free(row->cells.items[column].text);
    row->cells.items[column] = (struct doc_cell){DOC_CELL_TEXT, memory_strdup(text)};
}

void set_note(struct doc_row *row, const char *note)
{
    free(row->note);
    row->note = note ? memory_strdup(note) : NULL;
}

struct path doc_table_extent(const struct doc_table *table)
{
    return table->all_rows > table->rows.count
               ? path_of("%zu of %zu rows", table->rows.count, table->all_rows)
               : (struct path){""};
}

void doc_table_make_grid(struct doc_table *table)
{
    bool has_notes = false;
    array_each (row, &table->rows)
        has_notes |= (*row)->note != NULL;
    array_each (row, &table->rows) {
        while ((*row)->cells.count < table->columns.count)
            add_cell(*row, "");
        if (has_notes)
            add_cell(*row, (*row)->note);
        set_note(*row, NULL);
    }
    if (has_notes)
        add_column(table, (struct doc_column){"note", DOC_TEXTS});
}
