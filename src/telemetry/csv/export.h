/* One CSV file of an export: a header line for each label, then `timestamp`, then a row for each
 * time, with a column for each series. Opening it notes where in each row each metric begins, so
 * that a fetch reads its own columns only. */
#ifndef FIRN_TELEMETRY_CSV_EXPORT_H
#define FIRN_TELEMETRY_CSV_EXPORT_H

#include "format/csv.h"
#include "format/saved_text.h"
#include "format/timestamp.h"
#include "telemetry/source.h"
#include "telemetry/spans.h"

struct export_row {
    double time;
    const char *start;
    size_t offsets; /* the index of its first entry in the export's `offsets` */
};

/* Neighbouring columns of one metric. */
struct column_group {
    const char *metric;
    size_t first, count;
};

/* A zeroed one is closed. */
struct csv_export {
    const char *path;
    struct saved_text text;
    char separator, decimal_mark;
    bool has_quotes; /* in its rows */
    ARRAY(const struct series *) columns;
    ARRAY(struct column_group) groups;
    ARRAY(struct export_row) rows; /* by time */
    struct span repeated_hour; /* the hour that came twice, if the clock went back; else zeroed */
    /* For each row and group: bytes from the row's start; 0 if the row ends before the group. */
    ARRAY(uint32_t) offsets;
};

typedef ARRAY(struct csv_export) export_list;

/* A file of another kind is left without columns. */
int csv_export_open(struct csv_export *export, const char *path, enum date_order order,
                    struct source *source, struct error *err);
int csv_export_fetch(const struct csv_export *export, const struct series_query *query,
                     struct sample_sink sink, struct error *err);
void csv_export_close(struct csv_export *export);

/* Steps of csv_export_open. Reading the header leaves the cursor after it. */
int csv_export_read_header(struct csv_export *export, struct csv_cursor *cursor,
                           struct source *source, struct error *err);
/* Given rows in the file's order: where local times go back an hour, it adds the hour again. */
int csv_export_mend_clock(struct csv_export *export, struct source *source, struct error *err);
/* Fails if the clock goes back in some files, but not in others that cover the same time. */
int csv_exports_check_clocks(const export_list *exports, struct source *source);
/* Puts "PATH: line N: " before the message. */
int csv_export_blame(const struct csv_export *export, const char *at, struct error *err);

enum {
    SHOWN_BYTES = 40 /* of a cell, in a message */
};

static inline int shown_size(struct csv_cell cell)
{
    return cell.size < SHOWN_BYTES ? (int)cell.size : SHOWN_BYTES;
}

static inline struct csv_cursor csv_export_cursor(const struct csv_export *export, const char *at)
{
    return (struct csv_cursor){at, export->text.end, export->separator};
}

static inline double csv_export_last_time(const struct csv_export *export)
{
    return export->rows.items[export->rows.count - 1].time;
}

#endif
