/* A thread of the pool that waits has no frame of the user's, so its stack does not tell what for.
 * As long as the master is outside regions, it waits for the serial part. The rest is waiting at
 * the ends of regions, and goes to them as their threads' work is uneven. */
#include "analysis/waits/openmp.h"

#include <math.h>

#include "analysis/profile/sums.h"
#include "base/clock.h"
#include "base/memory.h"

/* Of the master's life in regions. With less, the pool is a library's, and is idle. */
#define LEAST_PARALLEL_SHARE 0.02
#define REPLACED_FACTOR 1.5 /* so many times the threads that live at once is no rounding */
#define EVEN_PART 0.02      /* a region whose threads seem even is taken to be off by so much */

struct member {
    bool is_in_pool, has_region;
    double in_regions, outside, computing_outside;
    double unplaced; /* waiting without a region */
};

struct omp_team {
    int64_t key[2]; /* a rank and a process */
    int64_t master, threads;
    double most_alive, unplaced, unevenness;
};

struct team_region {
    int64_t key[2]; /* the team's index and the function */
    double work, busiest, barrier, critical, locked;
};

struct builder {
    struct openmp openmp;
    const struct states *states;
    const struct threads *threads;
    struct member *members; /* by track */
    struct map teams, regions;
    struct map work;        /* by track and region */
    bool *runs_in_parallel; /* by function */
    size_t *numbers;        /* by function: 1 more than its index among the results, or 0 */
};

static struct omp_team *team_of(struct builder *builder, int64_t track)
{
    const struct track_row *row = track_of(builder->states->pivot, track);
    bool added;
    struct omp_team *team = map_add(&builder->teams, (int64_t[]){row->rank, row->pid}, &added);
    team->master = added ? NO_ROW : team->master;
    return team;
}

static struct team_region *region_of(struct builder *builder, int64_t track, int64_t function)
{
    int64_t team = (int64_t)map_index(&builder->teams, team_of(builder, track));
    return map_add(&builder->regions, (int64_t[]){team, function}, NULL);
}

static int64_t outermost_function(const struct pivot *pivot, const struct state_sample *sample)
{
    int64_t location = sample->location;
    for (int64_t at = sample->frame; at != NO_ROW; at = pivot->frames.items[at].parent)
        location = pivot->frames.items[at].location;
    return function_at(pivot, location);
}

static void find_parallel_code(struct builder *builder)
{
    const struct states *states = builder->states;
    const struct pivot *pivot = states->pivot;
    for (size_t frame = 0; states->contexts && frame < pivot->frames.count; frame++)
        builder->runs_in_parallel[function_at(pivot, pivot->frames.items[frame].location)] |=
            states->contexts[frame].region != NO_ROW;
    array_each (sample, &states->on_cpu)
        if (sample->is_cut && !is_main_thread(track_of(pivot, sample->track)))
            builder->runs_in_parallel[outermost_function(pivot, sample)] = true;
}

/* A cut stack may lack its region, unless it begins in a function that only the main thread runs.
 */
static bool may_lack_region(const struct builder *builder, const struct state_sample *sample)
{
    return sample->is_cut &&
           builder->runs_in_parallel[outermost_function(builder->states->pivot, sample)];
}

static void sum_member(struct builder *builder, const struct state_sample *sample, bool is_on_cpu)
{
    struct context context = context_of(builder->states, sample);
    struct member *member = &builder->members[sample->track];
    const struct pivot *pivot = builder->states->pivot;
    bool waits = runtime_of_sample(builder->states, sample) == RUNTIME_OPENMP;
    /* The main thread, too, has no frame of the user's while the loader starts the runtime. */
    member->is_in_pool |=
        context.is_in_pool && !sample->is_cut && !is_main_thread(track_of(pivot, sample->track));
    if (context.region != NO_ROW) {
        struct team_region *region = region_of(builder, sample->track, context.region);
        region->locked += context_is_at_lock(context) && !waits ? sample->amount : 0;
        member->has_region = true;
        member->in_regions += sample->amount;
        if (!waits)
            *sum_for(&builder->work, sample->track, context.region, 0) += sample->amount;
        else
            *(context.purpose == PURPOSE_LOCK ? &region->critical : &region->barrier) +=
                sample->amount;
    } else if (waits) {
        member->unplaced += sample->amount;
    } else if (!may_lack_region(builder, sample)) {
        member->outside += sample->amount;
        member->computing_outside +=
            is_on_cpu && context.runtime == RUNTIME_NONE ? sample->amount : 0;
    }
}

static bool is_member(const struct builder *builder, int64_t track)
{
    return builder->members[track].is_in_pool || builder->members[track].has_region;
}

/* libgomp replaces threads when regions nest or differ in size, so only those count that live at
 * one time. */
