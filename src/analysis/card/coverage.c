#include "analysis/card/coverage.h"

#include "base/text.h"

/* Collectors start and stop a little apart. A node that is later or earlier by more has a gap. */
#define LONGEST_STAGGER_SECONDS 60

void roll_call_init(struct roll_call *call, struct card *card)
{
    *call = (struct roll_call){card, .attendances = MAP_OF(struct attendance), .job = NO_SPAN};
}

void roll_call_free(struct roll_call *call)
{
    array_each (roll, &call->rolls) {
        array_each (entry, &roll->entries) {
            array_free(&entry->covered);
            array_free(&entry->counted);
        }
        array_free(&roll->entries);
        array_free(&roll->absences);
    }
    map_each (struct attendance, attendance, &call->attendances) {
        array_free(&attendance->covered);
        array_free(&attendance->expected);
        array_free(&attendance->silent);
        array_free(&attendance->gpus_covered);
    }
    array_free(&call->rolls);
    map_free(&call->attendances);
}

struct attendance *attendance_of(struct roll_call *call, struct device device)
{
    bool added;
    struct attendance *attendance = map_add(&call->attendances, &device, &added);
    if (added) {
        attendance->heard = attendance->host_heard = NO_SPAN;
        attendance->gap = scope_gap(call->card->scope, 0);
    }
    return attendance;
}

static struct attendance *attend(struct roll_call *call, struct device device,
                                 const struct channel *channel)
{
    struct attendance *attendance = attendance_of(call, device);
    attendance->heard = span_join(attendance->heard, channel->heard);
    attendance->gap = fmax(attendance->gap, channel->gap);
    spans_unite(&attendance->covered, &channel->covered);
    return attendance;
}

static void add_entry(struct roll *roll, const struct trace *trace)
{
    const struct channel *channel = &trace->channel;
    struct entry entry = {
        {channel->node, channel->gpu}, spans_copy(&channel->covered), .gap = channel->gap};
    entry.rate = channel->dropped && !channel->covered.count ? NAN : 0;
    if (trace_has_growth(trace)) {
        *array_push(&entry.counted) = channel->total.span;
        spans_subtract(&entry.counted, &channel->total.unknown, 0);
        entry.rate = channel->total.growth / span_seconds(channel->total.span);
        roll->is_counter = true;
    }
    roll->is_of_gpus |= channel->gpu != NULL;
    *array_push(&roll->entries) = entry;
}

size_t roll_call_add(struct roll_call *call, const char *label, const struct row_spec *spec,
                     const trace_list *traces)
{
    struct coverage *coverage = array_push(&call->card->coverages);
    struct roll *roll = array_push(&call->rolls);
    coverage->label = label;
    coverage->source = spec ? spec->subject.source : "GPU";
    roll->spec = spec;
    array_each (trace, traces) {
        const struct channel *channel = &trace->channel;
        add_entry(roll, trace);
        coverage->dropped += channel->dropped;
        coverage->has_data |= channel->covered.count > 0;
        if (!spec)
            continue;
        struct attendance *node = attend(call, (struct device){channel->node}, channel);
        node->host_heard = span_join(node->host_heard, channel->gpu ? NO_SPAN : channel->heard);
        if (channel->gpu) {
            spans_unite(&node->gpus_covered, &channel->covered);
            attend(call, (struct device){channel->node, channel->gpu}, channel);
        }
    }
    return call->rolls.count - 1;
}

static span_list expect(const struct roll_call *call, const struct attendance *node)
{
    struct span span = node->heard;
    /* A run reads a node's sensors only while its rank there lives. */
    double stagger = text_equal(call->card->scope->source->type, "run") && span_exists(span)
                         ? INFINITY
                         : fmax(LONGEST_STAGGER_SECONDS, node->gap);
    span.first = span.first - call->job.first > stagger ? call->job.first : span.first;
    span.last = call->job.last - span.last > stagger ? call->job.last : span.last;
    span_list expected = spans_copy(&node->key.node->held);
    spans_intersect(&expected, &(span_list){&span, 1});
    return expected;
}

/* What is expected of a device, and lies outside these spans for longer than a gap. */
static span_list lacking(struct roll_call *call, struct device device, const span_list *spans,
                         double gap)
{
    span_list rest = spans_copy(&attendance_of(call, (struct device){device.node})->expected);
    spans_subtract(&rest, spans, gap);
    if (device.gpu && rest.count)
        spans_subtract(&rest, &device.gpu->lent, gap);
    return rest;
}

