/* The rows of record_layouts. The compiler holds each against its record's struct. */
#include "wire/blocks.h"

/* clang-format off */
#define FOUR(...) __VA_ARGS__ __VA_ARGS__ __VA_ARGS__ __VA_ARGS__
#define SIXTEEN(...) FOUR(FOUR(__VA_ARGS__))
#define LAYOUTS(X, n, s) \
    X(START, start, s n n n n) \
    X(MODULE, module, n s s n n n) \
    X(BUCKET, bucket, n n n n n n) \
    X(THREAD, thread, n n n n n) \
    X(SAMPLES, samples, n n n n) \
    X(FRAME, frame, n n n) \
    X(STACKS, stacks, n n n n) \
    X(END, end, n n n n s) \
    X(RAW_PAIR, raw_pair, n n n n n n SIXTEEN(n) SIXTEEN(n) n) \
    X(INTERRUPT, interrupt, n) \
    X(WORK_EVENT, work_event, s s s n n) \
    X(WORK_SAMPLES, work_samples, n n n n n) \
    X(WORK_TOTAL, work_total, n n n n) \
    X(AUTHOR, author, n n n) \
    X(LAUNCH, launch, s n n n s) \
    X(ENDING, ending, n n n n n n) \
    X(DEGRADATION, degradation, s s s) \
    X(SERIES, series, s s s n n) \
    X(READING, reading, n) \
    X(POINT, point, n n) \
    X(COVERAGE, coverage, n n n) \
    X(MPI_STATE, mpi_state, n n n n n n s s s n n) \
    X(MPI_SITE, mpi_site, n s n n n n n n) \
    X(MPI_LINK, mpi_link, n n n n n n) \
    X(SENSOR_HOST, sensor_host, s) \
    X(SENSOR, sensor, s s) \
    X(ROUND, round, n n) \
    X(LEVEL, level, n n) \
    X(SENSOR_NOTE, sensor_note, s) \
    X(EPISODE, episode, n n n n n n n) \
    X(COUNTS, counts, n n n n n n n n n n) \
    X(PROGRESS, progress, n n n n n n n n n n n SIXTEEN(n) n) \
    X(STREAM_END, stream_end, n n) \
    X(METRIC, metric, s s) \
    X(PHASE, phase, n s) \
    X(SPAN, span, n n s s n n n n n) \
    X(STATE, state, s s s s n n n n n) \
    X(WALK, walk, n n n n n n n n n n n n) \
    X(ACCESS, access, n n n n n n n n n n) \
    X(SAMPLE_TIME, sample_time, n n n) \
    X(PYTHON_FUNCTION, python_function, n n s s n) \
    X(GPU_NAME, gpu_name, n s) \
    X(GPU_ENTRY, gpu_entry, n n n n n n n n n s) \
    X(KERNEL_TOTAL, kernel_total, n n n n n n)

#define AS_ROW(TYPE, member, letters) [RECORD_##TYPE] = (letters),
const char *const record_layouts[RECORD_TYPE_COUNT] = {LAYOUTS(AS_ROW, "n", "s")};

#define AS_CONSTANT(TYPE, ...) HAS_LAYOUT_##TYPE,
enum { LAYOUTS(AS_CONSTANT, , ) LAYOUT_COUNT };
_Static_assert(LAYOUT_COUNT == RECORD_TYPE_COUNT - 1, "a type of record has no layout");

#define AS_SIZE_CHECK(TYPE, member, letters) \
    _Static_assert(sizeof((struct record *)0)->member == (sizeof(letters) - 1) * sizeof(union field), \
                   "the layout of RECORD_" #TYPE " has more or fewer fields than its struct");
LAYOUTS(AS_SIZE_CHECK, "n", "s")

/* Fills each struct in the order of its layout, with values that fit no other type of field. */
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic error "-Wconversion"
#pragma GCC diagnostic error "-Wfloat-conversion"
#pragma GCC diagnostic error "-Wint-conversion"
#pragma GCC diagnostic error "-Woverflow"
#define A_NUMBER INT64_MAX,
#define A_STRING "",
#define AS_TYPE_CHECK(TYPE, member, ...) {.member = {__VA_ARGS__}},
__attribute__((unused)) static const struct record examples[] = {
    LAYOUTS(AS_TYPE_CHECK, A_NUMBER, A_STRING)
};
/* clang-format on */
