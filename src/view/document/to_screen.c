/* A document cut down to one screen. What is worth least goes first, a row or a block at a time. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/unicode.h"
#include "view/document/render.h"

#define DETAIL_WORTH 0.2 /* of its block's */
#define WIDEST_NAME 72
#define FEWEST_ROWS 2 /* one row of several would pass for the whole */

struct extent {
    size_t lines, columns;
};

static struct extent extent_of(const struct document *document)
{
    struct terminal trial = {.width = SCREEN_COLUMNS};
    struct extent extent = {0};
    document_put(&trial, document);
    for (char *rest = trial.text.data, *line; (line = strsep(&rest, "\n")) && rest; extent.lines++)
        extent.columns = text_width(line) > extent.columns ? text_width(line) : extent.columns;
    buffer_free(&trial.text);
    return extent;
}

/* What would be lost if the block were shortened once. */
static double least_worth_in(const struct doc_block *block)
{
    if (block->kind == DOC_SECTION)
        return INFINITY;
    if (block->table && block->table->rows.count > FEWEST_ROWS)
        return block->worth / (double)block->table->rows.count;
    return block->detail ? DETAIL_WORTH * block->worth : block->worth;
}

static void remove_block(struct document *document, struct doc_block *block)
{
    const struct doc_block *last = &document->blocks.items[--document->blocks.count];
    doc_block_free(block);
    memmove(block, block + 1, (size_t)(last - block) * sizeof *block);
}

static void shorten(struct document *document, struct doc_block *block)
{
    if (block->detail) {
        free(block->detail);
        block->detail = NULL;
    } else if (block->table && block->table->rows.count > FEWEST_ROWS) {
        doc_table_drop_row(block->table);
    } else {
        bool is_last = block == &document->blocks.items[document->blocks.count - 1],
             is_alone = block > document->blocks.items && block[-1].kind == DOC_SECTION &&
                        (is_last || block[1].kind == DOC_SECTION);
        remove_block(document, block);
        if (is_alone)
            remove_block(document, block - 1);
    }
}

/* Returns false if all that is left must stay. */
static bool shorten_least(struct document *document)
{
    struct doc_block *least = NULL;
    array_each (block, &document->blocks)
        if (!least || least_worth_in(block) <= least_worth_in(least))
            least = block;
    if (!least || least_worth_in(least) >= WORTH_KEEPING)
        return false;
    shorten(document, least);
    return true;
}

/* Replaces the text, and returns whether a name between backticks was too long. */
static bool abridge_names(char **text)
{
    struct buffer abridged = {0};
    bool is_name = false, is_cut = false;
    for (char *rest = *text, *part; (part = strsep(&rest, "`")); is_name = !is_name) {
        size_t width = is_name && rest ? WIDEST_NAME : SIZE_MAX;
        is_cut |= text_width(part) > width;
        text_add_abridged(&abridged, part, width);
        buffer_add_text(&abridged, rest ? "`" : "");
    }
    free(*text);
    *text = memory_strdup(buffer_text(&abridged));
    buffer_free(&abridged);
    return is_cut;
}

bool document_to_screen(struct terminal *terminal, struct document *document, size_t lines)
{
    bool is_cut = false;
    struct extent whole = extent_of(document);
    if (whole.lines > lines || whole.columns > SCREEN_COLUMNS) {
        array_each (block, &document->blocks) {
            is_cut |= block->text && abridge_names(&block->text);
            is_cut |= block->detail && abridge_names(&block->detail);
        }
    }
    while (extent_of(document).lines > lines && shorten_least(document))
        is_cut = true;
    terminal->width = terminal->width ? terminal->width : SCREEN_COLUMNS;
    document_to_terminal(terminal, document);
    return is_cut;
}
