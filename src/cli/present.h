/* Showing a run, for the commands that do. The present_ functions return the exit status. */
#ifndef FIRN_CLI_PRESENT_H
#define FIRN_CLI_PRESENT_H

#include "run/run.h"
#include "view/document/render.h"

struct analysis;

enum summary_length {
    SUMMARY_SCREEN,
    SUMMARY_FULL,
    SUMMARY_NONE,
};

/* Takes over the summary, and ends with the paths. Either of them may be NULL. */
void put_summary(struct terminal *terminal, struct document *summary, enum summary_length length,
                 const char *run, const char *page);

/* Writes the page into the run, and prints the summary. */
int present_analysis(const struct analysis *analysis, const char *page_name,
                     enum summary_length length);
int present_simulation(const struct run *run, bool writes_page, bool as_json,
                       enum summary_length length);

#endif
