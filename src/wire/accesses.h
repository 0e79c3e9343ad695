/* What a walk finds. A walk follows a sampled thread through the next few passes of its loop, from
 * the sample's registers, without running it. */
#ifndef FIRN_WIRE_ACCESSES_H
#define FIRN_WIRE_ACCESSES_H

#include <stdint.h>

enum {
    LINE_BYTES = 64,
    PAGE_BYTES = 4096,
};

/* These numbers are stored in runs. */
enum access_pattern {
    PATTERN_UNKNOWN, /* a single address is known */
    PATTERN_FIXED,
    PATTERN_REGULAR,
    PATTERN_IRREGULAR,
    PATTERN_COUNT,
};

enum denormal_check {
    DENORMALS_UNCHECKED,
    DENORMALS_ABSENT,
    DENORMALS_MET,
};

struct walk_facts {
    int64_t passes;      /* how often it came back to the sample's instruction */
    int64_t even_passes; /* those as short as the shortest, less one if the loop ended */
    int64_t instructions, bytes;
    int64_t lost_bytes; /* of those, at addresses that it could not follow */
    int64_t denormals;  /* an enum denormal_check */
};

/* The loads and stores of a walk that move through the same cache lines together. */
struct access_facts {
    int64_t site;    /* the address of the first of their instructions, in its module */
    int64_t pattern; /* an enum access_pattern */
    int64_t address; /* the first that it touches; see symbols/loops/veil.h */
    int64_t step;    /* to the next; for an irregular one, the median distance */
    int64_t count;
    int64_t used_bytes, fetched_bytes; /* with each step: by the instructions, and in whole lines */
    int64_t is_written, is_atomic;
    int64_t is_awaited; /* the sample fell right behind it */
};

#endif
