/* What a summary says of a Python job. Both write nothing for any other. */
#ifndef FIRN_VIEW_PYTHON_H
#define FIRN_VIEW_PYTHON_H

#include "analysis/python/time.h"
#include "view/document/document.h"

void write_python_split(struct document *document, const struct python_time *time);
void write_python_tables(struct document *document, const struct python_time *time);

#endif
