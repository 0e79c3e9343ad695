#include "view/document/document.h"

#include <math.h>

#include "base/buffer.h"
#include "base/memory.h"

struct document *document_new(const char *title)
{
    struct document *document = memory_new(1, sizeof *document);
    document->title = title ? memory_strdup(title) : NULL;
    document->worth = INFINITY;
    return document;
}

void doc_block_free(struct doc_block *block)
{
    free(block->text);
    free(block->label);
    free(block->detail);
    doc_table_free(block->table);
}

void document_free(struct document *document)
{
    array_each (block, &document->blocks)
        doc_block_free(block);
    array_free(&document->blocks);
    free(document->title);
    free(document);
}

static struct doc_block *add_block(struct document *document, enum doc_block_kind kind)
{
    struct doc_block *block = array_push(&document->blocks);
    block->kind = kind;
    block->worth = document->worth;
    return block;
}

VPRINTF_LIKE(3)
static struct doc_block *add_text(struct document *document, enum doc_block_kind kind,
                                  const char *format, va_list args)
{
    struct buffer text = {0};
    struct doc_block *block = add_block(document, kind);
    buffer_vprintf(&text, format, args);
    block->text = memory_strdup(buffer_text(&text));
    buffer_free(&text);
    return block;
}

void add_section(struct document *document, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_text(document, DOC_SECTION, format, args);
    va_end(args);
}

void add_heading(struct document *document, const char *text)
{
    add_block(document, DOC_HEADING)->text = memory_strdup(text);
}

void add_sentence(struct document *document, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_text(document, DOC_SENTENCE, format, args);
    va_end(args);
}

void add_item(struct document *document, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_text(document, DOC_ITEM, format, args);
    va_end(args);
}

void add_numbered_item(struct document *document, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_text(document, DOC_NUMBERED_ITEM, format, args);
    va_end(args);
}

size_t item_number(const struct document *document, const struct doc_block *item)
{
    const struct doc_block *first = item;
    while (first > document->blocks.items && first[-1].kind == DOC_NUMBERED_ITEM)
        first--;
    return (size_t)(item - first) + 1;
}

void add_detail(struct document *document, const char *text)
{
    document->blocks.items[document->blocks.count - 1].detail = memory_strdup(text);
}

void add_warning(struct document *document, const char *label, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    struct doc_block *block = add_text(document, DOC_WARNING, format, args);
    va_end(args);
    block->label = label ? memory_strdup(label) : NULL;
}

void add_estimate_note(struct document *document, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_text(document, DOC_ESTIMATE_NOTE, format, args);
    va_end(args);
}

struct doc_table *add_table_of(struct document *document, const struct doc_column *columns,
                               size_t count)
{
    struct doc_table *table = memory_new(1, sizeof *table);
    for (size_t i = 0; i < count; i++)
        add_column(table, columns[i]);
    add_block(document, DOC_TABLE)->table = table;
    return table;
}

struct doc_table *add_table(struct document *document, const char *titles, size_t first_number)
{
    struct doc_table *table = add_table_of(document, NULL, 0);
    char *copy = memory_strdup(titles);
    for (char *rest = copy; rest;) {
        enum doc_column_kind kind = table->columns.count < first_number ? DOC_NAMES : DOC_NUMBERS;
        add_column(table, (struct doc_column){strsep(&rest, "|"), kind});
    }
    free(copy);
    return table;
}
