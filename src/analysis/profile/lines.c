/* Each hotspot's time by source line and by inline frame, and its annotated source. */
#include <string.h>

#include "analysis/steps.h"
#include "base/clock.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"

struct weight {
    double samples, seconds;
};

struct tally {
    struct tally_key {
        struct hotspot *hotspot;
        const char *file, *name; /* pooled */
        int64_t line;
    } key;
    struct weight weight;
    int64_t last_location; /* plus one; a chain that meets a line twice counts once */
};

struct tallies {
    struct map own_lines, all_lines, frames;
};

static void add(struct map *map, struct tally_key key, int64_t location, struct weight weight)
{
    struct tally *tally = map_add(map, &key, NULL);
    if (tally->last_location == location + 1)
        return;
    tally->last_location = location + 1;
    tally->weight.samples += weight.samples;
    tally->weight.seconds += weight.seconds;
}

bool is_system_header(const char *file)
{
    return file &&
           text_matches_any(
               file,
               "/usr/include/* */include/c++/* */lib/gcc/* */lib/clang/* /rustc/* /rust/deps/*");
}

static void tally_chain(struct tallies *tallies, struct hotspot *hotspot,
                        const struct scope_row *chain, size_t depth, struct weight weight)
{
    const struct scope_row *own = NULL, *innermost = &chain[depth - 1];
    for (const struct scope_row *scope = chain; scope <= innermost; scope++) {
        if (!scope->file || scope->line <= 0)
            continue;
        add(&tallies->all_lines, (struct tally_key){hotspot, scope->file, NULL, scope->line},
            chain->location, weight);
        if (!own || is_system_header(own->file) || !is_system_header(scope->file))
            own = scope;
    }
    if (own)
        add(&tallies->own_lines, (struct tally_key){hotspot, own->file, NULL, own->line},
            chain->location, weight);
    add(&tallies->frames,
        (struct tally_key){hotspot, innermost->depth ? innermost->file : hotspot->function->file,
                           innermost->name, 0},
        chain->location, weight);
}

static void tally_scopes(const struct analysis *analysis, struct tallies *tallies)
{
    const struct pivot *pivot = &analysis->run->pivot;
    struct weight *weights = memory_new(pivot->locations.count, sizeof *weights);
    array_each (sample, &pivot->samples) {
        weights[sample->location].samples += (double)sample->count;
        weights[sample->location].seconds += seconds_of(sample->weight);
    }
    const struct scope_row *scopes = pivot->scopes.items;
    for (size_t first = 0, end = 0; first < pivot->scopes.count; first = end) {
        int64_t location = scopes[first].location;
        while (end < pivot->scopes.count && scopes[end].location == location)
            end++;
        struct hotspot *hotspot = analysis_hotspot(analysis, function_at(pivot, location));
        if (hotspot && weights[location].samples > 0)
            tally_chain(tallies, hotspot, scopes + first, end - first, weights[location]);
    }
    free(weights);
}

static struct quantity share_of_hotspot(const struct analysis *analysis, const struct tally *tally)
{
    return quantity_ratio("share", UNIT_RATIO,
                          sampled_seconds(analysis, "part_seconds", tally->weight.seconds),
                          tally->key.hotspot->seconds);
}

static int by_falling_line_share(const void *a_pointer, const void *b_pointer)
{
    const struct line_share *a = a_pointer, *b = b_pointer;
    int order = COMPARE(b->samples, a->samples);
    return order ? order : COMPARE(a->line, b->line);
}

static int by_falling_frame_share(const void *a_pointer, const void *b_pointer)
{
    const struct inline_share *a = a_pointer, *b = b_pointer;
    int order = COMPARE(b->samples, a->samples);
    return order ? order : strcmp(a->name, b->name);
}

/* The hotspot's own file comes first. */
static struct source_block *block_for(struct hotspot *hotspot, const char *file)
{
    array_each (block, &hotspot->source)
        if (text_equal(block->file, file))
            return block;
    struct source_block *block = array_push(&hotspot->source);
    if (text_equal(file, hotspot->function->file)) {
        *block = hotspot->source.items[0];
        block = &hotspot->source.items[0];
    }
    *block = (struct source_block){.file = file};
    return block;
}

static void annotate_source(struct analysis *analysis, const struct map *all_lines)
{
    const struct pivot *pivot = &analysis->run->pivot;
    array_each (row, &pivot->extracts) {
        struct hotspot *hotspot = analysis_hotspot(analysis, row->function);
        if (!hotspot)
            continue;
        const struct tally *tally =
            map_find(all_lines, &(struct tally_key){hotspot, row->file, NULL, row->line});
        struct source_block *block = block_for(hotspot, row->file);
        *array_push(&block->lines) = (struct source_line){
            .line = row->line,
            .text = row->text,
            .samples = tally ? tally->weight.samples : 0,
            .share = tally ? quantity_or_zero(share_of_hotspot(analysis, tally)) : 0,
        };
    }
    array_each (row, &pivot->extract_notes) {
        struct hotspot *hotspot = analysis_hotspot(analysis, row->function);
        if (hotspot)
            block_for(hotspot, row->file)->note = row->note;
    }
}

static const char *why_no_source(const struct analysis *analysis, const struct hotspot *hotspot)
{
    array_each (block, &hotspot->source)
        if (block->lines.count)
            return NULL;
    if (hotspot->remedy)
        return hotspot->remedy;
    if (!analysis->run->manifest.keeps_source)
        return "source text was left out with --no-source";
    return hotspot->source.count ? hotspot->source.items->note
                                 : "its debug information names no source line";
}

void analyse_lines(struct analysis *analysis)
{
    struct tallies tallies = {MAP_OF(struct tally), MAP_OF(struct tally), MAP_OF(struct tally)};
    tally_scopes(analysis, &tallies);
    map_each (struct tally, tally, &tallies.own_lines)
        *array_push(&tally->key.hotspot->lines) =
            (struct line_share){tally->key.file, tally->key.line, tally->weight.samples,
                                share_of_hotspot(analysis, tally)};
    map_each (struct tally, tally, &tallies.frames)
        *array_push(&tally->key.hotspot->inline_frames) =
            (struct inline_share){tally->key.name, tally->key.file, tally->weight.samples,
                                  share_of_hotspot(analysis, tally)};
    annotate_source(analysis, &tallies.all_lines);
    array_each (hotspot, &analysis->hotspots) {
        array_sort(&hotspot->lines, by_falling_line_share);
        array_sort(&hotspot->inline_frames, by_falling_frame_share);
        hotspot->source_reason = why_no_source(analysis, hotspot);
    }
    map_free(&tallies.own_lines);
    map_free(&tallies.all_lines);
    map_free(&tallies.frames);
}
