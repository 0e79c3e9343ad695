#include "analysis/profile/lines.h"

#include <string.h>

#include "analysis/profile/runtimes.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"

struct tally {
    struct tally_key {
        const struct function_row *function;
        const char *file, *name; /* pooled */
        int64_t line;
    } key;
    struct sample_sum sum;
    int64_t last_location; /* plus one; a chain that meets a line twice counts once */
};

struct tallies {
    struct map own_lines, all_lines, frames;
};

static void add(struct map *map, struct tally_key key, int64_t location, struct sample_sum sum)
{
    struct tally *tally = map_add(map, &key, NULL);
    if (tally->last_location == location + 1)
        return;
    tally->last_location = location + 1;
    tally->sum.samples += sum.samples;
    tally->sum.weight += sum.weight;
}

static void tally_chain(struct tallies *tallies, const struct function_row *function,
                        const struct scope_row *chain, size_t depth, struct sample_sum sum)
{
    const struct scope_row *own = NULL, *innermost = &chain[depth - 1];
    for (const struct scope_row *scope = chain; scope <= innermost; scope++) {
        if (!scope->file || scope->line <= 0)
            continue;
        add(&tallies->all_lines, (struct tally_key){function, scope->file, NULL, scope->line},
            chain->location, sum);
        if (!own || is_system_header(own->file) || !is_system_header(scope->file))
            own = scope;
    }
    if (own)
        add(&tallies->own_lines, (struct tally_key){function, own->file, NULL, own->line},
            chain->location, sum);
    add(&tallies->frames,
        (struct tally_key){function, innermost->depth ? innermost->file : function->file,
                           innermost->name, 0},
        chain->location, sum);
}

static void tally_scopes(const struct profile *profile, struct tallies *tallies)
{
    const struct pivot *pivot = &profile->run->pivot;
    const struct scope_row *scopes = pivot->scopes.items;
    for (size_t first = 0, end = 0; first < pivot->scopes.count; first = end) {
        int64_t location = scopes[first].location, function = function_at(pivot, location);
        while (end < pivot->scopes.count && scopes[end].location == location)
            end++;
        if (profile->hot_index[function] != NO_ROW && profile->by_location[location].samples > 0)
            tally_chain(tallies, &pivot->functions.items[function], scopes + first, end - first,
                        profile->by_location[location]);
    }
}

static struct quantity share_of_function(const struct profile *profile,
                                         const struct accounting *accounting,
                                         const struct tally *tally)
{
    return quantity_ratio("share", UNIT_RATIO,
                          sampled_seconds(accounting, "part_seconds", tally->sum.weight),
                          sampled_seconds(accounting, "seconds",
                                          profile->by_function[tally->key.function->id].weight));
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

/* The function's own file comes first. */
static struct source_block *block_for(struct source_profile *source,
                                      const struct function_row *function, const char *file)
{
    array_each (block, &source->blocks)
        if (text_equal(block->file, file))
            return block;
    struct source_block *block = array_push(&source->blocks);
    if (text_equal(file, function->file)) {
        *block = source->blocks.items[0];
        block = &source->blocks.items[0];
    }
    *block = (struct source_block){.file = file};
    return block;
}

static void annotate_source(struct source_profile *sources, const struct profile *profile,
                            const struct accounting *accounting, const struct map *all_lines)
{
    const struct pivot *pivot = &profile->run->pivot;
    array_each (row, &pivot->extracts) {
        const struct function_row *function = &pivot->functions.items[row->function];
        int64_t index = profile->hot_index[row->function];
        if (index == NO_ROW)
            continue;
        const struct tally *tally =
            map_find(all_lines, &(struct tally_key){function, row->file, NULL, row->line});
        struct source_block *block = block_for(&sources[index], function, row->file);
        *array_push(&block->lines) = (struct source_line){
            .line = row->line,
            .text = row->text,
            .samples = tally ? tally->sum.samples : 0,
            .share = tally ? quantity_or_zero(share_of_function(profile, accounting, tally)) : 0,
        };
    }
    array_each (row, &pivot->extract_notes) {
        int64_t index = profile->hot_index[row->function];
        if (index != NO_ROW)
            block_for(&sources[index], &pivot->functions.items[row->function], row->file)->note =
                row->note;
    }
}

struct source_profile *source_profiles_of(const struct profile *profile,
                                          const struct accounting *accounting)
{
    struct source_profile *sources = memory_new(profile->hot_functions.count, sizeof *sources);
    struct tallies tallies = {MAP_OF(struct tally), MAP_OF(struct tally), MAP_OF(struct tally)};
    tally_scopes(profile, &tallies);
    map_each (struct tally, tally, &tallies.own_lines)
        *array_push(&sources[profile->hot_index[tally->key.function->id]].lines) =
            (struct line_share){tally->key.file, tally->key.line, tally->sum.samples,
                                share_of_function(profile, accounting, tally)};
    map_each (struct tally, tally, &tallies.frames)
        *array_push(&sources[profile->hot_index[tally->key.function->id]].inline_frames) =
            (struct inline_share){tally->key.name, tally->key.file, tally->sum.samples,
                                  share_of_function(profile, accounting, tally)};
    annotate_source(sources, profile, accounting, &tallies.all_lines);
    for (size_t i = 0; i < profile->hot_functions.count; i++) {
        array_sort(&sources[i].lines, by_falling_line_share);
        array_sort(&sources[i].inline_frames, by_falling_frame_share);
    }
    map_free(&tallies.own_lines);
    map_free(&tallies.all_lines);
    map_free(&tallies.frames);
    return sources;
}

void source_profile_free(struct source_profile *source)
{
    array_each (block, &source->blocks)
        array_free(&block->lines);
    array_free(&source->blocks);
    array_free(&source->lines);
    array_free(&source->inline_frames);
}
