/* A table of a document. These functions copy what they are given. */
#ifndef FIRN_VIEW_DOCUMENT_TABLE_H
#define FIRN_VIEW_DOCUMENT_TABLE_H

#include <stdbool.h>

#include "base/array.h"
#include "base/file.h"

enum doc_column_kind {
    DOC_NAMES,   /* to the left, and cut where a terminal is too narrow */
    DOC_NUMBERS, /* to the right */
    DOC_TEXTS,   /* to the left, and never cut */
};

struct doc_column {
    const char *title;
    enum doc_column_kind kind;
    bool is_minor; /* dimmed, where that can be shown */
};

enum doc_cell_kind {
    DOC_CELL_TEXT,
    DOC_CELL_BAR,
    DOC_CELL_SPARKLINE,
};

struct doc_cell {
    enum doc_cell_kind kind;
    char *text; /* a picture is drawn in block characters */
};

struct doc_row {
    ARRAY(struct doc_cell) cells; /* at most one for each column */
    char *note;                   /* a sentence about the row, or NULL */
    bool is_minor;
    double weight; /* a table that must be shorter loses its lightest row, or else its last */
};

struct doc_table {
    ARRAY(struct doc_column) columns;
    ARRAY(struct doc_row *) rows;
    size_t all_rows;      /* that it would have, if it lacks some; else 0 */
    bool is_self_evident; /* so a terminal spares the line of titles */
};

void doc_table_free(struct doc_table *table); /* accepts NULL */
void doc_table_drop_row(struct doc_table *table);
void add_column(struct doc_table *table, struct doc_column column);

/* A row that begins with these texts. The table owns it. */
struct doc_row *add_cells(struct doc_table *table, const char *const *texts, size_t count);
#define add_row(table, ...)                         \
    add_cells(table, (const char *[]){__VA_ARGS__}, \
              sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))
void add_cell(struct doc_row *row, const char *text);
/* `width` is that of a share of 1, in characters. */
void add_bar(struct doc_row *row, double share, int width);
/* A character for each level from 0 to 1. NaN leaves a gap. */
void add_sparkline(struct doc_row *row, const double *levels, size_t count);
void set_cell(struct doc_row *row, size_t column, const char *text);
void set_note(struct doc_row *row, const char *note);

/* "4 of 10 rows", or empty if it has them all. */
struct path doc_table_extent(const struct doc_table *table);
/* For renderers with nothing but a grid: fills up short rows, and makes the notes a last column. */
void doc_table_make_grid(struct doc_table *table);

#endif
