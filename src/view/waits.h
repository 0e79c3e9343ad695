/* The summary's parts on waits, OpenMP regions, files and memory. Each is left out if it is small.
 */
#ifndef FIRN_VIEW_WAITS_H
#define FIRN_VIEW_WAITS_H

#include "analysis/analysis.h"
#include "view/document/document.h"

/* Such as "solve.c:12", or "". */
struct path line_of(struct source_place place);
void write_memory(struct document *document, const struct memory_use *memory);
void write_waits(struct document *document, const struct analysis *analysis);
void write_regions(struct document *document, const struct analysis *analysis);
void write_files(struct document *document, const file_list *files);

#endif