void roll_call_settle(struct roll_call *call)
{
    const struct fleet *fleet = &call->card->scope->fleet;
    array_each (node, &fleet->nodes) {
        struct attendance *attendance = attendance_of(call, (struct device){*node});
        attendance->heard = span_join(attendance->heard, spans_extent(&(*node)->reported));
        call->job = span_join(call->job, attendance->heard);
        array_each (gpu, &(*node)->gpus)
            if (gpu_is_of_job(*gpu))
                attendance_of(call, (struct device){*node, *gpu});
    }
    array_each (node, &fleet->nodes) {
        struct attendance *attendance = attendance_of(call, (struct device){*node});
        attendance->expected = expect(call, attendance);
    }
    map_each (struct attendance, one, &call->attendances)
        one->silent = lacking(call, one->key, &one->covered, one->gap);
}

/* A device within one roll. */
struct standing {
    struct device key;
    span_list covered;
    double gap;
    /* The seconds for which its counters' growth is not known: the least, and weighted by rate. */
    double least_uncounted, uncounted, rates;
};

static void add_standing(struct roll_call *call, const struct roll *roll, const struct entry *entry,
                         struct map *standings)
{
    bool added;
    struct standing *standing = map_add(standings, &entry->device, &added);
    spans_unite(&standing->covered, &entry->covered);
    standing->gap = fmax(standing->gap, entry->gap);
    if (!roll->is_counter)
        return;
    span_list missed = lacking(call, entry->device, &entry->counted, entry->gap);
    double seconds = spans_seconds(&missed);
    standing->least_uncounted = added ? seconds : fmin(seconds, standing->least_uncounted);
    standing->uncounted += entry->rate * seconds;
    standing->rates += entry->rate;
    array_free(&missed);
}

struct tally {
    double expected, missing, uncounted; /* seconds of devices */
};

static void tally_device(struct roll_call *call, size_t index, struct device device,
                         const struct standing *standing, struct tally *tally)
{
    struct roll *roll = &call->rolls.items[index];
    struct coverage *coverage = &call->card->coverages.items[index];
    const struct attendance *node = attendance_of(call, (struct device){device.node});
    double expected = spans_seconds(&node->expected);
    span_list missing = lacking(call, device, standing ? &standing->covered : &(span_list){0},
                                standing ? standing->gap : node->gap);
    array_each (span, &missing)
        *array_push(&roll->absences) = (struct absence){device, *span};
    double seconds = spans_seconds(&missing);
    coverage->devices++;
    coverage->reporting += standing && standing->covered.count;
    tally->expected += expected;
    tally->missing += seconds;
    if (!standing)
        tally->uncounted += seconds;
    else if (!roll->spec || !roll->spec->by_process)
        tally->uncounted += isnan(standing->rates) ? expected
                            : standing->rates > 0  ? standing->uncounted / standing->rates
                                                   : standing->least_uncounted;
    array_free(&missing);
}

static void tally_node(struct roll_call *call, size_t index, const struct node *node,
                       const struct map *standings, struct tally *tally)
{
    const struct roll *roll = &call->rolls.items[index];
    const struct attendance *attendance = attendance_of(call, (struct device){node});
    const struct standing *own = map_find(standings, &(struct device){node});
    if (own || !roll->is_of_gpus) {
        bool needs_gpus = text_starts_with(call->card->coverages.items[index].label, "Accelerator");
        bool may_lack =
            (roll->spec && roll->spec->is_optional && span_exists(attendance->host_heard)) ||
            (needs_gpus && !attendance->gpus && !attendance->unseen_gpus);
        if (own || !may_lack)
            tally_device(call, index, (struct device){node}, own, tally);
        return;
    }
    array_each (gpu, &node->gpus)
        if (gpu_is_of_job(*gpu))
            tally_device(call, index, (struct device){node, *gpu},
                         map_find(standings, &(struct device){node, *gpu}), tally);
    double unseen = (double)attendance->unseen_gpus * spans_seconds(&attendance->expected);
    call->card->coverages.items[index].devices += attendance->unseen_gpus;
    *tally = (struct tally){tally->expected + unseen, tally->missing + unseen,
                            tally->uncounted + unseen};
}

void roll_call_measure(struct roll_call *call, size_t index)
{
    const struct scope *scope = call->card->scope;
    struct roll *roll = &call->rolls.items[index];
    struct coverage *coverage = &call->card->coverages.items[index];
    struct map standings = MAP_OF(struct standing);
    struct tally tally = {0};
    array_each (entry, &roll->entries)
        add_standing(call, roll, entry, &standings);
    array_each (node, &scope->fleet.nodes)
        tally_node(call, index, *node, &standings, &tally);
    double nodes = (double)scope->fleet.nodes.count,
           share = nodes / (nodes + (double)card_unheard_nodes(call->card));
    coverage->is_of_gpus = roll->is_of_gpus;
    coverage->devices = llround((double)coverage->devices / share);
    coverage->share = share * (tally.missing > 0 ? 1 - tally.missing / tally.expected : 1);
    coverage->counted_share =
        share * (tally.uncounted > 0 ? 1 - tally.uncounted / tally.expected : 1);
    map_each (struct standing, standing, &standings)
        array_free(&standing->covered);
    map_free(&standings);
}
