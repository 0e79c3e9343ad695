/* The forms of a document. Each document_to_ function takes over the document. */
#ifndef FIRN_VIEW_DOCUMENT_RENDER_H
#define FIRN_VIEW_DOCUMENT_RENDER_H

#include "format/json.h"
#include "view/document/document.h"
#include "view/terminal.h"

enum {
    SCREEN_COLUMNS = 100,
    SCREEN_LINES = 40,
};

/* To spare a line, "firn: " stands for the title, so the first sentence should name the subject. */
void document_to_terminal(struct terminal *terminal, struct document *document);
/* The same, but it borrows the document. */
void document_put(struct terminal *terminal, const struct document *document);
/* Wraps in a file too, and leaves out what is worth least until the rest has at most `lines` lines
 * of SCREEN_COLUMNS. Returns whether anything was left out. */
bool document_to_screen(struct terminal *terminal, struct document *document, size_t lines);
/* Appends Markdown in which no text can be markup. */
void document_to_markdown(struct buffer *out, struct document *document);
/* For the page: an array of {"title", "blocks"}. A block has "heading", "text", "list", or "head",
 * "rows" and "first_number". */
json_t *document_to_json(struct document *document);

#endif
