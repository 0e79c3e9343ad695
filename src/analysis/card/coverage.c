#include "analysis/card/coverage.h"

#include "base/text.h"

/* Collectors start and stop a little apart. A node that is later or earlier by more has a gap. */
#define LONGEST_STAGGER_SECONDS 60

void coverage_table_init(struct coverage_table *table, struct card *card)
{
    *table = (struct coverage_table){card, .presences = MAP_OF(struct presence), .job = NO_SPAN};
}

void coverage_table_free(struct coverage_table *table)
{
    array_each (row, &table->rows) {
        array_each (entry, &row->entries) {
            array_free(&entry->covered);
            array_free(&entry->counted);
        }
        array_free(&row->entries);
        array_free(&row->absences);
    }
    map_each (struct presence, presence, &table->presences) {
        array_free(&presence->covered);
        array_free(&presence->expected);
        array_free(&presence->silent);
        array_free(&presence->gpus_covered);
    }
    array_free(&table->rows);
    map_free(&table->presences);
}

struct presence *presence_of(struct coverage_table *table, struct device device)
{
    bool added;
    struct presence *presence = map_add(&table->presences, &device, &added);
    if (added) {
        presence->heard = presence->host_heard = NO_SPAN;
        presence->gap = scope_gap(table->card->scope, 0);
    }
    return presence;
}

static struct presence *attend(struct coverage_table *table, struct device device,
                               const struct channel *channel)
{
    struct presence *presence = presence_of(table, device);
    presence->heard = span_join(presence->heard, channel->heard);
    presence->gap = fmax(presence->gap, channel->gap);
    spans_unite(&presence->covered, &channel->covered);
    return presence;
}

static void add_entry(struct coverage_row *row, const struct channel_summary *summary)
{
    const struct channel *channel = &summary->channel;
    struct entry entry = {device_of(channel), spans_copy(&channel->covered), .gap = channel->gap};
    entry.rate = channel->dropped && !channel->covered.count ? NAN : 0;
    if (summary_has_growth(summary)) {
        *array_push(&entry.counted) = channel->total.span;
        spans_subtract(&entry.counted, &channel->total.unknown, 0);
        entry.rate = channel->total.growth / span_seconds(channel->total.span);
        row->is_counter = true;
    }
    row->is_of_gpus |= channel->gpu != NULL;
    *array_push(&row->entries) = entry;
}

size_t coverage_table_add(struct coverage_table *table, const char *label,
                          const struct row_spec *spec, const summary_list *summaries)
{
    struct coverage *coverage = array_push(&table->card->coverages);
    struct coverage_row *row = array_push(&table->rows);
    coverage->label = label;
    coverage->source = spec ? spec->subject.source : "GPU";
    row->spec = spec;
    array_each (summary, summaries) {
        const struct channel *channel = &summary->channel;
        add_entry(row, summary);
        coverage->dropped += channel->dropped;
        coverage->has_data |= channel->covered.count > 0;
        if (!spec)
            continue;
        struct presence *node = attend(table, (struct device){channel->node}, channel);
        node->host_heard = span_join(node->host_heard, channel->gpu ? NO_SPAN : channel->heard);
        if (channel->gpu) {
            spans_unite(&node->gpus_covered, &channel->covered);
            attend(table, device_of(channel), channel);
        }
    }
    return table->rows.count - 1;
}

static span_list expect(const struct coverage_table *table, const struct presence *node)
{
    struct span span = node->heard;
    /* A run reads a node's sensors only while its rank there lives. */
    double stagger = text_equal(table->card->scope->source->type, "run") && span_exists(span)
                         ? INFINITY
                         : fmax(LONGEST_STAGGER_SECONDS, node->gap);
    span.first = span.first - table->job.first > stagger ? table->job.first : span.first;
    span.last = table->job.last - span.last > stagger ? table->job.last : span.last;
    span_list expected = spans_copy(&node->key.node->held);
    spans_intersect(&expected, &(span_list){&span, 1});
    return expected;
}

/* What is expected of a device, and lies outside these spans for longer than a gap. */
static span_list lacking(struct coverage_table *table, struct device device, const span_list *spans,
                         double gap)
{
    span_list rest = spans_copy(&presence_of(table, (struct device){device.node})->expected);
    spans_subtract(&rest, spans, gap);
    if (device.gpu && rest.count)
        spans_subtract(&rest, &device.gpu->lent, gap);
    return rest;
}

static void settle_presences(struct coverage_table *table)
{
    const struct fleet *fleet = &table->card->scope->fleet;
    array_each (node, &fleet->nodes) {
        struct presence *presence = presence_of(table, (struct device){*node});
        presence->heard = span_join(presence->heard, spans_extent(&(*node)->reported));
        table->job = span_join(table->job, presence->heard);
        array_each (gpu, &(*node)->gpus)
            if (gpu_is_of_job(*gpu))
                presence_of(table, (struct device){*node, *gpu});
    }
    array_each (node, &fleet->nodes) {
        struct presence *presence = presence_of(table, (struct device){*node});
        presence->expected = expect(table, presence);
    }
    map_each (struct presence, one, &table->presences)
        one->silent = lacking(table, one->key, &one->covered, one->gap);
}

