/* People's text, built once as a row of blocks, for any renderer in render.h. All text is plain:
 * nothing in it is markup. These functions copy what they are given. */
#ifndef FIRN_VIEW_DOCUMENT_DOCUMENT_H
#define FIRN_VIEW_DOCUMENT_DOCUMENT_H

#include "base/error.h"
#include "view/document/table.h"

enum doc_block_kind {
    DOC_SECTION,
    DOC_HEADING,
    DOC_SENTENCE,
    DOC_ITEM,
    DOC_NUMBERED_ITEM,
    DOC_WARNING,
    DOC_ESTIMATE_NOTE,
    DOC_TABLE,
};

struct doc_block {
    enum doc_block_kind kind;
    char *text;
    char *label;  /* of a warning, or NULL */
    char *detail; /* more text, which goes first where room is short; or NULL */
    struct doc_table *table;
    double worth;
};

/* Where a document must fit a screen, what is worth less than this may be left out. The nth row of
 * a table has an nth of the table's worth. */
#define WORTH_KEEPING 100.0

struct document {
    char *title; /* may be NULL */
    /* Outside tables, what stands between backticks is a name, and is set off as one. */
    bool quotes_names;
    double worth; /* of the blocks that are added next; infinite at first */
    ARRAY(struct doc_block) blocks;
};

struct document *document_new(const char *title);
void document_free(struct document *document);
void doc_block_free(struct doc_block *block);
/* The number of a numbered item, from 1. */
size_t item_number(const struct document *document, const struct doc_block *item);

/* A section lasts until the next, and may have headings within it. */
void add_section(struct document *document, const char *format, ...) PRINTF_LIKE(2);
void add_heading(struct document *document, const char *text);
void add_sentence(struct document *document, const char *format, ...) PRINTF_LIKE(2);
/* Items that follow each other form a list. */
void add_item(struct document *document, const char *format, ...) PRINTF_LIKE(2);
void add_numbered_item(struct document *document, const char *format, ...) PRINTF_LIKE(2);
/* Continues the last block. */
void add_detail(struct document *document, const char *text);
/* `label` is a word such as "critical", or NULL. */
void add_warning(struct document *document, const char *label, const char *format, ...)
    PRINTF_LIKE(3);
/* Explains the figures above it that are marked with ~. */
void add_estimate_note(struct document *document, const char *format, ...) PRINTF_LIKE(2);

/* The titles are apart by '|'. Columns from `first_number` on hold numbers, and those before it
 * names. The document owns the table. */
#define NO_NUMBERS SIZE_MAX
struct doc_table *add_table(struct document *document, const char *titles, size_t first_number);
struct doc_table *add_table_of(struct document *document, const struct doc_column *columns,
                               size_t count);

#endif
