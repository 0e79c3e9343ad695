/* The report page: one HTML file that holds its script, its style and its data. */
#ifndef FIRN_VIEW_PAGE_H
#define FIRN_VIEW_PAGE_H

#include "analysis/analysis.h"
#include "analysis/card/card.h"
#include "analysis/compare/comparison.h"
#include "analysis/simulation/simulation.h"

/* bundle_dir holds page.js and page.css. */
int page_write(const struct analysis *analysis, const char *bundle_dir, const char *path,
               struct error *err);

int page_write_simulation(const struct sim_analysis *analysis, const char *bundle_dir,
                          const char *path, struct error *err);

/* Appends the same page for a job card alone. */
int page_of_card(struct buffer *page, const struct card *card, const char *bundle_dir,
                 struct error *err);
int page_of_comparison(struct buffer *page, const struct run_comparison *comparison,
                       const char *bundle_dir, struct error *err);

#endif
