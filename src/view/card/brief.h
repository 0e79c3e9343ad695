/* A run's job card in a few lines of its summary. */
#ifndef FIRN_VIEW_CARD_BRIEF_H
#define FIRN_VIEW_CARD_BRIEF_H

#include "analysis/card/card.h"
#include "view/document/document.h"

void write_card_brief(struct document *document, const struct card *card);

#endif
