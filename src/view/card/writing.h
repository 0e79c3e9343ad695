/* What the sections of the document are written with. */
#ifndef FIRN_VIEW_CARD_WRITING_H
#define FIRN_VIEW_CARD_WRITING_H

#include "base/file.h"
#include "base/units.h"
#include "view/card/document.h"

/* The scale of the row that the comparison is of, so that the two read alike. */
struct scale scale_of_comparison(const struct card *card, const struct comparison *comparison);
/* With "at least" before it, unless it is known. */
struct path show_total(const struct card *card, const struct counter_row *row);
struct path show_time(double seconds);
struct path show_whole(int64_t count);
/* "Power (W)". */
struct path title_with_unit(const char *label, struct scale scale);
/* "GPU Utilization". */
struct path name_of_subject(struct subject subject);
/* The subject's name, or else a hardware counter's or a GPU kernel's, shortened. */
struct path name_of_comparison(const struct comparison *comparison);
struct path cut_name(const char *name);
/* "node001" or "node001 GPU 3". */
struct path name_of_key(const char *instance, const char *card);

void write_variance(struct document *document, const struct card *card);
/* A line for each node that stands apart. Its health indicators count towards its place, whether
 * or not the line names them. */
json_t *notable_lines(const struct card *card, bool names_indicators);

void write_health(struct document *document, const struct card *card);
struct path describe_status(const struct card *card);
struct path why_total_is_unknown(const struct card *card, const struct counter_row *row);
/* Empty if the energy is known. */
struct path why_energy_is_missing(const struct card *card);
/* A run's reader thinks in the run's own time; a job's also looks things up by the clock. */
struct path show_moment(const struct card *card, double time);
/* A sentence without its full stop, which tells the time too. */
struct path describe_indicator(const struct card *card, const struct indicator *indicator);

#endif
