#include "analysis/loops/loops.h"

#include <math.h>

#include "analysis/profile/runtimes.h"
#include "base/memory.h"
#include "base/text.h"

#define LEAST_FOLLOWED_SHARE 0.5

/* A loop while its evidence is gathered. Hotspots' remainders follow the loops of the table. */
struct draft_loop {
    struct hot_loop loop;
    struct place_tally lines;
    walk_list walks;
};

static struct draft_loop *draft_at(struct draft_loop *drafts, const struct pivot *pivot,
                                   const struct hotspots *hotspots, int64_t location)
{
    const struct location_row *row = &pivot->locations.items[location];
    const struct hotspot *hotspot = hotspot_of(hotspots, row->function);
    if (!hotspot || hotspot->is_inside_mpi || hotspot->is_inside_openmp)
        return NULL;
    bool is_in_loop =
        row->loop != NO_ROW && pivot->loops.items[row->loop].function == row->function;
    struct draft_loop *draft =
        &drafts[is_in_loop ? (size_t)row->loop : pivot->loops.count + hotspot->index];
    draft->loop.hotspot = hotspot;
    draft->loop.row = is_in_loop ? &pivot->loops.items[row->loop] : NULL;
    return draft;
}

struct process_count {
    int64_t key[2];
    size_t walks;
};

/* Addresses compare only within a process, so the one with the most walks speaks for all. */
static void keep_one_process(walk_list *walks, const struct pivot *pivot)
{
    struct map processes = MAP_OF(struct process_count);
    struct process_count most = {0};
    array_each (walked, walks) {
        const struct track_row *track = track_of(pivot, (*walked)->row->track);
        struct process_count *process =
            map_add(&processes, (int64_t[]){track->rank, track->pid}, NULL);
        most = ++process->walks > most.walks ? *process : most;
    }
    size_t kept = 0;
    array_each (walked, walks) {
        const struct track_row *track = track_of(pivot, (*walked)->row->track);
        if (track->rank == most.key[0] && track->pid == most.key[1])
            walks->items[kept++] = *walked;
    }
    walks->count = kept;
    map_free(&processes);
}

/* Returns the bytes that the core moves in a pass. A pass that leaves the loop may be long, so both
 * figures are medians. */
static double measure_passes(struct hot_loop *loop, const walk_list *walks)
{
    double *instructions = memory_new(walks->count, sizeof *instructions),
           *bytes = memory_new(walks->count, sizeof *bytes), passes = 0, uneven = 0;
    for (size_t i = 0; i < walks->count; i++) {
        const struct walk_facts *facts = &walks->items[i]->row->facts;
        instructions[i] = (double)facts->instructions / fmax(1, (double)facts->passes);
        bytes[i] = (double)facts->bytes / fmax(1, (double)facts->passes);
        passes += (double)facts->passes;
        uneven += (double)(facts->passes - facts->even_passes);
        loop->checked_walks += facts->denormals != DENORMALS_UNCHECKED;
        loop->denormal_walks += facts->denormals == DENORMALS_MET;
    }
    loop->walks = walks->count;
    loop->trips = uneven > 0 ? passes / uneven : INFINITY;
    loop->instructions = lower_median(instructions, walks->count);
    double core_bytes = lower_median(bytes, walks->count);
    free(instructions);
    free(bytes);
    return core_bytes;
}

/* The function as the user would call it. Only the main program says so little that what is inlined
 * into it is the better name. */
static struct source_place place_of_loop(const struct draft_loop *draft)
{
    struct source_place place = place_tally_top(&draft->lines).place;
    const struct function_row *function = draft->loop.hotspot->function;
    if (!place.function ||
        !(text_equal(function->name, "main") || text_equal(function->signature, "MAIN__")))
        place.function = function->name;
    return place;
}

