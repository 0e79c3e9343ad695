#include "view/waits.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/units.h"

#define LEAST_SHARE 0.05 /* of the wall time */
#define LEAST_SECONDS 0.02
#define LEAST_FILE_BYTES (1.0 * MIB)
enum {
    MOST_ROWS = 4
};

struct path line_of(struct source_place place)
{
    return place.file ? path_of("%s:%" PRId64, path_base(place.file), place.line)
                      : path_of("%s", "");
}

static bool is_shown(const struct analysis *analysis, double seconds)
{
    return seconds >= fmax(LEAST_SECONDS, LEAST_SHARE * analysis->accounting.wall_seconds.value);
}

void write_memory(struct document *document, const struct memory_use *memory)
{
    if (!quantity_known(memory->peak_bytes))
        return;
    struct buffer text = {0};
    buffer_printf(&text, "Memory: %s%s at the peak", memory->peak_bytes.reason ? "~" : "",
                  show_bytes(memory->peak_bytes.value).text);
    if (memory->fault_seconds.value >= LEAST_SECONDS)
        buffer_printf(&text, "; %s page faults take %s%s", show_count(memory->faults.value).text,
                      memory->fault_seconds.reason ? "~" : "",
                      show_seconds(memory->fault_seconds.value).text);
    add_sentence(document, "%s.", buffer_text(&text));
    buffer_free(&text);
}

void write_waits(struct document *document, const struct analysis *analysis)
{
    static const struct doc_column columns[] = {
        {"all threads", DOC_NUMBERS},
        {"holds up", DOC_NUMBERS},
        {"for", DOC_NAMES},
        {"function", DOC_NAMES},
        {"where", DOC_NAMES, .is_minor = true},
    };
    struct doc_table *table = NULL;
    array_each (wait, &analysis->waits) {
        if (wait_is_idle(wait) || wait->key.part == PART_MPI ||
            !is_shown(analysis, wait->counted_seconds) || (table && table->rows.count == MOST_ROWS))
            continue;
        if (!table) {
            add_section(document, "Waits");
            table = add_table_of(document, columns, COUNT_OF(columns));
        }
        add_row(table, show_seconds(wait->seconds).text,
                path_of("~%s", show_seconds(wait->held_seconds).text).text,
                path_of("%s%s%s", wait_kind_names[wait->key.kind], wait->key.what ? ": " : "",
                        wait->key.what ? wait->key.what : "")
                    .text,
                wait->key.place.function ? wait->key.place.function : "",
                line_of(wait->key.place).text);
    }
}

void write_regions(struct document *document, const struct analysis *analysis)
{
    static const struct doc_column columns[] = {
        {"work", DOC_NUMBERS},
        {"barriers", DOC_NUMBERS},
        {"critical", DOC_NUMBERS},
        {"region", DOC_NAMES},
        {"where", DOC_NAMES, .is_minor = true},
    };
    const struct openmp *openmp = &analysis->openmp;
    if (!openmp->regions.count)
        return;
    add_section(document, "OpenMP: %" PRId64 " threads, and %s of the time is serial",
                openmp->threads,
                show_share(fmin(1, openmp->serial_seconds / openmp->master_seconds)).text);
    struct doc_table *table = add_table_of(document, columns, COUNT_OF(columns));
    for (size_t i = 0; i < openmp->regions.count && i < MOST_ROWS; i++) {
        const struct openmp_region *region = &openmp->regions.items[i];
        add_row(table, show_seconds(region->work_seconds).text,
                show_seconds(region->barrier_seconds).text,
                show_seconds(region->critical_seconds).text, region->place.function,
                line_of(region->place).text);
    }
}

static struct shown show_estimate(struct shown shown, double value)
{
    struct shown marked = {""};
    if (value > 0)
        snprintf(marked.text, sizeof marked.text, "~%.30s", shown.text);
    return marked;
}

void write_files(struct document *document, const file_list *files)
{
    static const struct doc_column columns[] = {
        {"time", DOC_NUMBERS},  {"read", DOC_NUMBERS}, {"written", DOC_NUMBERS},
        {"calls", DOC_NUMBERS}, {"file", DOC_NAMES},   {"where", DOC_NAMES, .is_minor = true},
    };
    struct doc_table *table = NULL;
    array_each (file, files) {
        if ((file->seconds < LEAST_SECONDS && file_bytes(file) < LEAST_FILE_BYTES) ||
            (table && table->rows.count == MOST_ROWS))
            continue;
        if (!table) {
            add_section(document, "Files");
            table = add_table_of(document, columns, COUNT_OF(columns));
        }
        add_row(
            table, file->seconds > 0 ? show_seconds(file->seconds).text : "",
            show_estimate(show_bytes(file->read_bytes), file->read_bytes).text,
            show_estimate(show_bytes(file->written_bytes), file->written_bytes).text,
            show_estimate(show_count(file->reads + file->writes), file->reads + file->writes).text,
            path_base(file->key), file->lines.count ? line_of(file->lines.items->place).text : "");
    }
}
