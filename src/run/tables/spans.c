#include "run/tables/declare.h"

/* clang-format off */
const struct table_schema spans_tables[] = {
    {TABLE(tracks, track_row, "Where samples and spans happen."), .columns = {
        {ID(track_row)},
        {ROW_OF(ranks, track_row, rank, "the rank that the track belongs to")},
        {COLUMN(track_row, kind, "`thread`, a GPU's `stream`, or `rank` for what concerns all of a rank")},
        {COLUMN(track_row, pid, "the process; 0 for a rank")},
        {COLUMN(track_row, tid, "the thread; else 0")},
        {COLUMN(track_row, device, "of a stream: its GPU, as the process numbers them")},
        {COLUMN(track_row, stream, "of a stream: its number")},
    }},
    {TABLE(phases, phase_row, "The tree of the phases. What lies in a row lies in its parent too."), .columns = {
        {ID(phase_row)},
        {ROW_OF(phases, phase_row, parent, "the phase that was open around it, an earlier row; or -1"), .optional = true},
        {COLUMN(phase_row, name, "as the application gave it")},
    }},
    {TABLE(spans, span_row, "Named stretches of a track's time. Short ones that repeat share a row, and a long one may take several."), .columns = {
        {ROW_OF(tracks, span_row, track, "where")},
        {COLUMN(span_row, kind, "`phase`; `annotation` for a phase of `firn annotate`")},
        {COLUMN(span_row, name, "as the application gave it")},
        {ROW_OF(phases, span_row, phase, "the phase that it opens; -1 if the samples do not carry it"), .optional = true},
        {AMOUNT(span_row, start_ns, "when the first began")},
        {AMOUNT(span_row, end_ns, "when the last ended")},
        {AMOUNT(span_row, count, "how many began in this row; 0 if it only continues an earlier row")},
        {AMOUNT(span_row, inside_ns, "the time that they took together")},
    }},
    {TABLE(launches, launch_row, "A row for each rank of each launch of a script; none for other runs."), .columns = {
        {ROW_OF(ranks, launch_row, rank, "the rank")},
        {ROW_OF(phases, launch_row, phase, "the phase that stands for the launch")},
        {AMOUNT(launch_row, start_ns, "when the rank started")},
        {AMOUNT(launch_row, end_ns, "when it ended, or was last seen")},
        {AMOUNT(launch_row, ended, "1 if its end was seen")},
        {COLUMN(launch_row, exit_code, "as a shell shows it")},
        {COLUMN(launch_row, signal, "that ended it, or 0")},
    }},
    {0},
};
/* clang-format on */