static void study_loop(struct draft_loop *draft, const struct profile *profile,
                       const struct written_lines *written)
{
    struct hot_loop *loop = &draft->loop;
    loop->place = place_of_loop(draft);
    struct traffic_subject subject = {&profile->run->manifest, loop->hotspot->team.cores,
                                      measure_passes(loop, &draft->walks)};
    subject.instructions = loop->instructions;
    subject.trips = loop->trips;
    keep_one_process(&draft->walks, &profile->run->pivot);
    loop->sharing = sharing_of(written, &draft->walks);
    loop->followed_share = streams_find(&loop->streams, &draft->walks, profile,
                                        loop->bounds && loop->bounds->indirect_accesses);
    loop->knows_data =
        loop->followed_share >= LEAST_FOLLOWED_SHARE && profile->run->manifest.machine.l2_bytes > 0;
    if (loop->knows_data)
        loop->traffic = traffic_of(&loop->streams, &subject);
    else
        array_free(&loop->streams);
}

/* `main` would else be named after the innermost accessor that is inlined into its loop. */
static struct source_place place_in_hotspot(const struct pivot *pivot, int64_t location)
{
    struct source_place place = place_of_location(pivot, location);
    const struct scope_row *scopes = pivot->scopes.items;
    size_t at = array_count_below(scopes, pivot->scopes.count, sizeof *scopes, (uint64_t)location);
    for (; at + 1 < pivot->scopes.count && scopes[at + 1].location == location; at++)
        if (!text_equal(scopes[at + 1].file, scopes[at].file) && scopes[at].line > 0 &&
            !is_system_header(scopes[at].file) && scopes[at].file)
            return (struct source_place){scopes[at].name, scopes[at].file, scopes[at].line};
    return place;
}

static int by_hotspot_and_time(const void *a_pointer, const void *b_pointer)
{
    const struct hot_loop *a = a_pointer, *b = b_pointer;
    int order = COMPARE(a->hotspot->index, b->hotspot->index);
    order = order ? order : COMPARE(b->seconds, a->seconds);
    return order ? order : COMPARE(a->row ? a->row->id : NO_ROW, b->row ? b->row->id : NO_ROW);
}

loop_list hot_loops_of(const struct profile *profile, const struct hotspots *hotspots)
{
    const struct pivot *pivot = &profile->run->pivot;
    size_t count = pivot->loops.count + hotspots->count;
    struct draft_loop *drafts = memory_new(count, sizeof *drafts);
    struct walked *walks = walks_of(pivot);
    struct written_lines written = written_lines_of(pivot, walks);
    for (size_t i = 0; i < count; i++)
        drafts[i].lines = place_tally_new();
    array_each (row, &pivot->loop_bounds)
        drafts[row->loop].loop.bounds = &row->bounds;
    array_each (location, &pivot->locations) {
        struct sample_sum sum = profile->by_location[location->id];
        struct draft_loop *draft = draft_at(drafts, pivot, hotspots, location->id);
        if (!draft || sum.samples <= 0)
            continue;
        draft->loop.samples += sum.samples;
        draft->loop.gather_samples += location->follows_gather ? sum.samples : 0;
        draft->loop.seconds += sum.weight;
        draft->loop.hottest_samples = fmax(draft->loop.hottest_samples, sum.samples);
        place_tally_add(&draft->lines, place_in_hotspot(pivot, location->id), sum.weight);
    }
    array_each (walk, &pivot->walks) {
        struct draft_loop *draft = draft_at(drafts, pivot, hotspots, walk->location);
        if (draft)
            *array_push(&draft->walks) = &walks[walk->id];
    }
    loop_list loops = {0};
    for (struct draft_loop *draft = drafts; draft < drafts + count; draft++) {
        if (draft->loop.samples > 0) {
            study_loop(draft, profile, &written);
            *array_push(&loops) = draft->loop;
        }
        array_free(&draft->walks);
        place_tally_free(&draft->lines);
    }
    array_sort(&loops, by_hotspot_and_time);
    written_lines_free(&written);
    free(walks);
    free(drafts);
    return loops;
}

void hot_loops_free(loop_list *loops)
{
    array_each (loop, loops)
        array_free(&loop->streams);
    array_free(loops);
}