/* A device within one row of the table. */
struct standing {
    struct device key;
    span_list covered;
    double gap;
    /* Seconds of unknown growth: the least among its counters, and their sum weighted by rate.
     * `rates` is the sum of the weights. */
    double least_uncounted, uncounted, rates;
};

static void add_standing(struct coverage_table *table, const struct coverage_row *row,
                         const struct entry *entry, struct map *standings)
{
    bool added;
    struct standing *standing = map_add(standings, &entry->device, &added);
    spans_unite(&standing->covered, &entry->covered);
    standing->gap = fmax(standing->gap, entry->gap);
    if (!row->is_counter)
        return;
    span_list missed = lacking(table, entry->device, &entry->counted, entry->gap);
    double seconds = spans_seconds(&missed);
    standing->least_uncounted = added ? seconds : fmin(seconds, standing->least_uncounted);
    standing->uncounted += entry->rate * seconds;
    standing->rates += entry->rate;
    array_free(&missed);
}

struct tally {
    double expected, missing, uncounted; /* seconds of devices */
};

static void tally_device(struct coverage_table *table, size_t index, struct device device,
                         const struct standing *standing, struct tally *tally)
{
    struct coverage_row *row = &table->rows.items[index];
    struct coverage *coverage = &table->card->coverages.items[index];
    const struct presence *node = presence_of(table, (struct device){device.node});
    double expected = spans_seconds(&node->expected);
    span_list missing = lacking(table, device, standing ? &standing->covered : &(span_list){0},
                                standing ? standing->gap : node->gap);
    array_each (span, &missing)
        *array_push(&row->absences) = (struct absence){device, *span};
    double seconds = spans_seconds(&missing);
    coverage->devices++;
    coverage->reporting += standing && standing->covered.count;
    tally->expected += expected;
    tally->missing += seconds;
    if (!standing)
        tally->uncounted += seconds;
    else if (!row->spec || !row->spec->by_process)
        tally->uncounted += isnan(standing->rates) ? expected
                            : standing->rates > 0  ? standing->uncounted / standing->rates
                                                   : standing->least_uncounted;
    array_free(&missing);
}

static void tally_node(struct coverage_table *table, size_t index, const struct node *node,
                       const struct map *standings, struct tally *tally)
{
    const struct coverage_row *row = &table->rows.items[index];
    const struct presence *presence = presence_of(table, (struct device){node});
    const struct standing *own = map_find(standings, &(struct device){node});
    if (own || !row->is_of_gpus) {
        bool needs_gpus =
            text_starts_with(table->card->coverages.items[index].label, "Accelerator");
        bool may_lack =
            (row->spec && row->spec->is_optional && span_exists(presence->host_heard)) ||
            (needs_gpus && !presence->gpus && !presence->unseen_gpus);
        if (own || !may_lack)
            tally_device(table, index, (struct device){node}, own, tally);
        return;
    }
    array_each (gpu, &node->gpus)
        if (gpu_is_of_job(*gpu))
            tally_device(table, index, (struct device){node, *gpu},
                         map_find(standings, &(struct device){node, *gpu}), tally);
    double unseen = (double)presence->unseen_gpus * spans_seconds(&presence->expected);
    table->card->coverages.items[index].devices += presence->unseen_gpus;
    *tally = (struct tally){tally->expected + unseen, tally->missing + unseen,
                            tally->uncounted + unseen};
}

static void measure_coverage(struct coverage_table *table, size_t index)
{
    const struct scope *scope = table->card->scope;
    struct coverage_row *row = &table->rows.items[index];
    struct coverage *coverage = &table->card->coverages.items[index];
    struct map standings = MAP_OF(struct standing);
    struct tally tally = {0};
    array_each (entry, &row->entries)
        add_standing(table, row, entry, &standings);
    array_each (node, &scope->fleet.nodes)
        tally_node(table, index, *node, &standings, &tally);
    double nodes = (double)scope->fleet.nodes.count,
           share = nodes / (nodes + (double)card_unheard_nodes(table->card));
    coverage->is_of_gpus = row->is_of_gpus;
    coverage->devices = llround((double)coverage->devices / share);
    coverage->share = share * (tally.missing > 0 ? 1 - tally.missing / tally.expected : 1);
    coverage->counted_share =
        share * (tally.uncounted > 0 ? 1 - tally.uncounted / tally.expected : 1);
    map_each (struct standing, standing, &standings)
        array_free(&standing->covered);
    map_free(&standings);
}

void coverage_table_settle(struct coverage_table *table)
{
    settle_presences(table);
    for (size_t index = 0; index < table->rows.count; index++)
        measure_coverage(table, index);
}