static void limit_teams(struct builder *builder)
{
    struct map lives = MAP_OF(struct keyed_sum);
    for (enum state_kind kind = STATE_RUNNING; kind <= STATE_BLOCKED; kind++)
        array_each (sample, &builder->states->of_kind[kind])
            if (is_member(builder, sample->track))
                *sum_for(&lives,
                         (int64_t)map_index(&builder->teams, team_of(builder, sample->track)),
                         sample->bucket, 0) += sample->amount;
    map_each (struct keyed_sum, life, &lives) {
        struct omp_team *team = (struct omp_team *)builder->teams.entries + life->key[0];
        const struct bucket_row *bucket = &builder->states->pivot->buckets.items[life->key[1]];
        team->most_alive =
            fmax(team->most_alive,
                 life->sum / fmax(1e-9, seconds_of(bucket->end_ns - bucket->start_ns)));
    }
    map_each (struct omp_team, team, &builder->teams)
        if ((double)team->threads > REPLACED_FACTOR * team->most_alive && team->threads > 2)
            team->threads = llround(fmax(2, team->most_alive));
    map_free(&lives);
}

static void form_teams(struct builder *builder)
{
    const struct member *members = builder->members;
    array_each (track, &builder->states->pivot->tracks) {
        const struct member *member = &members[track->id];
        if (!is_member(builder, track->id))
            continue;
        struct omp_team *team = team_of(builder, track->id);
        team->threads++;
        if (!member->is_in_pool &&
            (team->master == NO_ROW || member->in_regions > members[team->master].in_regions))
            team->master = track->id;
    }
    limit_teams(builder);
    map_each (struct omp_team, team, &builder->teams)
        if (team->threads < 2 || team->master == NO_ROW ||
            members[team->master].in_regions + members[team->master].unplaced <
                LEAST_PARALLEL_SHARE * thread_life(&builder->threads->of_track[team->master]))
            team->threads = 0;
}

/* The part of a thread's waiting without a region that the master's serial time explains. */
static double idle_seconds(const struct builder *builder, int64_t track, int64_t master)
{
    const struct thread_time *times = builder->threads->of_track;
    double before_birth = fmax(0, thread_life(&times[master]) - thread_life(&times[track]));
    return track == master ? 0
                           : fmin(builder->members[track].unplaced,
                                  fmax(0, builder->members[master].outside - before_birth));
}

static void sum_teams(struct builder *builder)
{
    struct openmp *openmp = &builder->openmp;
    array_each (track, &builder->states->pivot->tracks) {
        const struct member *member = &builder->members[track->id];
        struct omp_team *team = is_member(builder, track->id) ? team_of(builder, track->id) : NULL;
        if (!team || !team->threads)
            continue;
        double idle = idle_seconds(builder, track->id, team->master);
        openmp->is_in_team[track->id] = true;
        openmp->idle_seconds += idle;
        team->unplaced += member->unplaced - idle;
        if (track->id != team->master)
            continue;
        openmp->threads = team->threads > openmp->threads ? team->threads : openmp->threads;
        openmp->master_seconds += thread_life(&builder->threads->of_track[track->id]);
        openmp->serial_seconds += member->outside;
        openmp->held_by_serial = fmax(openmp->held_by_serial, member->computing_outside);
    }
    map_each (struct keyed_sum, work, &builder->work) {
        struct team_region *region = region_of(builder, work->key[0], work->key[1]);
        region->work += work->sum;
        region->busiest = fmax(region->busiest, work->sum);
    }
    map_each (struct team_region, region, &builder->regions) {
        int64_t threads = ((struct omp_team *)builder->teams.entries)[region->key[0]].threads;
        region->busiest = fmax(region->busiest, threads ? region->work / (double)threads : 0);
    }
}

/* What the threads would wait at its end if each region were run once. */
static double unevenness(const struct team_region *region, const struct omp_team *team)
{
    return (double)team->threads * region->busiest - (1 - EVEN_PART) * region->work +
           region->critical;
}

static struct openmp_region *result_for(struct builder *builder, int64_t function)
{
    size_t *number = &builder->numbers[function];
    if (*number)
        return &builder->openmp.regions.items[*number - 1];
    *number = builder->openmp.regions.count + 1;
    const struct function_row *row = &builder->states->pivot->functions.items[function];
    struct openmp_region *region = array_push(&builder->openmp.regions);
    *region =
        (struct openmp_region){function, {row->name, row->line > 0 ? row->file : NULL, row->line}};
    return region;
}

static void sum_regions(struct builder *builder)
{
    struct omp_team *teams = builder->teams.entries;
    map_each (struct team_region, region, &builder->regions)
        teams[region->key[0]].unevenness += unevenness(region, &teams[region->key[0]]);
    map_each (struct team_region, region, &builder->regions) {
        const struct omp_team *team = &teams[region->key[0]];
        if (!team->threads)
            continue;
        struct openmp_region *result = result_for(builder, region->key[1]);
        double threads = (double)team->threads,
               barrier = region->barrier +
                         team->unplaced * unevenness(region, team) / fmax(1e-9, team->unevenness);
        result->work_seconds += region->work;
        result->busiest_seconds += region->busiest;
        result->mean_seconds += region->work / threads;
        result->barrier_seconds += barrier;
        result->locked_seconds += region->locked;
        result->critical_seconds += region->critical;
        result->held_by_barrier = fmax(result->held_by_barrier, barrier / threads);
        result->held_by_critical = fmax(result->held_by_critical, region->critical / threads);
    }
}

