/* A document as Markdown, with GitHub's tables. */
#include <ctype.h>
#include <string.h>

#include "base/unicode.h"
#include "view/document/render.h"

#define DIGITS "0123456789"

/* An underscore between letters marks nothing, and names are full of those. */
static bool is_markup(const char *text, const char *at)
{
    if (*at == '_')
        return at == text || !isalnum((unsigned char)at[-1]) || !isalnum((unsigned char)at[1]);
    if (at == text && strchr("#+-=", *at))
        return !isdigit((unsigned char)at[1]);
    bool ends_list_number =
        strchr(".)", *at) && at > text && at[1] == ' ' && at == text + strspn(text, DIGITS);
    return strchr("\\`*[]|$", *at) || (*at == '~' && at > text) || ends_list_number;
}

/* The size of the `name` that starts at `at`, with its backticks; or 0. Markdown would pair up
 * adjacent backticks differently, and could leave a part of the name outside. */
static size_t quoted_name_size(const char *text, const char *at)
{
    if (*at != '`' || at[1] == '`' || (at > text && at[-1] == '`'))
        return 0;
    const char *end = strchr(at + 1, '`');
    return end && end[1] != '`' ? (size_t)(end + 1 - at) : 0;
}

static void add_escaped(struct buffer *out, const char *raw, bool quotes_names)
{
    struct buffer valid = {0}, printable = {0};
    text_add_utf8(&valid, raw);
    text_add_printable(&printable, buffer_text(&valid));
    const char *text = buffer_text(&printable);
    for (const char *at = text; *at;) {
        size_t name_size = quotes_names ? quoted_name_size(text, at) : 0;
        if (name_size)
            buffer_add(out, at, name_size);
        else if (strchr("<>&", *at))
            buffer_add_text(out, *at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;");
        else
            buffer_printf(out, is_markup(text, at) ? "\\%c" : "%c", *at);
        at += name_size ? name_size : 1;
    }
    buffer_free(&valid);
    buffer_free(&printable);
}

static void add_table_row(struct buffer *out, const struct doc_row *row)
{
    array_each (cell, &row->cells) {
        /* As code, a sparkline keeps its gaps. */
        const char *quote = cell->kind == DOC_CELL_SPARKLINE ? "`" : "";
        buffer_printf(out, "| %s", quote);
        add_escaped(out, cell->text, false);
        buffer_printf(out, "%s ", quote);
    }
    buffer_add_text(out, "|\n");
}

static void add_grid(struct buffer *out, struct doc_table *table)
{
    doc_table_make_grid(table);
    array_each (column, &table->columns) {
        buffer_add_text(out, "| ");
        add_escaped(out, column->title, false);
        buffer_add_byte(out, ' ');
    }
    buffer_add_text(out, "|\n");
    array_each (column, &table->columns)
        buffer_add_text(out, column->kind == DOC_NUMBERS ? "|--:" : "|---");
    buffer_add_text(out, "|\n");
    array_each (row, &table->rows)
        add_table_row(out, *row);
    if (*doc_table_extent(table).text)
        buffer_printf(out, "\nThese are %s.\n", doc_table_extent(table).text);
}

static void add_line(struct buffer *out, const struct document *document,
                     const struct doc_block *block)
{
    static const char *const marks[] = {
        [DOC_SECTION] = "## ",      [DOC_HEADING] = "### ",     [DOC_SENTENCE] = "",
        [DOC_ITEM] = "- ",          [DOC_NUMBERED_ITEM] = ". ", [DOC_WARNING] = "> **",
        [DOC_ESTIMATE_NOTE] = "~ ",
    };
    if (block->kind == DOC_NUMBERED_ITEM)
        buffer_printf(out, "%zu", item_number(document, block));
    buffer_add_text(out, marks[block->kind]);
    if (block->kind == DOC_WARNING) {
        add_escaped(out, block->label ? block->label : "warning", false);
        buffer_add_text(out, ":** ");
    }
    add_escaped(out, block->text, document->quotes_names);
    if (block->detail) {
        buffer_add_byte(out, ' ');
        add_escaped(out, block->detail, document->quotes_names);
    }
    buffer_add_byte(out, '\n');
}

void document_to_markdown(struct buffer *out, struct document *document)
{
    if (document->title) {
        buffer_add_text(out, "# ");
        add_escaped(out, document->title, false);
        buffer_add_byte(out, '\n');
    }
    array_each (block, &document->blocks) {
        bool is_item = block->kind == DOC_ITEM || block->kind == DOC_NUMBERED_ITEM;
        if (!is_item || block == document->blocks.items || block[-1].kind != block->kind)
            buffer_add_byte(out, '\n');
        if (block->kind == DOC_TABLE)
            add_grid(out, block->table);
        else
            add_line(out, document, block);
    }
    document_free(document);
}
