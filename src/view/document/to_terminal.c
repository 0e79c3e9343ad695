/* A document on a terminal: wrapped, and with each column as wide as its content. */
#include "base/memory.h"
#include "base/unicode.h"
#include "view/document/render.h"

enum {
    INDENT = 3,
    COLUMN_GAP = 2,
    NARROWEST_NAME = 9,
    /* Where lines are not wrapped, one long C++ name would else push all else out of sight. */
    WIDEST_UNWRAPPED_NAME = 66,
};

static void put_spaces(struct terminal *terminal, size_t count)
{
    terminal_put(terminal, STYLE_PLAIN, "%*s", (int)count, "");
}

static size_t shown_width(const char *text)
{
    struct buffer printable = {0};
    text_add_printable(&printable, text);
    size_t width = text_width(buffer_text(&printable));
    buffer_free(&printable);
    return width;
}

static size_t content_width(const struct doc_table *table, size_t column)
{
    size_t widest = table->is_self_evident ? 0 : shown_width(table->columns.items[column].title);
    array_each (row, &table->rows) {
        size_t width =
            column < (*row)->cells.count ? shown_width((*row)->cells.items[column].text) : 0;
        widest = width > widest ? width : widest;
    }
    return widest;
}

/* The widest column that may still be cut, where a minor one counts twice; or NULL. */
static size_t *next_to_cut(const struct doc_table *table, size_t *widths)
{
    size_t *widest = NULL, most = 0;
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct doc_column *column = &table->columns.items[i];
        size_t weight = column->is_minor ? 2 * widths[i] : widths[i];
        if (column->kind == DOC_NAMES && widths[i] > NARROWEST_NAME && weight >= most) {
            widest = &widths[i];
            most = weight;
        }
    }
    return widest;
}

/* The caller frees the widths. A `room` of 0 means no limit. */
static size_t *column_widths(const struct doc_table *table, size_t room)
{
    size_t count = table->columns.count, *widths = memory_new(count, sizeof *widths);
    size_t total = INDENT - COLUMN_GAP;
    for (size_t i = 0; i < count; i++) {
        widths[i] = content_width(table, i);
        if (!room && table->columns.items[i].kind == DOC_NAMES && i + 1 < count &&
            widths[i] > WIDEST_UNWRAPPED_NAME)
            widths[i] = WIDEST_UNWRAPPED_NAME;
        total += widths[i] ? COLUMN_GAP + widths[i] : 0;
    }
    for (size_t *widest; room && total >= room && (widest = next_to_cut(table, widths)); total--)
        --*widest;
    return widths;
}

/* Begins the next column. One without any content takes no room. */
static void put_cell(struct terminal *terminal, enum style style, const struct doc_column *column,
                     size_t width, const char *text)
{
    if (!width)
        return;
    size_t own_width = shown_width(text), padding = own_width < width ? width - own_width : 0;
    size_t before = column->kind == DOC_NUMBERS ? padding : 0;
    put_spaces(terminal, before);
    if (own_width)
        terminal_cell(terminal, style, width - padding, text);
    put_spaces(terminal, padding - before + COLUMN_GAP);
}

/* A note begins in the second column: under the row, or beside a row that has only its name. */
static void put_row(struct terminal *terminal, const struct doc_table *table, const size_t *widths,
                    const struct doc_row *row)
{
    put_spaces(terminal, INDENT);
    for (size_t i = 0; i < row->cells.count; i++) {
        const struct doc_column *column = &table->columns.items[i];
        enum style style = row->cells.items[i].kind != DOC_CELL_TEXT ? STYLE_ACCENT
                           : row->is_minor || column->is_minor       ? STYLE_DIM
                                                                     : STYLE_PLAIN;
        put_cell(terminal, style, column, widths[i], row->cells.items[i].text);
    }
    if (row->note && row->cells.count > 1) {
        terminal_end_line(terminal);
        put_spaces(terminal, INDENT + widths[0] + COLUMN_GAP);
    }
    if (row->note)
        terminal_paragraph(terminal, "%s", row->note);
    else
        terminal_end_line(terminal);
}

static void put_table(struct terminal *terminal, const struct doc_table *table)
{
    size_t *widths = column_widths(table, terminal->width);
    if (!table->is_self_evident) {
        put_spaces(terminal, INDENT);
        array_each (column, &table->columns)
            put_cell(terminal, STYLE_DIM, column, widths[column - table->columns.items],
                     column->title);
        terminal_end_line(terminal);
    }
    array_each (row, &table->rows)
        put_row(terminal, table, widths, *row);
    free(widths);
}

/* That of a table stands beside its section's title, to spare a line. */
static void put_extent(struct terminal *terminal, const struct document *document,
                       const struct doc_block *next)
{
    if (next < document->blocks.items + document->blocks.count && next->table &&
        *doc_table_extent(next->table).text)
        terminal_put(terminal, STYLE_DIM, ", %s", doc_table_extent(next->table).text);
}

static void put_block(struct terminal *terminal, const struct document *document,
                      const struct doc_block *block, bool is_opening)
{
    switch (block->kind) {
    case DOC_TABLE:
        put_table(terminal, block->table);
        return;
    case DOC_SECTION:
    case DOC_HEADING:
        terminal_end_line(terminal);
        terminal_put(terminal, block->kind == DOC_SECTION ? STYLE_BOLD : STYLE_ACCENT, "%s",
                     block->text);
        put_extent(terminal, document, block + 1);
        terminal_end_line(terminal);
        return;
    case DOC_SENTENCE:
        put_spaces(terminal, is_opening ? 0 : INDENT);
        break;
    case DOC_ITEM:
        terminal_put(terminal, STYLE_DIM, " - ");
        break;
    case DOC_NUMBERED_ITEM:
        terminal_put(terminal, STYLE_ACCENT, "%2zu. ", item_number(document, block));
        break;
    case DOC_WARNING:
        terminal_put(terminal, STYLE_WARNING, " ! %s%s", block->label ? block->label : "",
                     block->label ? ": " : "");
        break;
    case DOC_ESTIMATE_NOTE:
        terminal_put(terminal, STYLE_WARNING, "%*s~ ", INDENT, "");
        break;
    }
    terminal_paragraph(terminal, "%s%s%s", block->text, block->detail ? " " : "",
                       block->detail ? block->detail : "");
}

void document_put(struct terminal *terminal, const struct document *document)
{
    bool is_opening = true;
    if (document->title)
        terminal_put(terminal, STYLE_BOLD, "firn: ");
    array_each (block, &document->blocks) {
        is_opening &= block->kind != DOC_SECTION && block->kind != DOC_TABLE;
        put_block(terminal, document, block, is_opening);
    }
}

void document_to_terminal(struct terminal *terminal, struct document *document)
{
    document_put(terminal, document);
    document_free(document);
}
