/* Cache lines that several threads write at the same time. */
#ifndef FIRN_ANALYSIS_LOOPS_SHARING_H
#define FIRN_ANALYSIS_LOOPS_SHARING_H

#include "analysis/loops/walks.h"
#include "base/map.h"

struct sharing {
    enum {
        SHARING_NONE,
        SHARING_FALSE, /* each thread has its own bytes of the line */
        SHARING_TRUE,  /* they update the same word, atomically */
    } kind;
    double share; /* of the loop's walks */
    int64_t threads;
    bool is_atomic;
};

/* The written lines of all walks. */
struct written_lines {
    const struct pivot *pivot;
    struct map lines;
    struct walked_time *of_track;
};

struct written_lines written_lines_of(const struct pivot *pivot, const struct walked *walks);
void written_lines_free(struct written_lines *written);
struct sharing sharing_of(const struct written_lines *written, const walk_list *walks);

#endif
