#include "view/python.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/units.h"
#include "view/figures.h"
#include "view/waits.h"
#include "view/worth.h"

#define LEAST_PART_SHARE 0.005
#define LEAST_LINE_SHARE 0.02
#define LEAST_SECONDS 0.1
enum {
    MOST_LINES = 6
};

void write_python_split(struct document *document, const struct python_time *time)
{
    struct buffer text = {0};
    for (int part = PYTHON_INTERPRETER; part < PYTHON_PARTS && time->seconds >= LEAST_SECONDS;
         part++) {
        struct quantity share = time->parts[part].share;
        if (share.value >= LEAST_PART_SHARE)
            buffer_add_item(&text, "%s %s%s", time->parts[part].label, estimate_mark(share),
                            show_share(share.value).text);
    }
    if (text.size)
        add_sentence(document, "Python: %s.", buffer_text(&text));
    buffer_free(&text);
}

static void write_lines(struct document *document, const struct python_time *time)
{
    static const struct doc_column columns[] = {
        {"share", DOC_NUMBERS},  {"time", DOC_NUMBERS}, {"most of it", DOC_NAMES},
        {"function", DOC_NAMES}, {"where", DOC_NAMES},
    };
    struct doc_table *table = NULL;
    for (size_t i = 0; i < time->lines.count && i < MOST_LINES; i++) {
        const struct python_line *line = &time->lines.items[i];
        if (line->seconds < LEAST_LINE_SHARE * time->seconds)
            break;
        if (!table) {
            add_section(document, "Python lines, with the libraries that they call");
            table = add_table_of(document, columns, COUNT_OF(columns));
        }
        int most = PYTHON_INTERPRETER;
        for (int part = most; part < PYTHON_PARTS; part++)
            most = line->parts[part] > line->parts[most] ? part : most;
        add_row(table, show_share(line->seconds / time->seconds).text,
                show_seconds(line->seconds).text, time->parts[most].label, line->place.function,
                line_of(line->place).text);
    }
}

/* A row for each role, with the line of its busiest process. */
static void write_processes(struct document *document, const struct python_time *time)
{
    static const struct doc_column columns[] = {
        {"role", DOC_NAMES},
        {"count", DOC_NUMBERS},
        {"CPU time", DOC_NUMBERS},
        {"busiest in", DOC_NAMES},
        {"where", DOC_NAMES, .is_minor = true},
    };
    struct {
        double count, seconds;
        const struct python_process *busiest;
    } roles[PROCESS_LOADER + 1] = {0};
    array_each (process, &time->processes) {
        __auto_type role = &roles[process->role];
        role->count++;
        role->seconds += process->cpu_seconds;
        if (!role->busiest || process->cpu_seconds > role->busiest->cpu_seconds)
            role->busiest = process;
    }
    if (roles[PROCESS_MAIN].count == (double)time->processes.count)
        return;
    add_section(document, "Python processes");
    struct doc_table *table = add_table_of(document, columns, COUNT_OF(columns));
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        if (!roles[i].busiest)
            continue;
        struct source_place place = roles[i].busiest->busiest;
        add_row(table, process_role_names[i], show_count(roles[i].count).text,
                show_seconds(roles[i].seconds).text, place.function ? place.function : "",
                line_of(place).text);
    }
}

void write_python_tables(struct document *document, const struct python_time *time)
{
    if (time->seconds < LEAST_SECONDS)
        return;
    document->worth = WORTH_MAIN_TABLE;
    write_lines(document, time);
    document->worth = WORTH_BACKGROUND;
    write_processes(document, time);
}
