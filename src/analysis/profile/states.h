/* The samples of what each thread did, by the kind of their state, with the meaning of their
 * stacks. The analyses of waiting read these. */
#ifndef FIRN_ANALYSIS_PROFILE_STATES_H
#define FIRN_ANALYSIS_PROFILE_STATES_H

#include "analysis/profile/contexts.h"
#include "analysis/profile/profile.h"
#include "base/text.h"

#define NO_STATES_REASON "the states of threads were not recorded"

struct state_sample {
    int32_t track, bucket;
    int32_t frame;    /* NO_ROW without a stack */
    int32_t location; /* the innermost */
    bool is_cut;
    const struct state_row *state; /* NULL for most CPU time */
    double amount;                 /* in seconds, bytes, calls or faults */
    double unseen_seconds;         /* of CPU time: the part of it that the sampler could not see */
};

typedef ARRAY(struct state_sample) state_sample_list;

struct states {
    const struct pivot *pivot;
    bool are_known; /* else all is empty: the run was recorded without them */
    state_sample_list of_kind[STATE_KIND_COUNT];
    /* Each thread's CPU time by stack. That in the kernel is here even if the sampler cannot see
     * it, as far as stops have. */
    state_sample_list on_cpu;
    state_sample_list holding;  /* CPU time with a lock for which another thread waits */
    state_sample_list io_calls; /* beside the bytes of the transfers */
    struct context *contexts;   /* by frame */
};

struct states states_of(const struct profile *profile);
/* For a run whose states are not known: the contexts and the CPU time alone. */
struct states states_on_cpu_of(const struct profile *profile);
void states_free(struct states *states);

static inline struct context context_of(const struct states *states,
                                        const struct state_sample *sample)
{
    return sample->frame == NO_ROW ? NO_CONTEXT : states->contexts[sample->frame];
}

/* Without a stack, its own function tells. */
static inline enum runtime runtime_of_sample(const struct states *states,
                                             const struct state_sample *sample)
{
    return sample->frame == NO_ROW
               ? runtime_of(states->pivot, function_at(states->pivot, sample->location))
               : states->contexts[sample->frame].runtime;
}

static inline struct source_place place_of_sample(const struct states *states,
                                                  const struct state_sample *sample)
{
    return place_of_location(states->pivot, context_of(states, sample).site);
}

static inline bool state_is_on(const struct state_row *state, enum state_object object)
{
    return state && state->object && strcmp(state->object, state_object_names[object]) == 0;
}

static inline bool state_calls(const struct state_row *state, const char *patterns)
{
    return state && state->call && text_matches_any(state->call, patterns);
}

#endif
