/* What the job ran on. */
#include <math.h>

#include "analysis/card/steps.h"
#include "base/memory.h"
#include "base/text.h"

/* The first that matches names the architecture. */
static const struct {
    const char *patterns, *name;
} architectures[] = {
    {"*MI300A*", "MI300A"},
    {"*MI300*", "MI300X"},
    {"*MI250* *MI200?(MCM)*", "MI250X"},
};

static const char *architecture_of(const char *type)
{
    for (size_t i = 0; type && i < COUNT_OF(architectures); i++)
        if (text_matches_any(type, architectures[i].patterns))
            return architectures[i].name;
    return NULL;
}

static void add_model(struct card *card, const char *type, const char *driver)
{
    text_list_add(&card->gpu_types, type);
    text_list_add(&card->drivers, driver);
    text_list_add(&card->architectures, architecture_of(type));
}

static void take_version(struct series_place place, const struct samples *samples, void *card)
{
    (void)place;
    add_model(card, series_label(samples->series, "type"),
              series_label(samples->series, "driver_ver"));
    text_list_add(&((struct card *)card)->vbios_versions, series_label(samples->series, "vbios"));
}

static void take_gpu_info(struct series_place place, const struct samples *samples, void *card)
{
    (void)place;
    add_model(card, series_label(samples->series, "model"),
              series_label(samples->series, "driver"));
    text_list_add(&((struct card *)card)->vbios_versions, series_label(samples->series, "vbios"));
}

/* A GPU that is there but reports nothing counts too, where the collector tells how many there are.
 */
static void take_told_counts(struct worksheet *sheet)
{
    summary_list summaries = {0};
    summaries_read(&summaries, sheet->card->scope, "rocm_num_gpus", NULL, NULL);
    array_each (summary, &summaries) {
        struct presence *node =
            presence_of(&sheet->coverage_table, (struct device){summary->channel.node});
        node->unseen_gpus =
            (int64_t)fmax(0, summary->max - (double)summary->channel.node->gpus.count);
        node->is_told = summary_has_levels(summary);
        sheet->card->gpus += node->unseen_gpus;
    }
    summaries_free(&summaries);
}

struct model_count {
    const char *key; /* pooled, or NULL */
    size_t most;     /* on one node */
};

/* A job's nodes are mostly alike. One without any GPU beside others that have some, or with a few
 * less of the same model, is taken to have GPUs that do not report. */
static void guess_unseen_gpus(struct worksheet *sheet)
{
    const struct fleet *fleet = &sheet->card->scope->fleet;
    struct map models = MAP_OF(struct model_count);
    int64_t most_of_job = 0;
    array_each (node, &fleet->nodes) {
        int64_t own = presence_of(&sheet->coverage_table, (struct device){*node})->gpus;
        most_of_job = own > most_of_job ? own : most_of_job;
        if (!own)
            continue;
        struct model_count *model = map_add(&models, &(*node)->gpus.items[0]->model, NULL);
        model->most = (*node)->gpus.count > model->most ? (*node)->gpus.count : model->most;
    }
    array_each (node, &fleet->nodes) {
        struct presence *presence = presence_of(&sheet->coverage_table, (struct device){*node});
        size_t count = (*node)->gpus.count;
        const struct model_count *model =
            count ? map_find(&models, &(*node)->gpus.items[0]->model) : NULL;
        if (!presence->is_told && !count)
            presence->unseen_gpus = most_of_job;
        else if (!presence->is_told && model && count < model->most && 2 * count > model->most)
            presence->unseen_gpus = (int64_t)(model->most - count);
    }
    map_free(&models);
}

static bool is_shared(struct worksheet *sheet, const struct gpu *gpu)
{
    const struct presence *presence =
        presence_of(&sheet->coverage_table, (struct device){gpu->node, gpu});
    double seconds = 0;
    array_each (span, &gpu->lent)
        seconds += spans_seconds_in(&presence->covered, *span);
    return seconds > presence->gap;
}

void card_count_gpus(struct worksheet *sheet)
{
    struct card *card = sheet->card;
    bool has_others = false;
    array_each (node, &card->scope->fleet.nodes) {
        array_each (gpu, &(*node)->gpus) {
            has_others |= (*gpu)->lent.count > 0;
            if (!gpu_is_of_job(*gpu))
                continue;
            card->gpus++;
            card->shared_gpus += is_shared(sheet, *gpu);
            presence_of(&sheet->coverage_table, (struct device){*node})->gpus++;
            add_model(card, (*gpu)->model, (*gpu)->driver);
        }
    }
    if (has_others && !card->scope->names_gpus && !card->scope->has_seen_id)
        source_warn(card->scope->source,
                    "GPUs of these nodes carry job IDs, but never '%s'; while they do, they are "
                    "left out. 'db info' lists the IDs",
                    card->scope->jobid);
    if (card->scope->names_gpus || card->scope->is_from_firn)
        return;
    take_told_counts(sheet);
    guess_unseen_gpus(sheet);
}

void card_overview(struct card *card)
{
    scope_fetch_raw(card->scope, "rocm_version_info", take_version, card);
    scope_fetch_raw(card->scope, "firn_gpu_info", take_gpu_info, card);
    card_annotations(card);
}
