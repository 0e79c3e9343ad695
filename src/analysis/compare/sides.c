#include "analysis/compare/sides.h"

#include <math.h>

#include "base/text.h"

#define LEAST_PREEMPTED_SHARE 0.05
#define LEAST_PREEMPTED_SECONDS 0.05

struct path command_of(const struct run *run)
{
    struct buffer line = {0};
    array_each (word, &run->manifest.command) {
        buffer_add_text(&line, line.size ? " " : "");
        text_add_shell_word(&line, *word);
    }
    struct path text = path_of("%s", buffer_text(&line));
    buffer_free(&line);
    return text;
}

bool has_ended_well(const struct side *side, const struct run *run)
{
    if (side->simulated)
        return text_equal(side->simulated->row->outcome, SIMULATION_ENDED);
    /* A launcher may exit with 0 although a rank failed. Under a process limit, a rank's end may go
     * unrecorded. */
    array_each (rank, &run->pivot.ranks)
        if (rank->exit_code || (!rank->ended && !run->manifest.imported &&
                                !run_is_degraded(run, DEGRADED_PROCESS_LIMIT)))
            return false;
    return side->measured && side->measured->accounting.is_complete &&
           !run->manifest.ending.exit_code;
}

double kernel_seconds(const struct analysis *analysis)
{
    bool is_known =
        analysis->run->manifest.ending.seen && !analysis->run->manifest.imported &&
        !(analysis->profile.region.limits_time && analysis->accounting.traits.folds_kernel);
    return is_known ? analysis->run->manifest.ending.system_seconds : NAN;
}

double preempted_seconds(const struct analysis *analysis)
{
    return analysis && analysis->states.are_known
               ? analysis->neighbours.behind[TAKER_OTHERS].held_seconds
               : NAN;
}

bool was_preempted(const struct analysis *analysis)
{
    return analysis && preempted_seconds(analysis) >=
                           fmax(LEAST_PREEMPTED_SECONDS,
                                LEAST_PREEMPTED_SHARE * analysis->accounting.wall_seconds.value);
}

/* The most that a rank of an import has; 0 for any other run. */
static double steps_of(const struct analysis *analysis)
{
    bool is_whole_import =
        analysis && analysis->run->manifest.imported && !analysis->profile.region.limits_time;
    return is_whole_import ? (double)analysis->gpu.trace.steps : 0;
}

bool goes_by_steps(const struct side sides[SIDES])
{
    return steps_of(sides[BASE].measured) > 0 && steps_of(sides[NEW].measured) > 0;
}

double divisor_of(const struct side sides[SIDES], int side)
{
    return goes_by_steps(sides) ? steps_of(sides[side].measured) : 1;
}
