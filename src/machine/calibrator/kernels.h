/* The calibration kernels, for each instruction set. */
#ifndef FIRN_MACHINE_CALIBRATOR_KERNELS_H
#define FIRN_MACHINE_CALIBRATOR_KERNELS_H

#include <stdbool.h>
#include <stddef.h>

#define TRIAD_FACTOR 3.0
/* Lengths of arrays are multiples of this, and arrays are aligned to 64 bytes. */
enum {
    TRIAD_STEP = 32
};

/* a = b + TRIAD_FACTOR * c, repeated `sweeps` times. */
typedef void triad_kernel(double *a, const double *b, const double *c, size_t length,
                          size_t sweeps);
/* Runs independent chains of multiply-adds. Returns the FLOPs done, or 0 if the sums came out
 * wrong. */
typedef double peak_kernel(size_t turns);

struct kernels {
    const char *name;
    bool (*usable)(void);
    peak_kernel *peak_double, *peak_single;
    triad_kernel *triad;
};

/* The widest first; ends with one that has no name. */
extern const struct kernels all_kernels[];

#endif
