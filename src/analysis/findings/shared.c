/* The measures and phrases that diagnoses of several subjects have in common. */
#include <math.h>

#include "analysis/findings/diagnoses.h"
#include "base/units.h"

double sampled_ranks(const struct results *results)
{
    return fmax(1, results->accounting->sampled.ranks);
}

double cpus_of_rank(const struct results *results)
{
    const struct machine *machine = &results->profile->run->manifest.machine;
    double ranks_on_host =
        (double)results->ranks->count / fmax(1, (double)results->accounting->job_hosts);
    return fmax(1, machine_cpus(machine) / fmax(1, ranks_on_host));
}

double wall_cost(const struct results *results, double cpu_seconds)
{
    double on_cpu = results->accounting->sampled.wall_seconds.value;
    if (!results->states->are_known)
        on_cpu -= quantity_or_zero(results->split->parts[PART_OFF_CPU].seconds);
    return cpu_seconds * fmin(1, on_cpu / results->accounting->sampled.cpu_seconds.value) /
           sampled_ranks(results);
}

double idle_capacity(const struct results *results, const struct diagnosis_output *out)
{
    double useful = 0;
    array_each (track, &results->profile->run->pivot.tracks)
        useful += results->threads->of_track[track->id].useful;
    return out->wall_seconds.value - useful / sampled_ranks(results) / cpus_of_rank(results);
}

double preempted_thread_seconds(const struct results *results)
{
    return results->neighbours->behind[TAKER_OTHERS].seconds +
           results->neighbours->behind[TAKER_JOB].seconds;
}

struct hold_up hold_up_of(const struct results *results, const double *held)
{
    struct hold_up hold_up = {0};
    double before = 0, after = 0, sum = 0, count = 0;
    array_each (rank, results->ranks) {
        double own = held[rank->row->id], busy = rank_busy_seconds(rank);
        if (!rank->is_selected || !rank->sampled)
            continue;
        hold_up.seconds = fmax(hold_up.seconds, own);
        before = fmax(before, busy);
        after = fmax(after, busy - own);
        sum += own;
        count++;
    }
    const struct balance *balance = results->balance;
    hold_up.gain = count > 1 ? before - after : hold_up.seconds;
    hold_up.late_rank = has_late_rank(balance) && held[balance->busiest_rank] - sum / count >=
                                                      balance->gain_seconds.value / 2
                            ? balance->busiest_rank
                            : NO_ROW;
    return hold_up;
}

bool is_worth_a_finding(const struct cost *cost)
{
    return cost->share.value >= LEAST_FINDING_SHARE && cost->is_above_floor;
}

struct source_place place_of_hotspot(const struct hotspot *hotspot)
{
    const struct line_share *top = hotspot->source.lines.count ? hotspot->source.lines.items : NULL;
    return (struct source_place){hotspot->function->name, top ? top->file : NULL,
                                 top ? top->line : 0};
}

const char *share_of_run(const struct diagnosis_output *out, double seconds)
{
    return pool_printf(out->strings, "%s (%.0f%% of the wall time)", show_seconds(seconds).text,
                       100 * fmin(1, seconds / out->wall_seconds.value));
}

void add_place(struct buffer *text, const char *lead, struct source_place place)
{
    if (!place.function)
        return;
    buffer_add_text(text, lead);
    place_add_text(text, place);
}
