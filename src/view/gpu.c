#include "view/gpu.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/statistics.h"
#include "base/units.h"
#include "view/figures.h"
#include "view/worth.h"

#define LEAST_SHOWN_SHARE 0.005
#define TIMES_TITLES "span|compute|communication|copies|idle|overlap"
enum {
    MOST_ROWS = 8
};

const char *const work_kind_names[] = {"compute", "communication", "copy"};

static void add_share(struct buffer *text, const char *label, double seconds, double span)
{
    if (seconds >= LEAST_SHOWN_SHARE * span)
        buffer_add_item(text, "%s %s", label, show_share(seconds / span).text);
}

void write_gpu_split(struct document *document, const struct gpu_report *gpu)
{
    const struct gpu_times *mean = &gpu->mean;
    struct buffer parts = {0}, causes = {0};
    if (!gpu->ranks.count)
        return;
    add_share(&parts, "compute", compute_seconds(mean), mean->span);
    add_share(&parts, gpu->knows_waits ? "exposed transfers" : "exposed communication",
              mean->in_state[GPU_TRANSFERRING], mean->span);
    add_share(&parts, "waiting for other ranks", mean->in_state[GPU_AWAITING_RANKS], mean->span);
    add_share(&parts, "exposed copies", mean->in_state[GPU_COPYING], mean->span);
    add_share(&parts, "idle", mean->in_state[GPU_IDLE], mean->span);
    for (int cause = 0; cause < IDLE_CAUSE_COUNT; cause++)
        add_share(&causes, idle_cause_keys[cause], mean->idle[cause], mean->span);
    add_sentence(document, "%s, over a %sspan of %s%s: %s%s%s%s.",
                 gpu->trace.has_device ? "GPU" : "Operators", gpu->ranks.count > 1 ? "mean " : "",
                 gpu->doubt ? "~" : "", show_seconds(mean->span).text, buffer_text(&parts),
                 causes.size ? " (" : "", buffer_text(&causes), causes.size ? ")" : "");
    buffer_free(&parts);
    buffer_free(&causes);
}

static void add_times(struct doc_row *row, const struct gpu_times *times)
{
    const double cells[] = {times->span, compute_seconds(times),
                            exposed_communication_seconds(times), times->in_state[GPU_COPYING],
                            times->in_state[GPU_IDLE]};
    for (size_t i = 0; i < COUNT_OF(cells); i++)
        add_cell(row, cells[i] > 0 ? show_seconds(cells[i]).text : "");
    add_cell(row, isnan(overlap_share(times)) ? "" : show_share(overlap_share(times)).text);
}

static void write_ranks(struct document *document, const struct gpu_report *gpu)
{
    add_section(document, "Ranks, with only the communication and copies that nothing hides");
    struct doc_table *table = add_table(document, "rank|" TIMES_TITLES, 0);
    for (size_t i = 0; i < gpu->ranks.count && i < MOST_ROWS; i++) {
        const struct gpu_rank_report *rank = &gpu->ranks.items[i];
        struct doc_row *row = add_row(table, path_of("%" PRId64, rank->rank->id).text);
        add_times(row, &rank->times);
        row->weight = rank->late_seconds;
    }
    table->all_rows = gpu->ranks.count;
}

static void write_steps(struct document *document, const struct gpu_rank_report *rank)
{
    add_section(document, "Steps of rank %" PRId64, rank->rank->id);
    struct doc_table *table = add_table(document, "step|" TIMES_TITLES, 1);
    array_each (step, &rank->steps)
        if (table->rows.count < MOST_ROWS)
            add_times(add_row(table, step->span->name), &step->times);
    table->all_rows = rank->steps.count;
}

static struct path describe_site(struct host_site site)
{
    struct path line = site.frame
                           ? path_of("%s:%" PRId64, path_base(site.frame->file), site.frame->line)
                           : path_of("%s", "");
    return path_of("%s%s%s", site.within ? site.within->label : "",
                   site.within && site.frame ? ", " : "", line.text);
}

static void write_kernels(struct document *document, const struct gpu_report *gpu)
{
    const struct doc_column columns[] = {
        {"time", DOC_NUMBERS},
        {"count", DOC_NUMBERS},
        {gpu->trace.has_device ? "kernel" : "operator", DOC_NAMES},
        {"launched by", DOC_NAMES, .is_minor = true},
    };
    add_section(document, "%s%s", gpu->trace.has_device ? "Kernels" : "Operators",
                gpu->ranks.count > 1 ? ", summed over ranks" : "");
    struct doc_table *table = add_table_of(document, columns, COUNT_OF(columns));
    array_each (kernel, &gpu->kernels)
        if (table->rows.count < MOST_ROWS)
            add_row(table, show_seconds(kernel->seconds).text,
                    show_count((double)kernel->count).text, kernel->meaning->label,
                    describe_site(kernel->launchers.items->site).text);
    table->all_rows = gpu->kernels.count;
}

/* The longest ones, in their own order. */
static void write_collectives(struct document *document, const struct gpu_report *gpu)
{
    size_t count = gpu->collectives.count;
    double *seconds = memory_new(count, sizeof *seconds);
    array_each (summary, &gpu->collectives)
        seconds[summary - gpu->collectives.items] = summary->seconds;
    sort_values(seconds, count);
    double least = seconds[count > MOST_ROWS ? count - MOST_ROWS : 0];
    free(seconds);
    add_section(document, "Collectives, for the mean rank");
    struct doc_table *table =
        add_table(document, "|size|count|waiting|transfer|bus bandwidth|late rank", 1);
    array_each (summary, &gpu->collectives)
        if (summary->seconds >= least && table->rows.count < MOST_ROWS)
            add_row(
                table, summary->first->name,
                isnan(summary->bytes) ? "" : show_bytes(summary->bytes).text,
                show_count((double)summary->count).text, show_quantity(summary->wait).text,
                show_quantity(summary->transfer).text, show_quantity(summary->bus_bandwidth).text,
                summary->late_rank == NO_ROW ? "" : path_of("%" PRId64, summary->late_rank).text)
                ->weight = summary->seconds;
    table->all_rows = count;
}

void write_gpu_tables(struct document *document, const struct gpu_report *gpu)
{
    document->worth = WORTH_GPU_RANKS;
    if (gpu->ranks.count > 1)
        write_ranks(document, gpu);
    else if (gpu->ranks.count && gpu->ranks.items->steps.count > 1)
        write_steps(document, gpu->ranks.items);
    document->worth = WORTH_MAIN_TABLE;
    if (gpu->kernels.count)
        write_kernels(document, gpu);
    document->worth = WORTH_GPU_COLLECTIVES;
    if (gpu->collectives.count)
        write_collectives(document, gpu);
}