struct region_tallies {
    struct place_tally work, critical, own_lines;
};

static void tally_regions(struct region_tallies *all, const struct builder *builder,
                          const state_sample_list *samples)
{
    const struct pivot *pivot = builder->states->pivot;
    array_each (sample, samples) {
        struct context context = context_of(builder->states, sample);
        if (context.region == NO_ROW || !builder->numbers[context.region])
            continue;
        struct region_tallies *tallies = &all[builder->numbers[context.region] - 1];
        struct source_place place = place_of_location(pivot, context.site);
        if (context.runtime != RUNTIME_OPENMP)
            place_tally_add(&tallies->work, place, sample->amount);
        else if (context.purpose == PURPOSE_LOCK)
            place_tally_add(&tallies->critical, place, sample->amount);
        for (int64_t at = sample->frame; at != NO_ROW; at = pivot->frames.items[at].parent)
            if (function_at(pivot, pivot->frames.items[at].location) == context.region)
                place_tally_add(&tallies->own_lines,
                                place_of_location(pivot, pivot->frames.items[at].location),
                                sample->amount);
    }
}

/* gcc gives a region no line of its own, so its foremost line stands for it. */
static void place_region(struct openmp_region *region, struct region_tallies *tallies)
{
    region->hottest = place_tally_top(&tallies->work);
    region->critical_place = place_tally_top(&tallies->critical).place;
    struct source_place foremost = place_tally_top(&tallies->own_lines).place;
    if (!region->place.file)
        region->place = (struct source_place){region->place.function, foremost.file, foremost.line};
    place_tally_free(&tallies->work);
    place_tally_free(&tallies->critical);
    place_tally_free(&tallies->own_lines);
}

static void place_regions(struct builder *builder)
{
    size_t count = builder->openmp.regions.count;
    struct region_tallies *tallies = memory_new(count, sizeof *tallies);
    for (size_t i = 0; i < count; i++)
        tallies[i] =
            (struct region_tallies){place_tally_new(), place_tally_new(), place_tally_new()};
    tally_regions(tallies, builder, &builder->states->on_cpu);
    tally_regions(tallies, builder, &builder->states->of_kind[STATE_BLOCKED]);
    for (size_t i = 0; i < count; i++)
        place_region(&builder->openmp.regions.items[i], &tallies[i]);
    free(tallies);
}

static struct placed_amount find_serial_function(const struct builder *builder)
{
    const struct states *states = builder->states;
    struct place_tally serial = place_tally_new();
    array_each (sample, &states->on_cpu) {
        struct context context = context_of(states, sample);
        if (builder->openmp.is_in_team[sample->track] && !may_lack_region(builder, sample) &&
            context.region == NO_ROW && context.runtime == RUNTIME_NONE)
            place_tally_add(&serial, place_of_location(states->pivot, context.site),
                            sample->amount);
    }
    struct placed_amount top = place_tally_top(&serial);
    place_tally_free(&serial);
    return top;
}

static double seconds_in(const struct openmp_region *region)
{
    return region->work_seconds + region->barrier_seconds + region->critical_seconds;
}

static int by_falling_time(const void *a_pointer, const void *b_pointer)
{
    const struct openmp_region *a = a_pointer, *b = b_pointer;
    int order = COMPARE(seconds_in(b), seconds_in(a));
    return order ? order : COMPARE(a->function, b->function);
}

struct openmp openmp_of(const struct states *states, const struct threads *threads)
{
    size_t tracks = states->pivot->tracks.count;
    struct builder builder = {
        {.is_in_team = memory_new(tracks, sizeof(bool))},
        states,
        threads,
        memory_new(tracks, sizeof(struct member)),
        MAP_OF(struct omp_team),
        MAP_OF(struct team_region),
        MAP_OF(struct keyed_sum),
        memory_new(states->pivot->functions.count, sizeof(bool)),
        memory_new(states->pivot->functions.count, sizeof(size_t)),
    };
    find_parallel_code(&builder);
    array_each (sample, &states->on_cpu)
        sum_member(&builder, sample, true);
    array_each (sample, &states->of_kind[STATE_BLOCKED])
        sum_member(&builder, sample, false);
    form_teams(&builder);
    sum_teams(&builder);
    sum_regions(&builder);
    place_regions(&builder);
    array_sort(&builder.openmp.regions, by_falling_time);
    if (builder.openmp.threads)
        builder.openmp.serial_function = find_serial_function(&builder);
    free(builder.members);
    free(builder.numbers);
    free(builder.runs_in_parallel);
    map_free(&builder.teams);
    map_free(&builder.regions);
    map_free(&builder.work);
    return builder.openmp;
}

void openmp_free(struct openmp *openmp)
{
    array_free(&openmp->regions);
    free(openmp->is_in_team);
}
