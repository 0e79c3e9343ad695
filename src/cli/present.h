/* Showing a run, for the commands that do. The present_ functions return the exit status. */
#ifndef FIRN_CLI_PRESENT_H
#define FIRN_CLI_PRESENT_H

#include "run/run.h"
#include "view/document/render.h"

struct analysis;

/* Either path may be NULL. */
void put_run_paths(struct terminal *terminal, const char *run, const char *page);

/* Prints the summary, which it takes over, and the paths. `failure` tells why the page could not be
 * written, or is NULL. */
int present_summary(struct document *summary, const struct run *run, const char *page,
                    const struct error *failure);
/* Writes the page into the run, and prints the summary. */
int present_analysis(const struct analysis *analysis, const char *page_name, bool is_quiet);
int present_simulation(const struct run *run, bool writes_page, bool as_json);

#endif
