#include "analysis/gains/gains.h"

#include <math.h>

#include "analysis/gains/call_graph.h"
#include "analysis/gains/intervals.h"
#include "analysis/profile/runtimes.h"
#include "base/clock.h"
#include "base/memory.h"

struct gains {
    const struct profile *profile;
    const struct threads *threads;
    const rank_list *ranks;
    double *work; /* the CPU seconds of each track, without spinning; NULL until needed */
    struct intervals *intervals;
    struct call_graph *graph;
};

struct gains *gains_new(const struct profile *profile, const struct threads *threads,
                        const rank_list *ranks)
{
    struct gains *gains = memory_new(1, sizeof *gains);
    *gains = (struct gains){profile, threads, ranks};
    return gains;
}

void gains_free(struct gains *gains)
{
    free(gains->work);
    intervals_free(gains->intervals);
    call_graph_free(gains->graph);
    free(gains);
}

bool gains_are_replayed(const struct gains *gains)
{
    const struct run *run = gains->profile->run;
    return run->pivot.traced_calls.count && !gains->profile->narrowed &&
           !run_is_degraded(run, DEGRADED_TRACE_INCOMPLETE);
}

static double *work_of_tracks(const struct profile *profile)
{
    const struct pivot *pivot = &profile->run->pivot;
    bool *works = memory_new(pivot->functions.count, sizeof *works);
    double *shares = memory_new(pivot->locations.count, sizeof *shares);
    array_each (function, &pivot->functions)
        works[function->id] = runtime_of(pivot, function->id) == RUNTIME_NONE;
    array_each (location, &pivot->locations)
        shares[location->id] = works[location->function];
    double *work = profile_by_track(profile, shares);
    free(shares);
    free(works);
    return work;
}

/* The work of a rank's threads, before and after. */
struct team_work {
    double most[2], sum[2];
    double waiting; /* in which none of them works */
};

/* The busiest thread sets the pace. The others add to it as far as they have taken turns with it,
 * which the time for which the rank was busy tells. */
static double gain_of_team(const struct team_work *team, const struct rank_summary *rank)
{
    double others = team->sum[0] - team->most[0],
           busy = rank_busy_seconds(rank) - team->waiting - rank->preempted_seconds,
           in_turns = others > 0 ? fmax(0, fmin(1, (busy - team->most[0]) / others)) : 0;
    return (1 - in_turns) * (team->most[0] - team->most[1]) +
           in_turns * (team->sum[0] - team->sum[1]);
}

/* For each rank, if it waited for no other. The sampled ones stand for the rest. */
static double *gains_of_ranks(struct gains *gains, const double *saved)
{
    const struct pivot *pivot = &gains->profile->run->pivot;
    gains->work = gains->work ? gains->work : work_of_tracks(gains->profile);
    double *of_track = profile_by_track(gains->profile, saved),
           *of_rank = memory_new(pivot->ranks.count, sizeof *of_rank), sampled[2] = {0};
    struct team_work *teams = memory_new(pivot->ranks.count, sizeof *teams);
    array_each (track, &pivot->tracks) {
        struct team_work *team = &teams[track->rank];
        double work = fmax(gains->work[track->id], of_track[track->id]);
        for (int when = 0; when < 2; when++) {
            team->most[when] = fmax(team->most[when], work - when * of_track[track->id]);
            team->sum[when] += work - when * of_track[track->id];
        }
        team->waiting = fmax(team->waiting, gains->threads->of_track[track->id].alone);
    }
    array_each (rank, gains->ranks) {
        of_rank[rank->row->id] = gain_of_team(&teams[rank->row->id], rank);
        sampled[0] += rank->sampled ? rank_busy_seconds(rank) : 0;
        sampled[1] += of_rank[rank->row->id];
    }
    array_each (rank, gains->ranks)
        if (!rank->sampled && sampled[0] > 0)
            of_rank[rank->row->id] = rank_busy_seconds(rank) * sampled[1] / sampled[0];
    free(teams);
    free(of_track);
    return of_rank;
}

int64_t *gains_before_calls(struct gains *gains, const double *saved)
{
    if (!gains->intervals)
        gains->intervals = intervals_new(&gains->profile->run->pivot);
    double *of_rank = gains_of_ranks(gains, saved);
    int64_t *saved_ns = intervals_share_out(gains->intervals, saved, of_rank);
    free(of_rank);
    return saved_ns;
}

static double replayed_gain(struct gains *gains, const double *saved)
{
    if (!gains->graph)
        gains->graph = call_graph_new(&gains->profile->run->pivot);
    int64_t *saved_ns = gains_before_calls(gains, saved);
    double seconds = seconds_of(call_graph_gain_ns(gains->graph, saved_ns));
    free(saved_ns);
    return seconds;
}

double gains_seconds(struct gains *gains, const double *saved)
{
    if (gains_are_replayed(gains))
        return replayed_gain(gains, saved);
    double *of_rank = gains_of_ranks(gains, saved), before = 0, after = 0;
    array_each (rank, gains->ranks) {
        if (!rank->is_selected)
            continue;
        before = fmax(before, rank_busy_seconds(rank));
        after = fmax(after, rank_busy_seconds(rank) - of_rank[rank->row->id]);
    }
    free(of_rank);
    return before - after;
}
