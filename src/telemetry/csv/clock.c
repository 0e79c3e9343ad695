/* Times without a zone are taken for UTC. Where they are local, the end of summer time shows as a
 * step of just under an hour against the order of the rows. */
#include <math.h>

#include "telemetry/csv/export.h"

#define LONGEST_STEP_SECONDS 900 /* across the change */
#define REMEDY "export the times in UTC, or with their zone as in 2026-10-25T02:30:00+02:00"

/* The rows in the order in which they were taken: some files have the newest first. */
static struct export_row *row_at(const struct csv_export *export, bool is_reversed, size_t index)
{
    return &export->rows.items[is_reversed ? export->rows.count - 1 - index : index];
}

static size_t count_falls(const struct csv_export *export, bool is_reversed, size_t *last_fall)
{
    size_t falls = 0;
    for (size_t i = 1; i < export->rows.count; i++) {
        if (row_at(export, is_reversed, i)->time < row_at(export, is_reversed, i - 1)->time) {
            falls++;
            *last_fall = i;
        }
    }
    return falls;
}

/* When summer time begins, local times leap an hour. An hour's gap looks the same, so only warn. */
static void check_for_leap(const struct csv_export *export, bool is_reversed, struct source *source)
{
    for (size_t i = 2; i < export->rows.count; i++) {
        double before = row_at(export, is_reversed, i - 1)->time,
               usual = before - row_at(export, is_reversed, i - 2)->time,
               step = row_at(export, is_reversed, i)->time - before;
        if (usual <= LONGEST_STEP_SECONDS && fabs(step - HOUR_SECONDS) <= 2 * usual &&
            fmod(before, HOUR_SECONDS) + 2 * usual >= HOUR_SECONDS)
            source_warn(source,
                        "the times leap an hour at %.16s, which counts as a gap; if they are local "
                        "and summer time began, " REMEDY,
                        timestamp_iso(ceil(before / HOUR_SECONDS) * HOUR_SECONDS).text);
    }
}

int csv_export_mend_clock(struct csv_export *export, struct source *source, struct error *err)
{
    size_t fall = 0, count = export->rows.count;
    bool is_reversed = 2 * count_falls(export, false, &fall) >= count;
    check_for_leap(export, is_reversed, source);
    if (count_falls(export, is_reversed, &fall) != 1)
        return 0;
    const struct export_row *before = row_at(export, is_reversed, fall - 1),
                            *after = row_at(export, is_reversed, fall);
    double step = after->time + HOUR_SECONDS - before->time;
    if (step <= 0 || step > LONGEST_STEP_SECONDS)
        return 0;
    /* The two parts of one hour, pasted together the wrong way round, look just the same. */
    double first = row_at(export, is_reversed, 0)->time,
           last = row_at(export, is_reversed, count - 1)->time;
    if (last < first && last + step >= first) {
        error_set(err, "its time goes back an hour, so either the clocks went back or the rows are "
                       "out of order; sort the rows, or " REMEDY);
        return csv_export_blame(export, after->start, err);
    }
    export->repeated_hour = (struct span){after->time, before->time};
    source_warn(
        source,
        "the times go back an hour after %.19s, as local ones do when summer time ends; the "
        "later ones count as an hour later",
        timestamp_iso(floor(before->time / 60) * 60).text);
    for (size_t i = fall; i < count; i++)
        row_at(export, is_reversed, i)->time += HOUR_SECONDS;
    return 0;
}

int csv_exports_check_clocks(const export_list *exports, struct source *source)
{
    const struct csv_export *changed = NULL;
    array_each (export, exports)
        changed = export->repeated_hour.last != 0 ? export : changed;
    array_each (export, exports)
        if (changed && export->repeated_hour.last == 0 &&
            csv_export_last_time(export) >= changed->repeated_hour.first)
            return error_set(&source->err,
                             "the times in '%s' go back an hour, as when summer time ends, but "
                             "those in '%s' do not show on which side of that they lie; " REMEDY,
                             changed->path, export->path);
    return 0;
}
