/* The forms of a document. Each of these takes over the document. */
#ifndef FIRN_VIEW_DOCUMENT_RENDER_H
#define FIRN_VIEW_DOCUMENT_RENDER_H

#include "format/json.h"
#include "view/document/document.h"
#include "view/terminal.h"

/* To spare a line, "firn: " stands for the title, so the first sentence should name the subject. */
void document_to_terminal(struct terminal *terminal, struct document *document);
/* Appends Markdown in which no text can be markup. */
void document_to_markdown(struct buffer *out, struct document *document);
/* For the page: an array of {"title", "blocks"}. A block has "heading", "text", "list", or "head",
 * "rows" and "first_number". */
json_t *document_to_json(struct document *document);

#endif
