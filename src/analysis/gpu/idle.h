/* Why a rank's GPU idles, by what its host does meanwhile. */
#ifndef FIRN_ANALYSIS_GPU_IDLE_H
#define FIRN_ANALYSIS_GPU_IDLE_H

#include "analysis/gpu/stretches.h"
#include "analysis/profile/contexts.h"

enum idle_cause {
    IDLE_INPUT,
    IDLE_HOST_COLLECTIVE,
    IDLE_SYNCHRONISING,
    IDLE_LAUNCHING,
    IDLE_HOST,
    IDLE_QUEUED,
    IDLE_CAUSE_COUNT,
};

extern const char *const idle_cause_keys[IDLE_CAUSE_COUNT];

/* Where on the host something happens. Either may be NULL. */
struct host_site {
    const struct meaning *within; /* an operator, or else a call or an annotation */
    const struct meaning *frame;  /* the user's innermost */
};

/* A part of an idle stretch. */
struct idle_piece {
    int64_t end_ns, start_ns; /* of the stretch */
    double share;
    struct idle_reason {
        enum idle_cause cause;
        struct host_site site;
    } reason,
        meanwhile; /* they differ where the host would have been ahead but for synchronising */
};

typedef ARRAY(struct idle_piece) idle_piece_list;

/* In order of time. */
idle_piece_list idle_pieces_of(const struct gpu_trace *trace, const struct gpu_rank *rank,
                               const gpu_stretch_list *stretches);
/* With the innermost operator around `row`, which may be NULL. */
struct host_site site_of(const struct gpu_trace *trace, const struct activity_row *row);
struct source_place place_of_site(struct host_site site);

#endif
