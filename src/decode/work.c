#include "decode/work.h"

void work_add(struct work *sum, const struct work *more)
{
    sum->instructions += more->instructions;
    sum->flops_double += more->flops_double;
    sum->flops_single += more->flops_single;
    sum->flops_half += more->flops_half;
    sum->bytes += more->bytes;
    sum->arithmetic += more->arithmetic;
    sum->vector_arithmetic += more->vector_arithmetic;
    sum->vector_bits = more->vector_bits > sum->vector_bits ? more->vector_bits : sum->vector_bits;
    sum->gathers += more->gathers;
    sum->divides += more->divides;
    sum->square_roots += more->square_roots;
    sum->calls += more->calls;
    sum->masked += more->masked;
    sum->uncounted += more->uncounted;
}
