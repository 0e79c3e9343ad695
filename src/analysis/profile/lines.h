/* Each hot function's time by source line and by inline frame, and its annotated source. */
#ifndef FIRN_ANALYSIS_PROFILE_LINES_H
#define FIRN_ANALYSIS_PROFILE_LINES_H

#include "analysis/profile/accounting.h"

struct line_share {
    const char *file;
    int64_t line;
    double samples;
    struct quantity share; /* of the hotspot */
};

struct inline_share {
    const char *name, *file;
    double samples;
    struct quantity share; /* of the hotspot */
};

struct source_line {
    int64_t line;
    const char *text;
    double samples; /* with those of the calls inlined there */
    double share;   /* of the hotspot */
};

struct source_block {
    const char *file, *note;
    ARRAY(struct source_line) lines;
};

struct source_profile {
    ARRAY(struct line_share) lines; /* by falling share; system headers count as their call site */
    ARRAY(struct inline_share) inline_frames;
    ARRAY(struct source_block) blocks;
};

/* One for each hot function, in their order. The caller frees each, and the array. */
struct source_profile *source_profiles_of(const struct profile *profile,
                                          const struct accounting *accounting);
void source_profile_free(struct source_profile *source);

#endif
