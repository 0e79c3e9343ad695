#include <ctype.h>
#include <string.h>

#include "base/unicode.h"
#include "view/card/document.h"

/* An underscore between letters marks nothing, and names are full of those. */
static void add_plain(struct buffer *out, const char *text)
{
    struct buffer printable = {0};
    text_add_printable(&printable, text);
    const char *start = buffer_text(&printable);
    for (const char *at = start; *at; at++) {
        bool is_inside_word =
            at > start && isalnum((unsigned char)at[-1]) && isalnum((unsigned char)at[1]);
        bool is_markup = strchr("\\`*[]|$", *at) || (*at == '_' && !is_inside_word) ||
                         (*at == '~' && at > start) ||
                         (at == start && strchr("#+-=", *at) && !isdigit((unsigned char)at[1]));
        if (strchr("<>&", *at))
            buffer_add_text(out, *at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;");
        else
            buffer_printf(out, is_markup ? "\\%c" : "%c", *at);
    }
    buffer_free(&printable);
}

static void add_line(struct buffer *out, const char *mark, const char *text)
{
    buffer_add_text(out, mark);
    add_plain(out, text);
    buffer_add_byte(out, '\n');
}

static void add_table_row(struct buffer *out, const json_t *cells)
{
    size_t i;
    json_t *cell;
    json_array_foreach (cells, i, cell) {
        buffer_add_text(out, i ? " | " : "| ");
        add_plain(out, json_string_value(cell));
    }
    buffer_add_text(out, " |\n");
}

static void add_block(struct buffer *out, const json_t *block)
{
    const json_t *head = json_object_get(block, "head");
    size_t i;
    json_t *item;
    buffer_add_byte(out, '\n');
    if (json_get_text(block, "heading"))
        add_line(out, "### ", json_get_text(block, "heading"));
    if (json_get_text(block, "text"))
        add_line(out, "", json_get_text(block, "text"));
    json_array_foreach (json_object_get(block, "list"), i, item)
        add_line(out, "- ", json_string_value(item));
    if (!head)
        return;
    add_table_row(out, head);
    for (i = 0; i < json_array_size(head); i++)
        buffer_add_text(out, (int64_t)i < json_get_int(block, "first_number") ? "|---" : "|--:");
    buffer_add_text(out, "|\n");
    json_array_foreach (json_object_get(block, "rows"), i, item)
        add_table_row(out, item);
}

void card_add_markdown(struct buffer *out, const struct card *card)
{
    size_t i, j;
    json_t *document = card_document(card), *section, *block;
    add_line(out, "# Job ", card->scope->jobid);
    json_array_foreach (document, i, section) {
        add_line(out, "\n## ", json_get_text(section, "title"));
        json_array_foreach (json_object_get(section, "blocks"), j, block)
            add_block(out, block);
    }
    json_decref(document);
}
