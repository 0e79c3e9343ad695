/* A document as the sections that web/src/card/card.tsx draws. */
#include "base/buffer.h"
#include "view/document/render.h"

static void put_table(json_t *json, struct doc_table *table)
{
    doc_table_make_grid(table);
    json_t *head = json_put_array(json, "head");
    array_each (column, &table->columns)
        json_push(head, json_text(column->title));
    /* The page sets all columns from this one on to the right. */
    size_t first_number = table->columns.count;
    while (first_number && table->columns.items[first_number - 1].kind == DOC_NUMBERS)
        first_number--;
    json_put_int(json, "first_number", (int64_t)first_number);
    json_t *rows = json_put_array(json, "rows");
    array_each (row, &table->rows) {
        json_t *cells = json_array();
        array_each (cell, &(*row)->cells)
            json_push(cells, json_text(cell->text));
        json_push(rows, cells);
    }
}

static void put_paragraph(json_t *json, const struct doc_block *block)
{
    struct buffer text = {0};
    if (block->kind == DOC_WARNING)
        buffer_printf(&text, "%s: ", block->label ? block->label : "warning");
    buffer_printf(&text, "%s%s", block->kind == DOC_ESTIMATE_NOTE ? "~ " : "", block->text);
    json_put_text(json, "text", buffer_text(&text));
    buffer_free(&text);
}

static void push_block(json_t *blocks, const struct doc_block *block)
{
    if (block->kind == DOC_ITEM || block->kind == DOC_NUMBERED_ITEM) {
        json_t *list = json_object_get(json_array_get(blocks, json_array_size(blocks) - 1), "list");
        json_push(list ? list : json_put_array(json_push_object(blocks), "list"),
                  json_text(block->text));
    } else if (block->kind == DOC_HEADING) {
        json_put_text(json_push_object(blocks), "heading", block->text);
    } else if (block->kind == DOC_TABLE) {
        put_table(json_push_object(blocks), block->table);
    } else {
        put_paragraph(json_push_object(blocks), block);
    }
}

/* Returns its blocks. */
static json_t *push_section(json_t *sections, const char *title)
{
    json_t *section = json_push_object(sections);
    json_put_text(section, "title", title);
    return json_put_array(section, "blocks");
}

json_t *document_to_json(struct document *document)
{
    json_t *sections = json_array(), *blocks = NULL;
    array_each (block, &document->blocks) {
        if (block->kind == DOC_SECTION) {
            blocks = push_section(sections, block->text);
            continue;
        }
        blocks = blocks ? blocks : push_section(sections, document->title ? document->title : "");
        push_block(blocks, block);
    }
    document_free(document);
    return sections;
}
