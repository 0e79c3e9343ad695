/* The job card for people: facts in their own units, as sections of headings, sentences and tables.
 * Markdown and the page both show this, so they cannot disagree. */
#ifndef FIRN_VIEW_CARD_DOCUMENT_H
#define FIRN_VIEW_CARD_DOCUMENT_H

#include "analysis/card/card.h"
#include "format/json.h"
#include "view/document/document.h"

struct document *card_document(const struct card *card);
/* What the page needs: the document, the first facts, the plots and the heat maps. */
json_t *card_page_json(const struct card *card);

#endif
