#include <math.h>

#include "analysis/card/steps.h"
#include "base/text.h"

#define MOST_BINS 360
/* A total with more than these shares missing or filled in is given only as a lower bound. Even if
 * the missing part was twice as busy as the rest, the total is then within 1%. */
#define MOST_MISSING_SHARE 0.005
#define MOST_ESTIMATED_SHARE 0.1

static int by_gauge_order(const void *a, const void *b)
{
    return COMPARE(((const struct gauge_row *)a)->order, ((const struct gauge_row *)b)->order);
}

static int by_counter_order(const void *a, const void *b)
{
    return COMPARE(((const struct counter_row *)a)->order, ((const struct counter_row *)b)->order);
}

static void read_rows(struct worksheet *sheet)
{
    struct card *card = sheet->card;
    bool wants_all = card->options.parts & (CARD_STATS | CARD_HEALTH);
    card_gauges(sheet, wants_all);
    if (wants_all) {
        card_counters(sheet);
        card_read_checks(sheet); /* some GPUs appear only in the checks' metrics */
    }
    array_sort(&card->gauges, by_gauge_order);
    array_sort(&card->counters, by_counter_order);
    card_count_gpus(sheet);
    coverage_table_settle(&sheet->coverage_table);
}

void card_compute(struct card *card, struct scope *scope, struct card_options options)
{
    *card = (struct card){scope, options};
    struct worksheet sheet = {card, .lulls = hangs_begin()};
    coverage_table_init(&sheet.coverage_table, card);
    card->axis = options.axis.last > 0 ? options.axis : (struct span){scope->start, scope->end};
    if (options.parts & CARD_PLOTS)
        card->bins = (size_t)fmax(1, fmin(MOST_BINS, floor((card->axis.last - card->axis.first) /
                                                           fmax(scope->interval, 1e-3))));
    read_rows(&sheet);
    if (options.parts & CARD_HEALTH)
        card_health(&sheet);
    if (options.parts & CARD_STATS) {
        card_hardware(card);
        card_kernels(card);
        card_find_outliers(card);
    }
    if (options.parts & CARD_OVERVIEW)
        card_overview(card);
    coverage_table_free(&sheet.coverage_table);
    hangs_free(&sheet.lulls);
    array_free(&sheet.hot);
}

bool card_total_is_known(const struct card *card, const struct counter_row *row)
{
    return card->coverages.items[row->coverage].counted_share >= 1 - MOST_MISSING_SHARE &&
           row->doubtful <= MOST_MISSING_SHARE * row->total &&
           row->estimated <= MOST_ESTIMATED_SHARE * row->total;
}

double card_total_at_least(const struct counter_row *row)
{
    return fmax(0, row->total - row->estimated - row->doubtful);
}

const struct coverage *check_coverage(const struct card *card, const struct check *check)
{
    return check->coverage ? &card->coverages.items[check->coverage - 1] : NULL;
}

bool card_has_silence(const struct card *card)
{
    array_each (gap, &card->gaps)
        if (!gap->coverages.count)
            return true;
    return false;
}

/* firn marks a node only while the job has a process there. */
int64_t card_unheard_nodes(const struct card *card)
{
    int64_t missing = card->scope->expected_nodes - (int64_t)card->scope->fleet.nodes.count;
    return missing > 0 && !card->scope->is_from_firn ? missing : 0;
}

const struct gauge_row *card_gauge_named(const struct card *card, const char *name)
{
    array_each (row, &card->gauges)
        if (text_equal(row->subject.name, name))
            return row;
    return NULL;
}

const struct counter_row *card_counter_named(const struct card *card, const char *name)
{
    array_each (row, &card->counters)
        if (text_equal(row->subject.name, name))
            return row;
    return NULL;
}

void card_free(struct card *card)
{
    array_each (gauge, &card->gauges) {
        array_free(&gauge->metrics);
        plot_free(&gauge->plot);
    }
    array_each (counter, &card->counters)
        array_free(&counter->metrics);
    array_each (comparison, &card->comparisons)
        array_free(&comparison->keys);
    array_each (gap, &card->gaps) {
        array_free(&gap->cards);
        array_free(&gap->coverages);
    }
    array_free(&card->gaps);
    array_free(&card->coverages);
    array_free(&card->gpu_types);
    array_free(&card->drivers);
    array_free(&card->vbios_versions);
    array_free(&card->architectures);
    array_free(&card->annotations);
    array_free(&card->phases);
    array_free(&card->merits);
    array_free(&card->gauges);
    array_free(&card->counters);
    array_free(&card->hardware);
    array_free(&card->flops);
    array_free(&card->kernels);
    array_free(&card->comparisons);
    array_free(&card->outliers);
    array_free(&card->indicators);
    pool_free(&card->strings);
}
